"""One file as it is being read: its stamps, and the columns that feeds take from it."""

import re
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from functools import partial
from typing import Final, NamedTuple, TypeAlias

import msgspec
import polars as pl

from baton.graph.types import INT, INT_MAX, JSON, NUMBER, TEXT, Value
from baton.graph.values import UnreadableError, a
from baton.runtime.messages import WHOLE_MESSAGE, read_field
from baton.sdk.files.cells import (
    as_text,
    either,
    format_times,
    is_json,
    mostly,
    only,
    read_cells,
    read_json,
    read_the_rest,
    read_typed,
    sample_of,
    ticking,
)
from baton.sdk.files.decimals import Decimals, UnclearError, holds_numbers
from baton.sdk.files.header import Header
from baton.sdk.files.options import Column, DataError, ReadOptions
from baton.sdk.files.stamps import read_stamps
from baton.sdk.files.table import Table

WHOLE_ROW: Final = Column(WHOLE_MESSAGE, JSON)
_KEY_ADVICE: Final = (
    "\n`each` takes the keys from that column; a feed for all keys needs `shared: true`, "
    "and a file of one key needs `key_word` and its subject, as in --input hosts.web1.cpu=FILE"
)
_PLAIN_NUMBER: Final = re.compile(r"0|-?[1-9][0-9]{0,18}|(-?[0-9]+\.[0-9]+)")
_TRUTH: Final = {"true": True, "false": False}

Decoder: TypeAlias = Callable[[Value], Value]


class Packed(NamedTuple):
    cells: pl.Series
    decode: Decoder | None


class Reading:
    """One file, and the first fault found so far in each of its rows."""

    def __init__(
        self, table: Table, options: ReadOptions, columns: Sequence[Column], top: Table | None = None
    ) -> None:
        """`top` has the first rows of every column, if `table` has only some columns."""
        self.table, self.options = table, options
        self.header = header_of(top or table, options, columns)
        self._decimals = Decimals(top or table, options.decimal_comma)
        self._decided: list[str] = []
        self._cells: dict[int, pl.Series] = {}
        self._as_text = self._columns_of(each for each in columns if each.of == TEXT)
        self._as_numbers = self._columns_of(each for each in columns if each.of in (NUMBER, INT))
        stamps = self._stamps()
        try:
            (self.times, faults), notes = read_stamps(stamps, options, table.names[self.header.time[0]])
        except DataError as error:
            raise DataError(f"{table.place(table.lines[0] if len(table.lines) else None)}: {error}") from None
        self._decided += notes
        self.faults = either(table.faults, faults)

    def expect_numbers(self, index: int) -> None:
        """Reads a column as a feed of numbers would, though none has asked for it."""
        self._as_numbers.add(index)

    def notes(self) -> list[str]:
        return list(dict.fromkeys(self.header.notes + self._decided))

    def cells(self, index: int) -> pl.Series:
        """As text or JSON."""
        if index not in self._cells:
            cells = self.table.columns[index]
            # A key is no number, though it may be NAN or 192.168.100.200.
            if index in self.header.keys:
                cells = as_text(cells)
            elif not is_json(cells := ticking(cells)) and self._holds_numbers(index, cells):
                cells = self._pointed(index, cells)
            self._cells[index] = cells
        return self._cells[index]

    def values(self, column: Column) -> Packed:
        if column.field == WHOLE_MESSAGE:
            cause = f'`field: "."` is the whole row, which is not {a(column.of)}'
            raise DataError(f"{self.table.name}: {cause}; name a column, or give the feed `of: json`")
        try:
            name, index = self._find(column.field)
        except DataError as error:
            raise DataError(f"{error}{_KEY_ADVICE * column.is_key}") from None
        typed = None if index is None else read_typed(self.table.columns[index], column.of)
        values, faults = typed or read_cells(self._source(column.field), column.of)
        if faults.count():
            self.faults = either(self.faults, f"in the column {name!r}, " + faults)
        elif len(values) and not values.count():
            self._decided.append(f"the column {name!r} is empty, so it gives no ticks")
        return Packed(values, read_json if column.of == JSON else None)

    def whole(self, columns: Sequence[Column]) -> Packed:
        """Each row as the object that a message holds, for feeds that read `columns`."""
        header, names = self.header, self.table.names
        cells = {names[index]: self.cells(header.find(names[index])) for index in header.others}
        if cells.pop("time", None) is not None:
            self._decided.append("the column 'time' is not sent, as that key holds each row's stamp")
        if (default := header.default()) is not None:
            cells["value"] = self.cells(default)
        for field in (column.field for column in columns):  # under each feed's own spelling
            if field and field not in ("time", WHOLE_MESSAGE) and not self._outer(field):
                cells[field] = self._source(field)
        cells = {"time": self._source("time"), **cells}
        parsed = {column.field or "value" for column in columns if column.of == JSON}
        readers = {key: read_json if key in parsed or is_json(cells[key]) else _as_json for key in cells}
        return Packed(
            pl.DataFrame({key: each.cast(pl.String) for key, each in cells.items()}).to_struct(),
            lambda row: {key: cell and readers[key](cell) for key, cell in row.items()},
        )

    def _stamps(self) -> pl.Series:
        first, *rest = (self.table.columns[index] for index in self.header.time)
        if rest:
            days = first.dt.date() if first.dtype == pl.Datetime else first
            return as_text(days) + " " + as_text(rest[0])
        has_comma = first.dtype == pl.String and mostly(first, "^[0-9]+,[0-9]+$")
        return self._pointed(self.header.time[0], first) if has_comma else first

    def _holds_numbers(self, index: int, cells: pl.Series) -> bool:
        if index in self._as_numbers or index in self._as_text:
            return index in self._as_numbers
        # With no feed to say so, it takes a mark: 555 123 456 may be a telephone number.
        sample = sample_of(cells)
        return (self._decimals.of_file == "," or sample.str.contains("[.,]").any()) and holds_numbers(sample)

    def _pointed(self, index: int, cells: pl.Series) -> pl.Series:
        try:
            cells, decided = self._decimals.pointed(cells)
        except UnclearError as error:
            cause = f"in the column {self.table.names[index]!r}, {error}"
            if index in self._as_numbers or index in self.header.time:
                raise DataError(f"{self.table.place(self.table.lines[error.row])}: {cause}") from None
            decided = f"no feed reads it, so it is sent as it is written: {cause}"
        if decided and not any(note.endswith(decided.rpartition(";")[2]) for note in self._decided):
            self._decided.append(decided)
        return cells

    def _find(self, field: str | None) -> tuple[str | None, int | None]:
        """The name of what a feed reads, and its column unless it is the stamp or inside a column."""
        if self.header.is_time(field) or self._outer(field):
            return field, None
        index = self.header.find(field)
        return self.table.names[index], index

    def _columns_of(self, columns: Iterable[Column]) -> set[int | None]:
        found = set()
        for column in columns:
            with suppress(DataError):  # reported when the column is read
                found.add(self._find(column.field)[1])
        return found

    def _source(self, field: str | None) -> pl.Series:
        if (index := self._find(field)[1]) is not None:
            return self.cells(index)
        if field and (outer := self._outer(field)):
            cells = self.cells(self.table.names.index(outer)).cast(pl.String)
            found, faults = read_the_rest(cells, cells.clear(len(cells)), partial(_within, outer, field))
            self.faults = either(self.faults, faults)
            return ticking(found.cast(pl.Binary))
        return format_times(only(self.times, self.faults.is_null()))

    def _outer(self, field: str | None) -> str | None:
        """The column of objects or lists that a dotted path leads into."""
        outer, dot, _ = (field or "").partition(".")
        if not (field and dot and outer in self.table.names) or self.header.has(field):
            return None
        cells = self.table.columns[self.table.names.index(outer)]
        return outer if is_json(cells) or cells.dtype.is_nested() else None


def header_of(table: Table, options: ReadOptions, columns: Sequence[Column]) -> Header:
    return Header(table, options.time_column, [each.field for each in columns if each.is_key and each.field])


def _within(outer: str, path: str, cell: str) -> str | None:
    try:
        found = read_field({outer: read_json(cell)}, path, JSON)
    except RecursionError:
        raise UnreadableError("this JSON is nested too deeply") from None
    return None if found is None else msgspec.json.encode(found).decode()


def _as_json(cell: str) -> Value:
    """A number or a bool only where it is spelled the same in JSON, so that a `text` feed sees no change."""
    if not (match := _PLAIN_NUMBER.fullmatch(cell)):
        return _TRUTH.get(cell, cell)
    number, most = (float(cell), 2**53) if match[1] else (int(cell), INT_MAX)
    return number if repr(number) == cell and abs(number) <= most else cell
