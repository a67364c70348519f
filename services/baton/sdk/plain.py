"""The API's messages as plain data, in a form that suits scripts better than protobuf's own JSON."""

import json
from typing import Any

from google.protobuf.descriptor import EnumDescriptor
from google.protobuf.message import Message
from google.protobuf.timestamp_pb2 import Timestamp

from baton.graph.times import format_time


def plain(message: Message) -> dict[str, Any]:
    """Every field, unset ones as None. Ints stay ints, times are RFC 3339, and `x_json` is parsed as `x`."""
    found: dict[str, Any] = {}
    for field in message.DESCRIPTOR.fields:
        name, value = field.name.removesuffix("_json"), getattr(message, field.name)
        if field.has_presence and not message.HasField(field.name):
            found[name] = None
        elif name != field.name:
            found[name] = json.loads(value)
        elif field.message_type and field.message_type.GetOptions().map_entry:
            found[name] = {key: _value(value[key], None) for key in sorted(value)}
        elif field.is_repeated:
            found[name] = [_value(each, field.enum_type) for each in value]
        else:
            found[name] = _value(value, field.enum_type)
    return found


def _value(value: Any, enum: EnumDescriptor | Any | None) -> Any:
    if enum:
        known = enum.values_by_number.get(value)  # a newer gateway may have more
        return known.name.partition("_")[2].lower() if known else "unknown"
    if isinstance(value, Timestamp):
        return format_time(value.ToMicroseconds())
    return plain(value) if isinstance(value, Message) else value
