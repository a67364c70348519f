"""Finds programs that are far too slow.

It samples the stack as the process uses the CPU, so a cycle pays nothing, and a frozen process blames no one.
"""

import signal
import time
from dataclasses import dataclass
from types import FrameType
from typing import Final

from baton.compiler.shapes import is_generated
from baton.graph.times import SECOND
from baton.protocol.entries import Entry
from baton.protocol.hosted import Hosted
from baton.protocol.lane import Lane, TooSlowError
from baton.runtime.instance import Instance

_SAMPLE_SECONDS: Final = 0.02
_LONGEST_CYCLE_SECONDS: Final = 1.0
_HEAVY_CYCLE_SECONDS: Final = 0.001
_SLOW_CYCLE_SECONDS: Final = 0.05
_SET_APART_AFTER_SECONDS: Final = 0.1
_HALT_AFTER_SECONDS: Final = 3.0
_TALLY_SECONDS: Final = 60.0
_STEP: Final = Lane._feed.__code__
_TIMER: Final = Instance._fire.__code__


@dataclass
class _Tally:
    first_cycle: int
    first_time: int  # on the feed's clock
    cycle: int
    in_cycle: float = 0.0
    spent: float = 0.0
    on_timers: float = 0.0


class Watchdog:
    """A context manager, for the main thread."""

    def __init__(self) -> None:
        self._tallies: dict[str, _Tally] = {}
        self._sampled_at = self._cleared_at = time.thread_time()

    def __enter__(self) -> None:
        signal.signal(signal.SIGPROF, self._sample)
        signal.setitimer(signal.ITIMER_PROF, _SAMPLE_SECONDS, _SAMPLE_SECONDS)

    def __exit__(self, *_: object) -> None:
        signal.setitimer(signal.ITIMER_PROF, 0)

    def _sample(self, _: int, frame: FrameType | None) -> None:
        now = time.thread_time()
        # One long gap may be a garbage collection, which is not the program's doing.
        seconds, self._sampled_at = min(now - self._sampled_at, 5 * _SAMPLE_SECONDS), now
        if now - self._cleared_at > _TALLY_SECONDS:
            self._tallies, self._cleared_at = {}, now
        in_cycle = on_timer = False
        while frame and frame.f_code is not _STEP:
            in_cycle = in_cycle or is_generated(frame.f_code)
            on_timer = on_timer or frame.f_code is _TIMER
            frame = frame.f_back
        if frame and in_cycle:
            step = frame.f_locals
            self._charge(step["self"], step["hosted"], step["entry"], seconds, on_timer)

    def _charge(self, lane: Lane, hosted: Hosted, entry: Entry, seconds: float, on_timer: bool) -> None:
        instance, uid = hosted.instance, hosted.standing.uid
        cycle, now = (
            instance.cycle,
            instance.clock if instance.compiled.program.clock == "wall" else entry.stamp,
        )
        tally = self._tallies.get(uid)
        # A program that takes under a tenth of its feed's time harms no one, and a replay starts afresh.
        if tally is None or cycle < tally.cycle or tally.spent + 0.1 < (now - tally.first_time) / SECOND / 10:
            tally = self._tallies[uid] = _Tally(cycle, now, cycle)
        tally.in_cycle = seconds + (tally.in_cycle if cycle == tally.cycle else 0)
        tally.cycle, tally.spent = cycle, tally.spent + seconds
        tally.on_timers += seconds * on_timer
        if tally.in_cycle > _LONGEST_CYCLE_SECONDS:
            del self._tallies[uid]
            raise TooSlowError(
                f"it is too slow: cycle {cycle} was cut off after {_LONGEST_CYCLE_SECONDS:g} s"
            )
        each = tally.spent / (cycle - tally.first_cycle + 1)
        hosted.steps_aside = tally.spent > _SET_APART_AFTER_SECONDS and each > _HEAVY_CYCLE_SECONDS
        if tally.spent > _HALT_AFTER_SECONDS:
            del self._tallies[uid]
            # Apart, it gets half of the time. Ticks may be a burst that ends; timers never are.
            allowed = (now - tally.first_time) / SECOND / 2
            endless = tally.on_timers if instance.compiled.program.clock == "wall" else 0
            if (tally.spent if each > _SLOW_CYCLE_SECONDS else endless) > allowed:
                lane.halt(hosted, f"it is too slow to keep up: its cycles take {each * 1000:.1f} ms each")
