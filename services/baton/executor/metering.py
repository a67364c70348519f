"""Counts the CPU time that a lane costs. Time on the clock would grow whenever the machine is starved."""

import time
import types
from collections.abc import Callable, Coroutine, Generator
from typing import Any, Final, TypeVar

from baton.executor.tracks import LaneTrack
from baton.graph.times import SECOND
from baton.protocol.entries import Entry

_T = TypeVar("_T")

# Reading the CPU clock is a system call, so after the first steps one is timed for so many.
_STRIDE: Final = 17  # a prime, which keeps in step with few patterns of ticks
_BACKLOG: Final = 5 * SECOND  # a program so far behind its lane is catching up, which ends


class Meter:
    def __init__(self) -> None:
        self._since: float | None = None
        self._reset()

    def _reset(self) -> None:
        self._steps, self._in_steps, self._besides = 0, 0.0, 0.0

    def step(self, work: Callable[..., _T], *arguments: Any) -> _T:
        self._steps += 1
        if (stands_for := _STRIDE if self._steps > _STRIDE else 1) > 1 and self._steps % _STRIDE:
            return work(*arguments)
        began = time.thread_time()
        result = work(*arguments)
        self._in_steps += (time.thread_time() - began) * stands_for
        return result

    def charge(self, seconds: float) -> None:
        self._besides += seconds

    def read(self, now: float, *, steady: bool) -> tuple[float, float] | None:
        """The CPU time and the seconds since the last reading, if the lane was steady both then and now."""
        spent = self._in_steps + self._besides
        since, self._since = self._since, now if steady else None
        self._reset()
        return (spent, now - since) if steady and since is not None else None


class MeteredTrack(LaneTrack):
    def __init__(self, meter: Meter, *arguments: Any) -> None:
        super().__init__(*arguments)
        self._meter = meter

    def measure(self, step: Callable[[Entry], None], entry: Entry) -> bool:
        if entry.stamp < self.holding.lane.stamp - _BACKLOG:
            return super().measure(step, entry)
        return self._meter.step(super().measure, step, entry)


@types.coroutine
def metered(work: Coroutine[Any, Any, _T], charge: Callable[[float], None]) -> Generator[Any, None, _T]:
    """Await `work`, and charge the CPU time that it takes between its waits."""
    thrown: BaseException | None = None
    while True:
        began = time.thread_time()
        try:
            awaited = work.send(None) if thrown is None else work.throw(thrown)
        except StopIteration as end:
            result: _T = end.value
            return result
        finally:
            thrown = None  # its traceback holds this frame, and a cycle would keep a lane alive
            charge(time.thread_time() - began)
        try:
            yield awaited
        except BaseException as error:
            thrown = error
