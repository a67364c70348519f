"""Functions that make a spread. They stay on Python, whose own sort is stable and runs in C."""

import heapq
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import compress, cycle, islice
from typing import Any, Final, TypeVar

from baton.graph import limits, types
from baton.graph.bulk import is_larger
from baton.graph.conversions import converter
from baton.graph.operators import signature
from baton.graph.sizes import Size
from baton.graph.types import ANY, INT, JSON, NOTHING, NUMBER, TEXT, TIME, Spread, Struct, Type, Value
from baton.nodes.kernels import OUT_OF_RANGE, UNEQUAL_LENGTHS, VALUE_TOO_LARGE, fail, finite, rounded_off
from baton.nodes.operators.ints import add_ints
from baton.nodes.operators.statistics import percentile_of_sorted
from baton.nodes.registry import offer

_F = TypeVar("_F", bound=Callable[..., Any])
_Sizing = Callable[[Sequence[Size]], Size]

_ORDERED: Final = tuple(map(Spread, (INT, NUMBER, TIME, TEXT)))
_ITEMS: Final = Spread(ANY)
_USUAL_LENGTH: Final = 1_000  # of a spread whose length the data decides
_ROWS: Final = Size((_USUAL_LENGTH,))
_FEW: Final = 20  # a heap beats a sort for fewer than one item in so many


def _like(position: int) -> _Sizing:
    return lambda sizes: Size(sizes[position].lengths or (1,), sizes[position].each)


def _growing(sizes: Sequence[Size]) -> Size:
    """Not the sum of the lengths, which would never settle around a loop."""
    widest = max(sizes, key=Size.total)
    return Size((max((_USUAL_LENGTH, *widest.lengths[:1])), *widest.lengths[1:]), widest.each)


def _arranges(name: str, *forms: tuple[Type, ...], sizing: _Sizing = _like(0)) -> Callable[[_F], _F]:  # noqa: B008
    """Offer a function on whole spreads. Each form is its parameters' types and then its result's."""

    def declare(function: _F) -> _F:
        overload = signature(function)._replace(whole=True, sizing=sizing)
        for form in forms or [(*overload.parameters, overload.result)]:
            offer(f"{name}()", overload._replace(parameters=form[:-1], result=form[-1]))
        return function

    return declare


def _refused(fault: list[int], code: int) -> list[Any]:
    fail(fault, code)
    return []


def _bounded(fault: list[int], items: list[Any]) -> list[Any]:
    too_large = len(items) > limits.BROADCAST_VALUES or is_larger(items, limits.VALUE_BYTES)
    return _refused(fault, VALUE_TOO_LARGE) if too_large else items


@_arranges("sort", *((of, of) for of in _ORDERED))
def sort(items: list[Any]) -> list[Any]:
    return sorted(items)


@_arranges("sort", *((_ITEMS, of, _ITEMS) for of in _ORDERED))
def sort_by(fault: list[int], items: list[Any], keys: list[Any]) -> list[Any]:
    return bottom_by(fault, items, len(items), keys)


@_arranges("top", *((of, INT, of) for of in _ORDERED))
def top(fault: list[int], items: list[Any], n: int) -> list[Any]:
    return top_by(fault, items, n, items)


@_arranges("bottom", *((of, INT, of) for of in _ORDERED))
def bottom(fault: list[int], items: list[Any], n: int) -> list[Any]:
    return bottom_by(fault, items, n, items)


@_arranges("top", *((_ITEMS, INT, of, _ITEMS) for of in _ORDERED))
def top_by(fault: list[int], items: list[Any], n: int, keys: list[Any]) -> list[Any]:
    return _extremes(fault, items, n, keys, greatest=True)


@_arranges("bottom", *((_ITEMS, INT, of, _ITEMS) for of in _ORDERED))
def bottom_by(fault: list[int], items: list[Any], n: int, keys: list[Any]) -> list[Any]:
    return _extremes(fault, items, n, keys, greatest=False)


def _extremes(fault: list[int], items: list[Any], n: int, keys: list[Any], *, greatest: bool) -> list[Any]:
    if n < 0 or len(keys) != len(items):
        return _refused(fault, OUT_OF_RANGE if n < 0 else UNEQUAL_LENGTHS)
    indices = range(len(items))
    if n * _FEW < len(items):
        picked = (heapq.nlargest if greatest else heapq.nsmallest)(n, indices, key=keys.__getitem__)
    else:
        picked = sorted(indices, key=keys.__getitem__, reverse=greatest)[:n]
    return [items[index] for index in picked]


@_arranges("filter")
def keep(items: list[Any], wanted: list[bool]) -> list[Any]:
    return list(compress(items, cycle(wanted)))


@_arranges("reverse")
def reverse(items: list[Any]) -> list[Any]:
    return items[::-1]


@_arranges("unique")
def unique(items: list[Any]) -> list[Any]:
    with suppress(TypeError):  # spreads and structs have no hash
        return list(dict.fromkeys(items))
    firsts: dict[Hashable, Value] = {}
    for item in items:
        firsts.setdefault(_frozen(item), item)
    return list(firsts.values())


def _frozen(value: Value) -> Hashable:
    """Equal for just the values that `==` takes for equal."""
    if isinstance(value, dict):
        return frozenset(zip(value, map(_frozen, value.values()), strict=True))
    return tuple(map(_frozen, value)) if isinstance(value, list) else value


@_arranges("concat", sizing=_growing)
def concat(fault: list[int], a: list[Any], b: list[Any]) -> list[Any]:
    return _bounded(fault, a + b)


@_arranges("cumsum")
def running_sums_of_ints(fault: list[int], items: list[int]) -> list[int]:
    total = 0
    return [total := add_ints(fault, total, item) for item in items]


@_arranges("cumsum")
def running_sums(fault: list[int], items: list[float]) -> list[float]:
    sums, total, lost = [], 0.0, 0.0
    for item in items:
        before, total = total, total + item
        lost += rounded_off(before, item, total)
        sums.append(finite(fault, total + lost))
    return sums


@_arranges("percentile", sizing=_like(1))
def percentiles(fault: list[int], items: list[float], ps: list[float]) -> list[float]:
    ordered = sorted(items)
    return [percentile_of_sorted(fault, ordered, p) for p in ps]


@_arranges("range", sizing=_growing)
def count_by(fault: list[int], start: int, stop: int, stride: int) -> list[int]:
    if stride == 0:
        return _refused(fault, OUT_OF_RANGE)
    numbers = range(start, stop, stride)
    return _refused(fault, VALUE_TOO_LARGE) if numbers[limits.BROADCAST_VALUES :] else list(numbers)


@_arranges("range", sizing=_growing)
def count_from(fault: list[int], start: int, stop: int) -> list[int]:
    return count_by(fault, start, stop, 1)


@_arranges("range", sizing=_growing)
def count_to(fault: list[int], stop: int) -> list[int]:
    return count_by(fault, 0, stop, 1)


def _rows(columns: Iterable[Value]) -> Iterator[tuple[Value, ...]]:
    """As operators line spreads up: shorter ones repeat, and a single value serves as a spread of one."""
    spreads = [column if isinstance(column, list) else [column] for column in columns]
    length = max(map(len, spreads), default=0) if all(spreads) else 0
    return zip(*(islice(cycle(spread), length) for spread in spreads), strict=True)


def _paired(sizes: Sequence[Size]) -> Size:
    widest = max(sizes, key=lambda size: size.total(1))
    return Size(
        (max(max(size.lengths[:1], default=1) for size in sizes), 2, *widest.lengths[1:]), widest.each
    )


@_arranges("zip", (_ITEMS, _ITEMS, Spread(_ITEMS)), sizing=_paired)
def zip_pairs(fault: list[int], a: list[Any], b: list[Any]) -> list[Any]:
    return _bounded(fault, list(map(list, _rows((a, b)))))


def _mixed_type(given: Sequence[Type]) -> Type | None:
    """Items of two types make pairs of `json`, if they are that as they stand and hold no `json` yet."""
    return None if any(converter(of, JSON) or types.holds(of, JSON) for of in given) else Spread(Spread(JSON))


offer("zip()", signature(zip_pairs)._replace(whole=True, typing=_mixed_type, sizing=_paired))


def zip_fields(fault: list[int], columns: Any) -> list[Any]:
    return _bounded(fault, [dict(zip(columns, row, strict=True)) for row in _rows(columns.values())])


def _rows_type(given: Sequence[Type]) -> Type | None:
    match given:
        case [Struct(fields)]:
            return Spread(Struct(tuple((name, types.item_of(of)) for name, of in fields)))
    return NOTHING if given[0] == NOTHING else None


# A struct's size does not tell how long its fields are.
offer("zip()", signature(zip_fields)._replace(whole=True, typing=_rows_type, sizing=lambda _: _ROWS))
