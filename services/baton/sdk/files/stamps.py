"""Reads a column of time stamps as whole microseconds since 1970."""

import re
import reprlib
from contextlib import suppress
from datetime import UTC, tzinfo
from decimal import Decimal
from typing import Final

import polars as pl

from baton.graph.times import EARLIEST, LATEST, parse_time
from baton.graph.types import NUMBER
from baton.graph.values import read_value
from baton.sdk.files.cells import Parsed, mostly, only, read_the_rest
from baton.sdk.files.options import DataError, ReadOptions
from baton.sdk.files.zones import from_local

NUMERIC: Final = r"^[-+]?[0-9]+(\.[0-9]*)?([eE][-+]?[0-9]+)?$"
# How many decimal places of each unit are whole microseconds.
_EPOCH_UNITS: Final = {"seconds": 6, "milliseconds": 3, "microseconds": 0, "nanoseconds": -3}
_NOT_SECONDS: Final = {
    r"^(19|20)[0-9]{2}(0[1-9]|1[0-2])[0-3][0-9]$": "dates: add --time-format %Y%m%d",
    r"^[34][0-9]{4}(\.[0-9]+)?$": "a spreadsheet's day numbers: format the column as dates and save it again",
}

_YEAR_FIRST: Final = re.compile(
    r"([0-9]{4})[-/.]([0-9]{1,2})[-/.]([0-9]{1,2})"
    r"(?:[T ] *([0-9]{1,2})(:[0-9]{2}(?::[0-9]{2}(?:[.,][0-9]+)?)?)? ?(?:Z|UTC|([-+][0-9:]+))?)?",
    re.IGNORECASE,
)
_COMPACT: Final = re.compile(r"[0-9]{8}T[0-9]{4}([0-9]{2}(\.[0-9]+)?)?(Z|[-+][0-9:]+)?")
_NAMES_ZONE: Final = r"(?i)(Z|UTC|[T ][0-9][0-9:.,]* ?[-+][0-9:]+)$"
# The year-first layouts that are cast in bulk. Polars is lenient, so a pattern goes with each format.
_BULK: Final = [
    (f"^[0-9]{{4}}{dash}[0-9]{{2}}{dash}[0-9]{{2}}{pattern}$", f"%Y{dash}%m{dash}%d{layout}")
    for dash in "-/"
    for pattern, layout in [("", "")]
    + [
        (gap + "[0-9]{2}:[0-9]{2}" + clock + zone, gap + "%H:%M" + clock_layout + zone_layout)
        for gap in "T "
        for clock, clock_layout in [(":[0-5][0-9]", ":%S"), (r":[0-5][0-9](\.[0-9]+)?", ":%S%.f"), ("", "")]
        for zone, zone_layout in [("", ""), ("Z", "Z"), ("[-+][0-9]{2}:[0-9]{2}", "%:z")]
    ]
]
_YEAR_LAST: Final = [
    date + clock
    for date in (
        "%d/%m/%Y",
        "%m/%d/%Y",
        "%d-%m-%Y",
        "%m-%d-%Y",
        "%d.%m.%Y",
        "%d %B %Y",
        "%d-%B-%Y",
        "%B %d, %Y",
    )
    for clock in ("", " %H:%M", " %H:%M:%S%.f", " %I:%M %p", " %I:%M:%S %p")
]


def read_stamps(cells: pl.Series, options: ReadOptions) -> tuple[Parsed, list[str]]:
    """The stamps, and notes on what had to be decided. Raises `DataError` if the whole column is unclear."""
    notes: list[str] = []
    layout = options.time_format
    if layout is None and mostly(cells, NUMERIC):
        _refuse_lookalikes(cells)
        layout = "seconds"
    elif layout is None and not mostly(cells, "^[0-9]{4}") and (layout := _year_last_layout(cells)):
        notes.append(f"stamps are read as {layout}")

    if layout in _EPOCH_UNITS:
        times, faults = _read_epochs(cells, layout)
    else:
        times, faults = _read_formatted(cells, layout) if layout else _read_year_first(cells)
        if options.zone != UTC and not re.search("%[:#]*z|%[s+]|Z$", layout or ""):
            local = only(times, ~cells.str.contains(_NAMES_ZONE) & times.is_between(EARLIEST, LATEST))
            (moved, skipped), zone_notes = from_local(local, options.zone)
            times, faults = moved.fill_null(times), faults.fill_null(skipped)
            notes += zone_notes
    why = (
        pl.when(cells.is_null())
        .then(pl.lit("the time stamp is missing"))
        .when(~times.is_between(EARLIEST, LATEST))
        .then(pl.lit("the time stamp is out of range"))
        .otherwise(faults)
    )
    return Parsed(times, pl.select(why).to_series()), notes


def read_stamp(text: str, zone: tzinfo) -> int:
    """One year-first stamp, or seconds since 1970 that could not be a year or a date. Raises `ValueError`."""
    in_seconds = re.match(NUMERIC, text) and not re.fullmatch("(19|20)[0-9]{2}([0-9]{4})?", text)
    if not in_seconds:
        _read_one(text)
    options = ReadOptions(zone=zone, time_format="seconds" if in_seconds else None)
    (times, faults), _ = read_stamps(pl.Series([text]), options)
    if faults[0]:
        raise ValueError(faults[0])
    return int(times[0])


def is_stamp(text: str) -> bool:
    return bool(_YEAR_FIRST.fullmatch(text) or re.match(NUMERIC + r"|[0-9]+[-/.][0-9]+[-/.][0-9]+", text))


def _refuse_lookalikes(cells: pl.Series) -> None:
    numbers = cells.filter(cells.str.contains(NUMERIC))
    for pattern, advice in _NOT_SECONDS.items():
        if numbers.str.contains(pattern).all():
            raise DataError(
                f"stamps such as {numbers[0]} look like {advice}. "
                "If they are seconds since 1970, add --time-format seconds"
            )


def _read_epochs(cells: pl.Series, unit: str) -> Parsed:
    places = _EPOCH_UNITS[unit]

    def read(cell: str) -> int:
        try:
            read_value(cell, NUMBER)
        except ValueError:
            raise ValueError(f"{reprlib.repr(cell)} is not a time stamp in {unit} since 1970") from None
        micros = round(Decimal(cell).scaleb(places))
        if not EARLIEST <= micros <= LATEST:
            raise ValueError(
                f"{reprlib.repr(cell)} is out of range as {unit} since 1970; "
                "name its unit, such as --time-format milliseconds"
            )
        return micros

    exact = rf"^[0-9]{{1,{17 - places}}}(\.[0-9]{{1,{places}}})?$" if places > 0 else "^[0-9]{1,17}$"
    plain = only(cells, cells.str.contains(exact) & (places >= 0))
    return read_the_rest(cells, plain.cast(pl.Decimal(38, max(places, 0))).to_physical().cast(pl.Int64), read)


def _read_year_first(cells: pl.Series) -> Parsed:
    sample = cells.gather_every(len(cells) // 20 + 1).drop_nulls().to_list()
    pattern, layout = max(_BULK, key=lambda bulk: sum(bool(re.match(bulk[0], cell)) for cell in sample))
    return read_the_rest(cells, _cast(only(cells, cells.str.contains(pattern)), layout), _read_one)


def _read_one(cell: str) -> int:
    with suppress(ValueError):
        if _COMPACT.fullmatch(cell):
            return parse_time(cell)
        if match := _YEAR_FIRST.fullmatch(cell):
            year, month, day, hour, rest, offset = match.groups("")
            return parse_time(f"{year}-{month:0>2}-{day:0>2}T{hour:0>2}{rest}{offset}")
    raise ValueError(f"{reprlib.repr(cell)} is not a time stamp such as 2024-03-01T14:30:00Z")


def _read_formatted(cells: pl.Series, layout: str) -> Parsed:
    def refuse(cell: str) -> None:
        raise ValueError(f"{reprlib.repr(cell)} is not a time stamp of the form {layout}")

    try:
        if "%Z" in layout:
            raise DataError("--time-format cannot read zone names; write the name out and add --zone")
        return read_the_rest(cells, _cast_with_century(cells, layout.replace(".%f", "%.f")), refuse)
    except pl.exceptions.PolarsError as error:
        raise DataError(f"--time-format {layout!r} cannot be used: {str(error).splitlines()[0]}") from None


def _year_last_layout(cells: pl.Series) -> str | None:
    """The layout that reads the most stamps. Day and month are never told apart by a guess."""
    sample = cells.gather_every(len(cells) // 20 + 1)
    readings = {
        layout: _cast_with_century(cells, layout)
        for layout in _YEAR_LAST
        if _cast_with_century(sample, layout).count()
    }
    if not readings:
        return None
    most = max(reading.count() for reading in readings.values())
    best, *others = (layout for layout, reading in readings.items() if reading.count() == most)
    for other in others:
        if len(unclear := cells.filter(readings[best] != readings[other])):
            raise DataError(
                f"stamps such as {unclear[0]!r} could have the day or the month first; "
                f"add --time-format '{best}' or --time-format '{other}'"
            )
    return best


def _cast_with_century(cells: pl.Series, layout: str) -> pl.Series:
    times = _cast(cells, layout)
    return only(times, times >= parse_time("1000-01-01"))  # %Y would take "24" for the year 24


def _cast(cells: pl.Series, layout: str) -> pl.Series:
    return cells.str.to_datetime(layout, time_unit="us", strict=False, cache=False).cast(pl.Int64)
