"""The API's messages as plain data, in a form that suits scripts better than protobuf's own JSON."""

import json
from collections.abc import Callable
from functools import cache, partial
from typing import Any, NamedTuple

from google.protobuf.message import Message
from google.protobuf.timestamp_pb2 import Timestamp

from baton.graph.times import format_time

_Convert = Callable[[Any], Any]


def plain(message: Message) -> dict[str, Any]:
    """Every field, unset ones as None. Ints stay ints, times are RFC 3339, and `x_json` is parsed as `x`."""
    unset, lists, maps, fields = _layout(message.DESCRIPTOR)
    found: dict[str, Any] = unset | {name: [] for name in lists} | {name: {} for name in maps}
    for field, value in message.ListFields():
        name, convert = fields[field]
        found[name] = convert(value) if convert else value
    return found


class _Layout(NamedTuple):
    unset: dict[str, Any]
    lists: list[str]
    maps: list[str]
    fields: dict[Any, tuple[str, _Convert | None]]


@cache
def _layout(descriptor: Any) -> _Layout:
    """Worked out once for each type, as `baton ls` has thousands of one."""
    layout = _Layout({}, [], [], {})
    for field in descriptor.fields:
        name = field.name.removesuffix("_json")
        convert: _Convert | None = json.loads if name != field.name else _converter(field)
        if field.message_type and field.message_type.GetOptions().map_entry:
            layout.maps.append(name)
            convert = partial(_map, _converter(field.message_type.fields_by_name["value"]))
        elif field.is_repeated:
            layout.lists.append(name)
            convert = partial(_list, convert)
        is_blank = field.has_presence or field.is_repeated or name != field.name
        default = None if is_blank else field.default_value
        layout.unset[name] = convert(default) if convert and not is_blank else default
        layout.fields[field] = name, convert
    return layout


def _converter(field: Any) -> _Convert | None:
    if field.enum_type:
        prefix = field.enum_type.values[0].name.removesuffix("UNSPECIFIED")
        words = {each.number: each.name.removeprefix(prefix).lower() for each in field.enum_type.values}
        return lambda number: words.get(number, "unknown")  # a newer gateway may have more
    if field.message_type is Timestamp.DESCRIPTOR:
        return lambda time: format_time(time.ToMicroseconds())
    return plain if field.message_type else None


def _list(convert: _Convert | None, items: Any) -> list[Any]:
    return list(map(convert, items) if convert else items)


def _map(convert: _Convert | None, items: Any) -> dict[Any, Any]:
    return {key: convert(items[key]) if convert else items[key] for key in sorted(items)}
