"""Finds and ends the alerts among saved nodes, and inside them, for whatever is about to drop those nodes."""

from collections.abc import Mapping

from baton.graph.kinds import WAKE
from baton.graph.times import NEVER
from baton.graph.types import Value

# The latches are reset, and wait for a time that never comes; so they stay so whatever the conditions are.
_ENDED = {"warn": 0, "crit": 0, "warn_flips": NEVER - 1, "crit_flips": NEVER - 1, "fell": 0, "flaps": 0}


def is_alerting(nodes: Mapping[str, Value]) -> bool:
    """Whether an alert is above `ok`, or on its way there."""
    return any(
        _is_raised(node)
        or (_is_alert(node) and node["ports"].get(WAKE, NEVER) < NEVER)
        or any(is_alerting(each["nodes"]) for each in _instances(node))
        for node in nodes.values()
    )


def end_alerts(nodes: Mapping[str, Value], now: int) -> bool:
    """Make each alert that is above `ok` due now, to tell `ok`; and tell whether there is one."""
    found = False
    for node in nodes.values():
        if raised := _is_raised(node):
            node["memory"] |= _ENDED
        if raised or sum(end_alerts(each["nodes"], now) for each in _instances(node)):
            node["ports"][WAKE], found = now, True
    return found


def _is_alert(node: Value) -> bool:
    return "_tell" in node["ports"]


def _is_raised(node: Value) -> bool:
    return _is_alert(node) and node["ports"].get("level", "ok") != "ok"


def _instances(node: Value) -> list[Value]:
    match node.get("memory"):
        case {"instances": list(instances), "started": _}:
            return instances
    return []
