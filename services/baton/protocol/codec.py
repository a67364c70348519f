"""Everything that the fleet stores or says is a msgpack map with a format version."""

from typing import Any, TypeVar

import msgpack
import msgspec

from baton.protocol.migrations import FIRST, converter, newest

_S = TypeVar("_S", bound=msgspec.Struct)


class FormatError(Exception):
    """Data that this release cannot read."""


class MalformedError(FormatError):
    """Data that no release can read."""


class _Stamped(msgspec.Struct):
    format: int


def encode(message: msgspec.Struct, format: int = FIRST) -> bytes:
    """Pass the fleet's format, except for what every release must read."""
    fields = msgspec.structs.asdict(message)
    if down := converter(type(message), format, "down"):
        fields = down(_unpack(_pack(fields)))  # a copy, as the message may share a running program's state
    return _pack({"format": format} | fields)


def format_of(data: bytes) -> int:
    return msgspec.msgpack.decode(data, type=_Stamped).format


def decode(data: bytes, of: type[_S]) -> _S:
    """In this release's format, whichever earlier one it was written in."""
    try:
        fields = _unpack(data)
        if type(format := fields.pop("format")) is not int or format < FIRST:
            raise ValueError(f"there is no format {format!r}")
        if format > newest():
            raise FormatError(f"a {of.__name__} has format {format}; this release reads up to {newest()}")
        return msgspec.convert(_brought_up(fields, of, format), of)
    except (ValueError, TypeError, LookupError, AttributeError, msgspec.ValidationError) as error:
        raise MalformedError(f"a {of.__name__} cannot be read: {error}") from None


def _brought_up(fields: Any, of: type, format: int) -> Any:
    try:
        return up(fields) if (up := converter(of, format, "up")) else fields
    except Exception as error:  # not as damage, which may be skipped: another release can read it
        raise FormatError(f"a {of.__name__} cannot be brought up from format {format}: {error!r}") from None


def _pack(fields: Any) -> bytes:
    packed: bytes = msgpack.packb(fields, default=msgspec.structs.asdict)
    return packed


def _unpack(data: bytes) -> Any:
    return msgpack.unpackb(data, strict_map_key=False)
