"""Reads a column of cells as the values that the fleet would read from the same text."""

import re
from collections.abc import Callable
from typing import Final, NamedTuple

import msgspec
import polars as pl

from baton.graph.types import BOOL, INT, JSON, NUMBER, TEXT, TIME, Scalar, Value
from baton.graph.values import UnreadableError, read_value

_NOT_A_NUMBER: Final = ["NaN", "nan", "NAN", "-nan"]
_COMMA_NUMBER: Final = r"^[-+]?([0-9]+|[1-9][0-9]{0,2}([.\s][0-9]{3})+)(,[0-9]+)?([eE][-+]?[0-9]+)?$"
# JSON has no column type: it is checked here, kept as text, and parsed again as it is used.
_STORED_AS: Final = {NUMBER: pl.Float64, INT: pl.Int64, BOOL: pl.Boolean, TIME: pl.Int64, JSON: pl.String}


class Parsed(NamedTuple):
    values: pl.Series
    faults: pl.Series  # why a cell cannot be read; null where it can


def tidy(cells: pl.Series, decimal_comma: bool) -> pl.Series:
    """Cells with NaN as null, and with a point in each decimal number."""
    if decimal_comma:
        pointed = cells.str.replace_all(r"[.\s]", "").str.replace(",", ".", literal=True)
        cells = pointed.zip_with(cells.str.contains(_COMMA_NUMBER), cells)
    return only(cells, ~cells.is_in(_NOT_A_NUMBER))


def read_cells(cells: pl.Series, of: Scalar) -> Parsed:
    if of == TEXT:
        return Parsed(cells, cells.clear(len(cells)))
    if of == NUMBER:
        values = cells.cast(pl.Float64, strict=False)
        values = only(values, values.is_finite() & ~cells.str.contains("[eE][-+]?[0-9]{5}"))
    elif of == INT:
        values = cells.cast(pl.Int64, strict=False)
    else:
        values = pl.Series(dtype=_STORED_AS[of]).clear(len(cells))
    return read_the_rest(cells, values, lambda cell: _read_cell(cell, of))


def read_json(cell: str) -> Value:
    try:
        return msgspec.json.decode(cell)
    except msgspec.DecodeError:
        return cell


def _read_cell(cell: str, of: Scalar) -> Value:
    try:
        if of == JSON:
            return None if read_value(read_json(cell), of) is None else cell
        return read_value(cell, of)
    except RecursionError:
        raise UnreadableError("this JSON is nested too deeply") from None
    except UnreadableError as error:
        if of == NUMBER and "," in cell and re.match(_COMMA_NUMBER, cell):
            raise UnreadableError(f"{error}; if its comma is a decimal point, add --decimal-comma") from None
        raise


def read_the_rest(cells: pl.Series, values: pl.Series, read: Callable[[str], Value]) -> Parsed:
    """Complete what a cast has made of `cells`: `read` decides on each cell that the cast left null."""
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
    faults = rest.replace_strict(bad, default=None, return_dtype=pl.String) if bad else rest.clear(len(rest))
    return Parsed(values, faults)


def only(series: pl.Series, wanted: pl.Series) -> pl.Series:
    """`series`, with null wherever `wanted` is not true."""
    return pl.select(pl.when(wanted).then(series)).to_series()


def mostly(cells: pl.Series, pattern: str) -> bool:
    """Whether most of the filled cells match, judging by a sample from all over the column."""
    filled = cells.drop_nulls()
    sample = filled.gather_every(len(filled) // 1000 + 1)
    return 2 * sample.str.contains(pattern).sum() > len(sample)
