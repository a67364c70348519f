"""Carries saved state over to a new revision, as the fates of its nodes say."""

from collections.abc import Collection

from baton.compiler.stages import HOLLOW
from baton.graph.bodies import INLET, Mode
from baton.graph.conversions import converter
from baton.graph.kinds import ERROR, WAKE, Change, MemoryKind
from baton.graph.terms import wires
from baton.graph.types import Value, widens
from baton.runtime.fates import Comparison
from baton.runtime.tables import EDITED


class Carriage:
    """For one graph: the program's, or one inside a node. It changes nothing that it is given."""

    def __init__(self, comparison: Comparison) -> None:
        self._old, self._new, self._reclocked = comparison.old, comparison.new, comparison.around.reclocked
        new, plan, fates = comparison.new, comparison.new.plan, comparison.fates
        self._carried = {id: fate.was for id, fate in fates.items() if fate.is_carried and fate.was}
        self._inner = {id: Carriage(each) for id, each in comparison.inner.items()}
        self._adjusted = {id for id in self._carried if fates[id].outcome != "kept"}
        self._adjusted |= {id for id, inner in self._inner.items() if not inner.is_plain}
        self._elsewhere = {id for id, node in plan.nodes.items() if node.bit and node.kind is HOLLOW}
        self.is_plain: bool = not self._adjusted and len(self._carried) == len(fates)
        self.counted: set[str] = {
            *(id for id, was in self._carried.items() if id == was),
            *(f"{id}/{each}" for id, inner in self._inner.items() for each in inner.counted),
        }
        changed = (plan.nodes.keys() - self._carried.keys()) | self._adjusted
        self._touched = new.downstream(changed)
        # These have set their timers. One that is due would fire in a start, in which no reader runs.
        self._touched -= {id for id in self._carried if plan.nodes[id].kind.starts}
        # It neither starts a node nor moves a timer.
        self.is_quiet = not (self._starting(()) or any(plan.nodes[id].bit for id in changed))
        if len(self._carried) == len(fates):  # ports are only worked out again where a node is missing
            for id in filter(self._keeps_nothing, new.downstream(self._adjusted)):
                del self._carried[id]

    def _keeps_nothing(self, id: str) -> bool:
        node = self._new.plan.nodes[id]
        has_memory = node.region or isinstance(node.kind, MemoryKind) or ERROR in node.ports
        return not (has_memory or (node.kind.stateful and node.kind.outputs))

    def __call__(self, saved: Value, now: int) -> Value:
        """The state of a program or a key. `now` is the time of the edit."""
        carried = saved | {"nodes": (nodes := self.nodes(saved["nodes"], now))}
        for id in self._elsewhere & nodes.keys():  # nothing here would ever put its timer off
            nodes[id] = {"ports": {port: value for port, value in nodes[id]["ports"].items() if port != WAKE}}
        for counts in ("failures", "missed"):
            carried[counts] = {id: count for id, count in saved[counts].items() if id in self.counted}
        starting = self._starting(saved["starting"] or ())
        return carried | {"starting": starting if starting or saved["cycle"] < 0 else None}

    def nodes(self, saved: dict[str, Value], now: int) -> dict[str, Value]:
        nodes = {id: self._widened(saved[was], was, id) for id, was in self._carried.items() if was in saved}
        for id in self._inner.keys() & nodes.keys():
            if memory := nodes[id].get("memory"):  # a stage has none of another's nodes
                instances = [self._instance(id, each, now) for each in memory["instances"]]
                nodes[id]["memory"] = memory | {"instances": instances}
        for id in self._adjusted & nodes.keys():
            if id in self._inner:
                nodes[id][EDITED] = True
            elif self._old.plan.nodes[self._carried[id]].kind is not HOLLOW:
                nodes[id] = {name: dict(part) for name, part in nodes[id].items()}
                self._new.kind(id).adjust(nodes[id], self._change(id, now))
        return nodes

    def _change(self, id: str, now: int) -> Change:
        before, after = self._old.nodes[self._carried[id]], self._new.nodes[id]
        return Change(before.settings, after.settings, dict(after.outline.inputs), now, self._reclocked)

    def _instance(self, id: str, saved: Value, now: int) -> Value:
        inner, outer, region = self._inner[id], self._new.nodes[id], self._new.plan.nodes[id].region
        assert region
        # An input with no wire never arrives again, so what is new behind it has to be told of it.
        fixed = [region.inlets.get(name, "") for name, term in outer.outline.inputs if not any(wires(term))]
        starting = inner._starting(saved["starting"], fixed if id in self._adjusted else ())
        carried = saved | {"nodes": inner.nodes(saved["nodes"], now), "starting": starting}
        if region.mode is Mode.KEYS and (expire := outer.settings["expire"]):
            carried["seen"] = max(saved["seen"], now - expire)  # a shorter one must not end in the past
        return carried

    def _starting(self, pending: Collection[str], inlets: Collection[str] = ()) -> list[str]:
        """The nodes that have still to run for the first time."""
        owed = {*pending, *inlets}
        return [
            id
            for id, node in self._new.plan.nodes.items()
            if (node.start_bit and id in self._touched)
            or (id in owed and (node.start_bit or node.kind is INLET))
        ]

    def _widened(self, state: Value, was: str, id: str) -> Value:
        before, after = self._old.plan.nodes[was].ports, self._new.plan.nodes[id].ports
        if before == after:  # as for most nodes, in each of a program's keys
            return dict(state)
        ports = {}
        for port, value in state["ports"].items():
            if port in after and widens(before[port], after[port]):
                widen = converter(before[port], after[port])
                ports[port] = widen(value) if widen else value
        wired_only_now = "producer" in state and "window" in after.keys() - before.keys()
        if wired_only_now and not state["producer"]["fresh"] and state["producer"]["window"]:
            ports["window"] = state["producer"]["window"]
        return state | {"ports": ports}
