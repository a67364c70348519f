"""The demo's feeds: their ticks, their programs, and the log of what JetStream has acknowledged."""

import csv
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path
from typing import Final, NamedTuple

from baton.cli.demo.series import Series, usual_step
from baton.graph.times import HOUR, format_time

SAMPLES: Final = 7  # feeds besides the whole series; each has a lane of its own
WHOLE: Final = "all"
_SAMPLE_ROWS: Final = 700
_LONGEST_STEP: Final = 365 * 24 * HOUR


class Tick(NamedTuple):
    """A message, and a row of the log. The two probes repeat the value, each in some rows only."""

    time: str
    number: int
    value: float
    left: float | None
    right: float | None


@dataclass
class DemoFeed:
    name: str
    ticks: list[Tick]
    programs: str  # YAML
    acked: int = 0  # how many of the ticks

    @property
    def subject(self) -> str:
        return f"demo.{self.name}"

    def write_log(self, path: Path) -> None:
        with path.open("w", newline="", encoding="utf-8") as file:
            csv.writer(file).writerows([Tick._fields, *self.ticks[: self.acked]])


def make_feeds(series: Series) -> list[DemoFeed]:
    """One with every row, and several that each take a different sample of the rows."""
    template = files(__package__).joinpath("programs.yaml").read_text(encoding="utf-8")
    stride = max(SAMPLES, len(series.times) // _SAMPLE_ROWS)
    parts = {WHOLE: slice(None)} | {f"part{part + 1}": slice(part, None, stride) for part in range(SAMPLES)}
    feeds = []
    for name, rows in parts.items():
        times, values = series.times[rows], series.values[rows]
        feed = DemoFeed(name, _ticks(times, values), "")
        feed.programs = template % ({"feed": name, "subject": feed.subject} | _settings(times, values))
        feeds.append(feed)
    return feeds


def _ticks(times: list[int], values: list[float]) -> list[Tick]:
    return [
        Tick(format_time(time), row, value, None if row % 5 else value, None if row % 7 else value)
        for row, (time, value) in enumerate(zip(times, values, strict=True), 1)
    ]


def _settings(times: list[int], values: list[float]) -> dict[str, object]:
    step, ranked = min(usual_step(times), _LONGEST_STEP), sorted(values)
    # The hold ends between two ticks, so that it takes a timer to end it.
    lengths = {"hold": 2.5, "silence": 6, "window": 24}
    shares = {"usual": 0.75, "high": 0.9, "extreme": 0.98}
    durations = {name: f"{int(step * steps / 1000) + 1}ms" for name, steps in lengths.items()}
    return {**durations, **{name: ranked[int(share * len(ranked))] for name, share in shares.items()}}
