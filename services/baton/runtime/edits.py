"""Carries a running program's state over to a new revision of it."""

from collections.abc import Callable, Collection, Mapping

from baton.compiler import Compiled
from baton.graph import types, wiring
from baton.graph.bodies import INLET, KEY, Mode
from baton.graph.conversions import converter
from baton.graph.kinds import MemoryKind
from baton.graph.plan import PlannedNode
from baton.graph.program import Node
from baton.graph.terms import wires
from baton.graph.types import Value
from baton.runtime.instance import Instance
from baton.runtime.tables import EDITED, inside

Carrier = Callable[[Value], Value]


def edited(old: Instance, new: Compiled, seeds: Mapping[str, Value]) -> Instance:
    """The new revision with the state of every unchanged node. The caller starts it."""
    return Instance(new, carrier(old.compiled, new)(old.save()), seeds)


def carrier(old: Compiled, new: Compiled) -> Carrier:
    """What turns a saved state of the old revision into one of the new."""
    carriage = _Carriage(old, new)

    def carry(saved: Value) -> Value:
        carried = saved | {"nodes": carriage.nodes(saved["nodes"], saved["clock"])}
        for counts in ("failures", "missed"):
            carried[counts] = {id: count for id, count in saved[counts].items() if id in carriage.kept}
        starting = carriage.starting(saved["starting"] or ())
        return carried | {"starting": starting if starting or saved["cycle"] < 0 else None}

    return carry


class _Carriage:
    """What an edit keeps of one graph: the program's, or one inside a node."""

    def __init__(self, old: Compiled, new: Compiled) -> None:
        self._old, self._new, plan = old, new, new.shape.plan
        self._unchanged = [id for id in plan.nodes if is_unchanged(id, old, new)]
        self._inner = {
            id: _Carriage(inside(old, id), inside(new, id))
            for id in new.shape.bodies
            if _keeps_instances(id, old, new)
        }
        self.kept: set[str] = {
            *self._unchanged,
            *(f"{id}/{each}" for id in self._inner for each in self._inner[id].kept),
        }
        self._touched = wiring.reachable(plan.nodes.keys() - set(self._unchanged), plan.readers)
        # These have set their timers. One that is due would fire in a start, in which no reader runs.
        self._touched -= {id for id in self._unchanged if plan.nodes[id].kind.starts}

    def nodes(self, saved: dict[str, Value], clock: int) -> dict[str, Value]:
        ids = dict.fromkeys([*self._unchanged, *self._inner])
        nodes = {id: _carried(saved[id], id, self._old, self._new) for id in ids if id in saved}
        for id in self._inner.keys() & nodes.keys():
            memory = nodes[id]["memory"]
            if id not in self.kept:
                nodes[id][EDITED] = True
            nodes[id]["memory"] = memory | {
                "instances": [self._instance(id, each, clock) for each in memory["instances"]]
            }
        return nodes

    def _instance(self, id: str, saved: Value, clock: int) -> Value:
        inner, outer = self._inner[id], self._new.program.nodes[id].outline
        region = self._new.shape.plan.nodes[id].region
        assert region
        # An input with no wire never arrives again, so what is new behind it has to be told of it.
        fixed = [region.inlets.get(name, "") for name, term in outer.inputs if not any(wires(term))]
        starting = inner.starting(saved["starting"], () if id in self.kept else fixed)
        carried = saved | {"nodes": inner.nodes(saved["nodes"], clock), "starting": starting}
        if region.mode is Mode.KEYS and (expire := self._new.program.nodes[id].settings["expire"]):
            carried["seen"] = max(saved["seen"], clock - expire)  # a shorter one must not end in the past
        return carried

    def starting(self, pending: Collection[str], inlets: Collection[str] = ()) -> list[str]:
        """The nodes that have still to run for the first time."""
        owed = {*pending, *inlets}
        return [
            id
            for id, node in self._new.shape.plan.nodes.items()
            if (node.start_bit and id in self._touched)
            or (id in owed and (node.start_bit or node.kind is INLET))
        ]


def is_unchanged(id: str, old: Compiled, new: Compiled) -> bool:
    before, after = old.shape.plan.nodes.get(id), new.shape.plan.nodes[id]
    if before is None or (before.kind is INLET) != (after.kind is INLET):
        return False
    if after.kind is not INLET:
        if not new.program.nodes[id].same_as(old.program.nodes[id]):
            return False
        if old.program.clock != new.program.clock and after.bit:  # its times were told by the other clock
            return False
    has_memory = after.kind is not INLET and isinstance(new.program.nodes[id].outline.kind, MemoryKind)
    if (before.region or after.region) and not _is_alike(before, after):
        return False
    if has_memory and before.takes != after.takes:  # its memory cannot be widened
        return False
    return all(
        types.widens(of, after.ports[port]) for port, of in before.ports.items() if port in after.ports
    )


def _is_alike(before: PlannedNode, after: PlannedNode) -> bool:
    """Whether the instances of one are for the same slices or keys as those of the other."""
    was, now = before.region, after.region
    if not (was and now) or (was.mode, was.lifted) != (now.mode, now.lifted):
        return False
    return was.mode is not Mode.KEYS or types.item_of(before.takes[KEY]) == types.item_of(after.takes[KEY])


def _keeps_instances(id: str, old: Compiled, new: Compiled) -> bool:
    """A `map` keeps them through a change of its patch, its settings or an input other than its key."""
    before, after = old.shape.plan.nodes.get(id), new.shape.plan.nodes[id]
    if before is None or id not in old.shape.bodies or not _is_alike(before, after):
        return False
    if after.region and (after.region.lifted or after.region.mode.carries):
        return is_unchanged(id, old, new)
    if old.program.clock != new.program.clock and after.bit:
        return False
    return _key_source(old.program.nodes[id]) == _key_source(new.program.nodes[id])


def _key_source(node: Node) -> list[tuple[str, str]]:
    return [
        (wire.node, wire.port) for name, term in node.outline.inputs if name == KEY for wire in wires(term)
    ]


def _carried(state: Value, id: str, old: Compiled, new: Compiled) -> Value:
    before, after = old.shape.plan.nodes[id].ports, new.shape.plan.nodes[id].ports
    if before == after:  # as for most nodes, in each of a program's keys
        return dict(state)
    ports = {}
    for port, value in state["ports"].items():
        if port in after and types.widens(before[port], after[port]):
            widen = converter(before[port], after[port])
            ports[port] = widen(value) if widen else value
    wired_only_now = "producer" in state and "window" in after.keys() - before.keys()
    if wired_only_now and not state["producer"]["fresh"]:
        ports["window"] = state["producer"]["window"] or None
    return state | {"ports": ports}
