"""A file's rows, checked and in order: as values for a program, or as messages for a fleet."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Final, NamedTuple, TypeAlias

import msgspec
import polars as pl

from baton.graph.times import format_time
from baton.graph.types import INT_MAX, JSON, NUMBER, Value
from baton.graph.values import a
from baton.runtime.messages import WHOLE_MESSAGE
from baton.sdk.files.cells import mostly, read_cells, read_json, tidy
from baton.sdk.files.header import Header
from baton.sdk.files.options import Column, DataError, ReadOptions
from baton.sdk.files.stamps import NUMERIC, read_stamps
from baton.sdk.files.table import read_table

_CHUNK_ROWS: Final = 4096
_KEY_ADVICE: Final = (
    "\n`each` takes the keys from that column; a feed for all keys needs `shared: true`, "
    "and a file of one key needs `key_word` and its subject, as in --input hosts.web1.cpu=FILE"
)
_FAULTS_SHOWN: Final = 5
_PLAIN_NUMBER: Final = re.compile(r"0|-?[1-9][0-9]{0,18}|(-?[0-9]+\.[0-9]+)")
_TRUTH: Final = {"true": True, "false": False}
_WHOLE_ROW: Final = Column(WHOLE_MESSAGE, JSON)

Decoder: TypeAlias = Callable[[Value], Value]


@dataclass(frozen=True, slots=True)
class Rows:
    """Columns are kept packed, and become Python values a chunk at a time."""

    frame: pl.DataFrame  # "time", and then the columns asked for
    decoders: Sequence[Decoder | None]
    notes: list[str]

    def __len__(self) -> int:
        return self.frame.height

    def between(self, start: int, until: int) -> "Rows":
        return replace(self, frame=self.frame.filter(pl.col("time").is_between(start, until)))

    def span(self) -> tuple[int, int]:
        """Where these rows start a clock, and where they leave it. There must be a row."""
        return self.frame.select(first=pl.first("time"), last=pl.max("time")).row(0)

    def chunks(self) -> Iterator[tuple[list[int], list[list[Value]]]]:
        """Times, and beside them each column's values, with None for no tick."""
        for chunk in self.frame.iter_slices(_CHUNK_ROWS):
            times, *columns = (column.to_list() for column in chunk)
            yield (
                times,
                [
                    [cell and decode(cell) for cell in column] if decode else column
                    for column, decode in zip(columns, self.decoders, strict=True)
                ],
            )


@dataclass(frozen=True, slots=True)
class Messages:
    """Rows as the payloads of feed messages."""

    rows: Rows  # with one column, the whole row

    @property
    def notes(self) -> list[str]:
        return self.rows.notes

    def __len__(self) -> int:
        return len(self.rows)

    def __iter__(self) -> Iterator[bytes]:
        for _, (objects,) in self.rows.chunks():
            yield from map(msgspec.json.encode, objects)


def read_rows(path: Path, columns: Sequence[Column], options: ReadOptions) -> Rows:
    """Raises `DataError` unless every row can be read, or the options say to skip those that cannot."""
    reading = _Reading(path, options, columns)
    return reading.rows(
        [reading.whole(columns) if column == _WHOLE_ROW else reading.values(column) for column in columns]
    )


def read_messages(path: Path, options: ReadOptions, columns: Sequence[Column] = ()) -> Messages:
    """The rows that `read_rows` gives for `columns`, each whole.

    With no `columns`, the default column is checked as numbers if that is what it mostly holds. The file
    need not have them all, as a message with no key for a feed is just no tick.
    """
    reading = _Reading(path, options, columns)
    default = reading.header.default()
    if not columns and default is not None and mostly(reading.cells(default), NUMERIC):
        columns = [Column(None, NUMBER)]
    missing = {}
    for column in columns:
        try:
            if column != _WHOLE_ROW:
                reading.values(column)
        except DataError as error:
            missing[column] = error
    if missing and all(column in missing for column in columns if not column.is_key):
        raise next(iter(missing.values()))
    rows = reading.rows([reading.whole([column for column in columns if column not in missing])])
    rows.notes.extend(f"a feed gets no ticks: {error}" for error in missing.values())
    return Messages(rows)


def _as_json(cell: str) -> Value:
    """A number or a bool only where it is spelled the same in JSON, so that a `text` feed sees no change."""
    if not (match := _PLAIN_NUMBER.fullmatch(cell)):
        return _TRUTH.get(cell, cell)
    number, most = (float(cell), 2**53) if match[1] else (int(cell), INT_MAX)
    return number if repr(number) == cell and abs(number) <= most else cell


class _Packed(NamedTuple):
    cells: pl.Series
    decode: Decoder | None


class _Reading:
    """One file, and the first fault found so far in each of its rows."""

    def __init__(self, path: Path, options: ReadOptions, columns: Sequence[Column]) -> None:
        self._options = options
        self.table = read_table(path, options)
        keys = [column.field for column in columns if column.is_key and column.field]
        self.header = Header(self.table, options.time_column, keys)
        try:
            (self._times, faults), self._stamp_notes = read_stamps(self.header.stamps(), options)
        except DataError as error:
            raise DataError(f"{path}:{self.table.lines.first() or 1!s}: {error}") from None
        self._faults = self.table.faults.fill_null(faults)

    def cells(self, index: int) -> pl.Series:
        cells = self.table.columns[index]
        # A key is no number, though it may be NAN or 192.168.100.200.
        return cells if index in self.header.keys else tidy(cells, self._options.decimal_comma)

    def source(self, field: str | None) -> tuple[str | None, pl.Series]:
        """The name and the cells of the column that a feed reads."""
        if self.header.is_time(field):
            times = self._times.zip_with(self._faults.is_null(), pl.Series([0]))
            return field, pl.Series(map(format_time, times), dtype=pl.String)
        index = self.header.find(field)
        return self.table.names[index], self.cells(index)

    def values(self, column: Column) -> _Packed:
        if column.field == WHOLE_MESSAGE:
            cause = f'`field: "."` is the whole row, which is not {a(column.of)}'
            raise DataError(f"{self.table.path}: {cause}; name a column, or give the feed `of: json`")
        try:
            name, cells = self.source(column.field)
        except DataError as error:
            raise DataError(f"{error}{_KEY_ADVICE * column.is_key}") from None
        values, faults = read_cells(cells, column.of)
        if faults.count():
            self._faults = self._faults.fill_null(f"in the column {name!r}, " + faults)
        elif len(values) and not values.count():
            self.header.notes.append(f"the column {name!r} is empty, so it gives no ticks")
        return _Packed(values, read_json if column.of == JSON else None)

    def whole(self, columns: Sequence[Column]) -> _Packed:
        """Each row as the object that a message holds, for feeds that read `columns`."""
        header, names = self.header, self.table.names
        cells = {names[index]: self.cells(header.find(names[index])) for index in header.others}
        if cells.pop("time", None) is not None:
            header.notes.append("the column 'time' is not sent, as that key holds each row's stamp")
        if (default := header.default()) is not None:
            cells["value"] = self.cells(default)
        for column in columns:  # under each feed's own spelling
            if column.field and column.field not in ("time", WHOLE_MESSAGE):
                cells[column.field] = self.source(column.field)[1]
        cells = {"time": self.source("time")[1], **cells}
        parsed = {column.field or "value" for column in columns if column.of == JSON}
        readers = {key: read_json if key in parsed else _as_json for key in cells}
        return _Packed(
            pl.DataFrame(cells).to_struct(),
            lambda row: {key: cell and readers[key](cell) for key, cell in row.items()},
        )

    def rows(self, columns: Sequence[_Packed]) -> Rows:
        path = self.table.path
        decided = dict.fromkeys(self.header.notes + self._stamp_notes)
        notes = self.table.notes + [f"{path}: {note}" for note in decided]
        frame = pl.DataFrame(
            {"time": self._times, "line": self.table.lines}
            | {str(index): column.cells for index, column in enumerate(columns)}
        )
        if self._faults.count():
            notes += self._bad_rows()
            frame = frame.filter(self._faults.is_null())
        if not frame.height:
            notes.append(f"{path}: there are no rows")
        late = frame["line"].filter(frame["time"] < frame["time"].cum_max())
        if len(late):
            what = f"{path}: {count_rows(len(late))} out of time order, first at line {late[0]}"
            if self._options.file_order:
                notes.append(f"{what}; a late row counts at the present clock")
            else:
                notes.append(f"{what}; the rows were sorted (--file-order keeps them as they stand)")
                frame = frame.sort("time", maintain_order=True)
        return Rows(frame.drop("line"), [column.decode for column in columns], notes)

    def _bad_rows(self) -> list[str]:
        path, bad = self.table.path, self._faults.is_not_null().arg_true()
        shown = [f"{path}:{self.table.lines[row]}: {self._faults[row]}" for row in bad[:_FAULTS_SHOWN]]
        if self._options.skip_bad_rows:
            return [*shown, f"{path}: skipped {count_rows(len(bad), 'bad ')}"]
        if self._times.count():
            advice = "--skip-bad-rows leaves such rows out"
        else:
            advice = "--time-column names the column of stamps, and --time-format their form"
        raise DataError("\n".join([*shown, f"{path}: {count_rows(len(bad))} cannot be read; {advice}"]))


def count_rows(count: int, kind: str = "") -> str:
    return f"{count:,} {kind}row{'' if count == 1 else 's'}"
