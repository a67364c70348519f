"""Reads a column of cells as the values that the fleet would read from the same text or JSON."""

import re
from collections.abc import Callable, Sequence
from typing import Final, NamedTuple

import msgspec
import polars as pl

from baton.graph.types import BOOL, INT, JSON, NUMBER, TEXT, TIME, Scalar, Value
from baton.graph.values import UnreadableError, read_value

MARKS_ADVICE: Final = "--decimal-comma reads numbers like 1.234,5 and --decimal-point like 1,234.5"
_NO_TICK: Final = ["", "NaN", "nan", "NAN", "-nan"]
_WITH_MARKS: Final = re.compile(r"[-+]?[0-9][0-9.,\s]*[,\s][0-9.,\s]*[0-9]")
# JSON has no column type: it is checked here, kept as text, and parsed again as it is used.
_STORED_AS: Final = {NUMBER: pl.Float64, INT: pl.Int64, BOOL: pl.Boolean, TIME: pl.Int64}


class Parsed(NamedTuple):
    values: pl.Series
    faults: pl.Series  # why a cell cannot be read; null where it can


def no_faults(length: int) -> pl.Series:
    """Unlike a column of null texts, this takes no memory."""
    return pl.Series(dtype=pl.Null).clear(length)


def either(faults: pl.Series, more: pl.Series) -> pl.Series:
    """The first fault of each row."""
    if not more.count():
        return faults
    return faults.fill_null(more) if faults.count() else more


def is_json(cells: pl.Series) -> bool:
    return cells.dtype == pl.Binary


def json_column(cells: Sequence[bytes | None]) -> pl.Series:
    """With JSON's null as a null."""
    column = pl.Series(cells, dtype=pl.Binary)
    return only(column, ~column.bin.starts_with(b"null"))


def spelled(cells: pl.Series) -> pl.Series:
    """Cells of any type as text, or else as JSON."""
    dtype = cells.dtype
    if dtype in (pl.String, pl.Binary):
        return cells
    if dtype == pl.Datetime:
        return format_times(cells.dt.epoch("us"))
    if dtype == pl.Time:
        return cells.dt.to_string("%H:%M:%S%.f")
    if dtype == pl.Duration:
        return spelled(cells.dt.total_microseconds() / 1e6)
    if dtype.is_nested():
        return json_column([*map(msgspec.json.encode, cells.to_list())])
    if dtype.is_float() or dtype.is_integer() or dtype == pl.Boolean:
        return cells.cast(pl.String).cast(pl.Binary)
    return cells.cast(pl.String)


def as_text(cells: pl.Series) -> pl.Series:
    """Cells of any type as a CSV file would hold them."""
    if not is_json(cells := spelled(cells)):
        return cells
    cells = cells.cast(pl.String)
    return _json_strings(cells).values.fill_null(cells)


def format_times(times: pl.Series) -> pl.Series:
    """As `format_time` does."""
    return (
        times.cast(pl.Datetime("us"))
        .dt.to_string("%Y-%m-%dT%H:%M:%S%.6fZ")
        .str.replace(".000000", "", literal=True)
    )


def ticking(cells: pl.Series) -> pl.Series:
    """Text or JSON, with null for each cell that is no tick."""
    if is_json(cells := spelled(cells)):
        words = ["NaN", *(f'"{word}"' for word in _NO_TICK)]
        return only(cells, ~cells.is_in([word.encode() for word in words]))
    return only(cells, ~cells.is_in(_NO_TICK))


def read_typed(cells: pl.Series, of: Scalar) -> Parsed | None:
    """The values of a column whose own type leaves nothing to check."""
    dtype = cells.dtype
    is_int = dtype in (pl.Int8, pl.Int16, pl.Int32, pl.Int64, pl.UInt8, pl.UInt16, pl.UInt32)
    if of == NUMBER and dtype == pl.Float64 and not cells.is_infinite().any():
        return Parsed(only(cells, cells.is_not_nan()), no_faults(len(cells)))
    if (of in (NUMBER, INT) and is_int) or (of == BOOL and dtype == pl.Boolean):
        return Parsed(cells.cast(_STORED_AS[of]), no_faults(len(cells)))
    return None


def read_cells(cells: pl.Series, of: Scalar) -> Parsed:
    """`cells` are text or JSON."""
    in_json, cells = is_json(cells), cells.cast(pl.String)
    if of == TEXT and not in_json:
        return Parsed(cells, no_faults(len(cells)))
    if of == TEXT:
        values = _json_strings(cells).values
    elif of == NUMBER:
        values = cells.cast(pl.Float64, strict=False)
        values = only(values, values.is_finite() & ~cells.str.contains("[eE][-+]?[0-9]{5}"))
    elif of == INT:
        values = cells.cast(pl.Int64, strict=False)
    else:
        values = pl.Series(dtype=_STORED_AS.get(of, pl.String)).clear(len(cells))
    return read_the_rest(cells, values, lambda cell: _read_cell(cell, of, in_json))


def read_json(cell: str) -> Value:
    try:
        return msgspec.json.decode(cell)
    except msgspec.DecodeError:
        return cell


def _json_strings(cells: pl.Series) -> Parsed:
    quoted = only(cells, cells.str.starts_with('"'))
    plain = only(quoted, ~quoted.str.contains("\\", literal=True))
    return read_the_rest(quoted, plain.str.strip_chars('"'), msgspec.json.decode)


def _read_cell(cell: str, of: Scalar, in_json: bool) -> Value:
    try:
        if of == JSON:
            return None if read_value(read_json(cell), of) is None else cell
        return read_value(read_json(cell) if in_json else cell, of)
    except RecursionError:
        raise UnreadableError("this JSON is nested too deeply") from None
    except UnreadableError as error:
        if of in (NUMBER, INT) and _WITH_MARKS.fullmatch(cell[:100]):
            raise UnreadableError(f"{error}; {MARKS_ADVICE}") from None
        raise


def read_the_rest(cells: pl.Series, values: pl.Series, read: Callable[[str], Value]) -> Parsed:
    """Complete what a cast has made of `cells`: `read` decides on each cell that the cast left null."""
    if values.null_count() == cells.null_count():
        return Parsed(values, no_faults(len(cells)))
    rest = only(cells, values.is_null())
    good: dict[str, Value] = {}
    bad: dict[str, str] = {}
    for cell in rest.drop_nulls().unique():
        try:
            good[cell] = read(cell)
        except ValueError as error:
            bad[cell] = str(error)
    if good:
        values = values.fill_null(rest.replace_strict(good, default=None, return_dtype=values.dtype))
    faults = rest.replace_strict(bad, default=None, return_dtype=pl.String) if bad else no_faults(len(rest))
    return Parsed(values, faults)


def only(series: pl.Series, wanted: pl.Series) -> pl.Series:
    """`series`, with null wherever `wanted` is not true."""
    if wanted.all(ignore_nulls=False):
        return series
    return pl.select(pl.when(wanted).then(series)).to_series()


def sample_of(cells: pl.Series) -> pl.Series:
    """Filled cells from all over the column."""
    filled = cells.drop_nulls()
    return filled.gather_every(len(filled) // 1000 + 1)


def mostly(cells: pl.Series, pattern: str) -> bool:
    sample = as_text(sample_of(cells))
    return 2 * sample.str.contains(pattern).sum() > len(sample)
