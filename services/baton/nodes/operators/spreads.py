"""Functions that make one value of a spread."""

from typing import Any

from baton.graph.types import BOOL, INT, TIME, Spread
from baton.nodes.kernels import EMPTY_SPREAD, NO_SUCH_ITEM, fail, finite
from baton.nodes.operators.ints import add_ints
from baton.nodes.registry import operator


@operator("sum()")
@operator("sum()", Spread(BOOL), INT)
def sum_ints(fault: list[int], items: list[int]) -> int:
    total = 0
    for item in items:
        total = add_ints(fault, total, int(item))
    return total


@operator("sum()")
def sum_numbers(fault: list[int], items: list[float]) -> float:
    """Neumaier's compensated sum. The built-in one changes with the version of Python."""
    total = lost = 0.0
    for item in items:
        after = total + item
        lost += (total - after) + item if abs(total) >= abs(item) else (item - after) + total
        total = after
    return finite(fault, total + lost)


@operator("mean()")
def mean(fault: list[int], items: list[float]) -> float:
    if not has_items(fault, items):
        return 0.0
    # Rounding must not carry the mean of equal values away from them.
    return min(max(sum_numbers(fault, items) / len(items), min(items)), max(items))


@operator("min()", Spread(INT), INT)
@operator("min()", Spread(TIME), TIME)
@operator("min()")
def least(fault: list[int], items: list[float]) -> float | None:
    return min(items) if has_items(fault, items) else None


@operator("max()", Spread(INT), INT)
@operator("max()", Spread(TIME), TIME)
@operator("max()")
def greatest(fault: list[int], items: list[float]) -> float | None:
    return max(items) if has_items(fault, items) else None


def has_items(fault: list[int], items: list[float]) -> bool:
    if len(items) == 0:
        fail(fault, EMPTY_SPREAD)
    return len(items) > 0


@operator("len()", inline="len({})", whole=True)
def length(items: list[Any]) -> int:
    return len(items)


@operator("any()")
def any_of(items: list[bool]) -> bool:
    return True in items


@operator("all()")
def all_of(items: list[bool]) -> bool:
    return False not in items


@operator("in")
def among(item: Any, items: list[Any]) -> bool:
    return item in items


@operator("not in")
def not_among(item: Any, items: list[Any]) -> bool:
    return item not in items


@operator("[]", whole=True)
def item_at(fault: list[int], items: list[Any], index: int) -> Any | None:
    if not -len(items) <= index < len(items):
        fail(fault, NO_SUCH_ITEM)
        return None
    return items[index]
