"""Rehearses every lane that another release has run, before this executor may take any."""

import asyncio
import logging
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from typing import Final

import msgspec

from baton.executor.archive import StoredHistory
from baton.executor.surroundings import Surroundings
from baton.protocol import codec, series
from baton.protocol.differences import Findings
from baton.protocol.members import Roster, owners
from baton.protocol.records import Record
from baton.protocol.rehearsal import excused, needs_rehearsal, rehearse_lane
from baton.protocol.rehearsal.archive import Past
from baton.protocol.troops import TroopError
from baton.store.connection import persistently
from baton.store.errors import DamagedError
from baton.store.journal import Ends

_FRESH_CHECKPOINT_SECONDS: Final = 5.0  # for all lanes; one that takes longer is compared on what it has
_POLL_SECONDS: Final = 0.02
_ATTEMPTS: Final = 5

_log: Final = logging.getLogger(__name__)


async def rehearse(
    around: Surroundings, roster: Roster, joined_at: int, note: Callable[[Findings], None]
) -> None:
    """Return once it has passed, or its differences are accepted. `joined_at` is a feed position."""
    rehearsal, findings = _Rehearsal(around, roster, joined_at), Findings()
    lanes = (await persistently(around.store.catalogue.directory)).value.lanes
    # All up to about the same moment, so that the streams are read once.
    pasts = [await persistently(partial(rehearsal.past, lane, lanes[lane].opened_at)) for lane in lanes]
    for past in filter(None, pasts):
        findings = await persistently(partial(rehearsal.compare, past, lanes[past.lane].opened_at, findings))
        note(findings)
    findings = msgspec.structs.replace(findings, done=True)
    if findings.lanes:
        counts = findings.programs, findings.cycles, findings.unchecked, findings.differing
        _log.info("rehearsed %d programs over %d cycles; %d have no history to check; %d differ", *counts)
    for difference in findings.differences:
        _log.warning("this release computes differently: %s", difference)

    def standing() -> Findings:
        return excused(findings, around.me.release, around.store.accord.current)

    note(standing())
    await around.changed.until(lambda: standing().passed)
    note(standing())


class _Rehearsal:
    def __init__(self, around: Surroundings, roster: Roster, joined_at: int) -> None:
        self._store, self._me, self._roster, self._joined_at = (
            around.store,
            around.me.release,
            roster,
            joined_at,
        )
        self._history = StoredHistory(around.store)
        self._patient_until = time.monotonic() + _FRESH_CHECKPOINT_SECONDS

    async def past(self, lane: int, opened_at: int) -> Past | None:
        """None if there is nothing to compare with."""
        with self._unless_no_one_can_run(lane):
            if ends := await self._fresh_ends(lane):
                after = ends.naming.position - 1 if ends.naming else 0
                async with self._store.journal.records(lane, after) as reader:
                    entries = [
                        each async for batch in reader.read_through(ends.last.position) for each in batch
                    ]
                records = [codec.decode(entry.data, Record) for entry in entries] or [ends.last.record]
                return Past.of(lane, records, ends.last.position, series.opening(opened_at))
        return None

    async def compare(self, past: Past, opened_at: int, so_far: Findings) -> Findings:
        findings, missing = so_far, self._history.missing
        with self._unless_no_one_can_run(past.lane):
            for _ in range(_ATTEMPTS):
                missing.clear()
                findings = await self._replayed(past, so_far)
                later = await self.past(past.lane, opened_at) if missing else None
                # Checkpoints that it missed and that are still named are damaged; the others were replaced.
                if (
                    not later
                    or findings.differing > so_far.differing
                    or missing <= {each.id for each in later.series}
                ):
                    break
                past = later
        return findings

    async def _replayed(self, past: Past, so_far: Findings) -> Findings:
        while True:
            with suppress(TroopError):  # each leaves one more shape to Python
                return await rehearse_lane(past, self._me, self._store.accord.current, self._history, so_far)

    @contextmanager
    def _unless_no_one_can_run(self, lane: int) -> Iterator[None]:
        """Such a lane must not keep every executor from starting."""
        try:
            yield
        except (DamagedError, codec.FormatError) as error:
            if isinstance(error, codec.FormatError) and self._is_owned(lane):
                raise

    def _is_owned(self, lane: int) -> bool:
        return lane in owners(list(self._roster.peers().values()))

    async def _fresh_ends(self, lane: int) -> Ends | None:
        """An owner takes a checkpoint when it hears of a newcomer."""
        while ends := await self._store.journal.ends(lane):
            if not needs_rehearsal(ends.last.record.release, self._me, self._store.accord.current):
                break
            is_fresh = ends.naming and ends.naming.record.series[-1].position >= self._joined_at
            if is_fresh or not self._is_owned(lane) or time.monotonic() > self._patient_until:
                return ends
            await asyncio.sleep(_POLL_SECONDS)
        return None
