"""Reads a column of time stamps, of any type or spelling, as whole microseconds since 1970."""

import re
from datetime import UTC, tzinfo

import polars as pl

from baton.graph.times import EARLIEST, LATEST
from baton.sdk.files import dates, epochs
from baton.sdk.files.cells import Parsed, as_text, either, mostly, no_faults, only, sample_of
from baton.sdk.files.epochs import NUMERIC
from baton.sdk.files.options import ReadOptions
from baton.sdk.files.zones import from_local


def read_stamps(cells: pl.Series, options: ReadOptions, name: str = "") -> tuple[Parsed, list[str]]:
    """The stamps, and notes on what had to be decided. Raises `DataError` if the whole column is unclear."""
    notes: list[str] = []
    if cells.dtype in (pl.Datetime, pl.Date):
        times, faults = _micros(cells), no_faults(len(cells))
        local = None if getattr(cells.dtype, "time_zone", None) else times
    else:
        cells = cells if cells.dtype == pl.Int64 else as_text(cells)
        layout, notes = _layout_of(cells, options.time_format, name)
        if layout in epochs.UNITS:
            (times, faults), local = (
                epochs.read_epochs(cells, layout, is_given=bool(options.time_format or epochs.unit_in(name))),
                None,
            )
        else:
            cells = as_text(cells)
            (times, faults), decided = _read_dates(cells, layout)
            notes += decided
            is_local = options.zone != UTC and not re.search("%[:#]*z|%[s+]|Z$", layout or "")
            local = only(times, ~cells.str.contains(dates.NAMES_ZONE)) if is_local else None

    if local is not None and options.zone != UTC:
        (moved, skipped), decided = from_local(only(local, local.is_between(EARLIEST, LATEST)), options.zone)
        times, faults, notes = moved.fill_null(times), either(faults, skipped), notes + decided
    if cells.has_nulls() or not times.is_between(EARLIEST, LATEST).all():
        why = (
            pl.when(cells.is_null())
            .then(pl.lit("the time stamp is missing"))
            .when(~times.is_between(EARLIEST, LATEST))
            .then(pl.lit("the time stamp is out of range"))
            .otherwise(faults)
        )
        faults = pl.select(why).to_series()
    return Parsed(times, faults), notes


def read_stamp(text: str, zone: tzinfo) -> int:
    """One year-first stamp, or a count from 1970 that could not be a year or a date. Raises `ValueError`."""
    is_count = re.match(NUMERIC, text) and not re.fullmatch("(19|20)[0-9]{2}([0-9]{4})?", text)
    if not is_count:
        dates.read_one(text)
    options = ReadOptions(zone=zone, time_format="seconds" if is_count and abs(float(text)) < 1e10 else None)
    (times, faults), _ = read_stamps(pl.Series([text]), options)
    if faults[0]:
        raise ValueError(faults[0])
    return int(times[0])


def is_stamp(text: str) -> bool:
    return dates.is_date(text) or bool(re.match(NUMERIC, text))


def _micros(cells: pl.Series) -> pl.Series:
    if getattr(cells.dtype, "time_unit", None) == "us":
        return cells.cast(pl.Int64)
    return cells.dt.epoch("us")


def _layout_of(cells: pl.Series, given: str | None, name: str) -> tuple[str | None, list[str]]:
    if given or not mostly(cells, NUMERIC):
        return given, []
    layout = epochs.unit_in(name) or epochs.layout_of_numbers(as_text(sample_of(cells)))
    since = " since 1970" if layout in epochs.UNITS else ""
    return layout, [] if layout == "seconds" else [f"stamps are read as {layout}{since}"]


def _read_dates(cells: pl.Series, layout: str | None) -> tuple[Parsed, list[str]]:
    if layout == epochs.SPREADSHEET:
        return epochs.read_spreadsheet_days(cells), []
    if layout is not None and layout not in dates.ORDERS:
        return dates.read_formatted(cells, layout), []
    if mostly(cells, "^[0-9]{4}"):
        return dates.read_year_first(cells), []
    return dates.read_year_last(cells, layout)
