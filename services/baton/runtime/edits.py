"""Carries a running program's state over to a new revision of it."""

from collections.abc import Callable, Mapping

from baton.compiler import Compiled
from baton.graph import types, wiring
from baton.graph.conversions import converter
from baton.graph.kinds import MemoryKind
from baton.graph.types import Value
from baton.runtime.instance import Instance


def edited(old: Instance, new: Compiled, seeds: Mapping[str, Value]) -> Instance:
    """The new revision with the state of every unchanged node. The caller starts it."""
    return Instance(new, carrier(old.compiled, new)(old.save()), seeds)


def carrier(old: Compiled, new: Compiled) -> Callable[[Value], Value]:
    """What turns a saved state of the old revision into one of the new."""
    kept = {id for id in new.program.nodes if _is_unchanged(id, old, new)}
    plan = new.shape.plan
    touched = wiring.reachable(plan.nodes.keys() - kept, plan.readers)
    unfed = [id for id, node in plan.nodes.items() if node.start_bit]

    def carry(saved: Value) -> Value:
        carried = saved | {"nodes": {id: _carried(saved["nodes"][id], id, old, new) for id in kept}}
        for counts in ("failures", "missed"):
            carried[counts] = {id: count for id, count in saved[counts].items() if id in kept}
        pending = set(saved["starting"] or ())
        starting = [id for id in unfed if id in touched or id in pending]
        return carried | {"starting": starting if starting or saved["cycle"] < 0 else None}

    return carry


def _is_unchanged(id: str, old: Compiled, new: Compiled) -> bool:
    if id not in old.program.nodes:
        return False
    was, now = old.program.nodes[id], new.program.nodes[id]
    if (was.outline, was.settings, was.literals) != (now.outline, now.settings, now.literals):
        return False
    before, after = old.shape.plan.nodes[id], new.shape.plan.nodes[id]
    if old.program.clock != new.program.clock and after.bit:  # its times were told by the other clock
        return False
    if isinstance(after.kind, MemoryKind) and before.takes != after.takes:  # its memory cannot be widened
        return False
    return all(
        types.widens(of, after.ports[port]) for port, of in before.ports.items() if port in after.ports
    )


def _carried(state: Value, id: str, old: Compiled, new: Compiled) -> Value:
    before, after = old.shape.plan.nodes[id].ports, new.shape.plan.nodes[id].ports
    ports = {}
    for port, value in state["ports"].items():
        if port in after:
            widen = converter(before[port], after[port])
            ports[port] = widen(value) if widen else value
    if "window" in after.keys() - before.keys() and not state["producer"]["fresh"]:  # wired only now
        ports["window"] = state["producer"]["window"] or None
    return state | {"ports": ports}
