"""The kinds of panel that the dashboards use, and the frame that they share."""

from collections.abc import Mapping
from string import ascii_uppercase
from typing import TypeVar

from grafana_foundation_sdk.builders import bargauge, heatmap, prometheus, stat, timeseries
from grafana_foundation_sdk.builders import common as options
from grafana_foundation_sdk.builders import dashboard as boards
from grafana_foundation_sdk.models import common
from grafana_foundation_sdk.models import dashboard as models
from grafana_foundation_sdk.models.heatmap import HeatmapColorMode, HeatmapColorScale
from grafana_foundation_sdk.models.prometheus import PromQueryFormat

from ops.dashboards.queries import BY_RELEASE, RELEASE, percentile, rate, series, total

Panel = TypeVar("Panel", bargauge.Panel, heatmap.Panel, stat.Panel, timeseries.Panel)
Queries = Mapping[str, str]  # legend -> PromQL

_SOURCE = common.DataSourceRef(type_val="prometheus", uid="${datasource}")
_TAG = "baton"
_LEAST_STEP = "15s"  # a step with no scrape in it is empty


def board(name: str, about: str, rows: Mapping[str, list], *, by_release: bool = True) -> boards.Dashboard:
    others = boards.DashboardLink("Baton").type(models.DashboardLinkType.DASHBOARDS).tags([_TAG])
    in_namespace = 'baton_executor_state{namespace=~"$namespace"}'
    made = (
        boards.Dashboard(f"Baton / {name}")
        .uid(f"baton-{name.lower()}")
        .description(about)
        .tags([_TAG])
        .time("now-30m", "now")
        .refresh("30s")
        .tooltip(models.DashboardCursorSync.CROSSHAIR)
        .link(others.include_vars(True).keep_time(True))
        .with_variable(boards.DatasourceVariable("datasource").label("Data source").type("prometheus"))
        .with_variable(_all(_variable("namespace", "baton_executor_state", "namespace")))
        .with_variable(_variable("fleet", in_namespace, "job"))
    )
    if by_release:
        made.with_variable(_all(_variable("release", series("baton_lanes"), RELEASE)).multi(True))
    number = 0
    for title, panels in rows.items():
        made.with_row(boards.Row(title).id(number := number + 1))
        for panel in panels:
            made.with_panel(panel.id(number := number + 1))
    return made


def _variable(name: str, selector: str, label: str) -> boards.QueryVariable:
    return (
        boards.QueryVariable(name)
        .label(name.capitalize())
        .datasource(_SOURCE)
        .query(f"label_values({selector}, {label})")
        .refresh(models.VariableRefresh.ON_TIME_RANGE_CHANGED)
        .sort(models.VariableSort.ALPHABETICAL_ASC)
    )


def _all(variable: boards.QueryVariable) -> boards.QueryVariable:
    """`.*` also matches where the label is missing, as `namespace` is outside Kubernetes."""
    everything = models.VariableOption(text="All", value="$__all")
    return variable.include_all(True).all_value(".*").current(everything)


def figure(title: str, about: str, query: str, unit: str = "short", *, red_from: float | None = None):
    steps = [models.Threshold(value=None, color="text")]
    if red_from is not None:
        steps.append(models.Threshold(value=red_from, color="red"))
    return (
        _filled(stat.Panel(), title, about, unit, [each.instant() for each in _targets({title: query})])
        .span(4)
        .height(4)
        .graph_mode(common.BigValueGraphMode.NONE)
        .reduce_options(options.ReduceDataOptions().calcs(["lastNotNull"]))
        .thresholds(boards.ThresholdsConfig().mode(models.ThresholdsMode.ABSOLUTE).steps(steps))
    )


def lines(title: str, about: str, queries: Queries, unit: str = "short") -> timeseries.Panel:
    legend = options.VizLegendOptions().show_legend(True).display_mode(common.LegendDisplayMode.LIST)
    tooltip = options.VizTooltipOptions().mode(common.TooltipDisplayMode.MULTI)
    return (
        _filled(timeseries.Panel(), title, about, unit, [each.range() for each in _targets(queries)])
        .min(0)
        .legend(legend.placement(common.LegendPlacement.BOTTOM))
        .tooltip(tooltip.sort(common.SortOrder.DESCENDING))
    )


def peaks(title: str, about: str, queries: Queries, unit: str) -> timeseries.Panel:
    """For queries over `$__interval`."""
    return lines(title, about, queries, unit).interval(_LEAST_STEP).span_nulls(60_000)


def stacked(title: str, about: str, queries: Queries) -> timeseries.Panel:
    return (
        lines(title, about, queries)
        .decimals(0)
        .fill_opacity(60)
        .line_interpolation(common.LineInterpolation.STEP_AFTER)
        .stacking(options.StackingConfig().mode(common.StackingMode.NORMAL))
    )


def bars(title: str, about: str, queries: Queries) -> timeseries.Panel:
    """For counts of `events`."""
    return stacked(title, about, queries).draw_style(common.GraphDrawStyle.BARS).interval(_LEAST_STEP)


def ranking(title: str, about: str, label: str, query: str, unit: str) -> bargauge.Panel:
    (target,) = _targets({"{{" + label + "}}": f"sort_desc(topk(10, {query}))"})
    return (
        _filled(bargauge.Panel(), title, about, unit, [target.instant()])
        .min(0)
        .display_name("${__field.labels." + label + "}")  # or a lone bar has none
        .orientation(common.VizOrientation.HORIZONTAL)
        .reduce_options(options.ReduceDataOptions().calcs(["lastNotNull"]))
        .color_scheme(boards.FieldColor().mode(models.FieldColorModeId.FIXED).fixed_color("blue"))
    )


def heat_map(title: str, about: str, buckets: str, cell_unit: str) -> heatmap.Panel:
    """`buckets` are those of a histogram of seconds."""
    (target,) = _targets({"{{le}}": total(buckets, "le")})
    colours = heatmap.HeatmapColorOptions().mode(HeatmapColorMode.SCHEME).scheme("Oranges").steps(64)
    return (
        _filled(heatmap.Panel(), title, about, "short", [target.range().format(PromQueryFormat.HEATMAP)])
        .interval(_LEAST_STEP)
        .max_data_points(120)
        .calculate(False)
        .color(colours.scale(HeatmapColorScale.EXPONENTIAL).exponent(0.5))
        .y_axis(heatmap.YAxisConfig().unit("s").axis_placement(common.AxisPlacement.LEFT))
        .cell_values(heatmap.CellValues().unit(cell_unit))
        .filter_values(heatmap.FilterValueRange().le(1e-9))
        .tooltip(heatmap.HeatmapTooltip().mode(common.TooltipDisplayMode.SINGLE))
    )


def latency_lines() -> timeseries.Panel:
    about = "From a tick being stored to its outputs being stored, or to the end of a cycle with none."
    queries = {
        f"p{percent} {BY_RELEASE}": percentile(percent, "baton_cycle_latency_seconds", RELEASE)
        for percent in (50, 99, 99.9)
    }
    return lines("Cycle latency by release", about, queries, "s")


def latency_heat_maps() -> heatmap.Panel:
    """One for each release, side by side."""
    buckets = rate("baton_cycle_latency_seconds_bucket", f'{RELEASE}=~"$release"')
    panel = heat_map("Cycle latency of $release", "Cycles a second, by their latency.", buckets, "ops")
    return panel.span(24).repeat("release").repeat_direction("h").max_per_row(3)


def _targets(queries: Queries) -> list[prometheus.Dataquery]:
    return [
        prometheus.Dataquery().ref_id(letter).datasource(_SOURCE).expr(query).legend_format(legend)
        for letter, (legend, query) in zip(ascii_uppercase, queries.items(), strict=False)
    ]


def _filled(panel: Panel, title: str, about: str, unit: str, targets: list[prometheus.Dataquery]) -> Panel:
    panel.title(title).description(about).datasource(_SOURCE).unit(unit).span(12).height(8)
    return panel.targets(targets)
