"""Where a window keeps what, in its slices of floats and ints.

The values are a ring. Each statistic that is wired has an area of the ring's size, whose start is in the
header; 0 means that it is not kept.
"""

from collections.abc import Collection
from typing import Any, Final

from baton.graph import limits
from baton.nodes.kernels import kernel

# The header of the ints.
N: Final = 0
OVER: Final = 1
ROOM: Final = 2  # the ring's size
HEAD: Final = 3  # the oldest value's slot
COUNT: Final = 4
OLDER: Final = 5  # how many values are in the older part
FIRST: Final = 6  # the time of the first value ever
EQUAL: Final = 7  # how many of the latest values are the same
TIMES: Final = 8
SUMS: Final = 9
MOMENTS: Final = 10  # two areas: means, then sums of squared deviations
LEAST: Final = 11
GREATEST: Final = 12
MEDIAN: Final = 13  # heaps; see `ranks`
PERCENTILE: Final = 14  # likewise
_INT_HEADER: Final = 15
HEAP_SIZES: Final = 2

# The header of the floats: the aggregates of the newer part, and so on. The ring follows.
NEW_SUM: Final = 0
NEW_MEAN: Final = 1
NEW_SQUARES: Final = 2
NEW_LEAST: Final = 3
NEW_GREATEST: Final = 4
ANCHOR: Final = 5  # a value in the window; moments are taken from it, so a large offset costs no digits
LATEST: Final = 6
PERCENT: Final = 7
RING: Final = 8

LEAST_ROOM: Final = 64

_FLOAT_AREAS: Final = (
    (SUMS, {"sum", "mean"}, 1),
    (MOMENTS, {"stdev", "pstdev"}, 2),
    (LEAST, {"min"}, 1),
    (GREATEST, {"max"}, 1),
)
_HEAPS: Final = ((MEDIAN, "median"), (PERCENTILE, "percentile"))


def room_for(count: int, n: int) -> int:
    """For `count` values and as many again, as far as a window of `n`, or with 0 of any, can need it."""
    return min(max(2 * count, LEAST_ROOM), n or limits.WINDOW)


def lay_out(n: int, over: int, p: float, count: int, wired: Collection[str]) -> tuple[list[float], list[int]]:
    """Empty slices for a window that holds `count` values."""
    room = room_for(count, n)
    floats, ints = [0.0] * (RING + room), [0] * _INT_HEADER
    ints[N], ints[OVER], ints[ROOM] = n, over, room
    floats[PERCENT] = p
    for start, ports, areas in _FLOAT_AREAS:
        if not ports.isdisjoint(wired):
            ints[start] = len(floats)
            floats += [0.0] * (areas * room)
    if over:
        ints[TIMES] = len(ints)
        ints += [0] * room
    for start, port in _HEAPS:
        if port in wired:
            ints[start] = len(ints)
            ints += [0] * (HEAP_SIZES + 3 * room)
    return floats, ints


def unkept(wired: Collection[str]) -> list[int]:
    """The areas that no window with these ports has. Native code leaves out what would tend them."""
    floats = [start for start, ports, _ in _FLOAT_AREAS if ports.isdisjoint(wired)]
    return floats + [start for start, port in _HEAPS if port not in wired]


@kernel
def is_crowded(ints: list[int]) -> bool:
    return ints[COUNT] == ints[ROOM] < (ints[N] or limits.WINDOW)


def unroll(buffer: list[Any], start: int, ints: list[int]) -> list[Any]:
    """An area's entries, oldest first."""
    head, end, room = ints[HEAD], ints[HEAD] + ints[COUNT], ints[ROOM]
    return list(buffer[start + head : start + min(end, room)]) + list(
        buffer[start : start + max(end - room, 0)]
    )
