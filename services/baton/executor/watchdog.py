"""Finds programs that are far too slow.

It samples the stack as the process uses the CPU, so a cycle pays nothing, and a frozen process blames no one.
"""

import signal
import time
from dataclasses import dataclass
from types import FrameType
from typing import Final
from weakref import WeakKeyDictionary

from baton.compiler.shapes import is_generated
from baton.executor.profile import Profile
from baton.graph.halts import OverLimitError
from baton.graph.times import SECOND
from baton.protocol.entries import Entry
from baton.protocol.hosted import Hosted
from baton.protocol.lane import Lane
from baton.protocol.troops import Troop
from baton.runtime.instance import Instance

_SAMPLE_SECONDS: Final = 0.02
_LONGEST_CYCLE_SECONDS: Final = 1.0
_HEAVY_CYCLE_SECONDS: Final = 0.001
_SLOW_CYCLE_SECONDS: Final = 0.05
_SET_APART_AFTER_SECONDS: Final = 0.1
_JUDGED_AFTER_SECONDS: Final = 3.0
_BURST_SECONDS: Final = 5.0  # of the feed's time; ticks within so long may be a burst, which ends
_LONGEST_BURST_SECONDS: Final = 30.0  # of CPU time
_MOST_TIMERS_FOR_A_TICK: Final = 1_000_000  # with `clock: data`, where one wrong date can ask for billions
# Every key's timers may be due at one instant, so both allowances grow with the keys.
_SECONDS_A_KEY: Final = 0.0005
_TIMERS_A_KEY: Final = 1_000
_STEPS: Final = Lane._feed.__code__, Troop.tick.__code__
_TIMER: Final = Instance._fire.__code__
_EDIT: Final = Hosted._edit.__code__


@dataclass
class _Tally:
    first_cycle: int
    first_time: int  # on the feed's clock
    spent: float = 0.0
    on_timers: float = 0.0
    cycle: int = -1
    in_cycle: float = 0.0
    position: int = 0
    cycle_at_position: int = 0
    last_time: int = 0
    overdrawn: float = 0.0  # how much longer its latest ticks have taken than they took to come


class Watchdog:
    """A context manager, for the main thread."""

    def __init__(self, profile: Profile) -> None:
        self._profile = profile
        self._tallies: WeakKeyDictionary[Hosted, _Tally] = WeakKeyDictionary()
        self._sampled_at = time.thread_time()

    def __enter__(self) -> None:
        signal.signal(signal.SIGPROF, self._sample)
        signal.setitimer(signal.ITIMER_PROF, _SAMPLE_SECONDS, _SAMPLE_SECONDS)

    def __exit__(self, *_: object) -> None:
        signal.setitimer(signal.ITIMER_PROF, 0)

    def _sample(self, _: int, frame: FrameType | None) -> None:
        now = time.thread_time()
        # One long gap may be a garbage collection, which is not the program's doing.
        seconds, self._sampled_at = min(now - self._sampled_at, 5 * _SAMPLE_SECONDS), now
        stack = set()
        while frame and frame.f_code not in _STEPS:
            stack.add(frame.f_code)
            frame = frame.f_back
        if frame and _EDIT not in stack:
            lane, hosted, entry = _stepping(frame)
            self._profile.charge(hosted, seconds)
            tally = self._charge(hosted, entry, seconds)
            tally.on_timers += seconds * (_TIMER in stack)
            # Only generated code is cut off: a window that is being laid out anew takes long, and ends.
            tally.in_cycle += seconds * any(map(is_generated, stack))
            self._judge(lane, hosted, entry, tally)

    def _charge(self, hosted: Hosted, entry: Entry, seconds: float) -> _Tally:
        cycle, now, tally = _steps(hosted), _feed_time(hosted, entry), self._tallies.get(hosted)
        # A program that takes under a tenth of its feed's time harms no one.
        if tally is None or tally.spent + _SET_APART_AFTER_SECONDS < (now - tally.first_time) / SECOND / 10:
            tally = self._tallies[hosted] = _Tally(cycle, now)
        if cycle != tally.cycle:
            tally.cycle, tally.in_cycle = cycle, 0.0
        if entry.seq != tally.position:
            tally.position, tally.cycle_at_position = entry.seq, hosted.instance.cycle
        tally.spent += seconds
        tally.overdrawn = max(0.0, tally.overdrawn - (now - tally.last_time) / SECOND) + seconds
        tally.last_time = now
        return tally

    def _judge(self, lane: Lane, hosted: Hosted, entry: Entry, tally: _Tally) -> None:
        if tally.in_cycle > _LONGEST_CYCLE_SECONDS:
            del self._tallies[hosted]
            raise OverLimitError(
                f"it is too slow: cycle {hosted.instance.cycle} was cut off "
                f"after {_LONGEST_CYCLE_SECONDS:g} s"
            )
        each = tally.spent / (tally.cycle - tally.first_cycle + 1)
        hosted.steps_aside = tally.spent > _SET_APART_AFTER_SECONDS and each > _HEAVY_CYCLE_SECONDS
        keys = hosted.instance.key_count
        # Each tick is short, but all keys may tick at once, and then others' ticks would wait behind them.
        hosted.steps_aside |= bool(keys) and tally.overdrawn > _SET_APART_AFTER_SECONDS
        on_wall_clock = hosted.instance.compiled.program.clock == "wall"
        covered = (_feed_time(hosted, entry) - tally.first_time) / SECOND
        is_lasting = covered > _BURST_SECONDS or tally.spent > _LONGEST_BURST_SECONDS
        needed = tally.spent if each > _SLOW_CYCLE_SECONDS and is_lasting else tally.on_timers * on_wall_clock
        patience = _JUDGED_AFTER_SECONDS + keys * _SECONDS_A_KEY
        most_timers = _MOST_TIMERS_FOR_A_TICK + keys * _TIMERS_A_KEY
        if needed > max(patience, covered / 2):  # apart, it gets half of the time
            reason = f"it is too slow to keep up: its cycles take {each * 1000:.1f} ms each"
        elif not on_wall_clock and hosted.instance.cycle - tally.cycle_at_position > most_timers:
            reason = f"the time of message {entry.seq} lies over {most_timers:,} timers ahead"
        else:
            return
        del self._tallies[hosted]
        lane.halt(hosted, reason)


def _stepping(frame: FrameType) -> tuple[Lane, Hosted, Entry]:
    owner, entry = frame.f_locals["self"], frame.f_locals["entry"]
    if isinstance(owner, Troop) and frame.f_back:
        return frame.f_back.f_locals["self"], owner.suspect(entry), entry
    return owner, frame.f_locals["hosted"], entry


def _steps(hosted: Hosted) -> int:
    """What counts as its cycles here: a round of many keys is long, though each step of it is short."""
    return hosted.instance.cycle + hosted.key_steps


def _feed_time(hosted: Hosted, entry: Entry) -> int:
    """On the wall clock, timers are spread over the time up to the entry that fires them."""
    return hosted.instance.clock if hosted.instance.compiled.program.clock == "wall" else entry.stamp
