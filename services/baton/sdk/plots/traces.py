"""What there is to draw of one program: its inputs, chosen ports and outputs, each over time."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from enum import Enum, auto
from typing import Final

import polars as pl

from baton.compiler import Compiled
from baton.graph.types import BOOL, INT, JSON, NUMBER, TEXT, TIME, Type
from baton.runtime.keys import KEY
from baton.sdk.backtest import Backtest
from baton.sdk.files.cells import as_text
from baton.sdk.saving.outputs import gathered, output_types
from baton.sdk.saving.values import leaves, typed

LEVELS: Final = ("ok", "warn", "crit")
DRAWN: Final = (NUMBER, INT, BOOL, TEXT, JSON)


class Style(Enum):
    LINE = auto()  # numbers
    BANDS = auto()  # a state, which holds until the next
    MARKS = auto()  # events


@dataclass(frozen=True, slots=True)
class Trace:
    label: str
    style: Style
    points: pl.DataFrame  # "time", "key" and "value", which is null where there is none
    key: str | None = None
    is_output: bool = False
    holds: bool = False  # a set-point, which keeps its value until the next


def trace_of(label: str, points: pl.DataFrame, *, is_pulse: bool = False) -> Trace:
    dtype = points["value"].dtype
    if is_pulse:
        happened = pl.col("value") if dtype == pl.Boolean else pl.col("value").is_not_null()
        return Trace(label, Style.MARKS, points.filter(happened))
    if dtype.is_numeric():
        return Trace(label, Style.LINE, points.cast({"value": pl.Float64}))
    return Trace(label, Style.BANDS, points.cast({"value": pl.String}))


def drawable(cells: pl.Series, of: Type) -> pl.Series:
    """JSON as numbers if that is all it holds, and else as text."""
    if of != JSON:
        return typed(cells, of)
    text = as_text(cells)
    numbers = text.cast(pl.Float64, strict=False)
    return numbers if numbers.count() == text.count() and numbers.is_finite().all() else text


def input_traces(backtest: Backtest) -> Iterator[Trace]:
    """Every tick, also those that no cycle ran on."""
    compiled = backtest.instance.compiled
    nodes, written = (
        compiled.program.nodes,
        {id: at for at, id in enumerate(compiled.program.definition["nodes"])},
    )
    for feed in sorted(compiled.feeds, key=lambda feed: written.get(feed.node, len(written))):
        parts = []
        for rows, names, key_tick in backtest.sources:
            if feed.node not in names or feed.of == TIME:
                continue
            columns = dict(zip(names, rows.frame.get_columns()[1:], strict=True))
            key = columns.get(KEY, pl.lit(dict(key_tick).get(KEY), pl.String))
            if nodes[feed.node].settings.get("shared"):
                key = pl.lit(None, pl.String)
            parts.append(rows.frame.select("time", key=key, value=columns[feed.node]).drop_nulls("value"))
        if not parts:
            continue
        points = pl.concat(parts)
        if not points["time"].is_sorted():
            points = points.sort("time", maintain_order=True)
        if feed.of == JSON:
            points = points.with_columns(value=drawable(points["value"].cast(pl.Binary), JSON))
            if not points["value"].dtype.is_numeric():
                continue  # whole messages say nothing as bands of colour
        yield replace(trace_of(feed.node, points), holds=nodes[feed.node].settings["passive"])


def output_traces(compiled: Compiled, frames: Iterable[pl.DataFrame]) -> Iterator[Trace]:
    """Marks, which carry the output's number or its alert level. With no `when`, numbers make a line."""
    emitted = gathered(frames)
    for output, of in output_types(compiled).items():
        own = emitted.filter(pl.col("output") == output)
        if of in (NUMBER, INT):
            value = typed(own["value"], of).cast(pl.Float64)
        elif of == BOOL:
            value = as_text(own["value"])
        else:
            texts = (as_text(leaf.cells) for leaf in leaves(own["value"], of) if leaf.of == TEXT)
            value = next((each for each in texts if each.is_in(LEVELS).all()), own["output"].clear(len(own)))
        points = own.select("time", "key", value=value)
        yield Trace(output, Style.MARKS, points, is_output=True)
        if of in (NUMBER, INT) and "when" not in compiled.shape.plan.nodes[output].takes:
            yield Trace(output, Style.LINE, points, is_output=True)


def keys_by_firings(traces: Sequence[Trace]) -> list[str]:
    """Every key, those with the most outputs first."""
    counts = [
        trace.points.group_by("key").agg(firings=pl.len().cast(pl.Int64) * trace.is_output)
        for trace in traces
    ]
    if not counts:
        return []
    totals = pl.concat(counts).drop_nulls().group_by("key").sum()
    return totals.sort("firings", "key", descending=[True, False])["key"].to_list()


def by_key(traces: Iterable[Trace], keys: Sequence[str]) -> Iterator[Trace]:
    """One for each of `keys`, but what has no key stays whole."""
    for trace in traces:
        if not trace.points["key"].count():
            yield trace
        else:
            yield from (
                replace(trace, points=trace.points.filter(pl.col("key") == key), key=key) for key in keys
            )
