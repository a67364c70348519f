"""Reads stamps that spell out a date, as microseconds since 1970. One with no zone is read as if in UTC."""

import re
import reprlib
from collections import Counter
from contextlib import suppress
from typing import Final, NamedTuple

import polars as pl

from baton.graph.times import parse_time
from baton.sdk.files.cells import Parsed, only, read_the_rest, sample_of
from baton.sdk.files.options import DataError

DAY_FIRST: Final = "day-first"
MONTH_FIRST: Final = "month-first"
YEAR_FIRST: Final = "year-first"
ORDERS: Final = (DAY_FIRST, MONTH_FIRST, YEAR_FIRST)
NAMES_ZONE: Final = r"(?i)(Z|UTC|GMT|:[0-9][0-9:.,]* ?([AP]M ?)?(UTC|GMT)?[-+][0-9:]+|T[0-9.]+[-+][0-9:]+)$"

_YEAR_FIRST: Final = re.compile(
    r"([0-9]{4})[-/.]([0-9]{1,2})[-/.]([0-9]{1,2})"
    r"(?:[T ] *([0-9]{1,2})(:[0-9]{2}(?::[0-9]{2}(?:[.,][0-9]+)?)?)? ?([AP]M)?"
    r" ?(?:Z|UTC|GMT)?([-+][0-9:]+)?(?: UTC)?)?",
    re.IGNORECASE,
)
_COMPACT: Final = re.compile(r"[0-9]{8}T[0-9]{4}([0-9]{2}(\.[0-9]+)?)?(Z|[-+][0-9:]+)?")
# What polars casts in bulk, with every digit as 0.
_BULK: Final = re.compile(r"0000([-/])00[-/]00(?:([T ])00:00(:00(\.0+)?)?(Z|[-+]00:00)?)?")
_MONTH: Final = "(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
_YEAR_LAST: Final = (
    r"(?i)^(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? +)?"
    r"([0-9]{1,2}[-/.][0-9]{1,2}[-/.]"
    rf"|[0-9]{{1,2}}\.?[- /]{_MONTH}\.?,?[- /]|{_MONTH}\.?[- ][0-9]{{1,2}},?[- ])"
    r"([0-9]{4}|[0-9]{2})(?:,?[T ] *(.*))?$"
)
_FIRST_YEAR: Final = parse_time("1000-01-01")  # %Y would take "24" for the year 24


class Bulk(NamedTuple):
    """A year-first layout. Polars is lenient, so `times` also checks what it casts."""

    layout: str
    form: int | str  # the length of each stamp, or else a pattern
    names_zone: bool

    def times(self, cells: pl.Expr) -> pl.Expr:
        """Null for a stamp of any other layout."""
        if isinstance(self.form, int):
            fits = (cells.str.len_bytes() == self.form) & ~cells.str.contains(":60", literal=True)
        else:
            fits = cells.str.contains(self.form)
        times = cells.str.to_datetime(self.layout, time_unit="us", strict=False, cache=False).cast(pl.Int64)
        return pl.when(fits & (times >= _FIRST_YEAR)).then(times)


def is_date(text: str) -> bool:
    return bool(_YEAR_FIRST.fullmatch(text) or _COMPACT.fullmatch(text) or re.match(_YEAR_LAST, text))


def bulk_layout(cells: pl.Series) -> Bulk | None:
    """That of most of the stamps."""
    sample = sample_of(cells)
    shapes = Counter(sample.str.replace_all("[0-9]", "0").to_list())
    if not (shapes and (match := _BULK.fullmatch(shape := shapes.most_common(1)[0][0]))):
        return None
    dash, gap, seconds, fraction, zone = match.groups("")
    offset = "%:z" if len(zone) > 1 else zone
    if offset == "%:z" and sample.str.ends_with("+00:00").all():
        offset = "+00:00"  # polars is several times as fast with fixed text and fixed widths
    start = f"%Y{dash}%m{dash}%d" + (gap and gap + "%H:%M") + (seconds and ":%S")
    if not seconds or (len(set(map(len, shapes))) == 1 and len(fraction) in (0, 4, 7, 10)):
        return Bulk(start + (fraction and f".%{len(fraction) - 1}f") + offset, len(shape), bool(zone))
    pattern = shape[:16].replace("0", "[0-9]") + r":[0-5][0-9](\.[0-9]+)?"
    pattern += "[-+][0-9]{2}:[0-9]{2}" if len(zone) > 1 else zone
    return Bulk(f"{start}%.f{offset}", f"^{pattern}$", bool(zone))


def read_year_first(cells: pl.Series) -> Parsed:
    if bulk := bulk_layout(cells):
        times = cells.to_frame("stamp").select(bulk.times(pl.col("stamp"))).to_series()
    else:
        times = pl.Series(dtype=pl.Int64).clear(len(cells))
    return read_the_rest(cells, times, read_one)


def read_one(cell: str) -> int:
    with suppress(ValueError):
        if _COMPACT.fullmatch(cell):
            return parse_time(cell)
        if match := _YEAR_FIRST.fullmatch(cell):
            year, month, day, hour, rest, half, offset = match.groups("")
            if half:
                hour = str(int(hour) % 12 + 12 * (half.upper() == "PM")) if int(hour) <= 12 else "no hour"
            return parse_time(f"{year}-{month:0>2}-{day:0>2}T{hour:0>2}{rest}{offset}")
    raise ValueError(f"{reprlib.repr(cell)} is not a time stamp such as 2024-03-01T14:30:00Z")


def read_year_last(cells: pl.Series, order: str | None) -> tuple[Parsed, list[str]]:
    """By the order of day and month that reads the most stamps. They are never told apart by a guess."""
    start, year, clock = cells.str.extract_groups(_YEAR_LAST).struct.unnest()
    dates = (start + year).str.replace_all("[-/., ]+", " ").str.replace("(?i)sept ", "Sep ")
    if not dates.count():
        return read_year_first(cells), []

    first = start.is_not_null().arg_true()[0]
    century = "%Y" if len(year[first]) == 4 else "%y"
    is_numeric = not re.search("[a-zA-Z]", start[first])
    month = "%m" if is_numeric else "%B"
    layouts = {DAY_FIRST: f"%d {month} {century}", MONTH_FIRST: f"{month} %d {century}"}
    is_dotted = is_numeric and start[first].endswith(".")
    if century == "%y" and (order == YEAR_FIRST or _may_be_year_first(dates, is_dotted or not is_numeric)):
        layouts[YEAR_FIRST] = f"%y {month} %d"
    if order in layouts and (is_numeric or order == YEAR_FIRST):
        layouts = {order: layouts[order]}
    elif order:
        layouts.pop(YEAR_FIRST, None)
    readings = {name: _cast(dates, layout, cache=True) for name, layout in layouts.items()}
    # Between dots the month is in the middle, unless the file says otherwise.
    if is_dotted and not order and readings.pop(MONTH_FIRST).count() > readings[DAY_FIRST].count():
        raise _unclear(cells[first], list(layouts))
    most = max(reading.count() for reading in readings.values())
    best, *others = (name for name, reading in readings.items() if reading.count() == most)
    if best == YEAR_FIRST != order:  # one impossible date, such as 31/02/24, is enough for it to win
        raise _unclear(cells[first], list(readings))
    for other in others:
        if len(unclear := cells.filter(readings[best].ne_missing(readings[other]))):
            raise _unclear(unclear[0], [best, *others])

    times = readings[best] + read_year_first("1970-01-01 " + clock.fill_null("00:00")).values

    example = cells.filter(times.is_not_null()).first()
    form = (
        f"such as {example!r}, read {best}" if example else "of a usual form; --time-format takes a pattern"
    )

    def refuse(cell: str) -> None:
        raise ValueError(f"{reprlib.repr(cell)} is not a time stamp {form}")

    notes = [f"dates are read {best}; --time-format names another order"] if is_numeric and not order else []
    return read_the_rest(cells, times, refuse), notes


def _may_be_year_first(dates: pl.Series, is_seldom_so: bool) -> bool:
    """Of three short parts, the one that takes the most values is hardly the year."""
    first, middle, last = (part.n_unique() for part in dates.drop_nulls().str.splitn(" ", 3).struct.unnest())
    return last > max(first, middle) if is_seldom_so else first <= max(middle, last)


def read_formatted(cells: pl.Series, layout: str) -> Parsed:
    def refuse(cell: str) -> None:
        raise ValueError(f"{reprlib.repr(cell)} is not a time stamp of the form {layout}")

    try:
        if "%Z" in layout:
            raise DataError("--time-format cannot read zone names; write the name out and add --zone")
        minutes = "%H" in layout and "%M" not in layout  # polars takes no hour without them
        times = _cast(cells + " 00" * minutes, layout.replace(".%f", "%.f") + " %M" * minutes)
        return read_the_rest(cells, times, refuse)
    except pl.exceptions.PolarsError as error:
        raise DataError(f"--time-format {layout!r} cannot be used: {str(error).splitlines()[0]}") from None


def _unclear(example: str, orders: list[str]) -> DataError:
    first = [f"the {each.removesuffix('-first')}" for each in orders]
    flags = " or ".join(f"--time-format {each}" for each in orders)
    return DataError(f"stamps such as {example!r} could have {' or '.join(first)} first; add {flags}")


def _cast(cells: pl.Series, layout: str, *, cache: bool = False) -> pl.Series:
    times = cells.str.to_datetime(layout, time_unit="us", strict=False, cache=cache).cast(pl.Int64)
    return only(times, times >= _FIRST_YEAR)
