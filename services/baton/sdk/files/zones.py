"""Turns local clock readings into instants, through changes of daylight time."""

from collections import defaultdict
from datetime import tzinfo
from itertools import pairwise
from typing import Final

import polars as pl

from baton.graph.times import HOUR, to_datetime, to_micros
from baton.sdk.files.cells import Parsed

_DAY: Final = 24 * HOUR


def from_local(readings: pl.Series, zone: tzinfo) -> tuple[Parsed, list[str]]:
    """`readings` are in the file's order, in microseconds as if the zone were UTC."""
    days = readings // _DAY
    offsets = {day: _steady_offset(day, zone) for day in days.drop_nulls().unique()}
    times = readings - days.replace_strict(offsets, default=None, return_dtype=pl.Int64)

    settled: dict[int, int] = {}
    skipped: dict[int, str] = {}
    repeats: defaultdict[int, list[int]] = defaultdict(list)
    rows = (times.is_null() & readings.is_not_null()).arg_true()
    unsteady: dict[int, int] = dict(zip(rows, readings.gather(rows), strict=True))
    for row, reading in unsteady.items():
        first, second = _instants(reading, zone)
        settled[row] = first
        if first > second:
            skipped[row] = f"{_shown(reading)} never happened in {zone}: the clocks went forward"
        elif first < second:
            repeats[reading // _DAY].append(row)

    notes = []
    filled = readings.drop_nulls()
    newest_first = len(filled) > 0 and filled[0] > filled[-1]
    for repeated in repeats.values():
        if newest_first:
            repeated.reverse()
        turn = _second_pass([unsteady[row] for row in repeated])
        settled.update((row, _instants(unsteady[row], zone)[1]) for row in repeated[turn:])
        notes.append(
            f"{_shown(unsteady[repeated[0]])} came twice in {zone}, as the clocks went back; of the rows in "
            f"that stretch, {turn:,} count as the first time round and {len(repeated) - turn:,} as the second"
        )
    faults = pl.Series(dtype=pl.String).clear(len(times))
    return Parsed(_with(times, settled), _with(faults, skipped)), notes


def _instants(reading: int, zone: tzinfo) -> tuple[int, int]:
    """A reading by the offset before a nearby change and by that after it; both the same if there is none."""
    moment = to_datetime(reading).replace(tzinfo=zone)
    return to_micros(moment), to_micros(moment.replace(fold=1))


def _steady_offset(day: int, zone: tzinfo) -> int | None:
    ends = (day * _DAY, (day + 1) * _DAY - 1)
    offsets = {reading - instant for reading in ends for instant in _instants(reading, zone)}
    return offsets.pop() if len(offsets) == 1 else None


def _second_pass(readings: list[int]) -> int:
    """Where a repeated stretch starts again: at its one step back, or at the second of two equal rows."""
    if len(readings) == 2 and readings[0] == readings[1]:
        return 1
    steps_back = [index for index, (a, b) in enumerate(pairwise(readings), 1) if b < a]
    return steps_back[0] if len(steps_back) == 1 else len(readings)


def _with(series: pl.Series, changes: dict[int, int] | dict[int, str]) -> pl.Series:
    return series.scatter(list(changes), list(changes.values())) if changes else series


def _shown(reading: int) -> str:
    return str(to_datetime(reading).replace(tzinfo=None))
