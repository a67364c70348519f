"""Restores a lane from its checkpoint, and takes new ones."""

import asyncio
import random
from contextlib import ExitStack
from functools import partial
from time import perf_counter
from typing import Final

from baton.executor.pacing import HEAVY_BYTES, Pace
from baton.executor.runner import Runner
from baton.executor.surroundings import Surroundings
from baton.protocol import codec
from baton.protocol.checkpoints import Checkpoint
from baton.protocol.holding import Holding, Snapshot
from baton.protocol.records import CheckpointRef
from baton.store.connection import persistently

CHECKPOINT_SECONDS: Final = 10.0
_CHECKPOINT_BYTES_A_SECOND: Final = 200_000  # a large lane is checkpointed less often
_LONGEST_STALL_SECONDS: Final = 0.02


async def restore(
    lane: int, opened_at: int, named: CheckpointRef | None, around: Surroundings, pace: Pace
) -> Holding:
    checkpoint, programs = Checkpoint(opened_at, {}, 0, 0, {}), list[bytes]()
    if named:
        first, *programs = await around.store.checkpoints.get(named)
        checkpoint = codec.decode(first, Checkpoint)
    holding = Holding(lane, around.me, checkpoint)
    for program in programs:
        if len(program) > HEAVY_BYTES:  # nothing else knows the lane yet
            await asyncio.to_thread(holding.lane.restore, program)
        else:
            holding.lane.restore(program)
        if pace.is_due():
            await pace.rest()
    return holding


async def checkpoint_regularly(runner: Runner, around: Surroundings) -> None:
    checkpoints, holding, lane = around.store.checkpoints, runner.holding, runner.holding.lane
    size = position = removals = 0
    while True:
        # Spread out, so that lanes do not all stop the loop at once.
        seconds = random.uniform(0.75, 1.25) * (CHECKPOINT_SECONDS + size / _CHECKPOINT_BYTES_A_SECOND)
        await around.changed.until(lambda: holding.checkpoint_wanted, seconds)
        if not holding.checkpoint_wanted and position == lane.position and not lane.behind:
            continue
        # The one before stays, for whoever is loading it now, unless it holds a removed program.
        kept = holding.record.checkpoint if removals == lane.removals else None
        position, removals = lane.position, lane.removals
        snapshot = await _snapshot(runner)
        stored = await persistently(partial(checkpoints.put, lane.id, snapshot.parts))
        size = sum(map(len, snapshot.parts))
        holding.name_checkpoint(snapshot, stored)
        del snapshot
        around.progressed()
        await around.changed.until(lambda: not holding.awaits_naming)
        await persistently(partial(checkpoints.drop_before, lane.id, kept or stored))


async def _snapshot(runner: Runner) -> Snapshot:
    """At one go if that is quick, as it nearly always is."""
    programs, pace, began = [], None, perf_counter()
    with ExitStack() as hold:
        for program in runner.holding.lane.save():
            programs.append(program)
            if pace is None and perf_counter() - began > _LONGEST_STALL_SECONDS:
                hold.enter_context(runner.held())
                pace = Pace()
            if pace and pace.is_due():
                await pace.rest()
        return runner.holding.snapshot(programs)
