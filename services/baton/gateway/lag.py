"""How far programs are behind the feed, and whether what they have not read is leaving it."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import partial
from typing import Final, NamedTuple

from baton.gateway.stamps import stamps_after
from baton.gateway.tasks import for_each, off_loop
from baton.graph.times import SECOND
from baton.protocol import codec
from baton.protocol.checkpoints import SavedProgram
from baton.protocol.reports import LaneReport
from baton.protocol.retention import Extent, Risk, feed_risk
from baton.store import Store
from baton.store.errors import DamagedError
from baton.v1 import baton_pb2 as pb

_RISKS: Final = {Risk.SAFE: pb.RISK_SAFE, Risk.NEAR: pb.RISK_NEAR, Risk.GONE: pb.RISK_GONE}


class _Progress(NamedTuple):
    lane: int
    apart: dict[str, int]  # uid -> position, of programs that are behind their lane


async def add_lag(
    store: Store, feed: Extent, programs: Sequence[pb.Program], owned: Mapping[int, LaneReport]
) -> None:
    """As of `feed`. Where a lane's owner has not reported, its last checkpoint tells."""
    progress = {lane: _reported(report) for lane, report in owned.items()}
    if unowned := list({each.lane for each in programs} - owned.keys()):
        lanes = (await store.catalogue.directory()).value.lanes
        found = await for_each(unowned, lambda lane: _checkpointed(store, lane, lanes[lane].opened_at))
        progress |= {lane: each for lane, each in zip(unowned, found, strict=True) if each}
    places = [
        (each, known.apart.get(each.uid, known.lane))
        for each in programs
        if (known := progress.get(each.lane))
    ]
    stamps = await stamps_after(
        store.feed.span, (after for _, after in places if after < feed.last), feed.now
    )
    for program, after in places:
        gone = max(0, feed.first - 1 - after)
        program.lost_messages += gone
        program.unread = max(0, feed.last - after - gone)
        if program.unread:
            program.lag_seconds = max(0, feed.now - stamps[after]) / SECOND
        program.feed_risk = _RISKS[feed_risk(after, stamps.get(after), feed, store.accord.current.retention)]


def _reported(report: LaneReport) -> _Progress:
    apart = {each.uid: report.position - each.unread for each in report.programs or () if each.unread}
    return _Progress(report.position, apart)


async def _checkpointed(store: Store, lane: int, opened_at: int) -> _Progress | None:
    """None if that cannot be read."""
    with suppress(DamagedError, codec.FormatError):
        ends = await store.journal.ends(lane)
        if not (ends and ends.naming):
            return _Progress(opened_at, {})
        ref = ends.naming.record.series[-1]
        if ref.paused_at is None and ref.needs == ref.position:
            return _Progress(ref.position, {})
        parts = await store.checkpoints.get(lane, ref)
        return _Progress(ref.position, await off_loop(partial(_apart, parts[1:])))
    return None


def _apart(programs: list[bytes]) -> dict[str, int]:
    standings = (codec.decode(each, SavedProgram).standing for each in programs)
    return {each.uid: each.position for each in standings if each.position is not None}
