"""Widens values from one type to another."""

from collections.abc import Callable
from functools import lru_cache

from baton.graph.times import format_time
from baton.graph.types import INT, JSON, NOTHING, NUMBER, TIME, Spread, Struct, Type, Value, item_of

Converter = Callable[[Value], Value]


@lru_cache(maxsize=1024)
def converter(narrow: Type, wide: Type) -> Converter | None:
    """What widens a present value; None where it can stay as it is."""
    if narrow in (wide, NOTHING):
        return None
    if isinstance(narrow, Spread):
        each = converter(narrow.item, item_of(wide))
        return each and (lambda items: [each(item) for item in items])
    if isinstance(wide, Spread):
        only = converter(narrow, wide.item)
        return lambda value: [only(value) if only else value]
    if isinstance(narrow, Struct):
        return _struct_converter(narrow, wide)
    if (narrow, wide) == (INT, NUMBER):
        return float
    return format_time if (narrow, wide) == (TIME, JSON) else None


def _struct_converter(narrow: Struct, wide: Type) -> Converter | None:
    wanted = dict(wide.fields) if isinstance(wide, Struct) else {}
    fields = {name: found for name, of in narrow.fields if (found := converter(of, wanted.get(name, JSON)))}
    if not fields:
        return None
    return lambda struct: {
        name: fields[name](value) if name in fields and value is not None else value
        for name, value in struct.items()
    }
