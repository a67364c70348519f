"""Finds the saved states of one stage of a program, from which a replay starts."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import msgspec

from baton.delivery.threads import off_loop
from baton.protocol import codec, series
from baton.protocol.catalogue import Listing
from baton.protocol.checkpoints import SavedProgram, opened
from baton.protocol.records import CheckpointRef, Halt, Record
from baton.protocol.waypoints import Waypoint, is_between_revisions, waypoint_of
from baton.store import Store
from baton.store.errors import DamagedError

Test = Callable[[Waypoint], bool]  # true up to some point of a program's life, and false from there on


class Around(NamedTuple):
    before: Waypoint | None  # the last that passes a test
    after: Waypoint | None


class Starts:
    def __init__(self, store: Store, listing: Listing, stage: int) -> None:
        self.lane = listing.lanes[stage]
        self.halts: list[Halt] = []
        self.build = ""  # of the release that runs it now
        self._store, self._listing, self._stage = store, listing, stage
        self._series: list[CheckpointRef] = []
        self._opened: dict[str, Waypoint | None] = {}

    async def read_journal(self) -> None:
        """Before anything else."""
        store, uid = self._store, self._listing.uid
        ends = await store.journal.ends(self.lane)
        naming = ends and ends.naming
        if naming:
            self._series = naming.record.series
        else:
            directory, _ = await store.catalogue.directory()
            self._series = [series.opening(directory.lanes[self.lane].opened_at)]
        if not ends:
            return
        records, after = (
            [ends.last.record, *([naming.record] if naming else [])],
            naming.position if naming else 0,
        )
        if ends.last.record.number > (naming.record.number if naming else 0) + 1:
            async with store.journal.records(self.lane, after) as reader:
                async for entries in reader.read_through(ends.last.position):
                    records += [
                        codec.decode(each.data, Record) for each in entries if uid.encode() in each.data
                    ]
        self.halts = sorted({each for one in records for each in one.halts if each.uid == uid}, key=_number)
        self.build = ends.last.record.release.build

    async def around(self, test: Test) -> Around:
        """Before its creation a program has waypoints with no state."""
        before, after = await self._among_checkpoints(test, self._series, Around(None, None))
        if after and after.program and not (before and before.program):
            unborn = Waypoint(after.created_at - 1, after.created_at - 1)
            return Around(unborn, after) if test(unborn) else Around(before, unborn)
        return Around(before, after)

    async def _among_checkpoints(self, test: Test, refs: list[CheckpointRef], found: Around) -> Around:
        refs, index = list(refs), len(refs) - 1  # the latest is asked for most
        while refs:
            if (waypoint := await self._open(refs[index])) is None:
                del refs[index]
            elif test(waypoint):
                found, refs = found._replace(before=waypoint), refs[index + 1 :]
            else:
                found, refs = found._replace(after=waypoint), refs[:index]
            index = len(refs) // 2
        return found

    async def _open(self, ref: CheckpointRef) -> Waypoint | None:
        """None if it is of no use. The lane's owner may have replaced it since the journal was read."""
        if ref.id not in self._opened:
            try:
                parts = await self._store.checkpoints.get(self.lane, ref)
                self._opened[ref.id] = await off_loop(partial(self._within, ref, parts))
            except (DamagedError, codec.MalformedError):
                self._opened[ref.id] = None
        return self._opened[ref.id]

    def _within(self, ref: CheckpointRef, parts: list[bytes]) -> Waypoint | None:
        listing, (checkpoint, programs) = self._listing, opened(ref, parts)
        if listing.uid not in checkpoint.uids:
            return Waypoint(ref.position, ref.position)
        part = programs[checkpoint.uids.index(listing.uid)]
        saved = codec.decode(part, SavedProgram)
        if not saved.state or is_between_revisions(
            saved.standing, editing_keys=bool(saved.state.get("editing"))
        ):
            created_at = saved.standing.created_at
            return (
                None
                if saved.state and saved.state["cycle"] >= 0
                else Waypoint(created_at - 1, created_at - 1)
            )
        passed = checkpoint.passed[f"{listing.team}.{listing.name}"]
        waypoint = waypoint_of(
            saved.standing, saved.state["cycle"], saved.state["clock"], ref.position, passed
        )
        return msgspec.structs.replace(waypoint, build=ref.release.build, program=part)


def _number(halt: Halt) -> int:
    return halt.number
