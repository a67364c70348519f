"""Measures a value without writing it out. Its parts are shared, so it may be far larger than its memory."""

from typing import Final

from baton.graph.types import Value

_ITEM_BYTES: Final = 8
_SMALL: Final = frozenset((float, int, bool, type(None)))


def is_larger(value: Value, most: int) -> bool:
    """Whether it takes over `most` bytes, at 8 for each item of a list or map and 1 for each character."""
    stack = [value]
    while stack and most >= 0:
        part = stack.pop()
        if type(part) is str:
            most -= len(part)
        elif type(part) is list or type(part) is dict:
            if type(part) is dict:
                most -= sum(map(len, part))
                part = part.values()
            most -= _ITEM_BYTES * len(part)
            if not _SMALL.issuperset(map(type, part)):
                stack += part
    return most < 0
