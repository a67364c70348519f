"""Everything that the fleet stores or says is a msgpack map with a format version."""

from typing import Final, TypeVar

import msgpack
import msgspec

FORMAT: Final = 1

_S = TypeVar("_S", bound=msgspec.Struct)


class FormatError(Exception):
    """Data that this release cannot read."""


class MalformedError(FormatError):
    """Data that no release can read."""


def encode(message: msgspec.Struct) -> bytes:
    fields = {"format": FORMAT} | msgspec.structs.asdict(message)
    packed: bytes = msgpack.packb(fields, default=msgspec.structs.asdict)
    return packed


def decode(data: bytes, of: type[_S]) -> _S:
    try:
        fields = msgpack.unpackb(data, strict_map_key=False)
        if fields["format"] != FORMAT:
            raise FormatError(f"a {of.__name__} has format {fields['format']}; this release reads {FORMAT}")
        return msgspec.convert(fields, of)
    except (ValueError, TypeError, KeyError, msgspec.ValidationError) as error:
        raise MalformedError(f"a {of.__name__} cannot be read: {error}") from None
