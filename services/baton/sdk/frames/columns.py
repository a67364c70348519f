"""Reads a list's or a frame's column as ticks or times, by the rules for a message or a file."""

import math
from collections.abc import Sequence
from datetime import UTC, datetime
from types import NoneType
from typing import Any, Final, TypeAlias

import msgspec
import polars as pl

from baton.graph.times import EARLIEST, LATEST
from baton.graph.types import BOOL, INT, JSON, NUMBER, TEXT, TIME, Scalar, Value
from baton.graph.values import UnreadableError
from baton.sdk.files.options import DataError, ReadOptions
from baton.sdk.files.stamps import read_stamps
from baton.sdk.files.zones import from_local
from baton.sdk.ticks import plain_value, read_tick

Cells: TypeAlias = pl.Series | Sequence[Any]

_STORED_AS: Final = {NUMBER: pl.Float64, INT: pl.Int64, BOOL: pl.Boolean, TIME: pl.Int64}
_AS_THEY_ARE: Final[dict[Scalar, set[type]]] = {NUMBER: {float, int}, INT: {int}, BOOL: {bool}, TEXT: {str}}


class RowError(ValueError):
    def __init__(self, row: int, cause: object) -> None:
        super().__init__(f"row {row}: {cause}")


def read_ticks(cells: Cells, of: Scalar) -> pl.Series:
    """Null is no tick. JSON is kept as text."""
    dtype = _STORED_AS.get(of, pl.String)
    if not isinstance(cells, pl.Series) and _AS_THEY_ARE.get(of, set()) >= set(map(type, cells)) - {NoneType}:
        packed = pl.Series(cells, dtype=dtype, strict=False)
        cells = packed if packed.null_count() == cells.count(None) else cells  # an int may be too large
    if isinstance(cells, pl.Series):
        if of == NUMBER and cells.dtype.is_numeric():
            if math.isfinite((numbers := cells.cast(dtype)).sum()):
                return numbers
            if not numbers.is_infinite().any():
                return numbers.fill_nan(None)
        elif of in _AS_THEY_ARE and (cells.dtype == dtype or (of == INT and cells.dtype.is_signed_integer())):
            return cells.cast(dtype)
        cells = cells.to_list()
    ticks: list[Value] = []
    try:
        for cell in cells:
            tick = read_tick(cell, of)
            ticks.append(msgspec.json.encode(tick).decode() if of == JSON and tick is not None else tick)
    except UnreadableError as error:
        raise RowError(len(ticks), error) from None
    return pl.Series(ticks, dtype=dtype)


def read_times(cells: Cells, options: ReadOptions) -> tuple[pl.Series, list[str]]:
    """Microseconds since 1970, and notes on what had to be decided."""
    if not isinstance(cells, pl.Series):
        cells = _stamps(cells)
    if cells.dtype in (pl.Datetime, pl.Date):
        times = (
            cells.cast(pl.Int64) if getattr(cells.dtype, "time_unit", "") == "us" else cells.dt.epoch("us")
        )
        if times.null_count() or times.min() < EARLIEST or times.max() > LATEST:  # type: ignore[operator]
            unfit = ~times.is_between(EARLIEST, LATEST).fill_null(False)
            raise RowError(unfit.arg_true()[0], "the time is missing or out of range")
        if options.zone == UTC or getattr(cells.dtype, "time_zone", None):
            return times, []
        (times, faults), notes = from_local(times, options.zone)
    elif cells.dtype.is_numeric() or cells.dtype in (pl.String, pl.Null, pl.Categorical):
        (times, faults), notes = read_stamps(cells.cast(pl.String), options)
    else:
        raise DataError(f"times are datetimes, dates, texts or seconds since 1970, and not {cells.dtype}")
    if faults.count():
        raise RowError(row := faults.is_not_null().arg_true()[0], faults[row])
    return times, notes


def _stamps(cells: Sequence[Any]) -> pl.Series:
    kinds = set(map(type, cells))
    if kinds == {datetime} and len({each.tzinfo is None for each in cells}) == 1:
        zoned = cells[0].tzinfo is not None
        return pl.Series([each.astimezone(UTC) for each in cells] if zoned else cells)
    if kinds == {str} or (kinds == {float} and all(map(math.isfinite, cells))):
        return pl.Series(cells)
    stamps: list[str | None] = []
    try:
        for cell in cells:
            stamps.append(None if (stamp := plain_value(cell)) is None else str(stamp))
    except UnreadableError:
        raise RowError(len(stamps), f"a {type(cells[len(stamps)]).__name__} is not a time") from None
    return pl.Series(stamps, dtype=pl.String)
