"""Reads feed messages as ticks."""

import re
from itertools import accumulate
from typing import Final

import msgspec

from baton.graph import limits
from baton.graph.times import HOUR, format_time
from baton.graph.types import TIME, Scalar, Value
from baton.graph.values import UnreadableError, read_value

_decode: Final = msgspec.json.Decoder().decode
WHOLE_MESSAGE: Final = "."
_ALL_BUT_BRACKETS: Final = re.compile(rb'(?:"(?:[^"\\]|\\.)*+"?|[^][{}"])++', re.DOTALL)


def decode(payload: bytes) -> Value:
    if len(payload) > limits.MESSAGE_NESTING and _is_too_deep(payload):
        raise UnreadableError(f"the message is nested more than {limits.MESSAGE_NESTING} deep")
    try:
        return _decode(payload)
    except ValueError:
        raise UnreadableError(f"{payload[:40].decode(errors='replace')!r} is not JSON") from None


def _is_too_deep(payload: bytes) -> bool:
    """The decoder's own limit moves with the caller's stack, so two executors could disagree on a message."""
    if payload.count(b"[") + payload.count(b"{") <= limits.MESSAGE_NESTING:
        return False
    steps = (1 if bracket in b"[{" else -1 for bracket in _ALL_BUT_BRACKETS.sub(b"", payload))
    return any(depth > limits.MESSAGE_NESTING for depth in accumulate(steps))


def read_field(message: Value, field: str | None, of: Scalar) -> Value:
    """A feed's tick, or None if the message has none for it."""
    if isinstance(message, dict) and field != WHOLE_MESSAGE:
        message = _look_up(message, field or "value")
    return None if message is None else read_value(message, of)


def _look_up(message: Value, field: str) -> Value:
    if field in message:
        return message[field]
    for key in field.split("."):
        if isinstance(message, list) and key.isdecimal() and len(key) < 10:
            message = message[int(key)] if int(key) < len(message) else None
        elif isinstance(message, dict):
            message = message.get(key)
        elif message is not None:
            raise UnreadableError(f"the message has no object on the way to '{field}'")
    return message


def read_time(message: Value, stored: int) -> int:
    """A message's own time, for `clock: data`."""
    if not isinstance(message, dict) or message.get("time") is None:
        raise UnreadableError("the message has no 'time', which 'clock: data' needs")
    time: int = read_value(message["time"], TIME)
    if time > stored + HOUR:
        raise UnreadableError(f"its time, {format_time(time)}, is more than an hour ahead of its storing")
    return time
