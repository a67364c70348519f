"""A window's median in O(log n) a tick: two heaps of ring slots, each with its innermost value on top.

`side` is 0 for the lower half and 1 for the upper. The lower holds as many as the upper, or one more.
"""

from baton.nodes.kernels import kernel
from baton.nodes.rolling.layout import HEAPS, LOWER_SIZE, RING, ROOM, UPPER_SIZE


@kernel
def window_median(floats: list[float], ints: list[int]) -> float:
    lower = _top(floats, ints, 0)
    # Adding 0.0 makes -0.0 and 0.0 one value; which of them is on top depends on the heap's history.
    return (lower if ints[LOWER_SIZE] > ints[UPPER_SIZE] else lower / 2 + _top(floats, ints, 1) / 2) + 0.0


@kernel
def median_add(floats: list[float], ints: list[int], slot: int) -> None:
    above = ints[LOWER_SIZE] > 0 and floats[RING + slot] > _top(floats, ints, 0)
    _insert(floats, ints, 1 if above else 0, slot)
    _balance(floats, ints)


@kernel
def median_remove(floats: list[float], ints: list[int], slot: int) -> None:
    place = ints[ints[HEAPS] + 2 * ints[ROOM] + slot]
    _delete(floats, ints, place // ints[ROOM], place % ints[ROOM])
    _balance(floats, ints)


@kernel
def _top(floats: list[float], ints: list[int], side: int) -> float:
    return floats[RING + ints[ints[HEAPS] + side * ints[ROOM]]]


@kernel
def _balance(floats: list[float], ints: list[int]) -> None:
    surplus = ints[LOWER_SIZE] - ints[UPPER_SIZE]
    if surplus < 0 or surplus > 1:
        side = 0 if surplus > 1 else 1
        slot = ints[ints[HEAPS] + side * ints[ROOM]]
        _delete(floats, ints, side, 0)
        _insert(floats, ints, 1 - side, slot)


@kernel
def _insert(floats: list[float], ints: list[int], side: int, slot: int) -> None:
    ints[LOWER_SIZE + side] += 1
    _settle(floats, ints, side, ints[LOWER_SIZE + side] - 1, slot)


@kernel
def _delete(floats: list[float], ints: list[int], side: int, index: int) -> None:
    ints[LOWER_SIZE + side] = size = ints[LOWER_SIZE + side] - 1
    if index < size:
        _settle(floats, ints, side, index, ints[ints[HEAPS] + side * ints[ROOM] + size])


@kernel
def _settle(floats: list[float], ints: list[int], side: int, index: int, slot: int) -> None:
    """Move the hole at `index` up or down to where `slot` belongs, and put it there."""
    heap, size, sign = ints[HEAPS] + side * ints[ROOM], ints[LOWER_SIZE + side], 2.0 * side - 1.0
    key = sign * floats[RING + slot]
    while True:
        other = (index - 1) // 2
        if index == 0 or sign * floats[RING + ints[heap + other]] <= key:
            other = 2 * index + 1
            if other + 1 < size and (
                sign * floats[RING + ints[heap + other + 1]] < sign * floats[RING + ints[heap + other]]
            ):
                other += 1
            if other >= size or key <= sign * floats[RING + ints[heap + other]]:
                break
        _put(ints, side, index, ints[heap + other])
        index = other
    _put(ints, side, index, slot)


@kernel
def _put(ints: list[int], side: int, index: int, slot: int) -> None:
    place = side * ints[ROOM] + index
    ints[ints[HEAPS] + place] = slot
    ints[ints[HEAPS] + 2 * ints[ROOM] + slot] = place
