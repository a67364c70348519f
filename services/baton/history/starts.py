"""Finds the saved states of one stage of a program, from which a replay starts."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import NamedTuple

import msgspec

from baton.delivery.threads import off_loop
from baton.graph.times import NEVER
from baton.history.replay import Start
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


Stretch = tuple[Waypoint, Waypoint]  # neighbours


class Starts:
    def __init__(self, store: Store, listing: Listing, stage: int) -> None:
        self.lane = listing.lanes[stage]
        self.halts: list[Halt] = []
        self._build = ""  # of the release that runs it now
        self.opened: dict[tuple[int, str], Waypoint | None] = {}  # what checkpoints hold, by lane and id
        self.stretches: dict[int, Stretch] = {}  # the last that was found, by stage
        self._store, self._listing, self._stage = store, listing, stage
        self._series: list[CheckpointRef] = []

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
        self._build = ends.last.record.release.build

    async def around(self, test: Test) -> Around:
        """Before its creation a program has waypoints with no state."""
        if (known := self.stretches.get(self._stage)) and test(known[0]) and not test(known[1]):
            return Around(*known)
        stored = await self._among_waypoints(test)
        low, high = (
            stored.before.position if stored.before else -1,
            stored.after.position if stored.after else NEVER,
        )
        between = [each for each in self._series if low < each.position < high]
        before, after = await self._among_checkpoints(test, between, stored)
        if after and after.program and not (before and before.program):
            unborn = Waypoint(after.created_at - 1, after.created_at - 1)
            return Around(unborn, after) if test(unborn) else Around(before, unborn)
        if before and after and after is stored.after:  # so all that lie before it have been stored
            self.stretches[self._stage] = before, after
        return Around(before, after)

    def builds_from(self, waypoint: Waypoint) -> set[str]:
        """Of the releases that have run it since."""
        later = (each.release.build for each in self._series if each.position > waypoint.position)
        return {waypoint.build, *later, self._build} - {""}

    async def _among_waypoints(self, test: Test) -> Around:
        waypoints, before, after = self._store.waypoints, None, None
        with suppress(DamagedError, codec.MalformedError):  # the checkpoints remain
            passing, failing = await waypoints.around(self._listing.uid, self._stage, test)
            before = await waypoints.whole(passing) if passing else None
            after = await waypoints.whole(failing) if failing else None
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
        if not ref.id:
            return Waypoint(ref.position, ref.position)
        if (key := (self.lane, ref.id)) in self.opened:
            return self.opened[key]
        with suppress(DamagedError, codec.MalformedError):
            parts = await self._store.checkpoints.get(self.lane, ref)
            found = self.opened[key] = await off_loop(partial(self._within, ref, parts))
            return found
        return None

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


async def stored_start(stages: list[Starts], test: Test) -> Start | None:
    """The latest that passes the test."""
    later: list[Waypoint] = []
    cycle = position = NEVER
    for stage in reversed(stages):
        found, _ = await stage.around(partial(_leads_to, test, cycle, position))
        if found is None:
            break
        if stage is stages[0]:
            return Start(found, later)
        if found.program:
            later.insert(0, found)
            cycle = found.cycle
        else:  # its nodes then come with the earlier stages, from before it was cut off
            position = min(position, found.position)
    return None


async def earliest_start(stages: list[Starts], first: int) -> Start | None:
    """The first that needs no entry before that position."""
    _, found = await stages[0].around(lambda each: each.place + 1 < first)
    later: list[Waypoint] = []
    for stage in stages[1:] if found and found.program else ():
        assert found
        before, after = await stage.around(partial(_has_run_fewer, [found, *later][-1].cycle))
        if before and not before.program and before.position >= [found, *later][-1].position:
            break  # it was cut off later
        if after is None:
            return None
        later.append(after)
    return Start(found, later) if found else None


def _has_run_fewer(cycle: int, waypoint: Waypoint) -> bool:
    return waypoint.cycle < cycle or not waypoint.program


def _leads_to(test: Test, cycle: int, position: int, waypoint: Waypoint) -> bool:
    is_early = waypoint.cycle <= cycle and waypoint.position <= position
    return not waypoint.program or (is_early and test(waypoint))


def _number(halt: Halt) -> int:
    return halt.number
