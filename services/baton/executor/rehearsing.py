"""Rehearses every lane that another release has run, before this executor may take any."""

import asyncio
import logging
import time
from collections.abc import Callable
from contextlib import suppress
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
from baton.store.connection import persistently
from baton.store.errors import DamagedError

_FRESH_CHECKPOINT_SECONDS: Final = 5.0  # for all lanes; one that takes longer is compared on what it has
_POLL_SECONDS: Final = 0.02

_log: Final = logging.getLogger(__name__)


async def rehearse(
    around: Surroundings, roster: Roster, joined_at: int, note: Callable[[Findings], None]
) -> None:
    """Return once it has passed, or its differences are accepted. `joined_at` is a feed position."""
    findings = await persistently(partial(_rehearse_all, around, roster, joined_at, note))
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


async def _rehearse_all(
    around: Surroundings, roster: Roster, joined_at: int, note: Callable[[Findings], None]
) -> Findings:
    store, deadline, pasts = around.store, time.monotonic() + _FRESH_CHECKPOINT_SECONDS, []
    for lane, entry in (await store.catalogue.directory()).value.lanes.items():
        with suppress(DamagedError):  # no release can run that lane, so it tells none from another
            while past := await _past(around, lane, entry.opened_at):
                is_owned = lane in owners(list(roster.peers().values()))
                if past.series[-1].position >= joined_at or not is_owned or time.monotonic() > deadline:
                    pasts.append(past)
                    break
                await asyncio.sleep(_POLL_SECONDS)
    history = StoredHistory(store, await store.feed.last_position(), await store.journal.last_position())
    findings = Findings()
    for past in pasts:
        note(
            findings := await rehearse_lane(past, around.me.release, store.accord.current, history, findings)
        )
    return msgspec.structs.replace(findings, done=True)


async def _past(around: Surroundings, lane: int, opened_at: int) -> Past | None:
    """None if there is nothing to compare with."""
    store = around.store
    ends = await store.journal.ends(lane)
    if ends is None or not needs_rehearsal(ends.last.record.release, around.me.release, store.accord.current):
        return None
    async with store.journal.records(lane, ends.naming.position - 1 if ends.naming else 0) as reader:
        entries = [entry async for batch in reader.read_through(ends.last.position) for entry in batch]
    records = [codec.decode(entry.data, Record) for entry in entries]
    return Past.of(lane, records or [ends.last.record], ends.last.position, series.opening(opened_at))
