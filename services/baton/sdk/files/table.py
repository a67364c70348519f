"""A file of any format as named columns, with the place of each row."""

from dataclasses import dataclass, field
from typing import Final

import polars as pl

from baton.sdk.files.options import DataError

MOST_COLUMNS: Final = 10_000
MOST_CELLS: Final = 10**9
TIME_NAMES: Final = ("timestamp", "datetime", "date_time", "date time", "time", "_time", "ts", "date")
# What the first rows decide is decided by this many, so that the top of a file decides as the whole does.
TOP_ROWS: Final = 200


@dataclass(frozen=True, slots=True)
class Table:
    name: str
    names: list[str]
    # `String` is text as in a CSV file, `Binary` is JSON, and other types stand for themselves.
    columns: list[pl.Series]
    lines: pl.Series
    faults: pl.Series  # why a row does not fit the header; null where it does
    notes: list[str] = field(default_factory=list)
    header_line: int | None = None
    separator: str | None = None
    has_lines: bool = True  # if not, `lines` counts rows

    def place(self, line: int | None) -> str:
        if line is None:
            return self.name
        return f"{self.name}:{line}" if self.has_lines else f"{self.name}: row {line}"


def require_size(place: str, columns: int, rows: int = 1) -> None:
    """Short rows, missing keys and compression can each make a vast table of a small file."""
    if columns > MOST_COLUMNS:
        raise DataError(f"{place}: {columns:,} columns; the limit is {MOST_COLUMNS:,}")
    if columns * rows > MOST_CELLS:
        raise DataError(f"{place}: {rows:,} rows of {columns:,} columns; the limit is {MOST_CELLS:,} cells")
