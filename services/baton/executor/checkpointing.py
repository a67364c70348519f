"""Takes a lane's checkpoints, stores its waypoints, and trims its series and its journal."""

import asyncio
import random
import time
from contextlib import ExitStack, suppress
from functools import partial
from itertools import chain
from typing import Final

from baton.executor.pacing import Pace
from baton.executor.runner import Runner
from baton.executor.surroundings import Surroundings
from baton.protocol import checkpoints, codec, series
from baton.protocol.holding import Snapshot
from baton.protocol.migrations import newest
from baton.protocol.records import CheckpointRef
from baton.protocol.trailing import Left
from baton.store.connection import persistently
from baton.store.errors import DamagedError, StoreError

# A failover replays the feed since the last checkpoint, so a busy lane takes them often.
_BUSY_SECONDS: Final = 1.0
_QUIET_SECONDS: Final = 10.0
_BUSY_WORK: Final = 1_000  # to replay since the last, in messages; native cycles cost next to nothing
_CYCLES_A_MESSAGE: Final = 3
# Loading an executor's programs takes time in any case. A replay may add about a third to it.
_WORK_A_PROGRAM: Final = 3
_SECONDS_A_PROGRAM: Final = 0.003
_MOST_PROGRAMS: Final = 20_000
_SECONDS_A_LANE: Final = 0.1  # an executor with many lanes takes each one's less often
_BYTES_A_SECOND: Final = 200_000  # and so does a large lane
_PACKING_SHARE: Final = 0.1  # of the time, at most, for a lane with many keys
_MOST_BYTES_READ: Final = 64 * 2**20  # state grows with these, and only a checkpoint measures it
_MANY_KEYS: Final = 200
_BETWEEN_LANES_SECONDS: Final = 0.005
_TRIM_SECONDS: Final = 30.0
_LONGEST_STALL_SECONDS: Final = 0.02
# Of CPU time. On a starved machine all lanes are late, and each one's catching up would starve it further.
_HEAVY_SECONDS: Final = 0.02


class Checkpointer:
    def __init__(self, runner: Runner, around: Surroundings) -> None:
        self._runner, self._around = runner, around
        self._holding, self._lane, self._store = runner.holding, runner.holding.lane, around.store
        self._taken_at = time.monotonic()
        self._trim_at = self._taken_at + random.uniform(0, _TRIM_SECONDS)
        self._cycles = self._bytes_read = self._keys = self._feed_start = 0
        self._packed_in = 0.0

    async def run(self) -> None:
        holding, around = self._holding, self._around
        while True:
            # Spread out, so that lanes do not all stop the loop at once.
            seconds = min(max(_BUSY_SECONDS, around.lanes() * _SECONDS_A_LANE), _QUIET_SECONDS)
            await around.changed.until(
                lambda: holding.checkpoint_wanted, random.uniform(0.75, 1.25) * seconds
            )
            await around.changed.until(lambda: holding.can_checkpoint)
            if not (holding.can_checkpoint and self._is_due()):
                continue
            async with around.saving:  # a newcomer asks all at once, and ticks must get in between
                await asyncio.sleep(_BETWEEN_LANES_SECONDS)
            await self._pack()
            if holding.can_checkpoint:
                await self._take()
                if time.monotonic() > self._trim_at:
                    await self._trim()

    def _is_due(self) -> bool:
        lane, last = self._lane, self._holding.series[-1]
        if self._holding.checkpoint_wanted or lane.bytes_read - self._bytes_read > _MOST_BYTES_READ:
            return True
        if lane.key_count > 2 * self._keys + _MANY_KEYS:  # a few bytes can begin a large key
            return True
        lanes = self._around.lanes()
        cycles = (lane.python_cycles - self._cycles) * max(1, lanes // _CYCLES_A_MESSAGE)
        work = lane.position - last.needs + cycles
        programs = min(len(lane.programs) * lanes, _MOST_PROGRAMS)
        is_busy = work >= max(_BUSY_WORK, programs * _WORK_A_PROGRAM)
        rest = last.size / _BYTES_A_SECOND + self._packed_in / _PACKING_SHARE
        waited = time.monotonic() - self._taken_at - rest
        return work > 0 and waited > (0 if is_busy else max(_QUIET_SECONDS, programs * _SECONDS_A_PROGRAM))

    async def _pack(self) -> None:
        """While the lane runs, so that it stands still only for the keys that change meanwhile."""
        pace, self._packed_in = Pace(), 0.0
        began = time.perf_counter()
        for _ in self._lane.pack():
            if pace.is_due():
                self._packed_in += time.perf_counter() - began
                await pace.rest()
                began = time.perf_counter()

    async def _take(self) -> None:
        holding, lane, stored = self._holding, self._lane, self._store.checkpoints
        self._cycles, self._bytes_read, self._keys = lane.python_cycles, lane.bytes_read, lane.key_count
        snapshot, trailing = await self._snapshot(), self._runner.trailing
        if holding.spoiled:
            return
        trailing.reuse(snapshot.parts[1:])
        waypoints = [each for each in trailing.take() if each.uid not in snapshot.removed]
        latest = await persistently(partial(stored.put, lane.id, snapshot.ref, snapshot.parts))
        snapshot.parts.clear()
        kept = []
        for ref in series.extended(holding.series, latest, self._feed_start, snapshot.landmarks)[:-1]:
            if cleared := await persistently(partial(self._without, snapshot.removed, ref)):
                kept.append(cleared)
        kept.append(latest)
        for uid in snapshot.removed:
            await persistently(partial(self._store.waypoints.remove, uid))
        through = stored.written_through
        holding.name_checkpoint(snapshot, kept)
        self._around.progressed()
        await self._around.changed.until(lambda: not holding.awaits_naming)
        self._taken_at = time.monotonic()
        await self._put(waypoints)
        await persistently(partial(stored.keep_only, lane.id, kept, through))

    async def _put(self, waypoints: list[Left]) -> None:
        """Not before the journal names a later checkpoint of this copy: a stale one may be past a halt."""
        with suppress(StoreError):  # a replay then starts further back
            for each in waypoints:
                await self._store.waypoints.put(*each)

    async def _snapshot(self) -> Snapshot:
        """At one go if that is quick, as it nearly always is."""
        programs, pace, began, format = [], None, time.perf_counter(), self._store.format
        spent = time.thread_time()
        with ExitStack() as hold:
            # A migration goes through every key in one call.
            migrates = format < newest() and self._lane.key_count > _MANY_KEYS
            for program in chain(self._lane.pack(), () if migrates else self._lane.save(format)):
                programs += [program] if program else []
                is_late = pace is None and time.perf_counter() - began > _LONGEST_STALL_SECONDS
                if is_late and time.thread_time() - spent >= _HEAVY_SECONDS:
                    hold.enter_context(self._runner.held())
                    pace = Pace()
                if pace and pace.is_due():
                    await pace.rest()
            if migrates:
                hold.enter_context(self._runner.held())
                for hosted in self._lane.programs.values():  # native code is for one thread
                    self._lane.discharge(hosted)
                programs = await asyncio.to_thread(list, self._lane.save(format))
            return self._holding.snapshot(programs, format)

    async def _without(self, removed: dict[str, int], ref: CheckpointRef) -> CheckpointRef | None:
        """A removed program leaves no state in earlier checkpoints either. None for one that is damaged."""
        stored, lane = self._store.checkpoints, self._lane.id
        if not ref.id or not any(created_at <= ref.position for created_at in removed.values()):
            return ref
        with suppress(DamagedError, codec.MalformedError):
            parts = await stored.get(lane, ref)
            kept = checkpoints.without(parts, removed, self._store.format)
            return ref if len(kept) == len(parts) else await stored.put(lane, ref, kept)
        return None

    async def _trim(self) -> None:
        self._trim_at = time.monotonic() + _TRIM_SECONDS
        with suppress(StoreError):  # the next one does the same
            await self._store.journal.trim(self._lane.id, series.journal_needed_from(self._holding.series))
            self._feed_start = await self._store.feed.first_position()
