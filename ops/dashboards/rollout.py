"""The dashboard to watch while executors come and go."""

from grafana_foundation_sdk.builders.dashboard import Dashboard

from ops.dashboards.panels import (
    bars,
    board,
    figure,
    heat_map,
    latency_heat_maps,
    latency_lines,
    lines,
    peaks,
    stacked,
)
from ops.dashboards.queries import BY_RELEASE, RELEASE, events, peak, percentile, series, total

_HANDOVERS = "baton_handover_pause_seconds_count"
_LONGEST_PAUSE = "baton_handover_longest_pause_seconds"
_PAUSE = "A pause runs from a lane's baton being stored to its new owner's first commit."


def dashboard() -> Dashboard:
    rows = {"Summary": _figures(), "Lanes": _lanes(), "Hand-overs": _handovers(), "Latency": _latency()}
    return board("Rollout", "Lanes moving between releases, and what that costs.", rows)


def _figures() -> list:
    return [
        figure(
            "Releases",
            "Releases that have an executor now. A rollout is over when there is one.",
            f"count(group by ({RELEASE}) ({series('baton_lanes')}))",
        ),
        figure(
            "Held back",
            "Executors that compute differently or do not fit the fleet. See `baton rollout status`.",
            total(series("baton_executor_state", 'state="held_back"')),
            red_from=1,
        ),
        figure(
            "Hand-overs",
            "Planned moves of a lane, in the dashboard's range.",
            total(events(_HANDOVERS, over="$__range")),
        ),
        figure(
            "Claims",
            "Lanes taken up with no hand-over, in the dashboard's range. A rollout should have none.",
            total(events("baton_claims_total", over="$__range")),
            red_from=1,
        ),
        figure(
            "Longest pause",
            f"In the dashboard's range. {_PAUSE}",
            f"max({peak(_LONGEST_PAUSE, '$__range')})",
            "s",
            red_from=1,
        ),
        figure(
            "Messages lost",
            "Messages that programs found gone from the feed, since they were submitted.",
            total(series("baton_lost_messages")),
            red_from=1,
        ),
    ]


def _lanes() -> list:
    lanes = series("baton_lanes")
    return [
        stacked(
            "Lanes by release",
            "Executors are scraped at different moments, so the sum may be off while lanes move.",
            {BY_RELEASE: total(lanes, RELEASE)},
        ).span(8),
        stacked(
            "Lanes by executor",
            "They are shared by load, so the numbers need not be equal.",
            {f"{{{{instance}}}} ({BY_RELEASE})": total(lanes, "instance", RELEASE)},
        ).span(8),
        stacked(
            "Executors by state",
            "A new executor rehearses, and then serves or is held back. An old one drains.",
            {f"{BY_RELEASE} {{{{state}}}}": f"{total(series('baton_executor_state'), RELEASE, 'state')} > 0"},
        ).span(8),
    ]


def _handovers() -> list:
    return [
        bars(
            "Moves",
            "Lanes received by hand-over, and lanes claimed after their owner had gone.",
            {
                f"handed to {BY_RELEASE}": total(events(_HANDOVERS), RELEASE),
                f"claimed by {BY_RELEASE}": total(events("baton_claims_total"), RELEASE),
            },
        ).span(8),
        heat_map(
            "Hand-over pauses",
            f"Hand-overs, by their pause. {_PAUSE}",
            events("baton_handover_pause_seconds_bucket"),
            "short",
        ).span(8),
        peaks(
            "Longest pause by release",
            "Of the lanes that a release received in the 2 minutes before.",
            {BY_RELEASE: f"max by ({RELEASE}) ({peak(_LONGEST_PAUSE)})"},
            "s",
        ).span(8),
    ]


def _latency() -> list:
    computing = {
        f"p{percent} {BY_RELEASE}": percentile(percent, "baton_cycle_duration_seconds", RELEASE)
        for percent in (50, 99)
    }
    return [
        latency_lines(),
        lines(
            "Computing time by release", "Of one cycle. It shows a release that is slower.", computing, "s"
        ),
        latency_heat_maps(),
    ]
