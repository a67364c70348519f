"""Arithmetic on times. A difference is a number of seconds."""

from baton.graph.times import EARLIEST, LATEST, SECOND
from baton.graph.types import NUMBER, TIME
from baton.nodes.kernels import OUT_OF_RANGE, fail, kernel
from baton.nodes.registry import operator


@operator("-", TIME, TIME, NUMBER)
@kernel
def seconds_between(later: int, earlier: int) -> float:
    return float(later - earlier) / SECOND


@operator("+", TIME, NUMBER, TIME)
@kernel
def later_by(fault: list[int], time: int, seconds: float) -> int:
    if abs(seconds) > 1e12 or not EARLIEST <= time + round(seconds * SECOND) <= LATEST:
        return fail(fault, OUT_OF_RANGE)
    return time + round(seconds * SECOND)


@operator("-", TIME, NUMBER, TIME)
@kernel
def earlier_by(fault: list[int], time: int, seconds: float) -> int:
    return later_by(fault, time, -seconds)
