"""Chooses what a program's picture holds, and which lines share a panel."""

from collections.abc import Sequence
from typing import Final, NamedTuple

from baton.graph.faults import suggest
from baton.sdk.files.options import DataError
from baton.sdk.plots.traces import Style, Trace, by_key, keys_by_firings

MOST_KEYS: Final = 6
MOST_PANELS: Final = 10
MOST_LANES: Final = 40
_LINES_A_PANEL: Final = 6


class Picture(NamedTuple):
    title: str
    panels: list[list[Trace]]
    lanes: list[Trace]
    keys: Sequence[str]
    notes: list[str]


def check_keys(traces: Sequence[Trace], keys: Sequence[str]) -> None:
    known = keys_by_firings(traces) if keys else []
    for key in keys:
        if key not in known:
            raise DataError(f"--key: no row has the key {key!r}{suggest(key, known[:1000])}")


def arrange(name: str, traces: Sequence[Trace], keys: Sequence[str]) -> Picture:
    title, notes = name, []
    known = keys_by_firings(traces) if any(trace.points["key"].count() for trace in traces) else []
    keys = [key for key in dict.fromkeys(keys) if key in known] or sorted(known[:MOST_KEYS])
    if len(keys) < len(known):
        title += f": {len(keys)} of {len(known):,} keys"

    groups: list[list[Trace]] = []
    for line in (trace for trace in traces if trace.style is Style.LINE and trace.points["value"].count()):
        room = _LINES_A_PANEL if len(keys) < 2 else 1 if line.points["key"].count() else _LINES_A_PANEL
        if fitting := [each for each in groups if len(each) < room and _fits(line, each[0])]:
            min(fitting, key=lambda each: _range(each[0])[1] - _range(each[0])[0]).append(line)
        else:
            groups.append([line])
    lanes = list(by_key((trace for trace in traces if trace.style is not Style.LINE), keys))
    if (left_out := len(groups[MOST_PANELS:]) + len(lanes[MOST_LANES:])) > 0:
        notes.append(f"{name}: the plot has no room for {left_out:,} more panels and lanes")
    panels = [list(by_key(group, keys)) for group in groups[:MOST_PANELS]]
    return Picture(title, panels, lanes[-MOST_LANES:], keys if len(keys) > 1 else (), notes)


def _fits(line: Trace, other: Trace) -> bool:
    """Whether neither flattens the other on one scale: so a mean joins its price, and a volume does not."""
    (low, high), (other_low, other_high) = _range(line), _range(other)
    whole = max(high, other_high) - min(low, other_low)
    is_within = other_low <= low and high <= other_high
    is_level = is_within and low > other_low + (other_high - other_low) / 10  # as a threshold or a slow mean
    return other_high - other_low >= whole / 2 and (is_level or high == low or high - low >= whole / 3)


def _range(trace: Trace) -> tuple[float, float]:
    values = trace.points["value"]
    return values[values.arg_min() or 0], values[values.arg_max() or 0]
