"""Loads a lane from the latest checkpoint that is whole."""

import asyncio
import logging
from collections.abc import Iterable
from typing import Final

from baton.executor.pacing import HEAVY_BYTES, Pace
from baton.executor.recruiting import recruit
from baton.protocol import codec, series
from baton.protocol.checkpoints import opened
from baton.protocol.holding import Holding, Identity
from baton.protocol.lane import Lane
from baton.protocol.records import CheckpointRef
from baton.store import Store
from baton.store.errors import DamagedError

_log: Final = logging.getLogger(__name__)


async def load(store: Store, lane: int, opened_at: int, me: Identity, pace: Pace) -> tuple[Holding, int]:
    """The lane with its programs, and the position up to which it has yet to be shown its journal."""
    ends = await store.journal.ends(lane)
    naming = ends.naming if ends else None
    refs = naming.record.series if naming else [series.opening(opened_at)]
    holding = await _restore_best(store, lane, refs, me, pace)
    if naming:
        holding.observe(*naming)
    return holding, ends.last.position if ends else 0


async def _restore_best(
    store: Store, lane: int, refs: list[CheckpointRef], me: Identity, pace: Pace
) -> Holding:
    flawed = None
    for tried, ref in enumerate(reversed(refs)):
        if flawed and tried >= series.ALWAYS_KEPT:
            break
        if tried and await store.feed.first_position() > ref.needs + 1:
            break
        try:
            checkpoint, programs = opened(ref, await store.checkpoints.get(lane, ref))
            holding = Holding(lane, me, checkpoint)
            await restore_programs(holding.lane, programs, pace)
        except (DamagedError, codec.MalformedError) as error:
            _log.warning("lane %d falls back to an earlier checkpoint: %s", lane, error)
            continue
        holding.checkpoint_wanted = tried > 0
        if not holding.lane.halts.unrecorded:
            return holding
        flawed = flawed or holding  # a program in it cannot be loaded
    if flawed is None:
        raise DamagedError("every checkpoint from which the feed could rebuild it is damaged or gone")
    return flawed


async def restore_programs(lane: Lane, programs: Iterable[bytes], pace: Pace) -> None:
    await pace.rest()
    for program in programs:
        if len(program) > HEAVY_BYTES:  # nothing else knows the lane yet
            await asyncio.to_thread(lane.restore, program)
        else:
            lane.restore(program)
        if pace.is_due():
            await pace.rest()
    await recruit(lane, pace)
