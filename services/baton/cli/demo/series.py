"""The series that the demo streams: made up, or a user's, cut or repeated to a length that suits."""

import math
import random
import statistics
import time
from dataclasses import dataclass, field
from itertools import pairwise
from pathlib import Path
from typing import Final

from baton.graph.times import EARLIEST, HOUR, SECOND, parse_time
from baton.graph.types import NUMBER
from baton.sdk.files.content import name_of
from baton.sdk.files.options import Column, DataError, ReadOptions
from baton.sdk.files.rows import count_rows, read_rows

FEWEST_ROWS: Final = 1_500  # enough for every window to fill, and for ticks to flow all through the release
MOST_ROWS: Final = 30_000
_MINUTE: Final = 60 * SECOND
_SYNTHETIC_ROWS: Final = 5_000


@dataclass
class Series:
    name: str
    times: list[int]
    values: list[float]
    notes: list[str] = field(default_factory=list)


def usual_step(times: list[int]) -> int:
    """The median time from one row to the next."""
    steps = [later - earlier for earlier, later in pairwise(times) if later > earlier]
    return statistics.median_low(steps or [_MINUTE])


def synthetic_series() -> Series:
    """A machine's temperature each minute: a daily swing, noise, spells of overheating and a few outages."""
    rng, series = random.Random(1), Series("a made-up machine temperature", [], [])
    now, noise = parse_time("2024-03-01T00:00:00"), 0.0
    for row in range(_SYNTHETIC_ROWS):
        now += HOUR if row % 1100 == 900 else _MINUTE
        noise = 0.9 * noise + rng.gauss(0, 0.5)
        overheating = 20 * max(0.0, math.sin(row / 90)) ** 12
        series.times.append(now)
        series.values.append(round(70 + 3 * math.sin(row * math.tau / 1440) + noise + overheating, 2))
    return series


def read_series(path: Path, column: str | None, options: ReadOptions) -> Series:
    """Raises `DataError`."""
    name = name_of(path)
    try:
        rows = read_rows(path, [Column(column, NUMBER)], options)
    except DataError as error:  # the demo's user has no feed to edit
        raise DataError(str(error).replace("give the feed a `field`", "choose one with --column")) from None
    filled = rows.frame.drop_nulls()
    if filled.is_empty():
        raise DataError(f"{name}: there are no values to stream")
    times, values = (each.to_list() for each in filled.head(MOST_ROWS))
    series = Series(Path(name).name, times, values, list(rows.notes))
    if empty := len(rows) - len(filled):
        series.notes.append(f"{name}: left out {count_rows(empty)} with no value")
    if len(filled) > MOST_ROWS:
        series.notes.append(
            f"{name}: to keep it short, the demo takes the first {MOST_ROWS:,} of {len(filled):,} rows"
        )
    if len(filled) < FEWEST_ROWS:
        rounds = math.ceil(FEWEST_ROWS / len(filled))
        period = max(times) - min(times) + usual_step(times)
        series.times = [stamp + period * round for round in range(rounds) for stamp in times]
        series.values = values * rounds
        series.notes.append(
            f"{name}: with only {count_rows(len(filled))}, it is played {rounds:,} times over"
        )
    if change := _keep_in_the_past(series):
        series.notes.append(f"{name}: {change}, as a fleet refuses ticks from the future")
    return series


def _keep_in_the_past(series: Series) -> str | None:
    now = int(time.time()) * SECOND
    ahead = max(series.times) - now
    if ahead <= 0:
        return None
    if min(series.times) - ahead >= EARLIEST:
        series.times = [stamp - ahead for stamp in series.times]
        return "the stamps are moved back to end now"
    series.times = [now + row * _MINUTE for row in range(-len(series.times), 0)]
    return "the rows get new stamps, a minute apart"
