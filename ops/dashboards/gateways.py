"""The dashboard of the API."""

from grafana_foundation_sdk.builders.dashboard import Dashboard

from ops.dashboards.panels import bars, board, lines, stacked
from ops.dashboards.queries import events, percentile, rate, series, total

_CALLS = "baton_gateway_calls_total"


def dashboard() -> Dashboard:
    times = {
        f"p{percent} {{{{method}}}}": f"{percentile(percent, 'baton_gateway_call_seconds', 'method')} > 0"
        for percent in (50, 99)
    }
    calls = [
        lines(
            "Calls by method",
            "A watch counts when it ends.",
            {"{{method}}": f"{total(rate(_CALLS), 'method')} > 0"},
            "reqps",
        ),
        bars(
            "Calls that failed",
            "UNAVAILABLE is the fleet's fault. INVALID_ARGUMENT, NOT_FOUND and UNAUTHENTICATED are the "
            "caller's. Watches are left out, as they end in CANCELLED or, to resume elsewhere, UNAVAILABLE.",
            {"{{code}}": total(events(_CALLS, 'method!="Watch"', 'code!="OK"'), "code")},
        ),
        lines("Time of a call", "Inside the gateway, for all calls but watches.", times, "s").span(24),
    ]
    gateways = [
        lines(
            "Calls by gateway",
            "A client keeps to one gateway for as long as its connection lasts.",
            {"{{instance}}": total(rate(_CALLS), "instance")},
            "reqps",
        ),
        stacked(
            "Open watches",
            "When a gateway stops, its watches resume on another.",
            {"{{instance}}": total(series("baton_gateway_watches"), "instance")},
        ),
    ]
    rows = {"Calls": calls, "Gateways": gateways}
    return board("Gateways", "Calls and watches of a fleet's API.", rows, by_release=False)
