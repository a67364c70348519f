"""Producers: silent, stale, or held up by the synchroniser."""

from collections.abc import Iterator

from baton.graph.faults import listed
from baton.graph.types import Value
from baton.graph.words import length, shown, stamp
from baton.runtime.why.kinds.registry import PRODUCER, explains, times
from baton.runtime.why.scenes import Finding, Lead, Seen, as_json, fact, pending


def source(node: Seen) -> str:
    kind = node.planned.kind.name
    whence = node.settings["subject"] if kind == "feed" else kind
    return node.name if whence == node.name else f"{node.name} ({whence})"


def holds_tick(node: Seen) -> bool:
    """Whether it has a tick that no cycle has taken."""
    return bool(node.saved["producer"]["fresh"])


def awaited_by(node: Seen) -> list[Seen]:
    """The producers for which its group waits, once it has a tick to go on."""
    scene = node.scene
    if scene.compiled.program.trigger != "all" or node.settings["passive"] or not holds_tick(node):
        return []
    group = next(each for each in scene.compiled.shape.plan.groups if node.id in each)
    return [scene[id] for id in group if id in scene.awaited and not holds_tick(scene[id])]


def last_tick(node: Seen) -> str:
    time = node.saved["producer"]["time"]
    return "has never ticked" if time is None else f"last ticked at {node.at(time)}"


@explains(PRODUCER)
def _producer(node: Seen, port: str) -> Finding:
    state, value = node.saved["producer"], node.ports.get(port)
    time, due = state["time"], pending(state["due"])
    facts: dict[str, Value] = {"last_tick": None if time is None else stamp(time)}
    claim = "" if port == "value" else f"{node.claim(port)}: "
    if state["stale"]:
        since = "it has never ticked" if time is None else f"its last tick was at {node.at(time)}"
        text = f"{source(node)} is stale: {since}, and max_age is {length(node.settings['max_age'])}"
        return Finding("stale", text, facts=facts)
    if not state["window"]:
        first = (
            ""
            if due is None or node.settings.get("max_age")
            else f"; its first tick is due at {node.at(due)}"
        )
        return Finding("never_ticked", f"{source(node)} has never ticked{first}", facts=facts)
    if holds_tick(node) and (value is None or node.ports.get("time") != time):
        tick = as_json(state["window"][-1], node.planned.ports["value"])
        text = f"{node.claim(port)}, and its tick of {shown(tick)} waits for "
        others = awaited_by(node)
        text += f"one of {listed(each.name for each in others)}" if others else "a cycle: it is passive"
        leads = [Lead(each) for each in others]
        return Finding("waiting", text, leads, facts | {"tick": fact(tick)}, passes=bool(others))
    if node.ports.get("ticked"):
        return Finding(
            "ticked", f"{claim}{node.name} ticked with {shown(node.json('value'))}", facts=facts, quiet=True
        )
    if time is None:
        return Finding("never_ticked", f"{source(node)} has not started", facts=facts)
    since = f"{node.name} last ticked at" if claim else f"{node.claim(port)}, with no tick since"
    return Finding("no_tick", f"{claim}{since} {node.at(time)}", facts=facts, quiet=node.settings["passive"])


@times(PRODUCER)
def _timers(node: Seen) -> Iterator[tuple[int | None, str]]:
    max_age = node.settings.get("max_age")
    yield node.saved["producer"]["due"], f"goes stale (max_age {length(max_age)})" if max_age else "ticks"
