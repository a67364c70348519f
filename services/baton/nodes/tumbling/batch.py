"""The open window of a `tumbling` node: running aggregates, and its values only if some port needs them."""

import math
from typing import Final

from baton.nodes.kernels import WINDOW_FULL, fail, finite, kernel, rounded_off
from baton.nodes.operators.statistics import percentile_of
from baton.nodes.parts import Instant

# The ints.
COUNT: Final = 0
BEGAN: Final = 1
KEPT: Final = 2  # fewer than COUNT in a window that was open when an edit first wired such a port
ROOM: Final = 3

# The floats. Moments are taken from the first value, so a large offset costs no digits.
AGGREGATES: Final = ("first", "last", "least", "greatest", "sum", "lost", "mean", "squares")
_FIRST, _LAST, _LEAST, _GREATEST, _SUM, _LOST, _MEAN, _SQUARES = range(len(AGGREGATES))
VALUES: Final = len(AGGREGATES)


@kernel
def batch_push(fault: list[int], floats: list[float], ints: list[int], x: float | None, now: int) -> int:
    """Take a value in, if there is one, and give the count."""
    ints[BEGAN] = min(ints[BEGAN], now)
    if x is None:
        return ints[COUNT]
    if ints[ROOM]:
        if ints[KEPT] == ints[ROOM]:
            return fail(fault, WINDOW_FULL)
        floats[VALUES + ints[KEPT]] = x
        ints[KEPT] += 1
    ints[COUNT] = count = ints[COUNT] + 1
    if count == 1:
        floats[_FIRST] = floats[_LEAST] = floats[_GREATEST] = x
    elif x < floats[_LEAST]:
        floats[_LEAST] = x
    elif x > floats[_GREATEST]:
        floats[_GREATEST] = x
    floats[_LAST] = x
    total = floats[_SUM] + x
    floats[_LOST] += rounded_off(floats[_SUM], x, total)
    floats[_SUM] = total
    shifted = x - floats[_FIRST]
    deviation = shifted - floats[_MEAN]
    floats[_MEAN] = mean = floats[_MEAN] + deviation / count
    floats[_SQUARES] += deviation * (shifted - mean)
    return count


@kernel
def batch_reopen(floats: list[float], ints: list[int], now: int) -> bool:
    for at in range(VALUES):
        floats[at] = 0.0
    ints[COUNT], ints[KEPT], ints[BEGAN] = 0, 0, now
    return True


@kernel
def batch_count(ints: list[int]) -> int:
    return ints[COUNT]


@kernel
def batch_began(ints: list[int], now: int) -> Instant:
    return min(ints[BEGAN], now)


@kernel
def batch_first(floats: list[float], ints: list[int]) -> float | None:
    return floats[_FIRST] if ints[COUNT] else None


@kernel
def batch_last(floats: list[float], ints: list[int]) -> float | None:
    return floats[_LAST] if ints[COUNT] else None


@kernel
def batch_min(floats: list[float], ints: list[int]) -> float | None:
    return floats[_LEAST] if ints[COUNT] else None


@kernel
def batch_max(floats: list[float], ints: list[int]) -> float | None:
    return floats[_GREATEST] if ints[COUNT] else None


@kernel
def batch_sum(fault: list[int], floats: list[float]) -> float:
    return finite(fault, floats[_SUM] + floats[_LOST])


@kernel
def batch_mean(fault: list[int], floats: list[float], ints: list[int]) -> float | None:
    if ints[COUNT] == 0:
        return None
    # Rounding must not carry the mean of equal values away from them.
    return min(max(batch_sum(fault, floats) / ints[COUNT], floats[_LEAST]), floats[_GREATEST])


@kernel
def batch_stdev(fault: list[int], floats: list[float], ints: list[int]) -> float | None:
    return math.sqrt(finite(fault, floats[_SQUARES]) / (ints[COUNT] - 1)) if ints[COUNT] > 1 else None


@kernel
def batch_pstdev(fault: list[int], floats: list[float], ints: list[int]) -> float | None:
    return math.sqrt(finite(fault, floats[_SQUARES]) / ints[COUNT]) if ints[COUNT] else None


def batch_values(floats: list[float], ints: list[int]) -> list[float] | None:
    return list(floats[VALUES : VALUES + ints[KEPT]]) if ints[KEPT] == ints[COUNT] else None


def batch_percentile(fault: list[int], floats: list[float], ints: list[int], p: float) -> float | None:
    if not 0 < ints[KEPT] == ints[COUNT]:
        return None
    return percentile_of(fault, floats[VALUES : VALUES + ints[KEPT]], p)
