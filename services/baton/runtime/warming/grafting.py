"""Puts the nodes that have warmed up in a replay into the state of a program that has just been edited."""

from collections.abc import Iterator, Mapping

from baton.graph.bodies import INLET
from baton.graph.kinds import ERROR, WAKE
from baton.graph.times import NEVER
from baton.graph.types import Value
from baton.nodes.alert import Alert
from baton.runtime.tables import EDITED
from baton.runtime.warming.needs import held_by, is_filled
from baton.runtime.warming.plan import GraphPlan

Nodes = Mapping[str, Value]


def grafted(plan: GraphPlan, live: Nodes, replayed: Nodes, now: int) -> dict[str, Value]:
    """It leaves out the nodes without state that read them, so that loading works those out again."""
    graph, nodes = plan.graph, dict(live)
    for id in plan.stale:
        if graph.kind(id) is not INLET and ERROR not in graph.plan.nodes[id].ports:
            nodes.pop(id, None)
    for id, inner in plan.warm.items():
        node, kept = replayed[id], live.get(id) if plan.fates[id].is_carried else None
        if inner:
            node = _with_instances(inner, kept, node, now)
        elif kept and held_by(kept) > held_by(node):  # it has values that have left the feed
            node = kept
        elif kept and "producer" in kept:
            node = _with_window(kept, node)
        elif isinstance(graph.kind(id), Alert):
            node = _unannounced(node, now if graph.plan.nodes[id].bit else NEVER)
        nodes[id] = node
    return nodes


def grafted_instance(plan: GraphPlan, live: Value, replayed: Value, now: int) -> Value:
    """Of a region, or a key."""
    starting = [id for id in live["starting"] or () if id not in plan.warm]
    return live | {"nodes": grafted(plan, live["nodes"], replayed["nodes"], now), "starting": starting}


def _with_instances(plan: GraphPlan, kept: Value, replayed: Value, now: int) -> Value:
    theirs = {each.get("key"): each for each in replayed["memory"]["instances"]}
    mine = kept["memory"]["instances"] if kept else [_bare(plan, each) for each in theirs.values()]
    instances = [
        grafted_instance(plan, each, other, now) if (other := theirs.get(each.get("key"))) else each
        for each in mine
    ]
    node = kept or replayed
    return node | {"memory": node["memory"] | {"instances": instances}, EDITED: True}


def _bare(plan: GraphPlan, instance: Value) -> Value:
    """With its inputs alone."""
    graph = plan.graph
    nodes = {id: node for id, node in instance["nodes"].items() if graph.kind(id) is INLET}
    return instance | {
        "nodes": nodes,
        "starting": [id for id, it in graph.plan.nodes.items() if it.start_bit],
    }


def _with_window(kept: Value, replayed: Value) -> Value:
    """A feed stays where it is in the synchroniser."""
    shown = {"window": replayed["ports"]["window"]} if "window" in replayed["ports"] else {}
    producer = kept["producer"] | {"window": replayed["producer"]["window"]}
    return kept | {"ports": kept["ports"] | shown, "producer": producer}


def _unannounced(alert: Value, soon: int) -> Value:
    """Nobody has been told its level, so it shows `ok` until it next runs. One that is ending is dropped."""
    memory = dict(Alert.ints)
    for level in ("warn", "crit"):
        latch = {name: alert["memory"][name] for name in (level, f"{level}_flips")}
        if not latch[level] or latch[f"{level}_flips"] == NEVER:
            memory |= latch
    wake = soon if memory["warn"] or memory["crit"] else min(memory["warn_flips"], memory["crit_flips"])
    flapping = {"flapping": False} if "flapping" in alert["ports"] else {}
    return {"ports": {"_tell": False, "level": "ok", WAKE: wake, **flapping}, "memory": memory}


def unfilled(plan: GraphPlan, nodes: Nodes, lasted: int) -> Iterator[tuple[str, str]]:
    """Those that more history would add to: the id in this graph, and that in the execution table."""
    for id, inner in plan.warm.items():
        node = plan.graph.nodes[id]
        if inner is None:
            if not is_filled(plan.graph.kind(id), node.settings, nodes[id], lasted):
                yield id, id
            continue
        if not (instances := nodes[id]["memory"]["instances"]):
            yield from ((id, each) for each in plan.names() if each.startswith(f"{id}/") or each == id)
        for instance in instances:
            for _, name in unfilled(inner, instance["nodes"], lasted):
                yield id, f"{id}/{name}" if node.body else id
