"""Lists, arrays and the frames of polars and pandas, as the rows that a backtest reads."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any, Final

import msgspec
import polars as pl

from baton.graph.faults import suggest
from baton.graph.times import format_time
from baton.graph.types import JSON, Value
from baton.graph.values import UnreadableError
from baton.runtime.messages import WHOLE_MESSAGE, read_field
from baton.sdk.files.options import Column, DataError, ReadOptions
from baton.sdk.files.rows import Rows, count_rows
from baton.sdk.files.stamps import is_stamp
from baton.sdk.files.table import TIME_NAMES
from baton.sdk.frames.columns import Cells, RowError, read_ticks, read_times
from baton.sdk.frames.files import FileSource, as_file
from baton.sdk.ticks import plain_value

_TIME: Final = "time"
_VALUE: Final = "value"


class Source:
    """Named columns, of which one may be the time."""

    def __init__(self, label: str, data: Any, options: ReadOptions) -> None:
        self.label, self._options = label, options
        self._is_bare = False  # values alone, which every feed reads whatever its `field`
        try:
            self._columns = self._columns_of(data)
            self._time = self._time_column()
        except DataError as error:
            raise DataError(f"{label}: {error}") from None

    @property
    def has_times(self) -> bool:
        return self._time is not None

    def __len__(self) -> int:
        return len(next(iter(self._columns.values()), ()))

    def rows(self, wanted: Sequence[Column], start: int, every: int) -> Rows:
        """Rows without times are `every` apart from `start`."""
        keys = _keys_in(wanted)
        try:
            times, notes = self._times(start, every)
            ticks = {str(index): self._ticks(column, times, keys) for index, column in enumerate(wanted)}
        except (RowError, DataError) as error:
            raise DataError(f"{self.label}: {error}") from None
        frame = pl.DataFrame({"time": times, **ticks})
        if not times.is_sorted():
            late = (times < times.cum_max()).arg_true()
            notes.append(f"sorted {count_rows(len(late))} that were out of time order, first row {late[0]}")
            frame = frame.sort("time", maintain_order=True)
        decoders = [msgspec.json.decode if column.of == JSON else None for column in wanted]
        return Rows(frame, decoders, [f"{self.label}: {note}" for note in notes])

    def messages(self, wanted: Sequence[Column]) -> Iterator[Value]:
        """Its rows for feeds that read `wanted`, once all are checked: in time order, stamped as `time`."""
        self.rows(wanted, 0, 1)
        times, found = self._times(0, 1)[0], dict(self._columns)
        found.pop(self._time or "", None)
        for column in wanted:  # under each feed's own spelling
            if column.field != WHOLE_MESSAGE and len(self):
                found[column.field or _VALUE] = self._cells(column, times, _keys_in(wanted))[1]
        try:
            cells = {name: [*map(plain_value, _listed(column))] for name, column in found.items()}
        except UnreadableError as error:
            raise DataError(f"{self.label}: {error}") from None
        if self.has_times:
            cells[_TIME] = list(map(format_time, times))
        order = sorted(range(len(self)), key=times.to_list().__getitem__)
        return ({name: column[row] for name, column in cells.items()} for row in order)

    def _times(self, start: int, every: int) -> tuple[pl.Series, list[str]]:
        if self._time is None or not len(self):
            return pl.int_range(start, start + len(self) * every, every, eager=True), []
        return read_times(self._columns[self._time], self._options)

    def _columns_of(self, data: Any) -> dict[str, Cells]:
        if isinstance(data, pl.LazyFrame):
            data = data.collect()
        if isinstance(data, pl.DataFrame):
            return dict(data.to_dict())
        if hasattr(data, "iloc"):
            self._is_bare = data.ndim == 1
            return self._of_pandas(data)
        if _is_array(data):
            self._is_bare = True
            return {_VALUE: _of_array(data)}
        if (
            isinstance(data, tuple)
            and len(data) == 2
            and all(_is_array(each) or isinstance(each, list | range) for each in data)
        ):
            self._is_bare = True
            times, values = (_of_array(each) if _is_array(each) else list(each) for each in data)
            if len(times) != len(values):
                raise DataError(f"there are {len(times):,} times and {len(values):,} values")
            return {_TIME: times, _VALUE: values}
        if isinstance(data, str | bytes | Mapping | set) or not isinstance(data, Iterable):
            raise DataError(f"data is a list, a frame or a path, not a {type(data).__name__}")
        return self._of_list(data if isinstance(data, list) else list(data))

    def _of_list(self, rows: list[Any]) -> dict[str, Cells]:
        times: dict[str, Cells] = {}
        if rows and isinstance(rows[0], tuple):
            self._require([isinstance(row, tuple) and len(row) == 2 for row in rows], "a (time, value) pair")
            times, rows = {_TIME: [row[0] for row in rows]}, [row[1] for row in rows]
        if not isinstance(next((row for row in rows if row is not None), None), dict):
            self._is_bare = True
            return times | {_VALUE: rows}
        self._require([row is None or isinstance(row, dict) for row in rows], "a dict")
        names = dict.fromkeys(name for row in rows for name in row or ())
        return {str(name): [(row or {}).get(name) for row in rows] for name in names} | times

    def _require(self, fits: list[bool], what: str) -> None:
        if not all(fits):
            raise DataError(f"row {fits.index(False)} is not {what}, as the first is")

    def _of_pandas(self, data: Any) -> dict[str, Cells]:
        frame, index = data.to_frame(_VALUE) if data.ndim == 1 else data, data.index
        if not frame.columns.is_unique:
            raise DataError("two columns have the same name; rename one")
        columns = {str(name): _of_array(frame[name]) for name in frame.columns}
        for level in map(index.get_level_values, range(index.nlevels)):
            if hasattr(level, "to_timestamp"):
                level = level.to_timestamp()
            is_time = level.inferred_type in ("datetime64", "datetime", "date") or (
                level.inferred_type == "string" and level.name is None and is_stamp(level[0])
            )
            if level.name is not None or is_time:
                columns = {str(level.name or _TIME): _of_array(level)} | columns
        return columns

    def _time_column(self) -> str | None:
        if (asked := self._options.time_column) is not None and not self._is_bare:
            return self._find(asked)
        names = [name for name in self._columns if not (self._is_bare and name == _VALUE)]
        folded = {name.casefold(): name for name in names}
        found = [folded[name] for name in TIME_NAMES if name in folded]
        found = found or [name for name in names if _looks_like_times(self._columns[name])]
        if len(found) > 1:
            raise DataError(f"both {found[0]!r} and {found[1]!r} may be the time; give time_column=")
        return found[0] if found else None

    def _find(self, field: str) -> str:
        folded = {name.casefold(): name for name in self._columns}
        if (name := field if field in self._columns else folded.get(field.casefold())) is None:
            raise DataError(f"there is no column {field!r}{suggest(field, self._columns, or_list='it has')}")
        return name

    def _ticks(self, column: Column, times: pl.Series, keys: set[str]) -> pl.Series:
        if column.is_key and self._is_bare and column.field not in self._columns and len(self):
            raise DataError(f"'each' takes the keys from a column {column.field!r}; give a frame, or dicts")
        name, cells = self._cells(column, times, keys) if len(self) else ("", [])
        try:
            return read_ticks(cells, column.of)
        except RowError as error:
            raise DataError(f"{error}" if self._is_bare else f"column {name!r}, {error}") from None

    def _cells(self, column: Column, times: pl.Series, keys: set[str]) -> tuple[str, Cells]:
        columns, field = self._columns, column.field
        if field is not None and field in (_TIME, self._time):
            return field, times.cast(pl.Datetime("us", "UTC"))
        if self._is_bare and not column.is_key:
            return _VALUE, columns[_VALUE]
        if field == WHOLE_MESSAGE:
            columns = columns | {_TIME: list(map(format_time, times))}
            return field, [
                dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)
            ]
        if field is None:
            others = [name for name in columns if name != self._time and name.casefold() not in keys]
            if len(others) != 1 and _VALUE not in map(str.casefold, others):
                raise DataError(f"give the feed a field={suggest('', others, or_list='the columns are')}")
            field = others[0] if len(others) == 1 else _VALUE
        outer, _, path = field.partition(".")
        if field not in columns and outer in columns:
            return field, [_within(cell, path) for cell in _listed(columns[outer])]
        return (name := self._find(field)), columns[name]


def source_of(label: str, data: Any, options: ReadOptions) -> Source | FileSource:
    return FileSource(label, file, options) if (file := as_file(data)) else Source(label, data, options)


def identity(data: object) -> str:
    """The same for an object or a file that is given twice."""
    file = as_file(data)
    return str(abs(hash(replace(file, path=os.path.realpath(file.path)))) if file else id(data))


def _keys_in(wanted: Sequence[Column]) -> set[str]:
    return {str(column.field).casefold() for column in wanted if column.is_key}


def _listed(cells: Cells) -> Sequence[Any]:
    return cells.to_list() if isinstance(cells, pl.Series) else cells


def _within(cell: Any, path: str) -> Value:
    try:
        return read_field({"in": plain_value(cell)}, f"in.{path}", JSON)
    except UnreadableError as error:
        raise DataError(str(error)) from None


def _looks_like_times(cells: Cells) -> bool:
    if isinstance(cells, pl.Series) and cells.dtype != pl.String:
        return cells.dtype in (pl.Datetime, pl.Date)
    with suppress(UnreadableError, IndexError):
        first = plain_value(cells[0])
        return isinstance(first, str) and is_stamp(first) and first.count("-") + first.count("/") > 1
    return False


def _is_array(data: object) -> bool:
    return isinstance(data, pl.Series) or (hasattr(data, "dtype") and getattr(data, "ndim", 0) == 1)


def _of_array(array: Any) -> Cells:
    """Those of pandas go by way of numpy, as polars needs pyarrow for more."""
    if isinstance(array, pl.Series):
        return array
    dtype = array.dtype
    if getattr(dtype, "tz", None):
        return pl.Series(array.to_numpy(dtype="M8[us]")).dt.replace_time_zone("UTC")
    is_masked = type(array).__module__.startswith("numpy.ma")
    if type(dtype).__module__.startswith("numpy") and dtype.kind in "biufM" and not is_masked:
        return pl.Series(array.__array__("M8[us]" if dtype.kind == "M" else dtype))
    return list(array.tolist())
