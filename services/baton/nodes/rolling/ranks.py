"""A window's percentile in O(log n) a tick: two heaps of ring slots, each with its innermost value on top.

`side` is 0 for the lower heap, which holds the values up to the percentile, and 1 for the upper. From `at`,
the ints are the two heaps' sizes, and then three areas: the heaps, and each slot's place in them.
"""

from typing import Final

from baton.nodes.kernels import kernel
from baton.nodes.operators.statistics import interpolate, rank_of
from baton.nodes.rolling.layout import HEAP_SIZES, MEDIAN, PERCENT, PERCENTILE, RING, ROOM

HALF: Final = 50.0


@kernel
def window_median(floats: list[float], ints: list[int]) -> float:
    return _percentile(floats, ints, ints[MEDIAN], HALF)


@kernel
def window_percentile(floats: list[float], ints: list[int]) -> float:
    return _percentile(floats, ints, ints[PERCENTILE], floats[PERCENT])


@kernel
def _percentile(floats: list[float], ints: list[int], at: int, p: float) -> float:
    lower = floats[RING + ints[at + HEAP_SIZES]]
    upper = floats[RING + ints[at + HEAP_SIZES + ints[ROOM]]] if ints[at + 1] else lower
    return interpolate(lower, upper, rank_of(p, ints[at] + ints[at + 1]))


@kernel
def ranks_add(floats: list[float], ints: list[int], at: int, p: float, slot: int) -> None:
    """Also evens out the heaps after `ranks_remove`; done once for both, that often takes no move at all."""
    above = ints[at] == 0 or floats[RING + slot] > floats[RING + ints[at + HEAP_SIZES]]
    _insert(floats, ints, at, 1 if above else 0, slot)
    wanted = int(rank_of(p, ints[at] + ints[at + 1])) + 1
    while ints[at] != wanted:
        side = 0 if ints[at] > wanted else 1
        top = ints[at + HEAP_SIZES + side * ints[ROOM]]
        _delete(floats, ints, at, side, 0)
        _insert(floats, ints, at, 1 - side, top)


def ranks_fill(ints: list[int], at: int, p: float, values: list[float]) -> None:
    """For a ring that holds `values` from slot 0. A sorted list is a heap, and is quick to make."""
    slots, room = sorted(range(len(values)), key=values.__getitem__), ints[ROOM]
    lower = int(rank_of(p, len(values))) + 1
    for side, heap in enumerate((slots[:lower][::-1], slots[lower:])):
        start = at + HEAP_SIZES + side * room
        ints[at + side], ints[start : start + len(heap)] = len(heap), heap
        for place, slot in enumerate(heap, side * room):
            ints[at + HEAP_SIZES + 2 * room + slot] = place


@kernel
def ranks_remove(floats: list[float], ints: list[int], at: int, slot: int) -> None:
    place = ints[at + HEAP_SIZES + 2 * ints[ROOM] + slot]
    side = 1 if place >= ints[ROOM] else 0
    _delete(floats, ints, at, side, place - side * ints[ROOM])


@kernel
def _insert(floats: list[float], ints: list[int], at: int, side: int, slot: int) -> None:
    ints[at + side] += 1
    _settle(floats, ints, at, side, ints[at + side] - 1, slot)


@kernel
def _delete(floats: list[float], ints: list[int], at: int, side: int, index: int) -> None:
    ints[at + side] = size = ints[at + side] - 1
    if index < size:
        _settle(floats, ints, at, side, index, ints[at + HEAP_SIZES + side * ints[ROOM] + size])


@kernel
def _settle(floats: list[float], ints: list[int], at: int, side: int, index: int, slot: int) -> None:
    """Move the hole at `index` up or down to where `slot` belongs, and put it there."""
    offset, size, sign = side * ints[ROOM], ints[at + side], 2.0 * side - 1.0
    heap, places = at + HEAP_SIZES + offset, at + HEAP_SIZES + 2 * ints[ROOM]
    key = sign * floats[RING + slot]
    while True:
        other = (index - 1) // 2
        # With `not`, since a NaN in a damaged state would otherwise move for ever.
        if index == 0 or not sign * floats[RING + ints[heap + other]] > key:
            other = 2 * index + 1
            if other + 1 < size and (
                sign * floats[RING + ints[heap + other + 1]] < sign * floats[RING + ints[heap + other]]
            ):
                other += 1
            if other >= size or not key > sign * floats[RING + ints[heap + other]]:
                break
        ints[heap + index] = moved = ints[heap + other]
        ints[places + moved] = offset + index
        index = other
    ints[heap + index] = slot
    ints[places + slot] = offset + index
