"""What an edit does to each node, and why. The edit, its preview and warm-up all go by this one answer."""

from collections.abc import Iterator
from typing import Final, Literal, NamedTuple

from baton.compiler import Compiled
from baton.graph import types
from baton.graph.bodies import INLET, KEY, Mode
from baton.graph.keys import feeds_of, shared_feeds
from baton.graph.kinds import WAKE, MemoryKind, ProducerKind
from baton.graph.plan import Plan
from baton.graph.program import Node
from baton.nodes.adjusting import LENGTHS
from baton.nodes.alert import Alert
from baton.nodes.output import Output
from baton.runtime.graphs import Graph
from baton.runtime.likeness import described, differences, renamed_alerts

Outcome = Literal["kept", "resized", "adjusted", "changed", "reset", "added", "removed"]

_NOTHING: Final = Graph({}, Plan({}, {}, (), ()))
_CLOCK: Final = "the program's clock changed"


class Fate(NamedTuple):
    id: str
    kind: str
    outcome: Outcome  # `changed` is for a node without state
    why: str = ""
    has_state: bool = False
    was: str | None = None  # its id in the old revision, which differs for a renamed alert
    lacks_past: bool = False  # it has less than it would have, had it always been as it is now
    upstream: str | None = None  # it keeps state from before this node, which it reads, meant something else
    within: str | None = None  # the node whose patch it is in

    @property
    def is_carried(self) -> bool:
        return self.outcome in ("kept", "resized", "adjusted")


def fates(old: Compiled, new: Compiled) -> dict[str, Fate]:
    """By their ids in the execution table: the new revision's nodes in order, and then those it lacks."""
    return {fate.id: fate for fate in Comparison.of(old, new).all()}


def first_fates(new: Compiled) -> Iterator[Fate]:
    """Of a program that is created."""
    return Comparison(_NOTHING, Graph.of(new), Circumstances()).all()


def keeps_keys(old: Compiled, new: Compiled) -> bool:
    was, now = old.program.each, new.program.each
    return bool(was and now and was.field == now.field)


def keeps_state(old: Compiled, new: Compiled) -> bool:
    return keeps_keys(old, new) or not (old.program.each or new.program.each)


class Circumstances(NamedTuple):
    """What an edit changes around a graph."""

    reclocked: bool = False
    keyed: bool = False  # it is a program with `each`
    ends: str = ""  # why none of its state is kept, but for that of `spared`
    spared: frozenset[str] = frozenset()
    other_keys: bool = False  # its instances will get no more ticks


class Comparison:
    """Of two revisions of one graph. Its `fates` have the graph's own ids, and none of removed nodes."""

    def __init__(self, old: Graph, new: Graph, around: Circumstances) -> None:
        self.old, self.new, self.around = old, new, around
        self.inner: dict[str, Comparison] = {}  # for the nodes that keep their instances
        self._renamed = {} if around.ends else renamed_alerts(old, new)
        self.fates = {id: self._fate(id) for id in new.plan.nodes}

    @classmethod
    def of(cls, old: Compiled, new: Compiled) -> "Comparison":
        around = Circumstances(old.program.clock != new.program.clock, bool(new.program.each))
        if not keeps_state(old, new):
            how = "changed" if old.program.each and new.program.each else "was removed"
            ends = f"'each' {how if old.program.each else 'was added'}"
            around = around._replace(ends=ends, spared=_still_shared(old, new))
        return cls(Graph.of(old), Graph.of(new), around)

    def _fate(self, id: str) -> Fate:
        old, new, kind = self.old, self.new, self.new.kind(id)
        was, has_state = self._renamed.get(id, id), _has_state(new, id)
        if was not in old.plan.nodes:
            return Fate(id, kind.name, "added", has_state=has_state, lacks_past=has_state)
        fate = Fate(id, kind.name, "kept", "", has_state, was)
        if id in self.around.spared:
            return fate
        is_same = old.kind(was) is kind and (kind is INLET or new.nodes[id].same_as(old.nodes[was]))
        if why := self._obstacle(was, id):
            return _afresh(fate, why)
        if new.plan.nodes[id].region:
            return self._of_region(fate, is_same=is_same)
        if is_same and not (self.around.reclocked and isinstance(kind, Alert)):
            return fate
        return self._of_changed(fate)

    def _obstacle(self, was: str, id: str) -> str:
        """Why the node cannot keep its state, whether or not its settings have changed."""
        old, new, kind, around = self.old, self.new, self.new.kind(id), self.around
        before, after = old.plan.nodes[was], new.plan.nodes[id]
        if old.kind(was) is not kind:
            return f"its type was {old.kind(was).name}"
        if around.ends:
            return around.ends if _has_state(new, id) or isinstance(kind, Output) else ""
        if isinstance(kind, Alert) and (around.other_keys or (around.keyed and self._is_deserted(was, id))):
            return "its keys now come from other feeds"
        if around.reclocked and _has_own_timer(new, id) and not isinstance(kind, Alert):
            return _CLOCK
        if bool(before.region) != bool(after.region):
            return "its input is now a spread" if after.region else "its input is no longer a spread"
        if before.region and after.region:
            return self._obstacle_to_instances(was, id)
        has_memory = isinstance(kind, MemoryKind)  # which cannot be widened
        if has_memory and before.takes != after.takes:
            return "the type of its input changed"
        ports = (port for port in before.ports if port in after.ports)
        fits = all(types.widens(before.ports[port], after.ports[port]) for port in ports)
        return "" if fits else "the type of its value changed"

    def _obstacle_to_instances(self, was: str, id: str) -> str:
        before, after = self.old.plan.nodes[was], self.new.plan.nodes[id]
        assert before.region
        assert after.region
        wired = ([(wire.node, wire.port) for wire in each.wires(at, KEY)] for each, at in self._both(was, id))
        if before.region.mode is not after.region.mode or next(wired) != next(wired):
            return f"'{KEY}' changed"
        keys = {types.item_of(each.takes[KEY]) for each in (before, after) if KEY in each.takes}
        return f"the type of '{KEY}' changed" if len(keys) > 1 else ""

    def _both(self, was: str, id: str) -> tuple[tuple[Graph, str], tuple[Graph, str]]:
        return (self.old, was), (self.new, id)

    def _is_deserted(self, was: str, id: str) -> bool:
        before, after = (graph.sources([at], "key_word") for graph, at in self._both(was, id))
        return bool(before) and before.isdisjoint(after)

    def _of_changed(self, fate: Fate) -> Fate:
        kind, before, after = self.new.kind(fate.id), self.old.nodes[fate.was or ""], self.new.nodes[fate.id]
        changed = differences(before, after, self._renamed)
        causes = [f"it was called '{fate.was}'"] if fate.id != fate.was else []
        causes += [_CLOCK] if self.around.reclocked and isinstance(kind, Alert) else []
        if fate.has_state and not (changed or causes):  # it reads an alert by its new id
            return fate
        why = ", ".join([*causes, *described(changed, before, after)]) or "what it reads changed"
        if not (fate.has_state and set(changed) <= set(kind.adjustable)):
            return _afresh(fate, why)
        if not (keeping := kind.keeping(before.settings, after.settings)):
            return _afresh(fate, why)
        return fate._replace(
            outcome="adjusted" if set(changed).isdisjoint(LENGTHS) else "resized",
            why=f"{why}; it keeps {keeping.what}{_fall(before, after) if isinstance(kind, Alert) else ''}",
            lacks_past=not keeping.is_whole,
        )

    def _of_region(self, fate: Fate, *, is_same: bool) -> Fate:
        """A `map` keeps its instances through a change of its patch, its settings or its other inputs."""
        id, was, old, new = fate.id, fate.was or "", self.old, self.new
        region = new.plan.nodes[id].region
        assert region
        around = Circumstances(self.around.reclocked, other_keys=self.around.other_keys)
        if region.mode is Mode.KEYS:
            before, after = (
                graph.sources([wire.node for wire in graph.wires(at, KEY)], "field")
                for graph, at in self._both(was, id)
            )
            around = around._replace(other_keys=around.other_keys or before.isdisjoint(after))
        if self.around.keyed and not region.lifted and self._is_deserted(was, id):
            around = around._replace(other_keys=True)
        inner = Comparison(old.inside(was), new.inside(id), around)
        changed = [] if is_same else differences(old.nodes[was], new.nodes[id], self._renamed)
        why = ", ".join(described(changed, old.nodes[was], new.nodes[id])) or "its patch changed"
        if region.lifted:
            fate = inner.fates[id]
        elif region.mode.carries and not is_same:
            fate = _afresh(fate, why)
        elif not is_same:
            fate = fate._replace(outcome="adjusted", why=f"{why}; it keeps its instances")
        if fate.is_carried:
            self.inner[id] = inner
        return fate

    def all(self, upstream: str | None = None) -> Iterator[Fate]:
        """With those of the nodes inside others, and of removed nodes."""
        origins = self._origins(upstream)
        for id, fate in self.fates.items():
            if _is_shown(self.new, id):
                is_mixed = fate.is_carried and fate.has_state
                yield fate._replace(upstream=origins.get(id)) if is_mixed else fate
                yield from self._inside(fate, origins.get(id))
        successors = {fate.was for fate in self.fates.values()}
        for id in self.old.plan.nodes:
            if id not in successors and _is_shown(self.old, id):
                yield Fate(id, self.old.kind(id).name, "removed", "", _has_state(self.old, id), id)

    def _inside(self, outer: Fate, upstream: str | None) -> Iterator[Fate]:
        id = outer.id
        if not self.new.nodes[id].body:
            return
        if not (inner := self.inner.get(id)):
            had_one = outer.was and self.old.nodes[id].body
            old = self.old.inside(id) if had_one else _NOTHING
            inner = Comparison(old, self.new.inside(id), Circumstances(ends=f"'{id}' starts afresh"))
        for fate in inner.all(upstream):
            yield fate._replace(
                id=f"{id}/{fate.id}",
                was=fate.was and f"{id}/{fate.was}",
                upstream=fate.upstream if fate.upstream in (None, upstream) else f"{id}/{fate.upstream}",
                within=f"{id}/{fate.within}" if fate.within else id,
            )

    def _origins(self, outside: str | None) -> dict[str, str]:
        """For each node that reads one whose meaning has changed, directly or not: the nearest such one."""
        readers, origins = self.new.plan.readers, {}
        queue = [(id, id) for id in self.fates if self._means_another_thing(id)]
        queue += [(id, outside) for id in self.fates if outside and self.new.kind(id) is INLET]
        for id, origin in queue:
            for reader in readers[id]:
                if reader not in origins and reader != origin:
                    origins[reader] = origin
                    queue.append((reader, origin))
        return origins

    def _means_another_thing(self, id: str) -> bool:
        fate = self.fates[id]
        if fate.is_carried:
            return fate.outcome != "kept" and not isinstance(self.new.kind(id), ProducerKind | Alert)
        return _is_shown(self.new, id) and fate.outcome != "added" and fate.why != _CLOCK


def _fall(before: Node, after: Node) -> str:
    had, has = (dict(each.outline.inputs) for each in (before, after))
    steps = (("crit", "warn"), ("warn", "ok"))
    return "".join(f", but falls from {at} to {to}" for at, to in steps if at in had and at not in has)


def _has_state(graph: Graph, id: str) -> bool:
    """An output's is its `seq`, which no edit touches."""
    kind, region = graph.kind(id), graph.plan.nodes[id].region
    return region.stateful if region and kind.body else kind.stateful and not isinstance(kind, Output)


def _has_own_timer(graph: Graph, id: str) -> bool:
    if (kind := graph.kind(id)).body:
        return bool(graph.nodes[id].settings.get("expire"))
    return isinstance(kind, ProducerKind) or WAKE in graph.plan.nodes[id].ports


def _is_shown(graph: Graph, id: str) -> bool:
    return graph.kind(id) is not INLET and not id.startswith("_")


def _afresh(fate: Fate, why: str) -> Fate:
    return fate._replace(outcome="reset" if fate.has_state else "changed", why=why, lacks_past=fate.has_state)


def _still_shared(old: Compiled, new: Compiled) -> frozenset[str]:
    """No node's state is that of any new key. But a set-point may not be sent again for months."""
    before, after = feeds_of(old.program), feeds_of(new.program)
    shared = (shared_feeds(each.program) for each in (old, new) if each.program.each)
    ids = frozenset(before.keys() & after.keys()).intersection(*shared)
    return frozenset(id for id in ids if {**before[id], "shared": True} == {**after[id], "shared": True})
