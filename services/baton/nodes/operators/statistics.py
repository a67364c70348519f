"""Statistics of a spread, beyond its sum and mean."""

import math

from baton.graph.types import INT, TIME, Spread
from baton.nodes.kernels import EMPTY_SPREAD, OUT_OF_RANGE, fail, finite, kernel
from baton.nodes.operators.ints import multiply_ints
from baton.nodes.operators.spreads import has_items, mean
from baton.nodes.registry import operator


@kernel
def rank_of(p: float, count: int) -> float:
    """Where the `p`th percentile lies among sorted values, counted from 0."""
    return p * (count - 1) / 100.0


@kernel
def interpolate(lower: float, upper: float, rank: float) -> float:
    share = rank % 1.0
    # Adding 0.0 makes -0.0 and 0.0 one value; their order depends on how they were sorted.
    return min(max(lower * (1.0 - share) + upper * share, lower), upper) + 0.0


def percentile_of_sorted(fault: list[int], ordered: list[float], p: float) -> float:
    if len(ordered) == 0 or not 0.0 <= p <= 100.0:
        return float(fail(fault, OUT_OF_RANGE if len(ordered) else EMPTY_SPREAD))
    rank = rank_of(p, len(ordered))
    return interpolate(ordered[int(rank)], ordered[min(int(rank) + 1, len(ordered) - 1)], rank)


@operator("percentile()", whole=True)
def percentile_of(fault: list[int], items: list[float], p: float) -> float:
    return percentile_of_sorted(fault, sorted(items), p)


@operator("median()")
def median_of(fault: list[int], items: list[float]) -> float:
    return percentile_of(fault, items, 50.0)


def _deviation(fault: list[int], items: list[float], freedom: int) -> float:
    middle, squares = mean(fault, items), 0.0
    for item in items:
        squares += (item - middle) * (item - middle)
    return math.sqrt(finite(fault, squares) / max(freedom, 1))


@operator("stdev()")
def stdev_of(fault: list[int], items: list[float]) -> float | None:
    return None if len(items) == 1 else _deviation(fault, items, len(items) - 1)


@operator("pstdev()")
def pstdev_of(fault: list[int], items: list[float]) -> float:
    return _deviation(fault, items, len(items))


@operator("product()")
def product_of_ints(fault: list[int], items: list[int]) -> int:
    product = 0 if 0 in items else 1  # so that no overflow on the way to 0 counts
    for item in items:
        product = multiply_ints(fault, product, item)
    return product


@operator("product()")
def product_of_numbers(fault: list[int], items: list[float]) -> float:
    product = 0.0 if 0.0 in items else 1.0
    for item in items:
        product *= item
    return finite(fault, product)


@operator("argmin()", Spread(INT), INT)
@operator("argmin()", Spread(TIME), INT)
@operator("argmin()")
def index_of_least(fault: list[int], items: list[float]) -> int:
    return list(items).index(min(items)) if has_items(fault, items) else 0


@operator("argmax()", Spread(INT), INT)
@operator("argmax()", Spread(TIME), INT)
@operator("argmax()")
def index_of_greatest(fault: list[int], items: list[float]) -> int:
    return list(items).index(max(items)) if has_items(fault, items) else 0
