"""Finds the alerts among saved nodes, and inside them, and makes them tell their level or their end."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Final

from baton.graph.kinds import WAKE
from baton.graph.times import NEVER
from baton.graph.types import Value

# The latches wait for a time that never comes; so they stay as they are whatever the conditions.
_FROZEN: Final = {"warn_flips": NEVER - 1, "crit_flips": NEVER - 1}
_ENDED: Final = {**_FROZEN, "warn": 0, "crit": 0, "fell": 0, "flaps": 0}


def is_alerting(nodes: Mapping[str, Value]) -> bool:
    """Whether an alert is above `ok`, or on its way there."""
    return any(
        _is_raised(node)
        or (_is_alert(node) and node["ports"].get(WAKE, NEVER) < NEVER)
        or any(is_alerting(each["nodes"]) for each in instances(node))
        for node in nodes.values()
    )


def is_raised(nodes: Mapping[str, Value], path: Sequence[str]) -> bool:
    return any(_raised(nodes, path))


def end_alerts(nodes: Mapping[str, Value], now: int, path: Sequence[str] = ()) -> bool:
    """Make each alert that is above `ok` due now, to tell `ok`; and tell whether there is one."""
    return _make_due(list(_raised(nodes, path)), _ENDED, now)


def repeat_alerts(nodes: Mapping[str, Value], now: int, path: Sequence[str]) -> bool:
    """The same, to tell its level again."""
    found = list(_raised(nodes, path))
    for *_, alert in found:  # its latches may have fallen since it last told
        alert["memory"] |= {"warn": 1, "crit": int(alert["ports"]["level"] == "crit")}
    return _make_due(found, {**_FROZEN, "reminder": now}, now)


def _make_due(chains: list[list[Value]], cells: Mapping[str, int], now: int) -> bool:
    for chain in chains:
        chain[-1]["memory"] |= cells
        for node in chain:
            node["ports"][WAKE] = now
    return bool(chains)


def _raised(nodes: Mapping[str, Value], path: Sequence[str]) -> Iterator[list[Value]]:
    """Each alert that is above `ok`, after the nodes that it is inside. `path` has the first of their ids."""
    for node in [nodes[id] for id in path[:1] if id in nodes] if path else nodes.values():
        if _is_raised(node):
            yield [node]
        for each in instances(node):
            yield from ([node, *chain] for chain in _raised(each["nodes"], path[1:]))


def _is_alert(node: Value) -> bool:
    return "_tell" in node["ports"]


def _is_raised(node: Value) -> bool:
    return _is_alert(node) and node["ports"].get("level", "ok") != "ok"


def instances(node: Value) -> list[Value]:
    match node.get("memory"):
        case {"instances": list(instances), "started": _}:
            return instances
    return []
