"""What a caller says about a data file, and what it hears if the file cannot be read."""

import codecs
from dataclasses import dataclass
from datetime import UTC, tzinfo

from baton.graph.types import Scalar


@dataclass(frozen=True, slots=True)
class ReadOptions:
    zone: tzinfo = UTC
    file_order: bool = False
    skip_bad_rows: bool = False
    time_column: str | None = None
    time_format: str | None = None
    decimal_comma: bool | None = None  # None leaves it to the file
    encoding: str = "utf-8-sig"


def text_encoding(name: str) -> str:
    """As `ReadOptions` holds it. Raises `ValueError`."""
    try:
        "".encode(name)  # unlike a look-up, this refuses codecs that are not for text
    except (LookupError, ValueError):
        raise ValueError(f"there is no text encoding {name!r}") from None
    return "utf-8-sig" if codecs.lookup(name).name == "utf-8" else name


@dataclass(frozen=True, slots=True)
class Column:
    """A feed's view of a file: its `field`, if it has one, and its type."""

    field: str | None
    of: Scalar
    is_key: bool = False  # the column of `each`, which is then no feed's default


class DataError(ValueError):
    """Data that cannot be used. The message names the place and the cause."""
