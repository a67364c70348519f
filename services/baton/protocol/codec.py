"""Everything that the fleet stores or says is a msgpack map with a format version."""

from typing import TypeVar

import msgpack
import msgspec

from baton.protocol import formats

_S = TypeVar("_S", bound=msgspec.Struct)


class FormatError(Exception):
    """Data that this release cannot read."""


class MalformedError(FormatError):
    """Data that no release can read."""


class _Stamped(msgspec.Struct):
    format: int


def encode(message: msgspec.Struct, format: int = formats.FIRST) -> bytes:
    fields = {"format": format} | msgspec.structs.asdict(message)
    packed: bytes = msgpack.packb(fields, default=msgspec.structs.asdict)
    return packed


def format_of(data: bytes) -> int:
    return msgspec.msgpack.decode(data, type=_Stamped).format


def decode(data: bytes, of: type[_S]) -> _S:
    try:
        fields = msgpack.unpackb(data, strict_map_key=False)
        if (format := fields["format"]) > (newest := formats.newest()):
            raise FormatError(f"a {of.__name__} has format {format}; this release reads up to {newest}")
        return msgspec.convert(fields, of)
    except (ValueError, TypeError, KeyError, msgspec.ValidationError) as error:
        raise MalformedError(f"a {of.__name__} cannot be read: {error}") from None
