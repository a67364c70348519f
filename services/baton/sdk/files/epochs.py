"""Reads stamps that are numbers: counted from 1970, or a spreadsheet's days."""

import re
import reprlib
from decimal import Decimal
from typing import Final

import polars as pl

from baton.graph.times import EARLIEST, HOUR, LATEST, SECOND, parse_time
from baton.graph.types import NUMBER
from baton.graph.values import read_value
from baton.sdk.files.cells import Parsed, as_text, no_faults, only, read_cells, read_the_rest
from baton.sdk.files.options import DataError

NUMERIC: Final = r"^[-+]?[0-9]+(\.[0-9]*)?([eE][-+]?[0-9]+)?$"
# How many decimal places of each unit are whole microseconds.
UNITS: Final = {"seconds": 6, "milliseconds": 3, "microseconds": 0, "nanoseconds": -3}
SPREADSHEET: Final = "spreadsheet"
# The year 5138 in one unit is 1973 in the next, so the size of a stamp between them tells its unit.
_UNIT_ENDS: Final = 10**11 * SECOND
_YEAR, _MONTH, _DAY = "(18|19|20)[0-9]{2}", "(0[1-9]|1[0-2])", "(0[1-9]|[12][0-9]|3[01])"
_HOURS: Final = f"^{_YEAR}{_MONTH}{_DAY}([01][0-9]|2[0-3])"
_DATES: Final = {
    f"^{_YEAR}{_MONTH}{_DAY}$": "%Y%m%d",
    _HOURS + "[0-5][0-9]$": "%Y%m%d%H%M",
    _HOURS + "([0-5][0-9]){2}$": "%Y%m%d%H%M%S",
    _HOURS + "([0-5][0-9]){2}[0-9]{3}$": "%Y%m%d%H%M%S%3f",
}
_LOOKALIKES: Final = {
    r"^[34][0-9]{4}(\.[0-9]+)?$": ("a spreadsheet's day numbers", SPREADSHEET),
    "^(19|20)[0-9]{2}$": ("years", "%Y"),
    f"^{_YEAR}{_MONTH}$": ("months", "%Y%m"),
    f"^[0-9]{{2}}{_MONTH}{_DAY}$": ("dates", "%y%m%d"),
    f"^{_DAY}{_MONTH}{_YEAR}$": ("dates", "%d%m%Y"),
    f"^{_MONTH}{_DAY}{_YEAR}$": ("dates", "%m%d%Y"),
    _HOURS + "$": ("dates with hours", "%Y%m%d%H"),
}
_NAMED_UNITS: Final = {
    "ms|msec|millis": "milliseconds",
    "us|µs|micros": "microseconds",
    "ns|nanos": "nanoseconds",
}


def unit_in(name: str) -> str | None:
    """That which ends a column's name, as in `time_ms` or `Time (ms)`."""
    last = "".join(re.findall(r"[^\W_]+", name.lower())[-1:])
    return next((unit for short, unit in _NAMED_UNITS.items() if last in (unit, *short.split("|"))), None)


def layout_of_numbers(sample: pl.Series) -> str:
    """A unit, or the pattern of dates that are written as one number."""
    numbers = sample.filter(sample.str.contains(NUMERIC))
    for pattern, layout in _DATES.items():
        if 10 * numbers.str.contains(pattern).sum() > 9 * len(numbers):
            return layout
    for pattern, (meaning, layout) in _LOOKALIKES.items():
        if numbers.str.contains(pattern).all():
            raise DataError(
                f"stamps such as {numbers[0]} could be {meaning} or seconds since 1970; "
                f"add --time-format {layout} or --time-format seconds"
            )
    usual = numbers.cast(pl.Float64).abs().sort()[len(numbers) // 2]
    return next((unit for unit, places in UNITS.items() if usual * 10**places < _UNIT_ENDS), "nanoseconds")


def read_epochs(cells: pl.Series, unit: str, *, is_given: bool) -> Parsed:
    times, faults = _read_counts(cells, unit)
    if is_given or unit == "seconds" or not (small := times.abs() < _UNIT_ENDS // 1000).any():
        return Parsed(times, faults)
    cause = f"the time stamp is too small for {unit}, as the others are; --time-format {unit} accepts it"
    return Parsed(times, pl.select(pl.when(small).then(pl.lit(cause)).otherwise(faults)).to_series())


def read_spreadsheet_days(cells: pl.Series) -> Parsed:
    """Clock readings, to the millisecond, which is as much as a spreadsheet keeps."""
    days, faults = read_cells(cells, NUMBER)
    millis = (days.clip(-1e7, 1e7) * (24 * HOUR // 1000)).round().cast(pl.Int64)
    return Parsed(millis * 1000 + parse_time("1899-12-30"), faults)


def _read_counts(cells: pl.Series, unit: str) -> Parsed:
    places = UNITS[unit]
    if cells.dtype == pl.Int64:
        if places < 0:
            return Parsed(cells // 1000, no_faults(len(cells)))
        if cells.is_between(EARLIEST // 10**places, LATEST // 10**places).all():
            return Parsed(cells * 10**places, no_faults(len(cells)))
    cells = as_text(cells)

    def read(cell: str) -> int:
        try:
            read_value(cell, NUMBER)
        except ValueError:
            raise ValueError(f"{reprlib.repr(cell)} is not a time stamp in {unit} since 1970") from None
        micros = round(Decimal(cell).scaleb(places))
        if not EARLIEST <= micros <= LATEST:
            raise ValueError(f"{reprlib.repr(cell)} is out of range as {unit} since 1970")
        return micros

    if places < 0:
        return read_the_rest(cells, cells.cast(pl.Int64, strict=False) // 1000, read)
    exact = rf"^[0-9]{{1,{17 - places}}}(\.[0-9]{{1,{places}}})?$" if places else "^[0-9]{1,17}$"
    plain = only(cells, cells.str.contains(exact))
    return read_the_rest(cells, plain.cast(pl.Decimal(38, places)).to_physical().cast(pl.Int64), read)
