"""Lays traces out over one axis of time: numbers in panels, and below them a lane for each state or event."""

import warnings
from collections.abc import Mapping, Sequence
from datetime import tzinfo
from itertools import cycle
from typing import Any, BinaryIO, Final

import matplotlib.style
import polars as pl
from matplotlib import dates
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from baton.graph.faults import printable
from baton.graph.times import HOUR, SECOND
from baton.sdk.files.options import DataError
from baton.sdk.plots.pictures import Picture
from baton.sdk.plots.thinning import SLICES, Span, thin_bands, thin_line, thin_marks
from baton.sdk.plots.traces import LEVELS, Style, Trace

_LINES: Final = ("#2f6db0", "#0b7a4b", "#8e5ea2", "#8c6d31", "#56b4e9", "#666666", "#cc79a7", "#7a9a01")
_FIRINGS: Final = ("#d62728", "#111111", "#ff7f0e", "#c51b8a")
_STATES: Final = {
    "ok": "#a8d5a2",
    "warn": "#f2a93b",
    "crit": "#d62728",
    "false": "#e4e4e4",
    "true": "#2f6db0",
}
_OTHER: Final = "other"
_OTHER_COLOUR: Final = "#bbbbbb"
_STYLE: Final[dict[Any, Any]] = {
    "text.parse_math": False,  # users' text may hold dollar signs
    "svg.fonttype": "none",
    "font.size": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.formatter.useoffset": False,
    "axes.formatter.limits": (-5, 9),
    "grid.color": "#ececec",
    "legend.frameon": False,
}
_WIDTH: Final = 13  # inches, as are the heights
_LANE: Final = 0.26
_LABEL_LENGTH: Final = 44
_FEW_POINTS: Final = 100
_FEW_FIRINGS: Final = 60
_LARGEST: Final = 1e300  # an axis must be able to subtract its ends


def draw(pictures: Sequence[Picture], file: BinaryIO, format: str, zone: tzinfo) -> list[str]:
    """Gives notes on what the picture could not show."""
    traces = [trace for each in pictures for group in (*each.panels, each.lanes) for trace in group]
    ends = [trace.points["time"][end] for trace in traces if len(trace.points) for end in (0, -1)] or [0]
    span = Span(min(ends), max(max(ends), min(ends) + SECOND))
    heights = [height for each in pictures for height in _heights(each)]
    with matplotlib.style.context(["default", _STYLE]), warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        figure = Figure(figsize=(_WIDTH, sum(heights) + 0.2 * len(heights) + 0.8), layout="constrained")
        rows = figure.subplots(len(heights), sharex=True, squeeze=False, height_ratios=heights)[:, 0]
        free = iter(rows)
        for picture in pictures:
            own = [next(free) for _ in _heights(picture)]
            own[0].set_title(printable(picture.title), loc="left", fontweight="bold")
            _draw_picture(picture, own, span)
        locator = dates.AutoDateLocator(tz=zone, maxticks=12)  # type: ignore[no-untyped-call]
        rows[-1].xaxis.set_major_locator(locator)
        formatter = dates.ConciseDateFormatter(locator, tz=zone)  # type: ignore[no-untyped-call]
        rows[-1].xaxis.set_major_formatter(formatter)
        margin = (span.end - span.start) / 200
        rows[-1].set(xlim=(_days(span.start - margin), _days(span.end + margin)), xlabel=f"time ({zone})")
        try:
            figure.savefig(file, format=format, dpi=120)
        except (OverflowError, ValueError) as error:  # as with stamps in the year 1 or 9999
            raise DataError(f"the plot cannot be drawn: {error}; --start and --until narrow it") from None
    lacks_glyphs = format != "svg" and any("Glyph" in str(each.message) for each in caught)
    return ["the plot's font lacks some characters; a .svg file would show them"] * lacks_glyphs


def _heights(picture: Picture) -> list[float]:
    panels = [3.2, *[1.7] * (len(picture.panels) - 1)] if picture.panels else []
    return panels + [max(_LANE * len(picture.lanes) + 0.1, 0.6)] * bool(picture.lanes or not panels)


def _draw_picture(picture: Picture, rows: Sequence[Axes], span: Span) -> None:
    of_keys = dict(zip(picture.keys, cycle(_LINES)))
    firings = [trace for trace in picture.lanes if trace.is_output]
    of_outputs = dict(zip(dict.fromkeys(trace.label for trace in firings), cycle(_FIRINGS)))
    lines = {trace.label for panel in picture.panels for trace in panel if trace.is_output}
    unplaced = [trace for trace in firings if trace.label not in lines]
    for axes, panel in zip(rows, picture.panels, strict=False):
        drawn = _draw_lines(axes, panel, span, of_keys)
        placed = [trace for trace in unplaced if any(_lies_on(trace.points, line.points) for line in panel)]
        unplaced = [trace for trace in unplaced if not any(trace is each for each in placed)]
        dots = {trace.label: _draw_dots(axes, trace, span, of_outputs[trace.label]) for trace in placed}
        _legend(axes, [*drawn, *dots.values()], [*map(_label, panel), *map(_shortened, dots)])
    if picture.panels and sum(len(trace.points) for trace in unplaced) <= _FEW_FIRINGS:
        for trace in unplaced:
            _draw_rules(rows[0], trace, of_outputs[trace.label])
    if picture.lanes:
        _draw_lanes(rows[-1], picture.lanes, span, of_outputs)


def _draw_lines(axes: Axes, panel: Sequence[Trace], span: Span, of_keys: Mapping[str, str]) -> list[Artist]:
    labels = list(dict.fromkeys(trace.label for trace in panel))
    handles: list[Artist] = []
    for trace, colour in zip(panel, cycle(_LINES)):
        points = thin_line(trace.points, span, holds=trace.holds)
        value = points["value"].clip(-_LARGEST, _LARGEST)
        is_alone = value.shift().is_null() & value.shift(-1).is_null()
        dashes = ("-", "--", ":", "-.")[labels.index(trace.label) % 4] if of_keys else "-"
        handles += axes.plot(
            _days(points["time"].to_numpy()),
            value.to_numpy(),
            color=of_keys.get(trace.key, "#111111") if trace.key else "#111111" if of_keys else colour,
            linestyle=dashes,
            drawstyle="steps-post" if trace.holds else "default",
            alpha=0.55 if trace is panel[0] and len(labels) > 1 and len(points) > SLICES else 1,
            linewidth=0.8 if trace is panel[0] or of_keys else 1.2,
            marker=".",
            markersize=4,
            markevery=None
            if len(points) <= _FEW_POINTS and not trace.holds
            else is_alone.arg_true().to_list(),
        )
    if 10_000 <= max(map(abs, axes.get_ylim())) < 1e12 and axes.dataLim.height >= 100:
        axes.yaxis.set_major_formatter("{x:,.0f}")
    axes.grid()
    axes.set_axisbelow(True)
    return handles


def _lies_on(points: pl.DataFrame, line: pl.DataFrame) -> bool:
    """Whether an output carries the line's own values."""
    if not (points["value"].dtype.is_numeric() and len(sample := points.head(20))):
        return False
    line = line.head(line["time"].search_sorted(sample["time"][-1], "right"))
    return len(sample.join(line, on=["time", "value"], how="semi")) == len(sample)


def _draw_dots(axes: Axes, trace: Trace, span: Span, colour: str) -> Artist:
    points = thin_marks(trace.points, span)
    times, values = _days(points["time"].to_numpy()), points["value"].clip(-_LARGEST, _LARGEST).to_numpy()
    size = 20 if len(points) <= _FEW_POINTS else 6
    layer, alpha = (3, 1.0) if len(trace.points) <= SLICES else (1, 0.4)  # so many would hide the line
    return axes.scatter(times, values, s=size, color=colour, linewidths=0, zorder=layer, alpha=alpha)


def _draw_rules(axes: Axes, trace: Trace, colour: str) -> None:
    times, colours = _days(trace.points["time"].to_numpy()), _colours(trace.points, colour)
    across = axes.get_xaxis_transform()
    axes.vlines(times, 0, 1, transform=across, colors=colours, linewidth=0.8, alpha=0.5, zorder=1)


def _draw_lanes(axes: Axes, lanes: Sequence[Trace], span: Span, of_outputs: Mapping[str, str]) -> None:
    states = _state_colours(lanes)
    for row, trace in enumerate(lanes):
        if trace.style is Style.MARKS:
            points = thin_marks(trace.points, span)
            if points["value"].dtype == pl.String:
                points = points.sort(pl.col("value").replace_strict(LEVELS, range(3), default=0))
            colours = _colours(points, of_outputs[trace.label] if trace.is_output else _LINES[0])
            axes.vlines(
                _days(points["time"].to_numpy()), row - 0.35, row + 0.35, colors=colours, linewidth=1.2
            )
            continue
        named = pl.col("value").is_in(list(states)) | pl.col("value").is_null()
        points = trace.points.with_columns(value=pl.when(named).then("value").otherwise(pl.lit(_OTHER)))
        bands = thin_bands(points, span)
        for state, colour in states.items():  # the graver last, and with an edge, so that the briefest shows
            own = bands.filter(pl.col("value") == state).select("time", pl.col("end") - pl.col("time"))
            stretches = [(_days(start), _days(length)) for start, length in own.iter_rows()]
            axes.broken_barh(stretches, (row - 0.35, 0.7), color=colour, linewidth=0.5)
    labels = [_label(each) + f" ({len(each.points):,})" * (each.style is Style.MARKS) for each in lanes]
    axes.set_yticks(range(len(lanes)), labels)
    axes.set_ylim(len(lanes) - 0.4, -0.6)
    axes.tick_params(axis="y", length=0)
    axes.spines["left"].set_visible(False)
    axes.grid(axis="x")
    axes.set_axisbelow(True)
    if states:
        _legend(axes, [Patch(color=colour) for colour in states.values()], [*map(_shortened, states)])


def _state_colours(lanes: Sequence[Trace]) -> dict[str, str]:
    """The states that have a colour of their own, then the commonest texts, and one colour for the rest."""
    texts = [each.points["value"] for each in lanes if each.points["value"].dtype == pl.String]
    if not texts:
        return {}
    counts = pl.concat(texts).drop_nulls().value_counts().sort("count", "value", descending=[True, False])
    found = counts["value"]
    free = found.filter(~found.is_in(list(_STATES))).head(len(_LINES))
    rest = {_OTHER: _OTHER_COLOUR} if len(free) == len(_LINES) else {}
    own = {state: colour for state, colour in _STATES.items() if state in found}
    return rest | own | dict(zip(free, _LINES[1:], strict=False))


def _colours(points: pl.DataFrame, usual: str) -> list[str]:
    strong = _STATES | {"ok": "#3f9c35", "false": "#999999"}
    return [strong.get(value, usual) for value in points["value"]] or [usual]


def _legend(axes: Axes, handles: Sequence[Artist], labels: Sequence[str]) -> None:
    rows = max(2, int(axes.get_position().height * axes.figure.bbox.height / axes.figure.dpi / 0.17))
    columns = -(-len(labels) // rows)
    axes.legend(
        handles, labels, loc="upper left", bbox_to_anchor=(1, 1), borderpad=0, ncols=columns, labelspacing=0.2
    )


def _label(trace: Trace) -> str:
    return _shortened(trace.label if trace.key is None else f"{trace.label} [{trace.key}]")


def _shortened(text: str) -> str:
    text = printable(text[: _LABEL_LENGTH + 1])
    return text if len(text) <= _LABEL_LENGTH else f"{text[: _LABEL_LENGTH - 1]}…"


def _days(micros: Any) -> Any:
    """Since 1970, which is how matplotlib counts."""
    return micros / (24 * HOUR)
