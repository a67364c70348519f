"""The dashboard for every day."""

from grafana_foundation_sdk.builders.dashboard import Dashboard

from ops.dashboards.panels import bars, board, figure, latency_heat_maps, latency_lines, lines, peaks, ranking
from ops.dashboards.queries import events, peak, percentile, rate, series, total

_EXECUTOR = "{{instance}}"


def dashboard() -> Dashboard:
    rows = {
        "Now": _figures(),
        "Latency": _latency(),
        "Lag": _lag(),
        "Errors": _errors(),
        "Slowest programs": _programs(),
        "Executors": _executors(),
    }
    return board("Fleet", "How fast and how well a fleet runs its programs.", rows)


def _figures() -> list:
    able = series("baton_executor_state", 'state=~"serving|cordoned"')
    return [
        figure("Executors", "Those that can run lanes.", f"{total(able)} or vector(0)"),
        figure("Programs", "Programs in lanes that have an owner.", total(series("baton_programs"))),
        figure(
            "Failed programs",
            "Halted, or paused by an error. `baton ls` names them.",
            total(series("baton_halted_programs")),
            red_from=1,
        ),
        figure(
            "Lanes without an owner",
            "Their programs are not running, and their ticks wait in the feed.",
            f"max({series('baton_unowned_lanes')})",
            red_from=1,
        ),
        figure(
            "Latency, p99",
            "From a tick being stored to its outputs being stored.",
            percentile(99, "baton_cycle_latency_seconds"),
            "s",
            red_from=0.5,
        ),
        figure(
            "Lag",
            "The age of the oldest message that a lane has yet to read.",
            f"max({series('baton_feed_lag_seconds')})",
            "s",
            red_from=30,
        ),
    ]


def _latency() -> list:
    work = {
        "cycles": total(rate("baton_cycle_duration_seconds_count")),
        "outputs": total(rate("baton_outputs_total")),
    }
    return [
        latency_lines(),
        lines("Throughput", "Cycles run and outputs stored.", work, "ops"),
        latency_heat_maps(),
    ]


def _lag() -> list:
    return [
        peaks(
            "Lag in time",
            "The age of the oldest message that one of an executor's lanes has yet to read.",
            {_EXECUTOR: f"max by (instance) ({peak('baton_feed_lag_seconds')})"},
            "s",
        ),
        peaks(
            "Lag in messages",
            "How many messages an executor's slowest lane has yet to read.",
            {_EXECUTOR: f"max by (instance) ({peak('baton_feed_lag_messages')})"},
            "short",
        ),
    ]


def _errors() -> list:
    return [
        bars(
            "Errors in programs",
            "Nodes that failed, and ticks that a feed could not read. `baton status NAME` shows the latest.",
            {
                "node errors": total(events("baton_node_errors_total")),
                "unreadable ticks": total(events("baton_unreadable_ticks_total")),
            },
        ).span(8),
        lines(
            "Programs in trouble",
            "A program that stands still loses its unread ticks once they pass a bound of the feed.",
            {
                "failed": total(series("baton_halted_programs")),
                "about to lose ticks": total(series("baton_programs_near_loss")),
                "have lost ticks": total(series("baton_programs_past_loss")),
            },
        ).span(8),
        bars(
            "Failed commits",
            "Refused or unanswered, and then tried again. A few come with each election in NATS.",
            {_EXECUTOR: total(events("baton_commit_failures_total"), "instance")},
        ).span(8),
    ]


def _programs() -> list:
    seconds, cycles = (
        total(f"increase({series(f'baton_program_{name}_total')}[$__range])", "team", "program")
        for name in ("cpu_seconds", "cycles")
    )
    return [
        lines(
            "CPU time of the heaviest programs",
            "As a share of a core, for the ten heaviest on each executor. It is sampled 50 times a second, "
            "so anything under 1% is rough.",
            {"{{program}}": total(rate("baton_program_cpu_seconds_total"), "team", "program")},
            "percentunit",
        ),
        ranking(
            "Slowest cycles",
            "The mean time of a cycle over the dashboard's range, for those programs that were sampled at "
            "least five times in it.",
            "program",
            f"({seconds} >= 0.1) / ({cycles} > 0)",
            "s",
        ),
    ]


def _executors() -> list:
    def of_executors(expression: str) -> str:
        return f"{expression} and on (instance) {series('baton_executor_state')}"

    return [
        lines(
            "Load",
            "The share of a core that an executor's lanes take, by which they are balanced. "
            "More executors do not make one lane lighter.",
            {
                _EXECUTOR: total(series("baton_load_cores"), "instance"),
                "heaviest lane": f"max({series('baton_heaviest_lane_load_cores')})",
            },
            "percentunit",
        ).span(8),
        lines(
            "CPU",
            "All that an executor uses. It can use little more than one core.",
            {_EXECUTOR: of_executors(rate("process_cpu_seconds_total"))},
            "percentunit",
        ).span(8),
        lines(
            "Memory",
            "Resident memory. An executor needs room for the lanes of a peer that leaves.",
            {_EXECUTOR: of_executors(series("process_resident_memory_bytes"))},
            "bytes",
        ).span(8),
    ]
