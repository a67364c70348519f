"""A sliding window that never subtracts.

Its values are an older part, which holds for each value the aggregates from there to the part's end, and a
newer part with running aggregates. A statistic merges the two. When the older part has left, the newer
becomes it. That is O(1) a tick on average, and a value that has left is in no aggregate.
"""

import math

from baton.nodes.kernels import WINDOW_FULL, fail, finite, kernel
from baton.nodes.rolling.layout import (
    ANCHOR,
    COUNT,
    EQUAL,
    FIRST,
    GREATEST,
    HEAD,
    LATEST,
    LEAST,
    MEDIAN,
    MOMENTS,
    NEW_GREATEST,
    NEW_LEAST,
    NEW_MEAN,
    NEW_SQUARES,
    NEW_SUM,
    OLDER,
    OVER,
    PERCENT,
    PERCENTILE,
    RING,
    ROOM,
    SUMS,
    TIMES,
    N,
    unroll,
)
from baton.nodes.rolling.ranks import HALF, ranks_add, ranks_fill, ranks_remove


@kernel
def window_push(
    fault: list[int], floats: list[float], ints: list[int], x: float, now: int, partial: bool
) -> bool:
    """Take a value in, and tell whether the window is ready to be read."""
    over = ints[OVER]
    if ints[COUNT] == 0:
        ints[FIRST] = now
    elif over:
        while ints[COUNT] and ints[ints[TIMES] + ints[HEAD]] <= now - over:
            _drop_oldest(floats, ints)
        if ints[COUNT] == ints[ROOM]:
            fail(fault, WINDOW_FULL)
            return False
    elif ints[COUNT] == ints[N]:
        _drop_oldest(floats, ints)
    _append(floats, ints, x, now)
    if ints[OLDER] <= 0:
        _turn_over(floats, ints)
    return partial or (now - ints[FIRST] >= over if over else ints[COUNT] == ints[N])


def refill(
    floats: list[float], ints: list[int], values: list[float], times: list[int], older: int, first: int
) -> None:
    """Put saved values into empty slices. With the same two parts, the aggregates come out bit for bit."""
    heaps = ints[MEDIAN], ints[PERCENTILE]
    ints[FIRST], ints[MEDIAN], ints[PERCENTILE] = first, 0, 0
    for index, x in enumerate(values):
        _append(floats, ints, x, times[index] if times else 0)
        if index == older - 1:
            _turn_over(floats, ints)
    ints[MEDIAN], ints[PERCENTILE] = heaps
    for at, p in zip(heaps, (HALF, floats[PERCENT]), strict=True):
        if at:
            ranks_fill(ints, at, p, values)


@kernel
def _drop_oldest(floats: list[float], ints: list[int]) -> None:
    head = ints[HEAD]
    if ints[MEDIAN]:
        ranks_remove(floats, ints, ints[MEDIAN], head)
    if ints[PERCENTILE]:
        ranks_remove(floats, ints, ints[PERCENTILE], head)
    ints[HEAD] = head + 1 if head + 1 < ints[ROOM] else 0
    ints[COUNT] -= 1
    ints[OLDER] -= 1


@kernel
def _append(floats: list[float], ints: list[int], x: float, now: int) -> None:
    count = ints[COUNT]
    slot = ints[HEAD] + count
    if slot >= ints[ROOM]:  # a % would take longer than all the rest, natively
        slot -= ints[ROOM]
    floats[RING + slot] = x
    ints[COUNT] = count + 1
    ints[EQUAL] = ints[EQUAL] + 1 if x == floats[LATEST] else 1
    floats[LATEST] = x
    floats[NEW_SUM] += x
    if ints[MOMENTS]:
        shifted = x - floats[ANCHOR]
        deviation = shifted - floats[NEW_MEAN]
        floats[NEW_MEAN] = mean = floats[NEW_MEAN] + deviation / (count + 1 - ints[OLDER])
        floats[NEW_SQUARES] += deviation * (shifted - mean)
    if ints[LEAST] and x < floats[NEW_LEAST]:
        floats[NEW_LEAST] = x
    if ints[GREATEST] and x > floats[NEW_GREATEST]:
        floats[NEW_GREATEST] = x
    if ints[TIMES]:
        ints[ints[TIMES] + slot] = now
    if ints[MEDIAN]:
        ranks_add(floats, ints, ints[MEDIAN], HALF, slot)
    if ints[PERCENTILE]:
        ranks_add(floats, ints, ints[PERCENTILE], floats[PERCENT], slot)


@kernel
def _turn_over(floats: list[float], ints: list[int]) -> None:
    """Make all values the older part."""
    count, room, end = ints[COUNT], ints[ROOM], ints[HEAD] + ints[COUNT]
    sums, moments, leasts, greatests = ints[SUMS], ints[MOMENTS], ints[LEAST], ints[GREATEST]
    anchor = least = greatest = floats[LATEST]
    total = mean = squares = 0.0
    for taken in range(1, count + 1):
        slot = end - taken if end - taken < room else end - taken - room
        x = floats[RING + slot]
        if sums:
            floats[sums + slot] = total = total + x
        if moments:
            deviation = (x - anchor) - mean
            floats[moments + slot] = mean = mean + deviation / taken
            floats[moments + room + slot] = squares = squares + deviation * ((x - anchor) - mean)
        if leasts:
            floats[leasts + slot] = least = min(least, x)
        if greatests:
            floats[greatests + slot] = greatest = max(greatest, x)
    ints[OLDER] = count
    floats[ANCHOR] = floats[NEW_LEAST] = floats[NEW_GREATEST] = anchor
    floats[NEW_SUM] = floats[NEW_MEAN] = floats[NEW_SQUARES] = 0.0


def window_values(floats: list[float], ints: list[int]) -> list[float]:
    return unroll(floats, RING, ints)


@kernel
def window_count(ints: list[int]) -> int:
    return ints[COUNT]


@kernel
def window_sum(fault: list[int], floats: list[float], ints: list[int]) -> float:
    return finite(fault, floats[ints[SUMS] + ints[HEAD]] + floats[NEW_SUM])


@kernel
def window_mean(fault: list[int], floats: list[float], ints: list[int]) -> float:
    if ints[EQUAL] >= ints[COUNT]:  # or rounding would let a flat series cross its own mean
        return floats[LATEST]
    return window_sum(fault, floats, ints) / ints[COUNT]


@kernel
def window_min(floats: list[float], ints: list[int]) -> float:
    return min(floats[ints[LEAST] + ints[HEAD]], floats[NEW_LEAST])


@kernel
def window_max(floats: list[float], ints: list[int]) -> float:
    return max(floats[ints[GREATEST] + ints[HEAD]], floats[NEW_GREATEST])


@kernel
def window_stdev(fault: list[int], floats: list[float], ints: list[int]) -> float | None:
    return _deviation(fault, floats, ints, ints[COUNT] - 1) if ints[COUNT] > 1 else None


@kernel
def window_pstdev(fault: list[int], floats: list[float], ints: list[int]) -> float:
    return _deviation(fault, floats, ints, ints[COUNT])


@kernel
def _deviation(fault: list[int], floats: list[float], ints: list[int], freedom: int) -> float:
    """The two parts' moments, merged by Chan's formula."""
    at, older, count = ints[MOMENTS] + ints[HEAD], ints[OLDER], ints[COUNT]
    apart = floats[NEW_MEAN] - floats[at]
    squares = (
        floats[at + ints[ROOM]] + floats[NEW_SQUARES] + apart * apart * (older * (count - older) / count)
    )
    return math.sqrt(finite(fault, squares) / freedom)
