"""Which outputs tell of each alert, and how an edit changes that."""

from collections.abc import Collection, Hashable, Iterable, Iterator
from typing import NamedTuple

from baton.graph.bodies import keys_port
from baton.graph.terms import Wire
from baton.nodes.output import Output
from baton.nodes.pacing import Debounce, Throttle
from baton.nodes.queues import Defer, Merge
from baton.nodes.sinks import SinkKind
from baton.runtime.fates import Comparison
from baton.runtime.graphs import Graph

Path = tuple[str, ...]  # an alert's id, after those of the nodes that it is inside
Audiences = dict[Path, frozenset[str]]


class Turnover(NamedTuple):
    """`joined` has the new revision's ids, and the others the old one's."""

    ended: Audiences  # alerts that are not carried, with all their outputs
    left: Audiences  # outputs that will hear no more of an alert
    joined: Audiences  # outputs that wait for the pulse of a carried alert, and have not heard of it


class Stranded(NamedTuple):
    """In the old revision."""

    holders: tuple[str, ...]
    outputs: frozenset[str]


def turnover(comparison: Comparison) -> Turnover:
    old, new = comparison.old, comparison.new
    found, successors = Turnover({}, {}, {}), dict(carried_alerts(comparison))
    for path in alerts_in(old):
        before, successor = audience(old, path), successors.get(path)
        after = audience(new, successor) if successor else _outputs(new, before)
        found.left[path] = _strangers(before, old, after, new)
        if successor is None:
            found.ended[path] = before
        elif joined := _strangers(after, new, before, old):
            found.joined[successor] = joined & audience(new, successor, ("value", keys_port("value")))
    return Turnover(*({path: outputs for path, outputs in each.items() if outputs} for each in found))


def holders(graph: Graph, ids: Iterable[str]) -> list[str]:
    """Of these nodes and all after them, those in which a value may wait; in the order in which they run."""
    return graph.in_order(id for id in graph.downstream(ids) if holds(graph, id))


def holds(graph: Graph, id: str) -> bool:
    """Whether a value may wait in it, or in a node of its patch."""
    return any(isinstance(kind, Debounce | Throttle | Defer | Merge) for kind, _ in graph.within(id))


def _keeps_what_waits(comparison: Comparison, id: str) -> bool:
    if not (id in comparison.fates and comparison.fates[id].is_carried):
        return False
    if not ((inner := comparison.inner.get(id)) and comparison.old.nodes[id].body):
        return True
    return all(_keeps_what_waits(inner, each) for each in holders(inner.old, inner.old.plan.nodes))


def stranded(comparison: Comparison) -> dict[Path, Stranded]:
    """For each alert, the outputs that would never get what waits on its way to them."""
    old, new, found = comparison.old, comparison.new, dict[Path, Stranded]()
    for path in alerts_in(old):
        for id in holders(old, path[:1]):
            lost = audience(old, path) & old.downstream([id])
            if _keeps_what_waits(comparison, id):
                lost = _strangers(lost, old, _outputs(new, new.downstream([id])), new)
            if lost:
                ids, outputs = found.get(path, ((), frozenset()))
                found[path] = Stranded((*ids, id), outputs | lost)
    return found


def _outputs(graph: Graph, ids: Iterable[str]) -> frozenset[str]:
    return frozenset(id for id in ids if isinstance(graph.kind(id), Output))


def alerts_in(graph: Graph) -> Iterator[Path]:
    yield from ((id,) for id in graph.alerts)
    for id, node in graph.nodes.items():
        if node.body:
            yield from ((id, *path) for path in alerts_in(graph.inside(id)))


def carried_alerts(comparison: Comparison) -> Iterator[tuple[Path, Path]]:
    for id in comparison.new.alerts:
        if (fate := comparison.fates[id]).is_carried and fate.was:
            yield (fate.was,), (id,)
    for id, inner in comparison.inner.items():
        if comparison.new.nodes[id].body:
            yield from (((id, *was), (id, *now)) for was, now in carried_alerts(inner))


def _strangers(
    outputs: frozenset[str], graph: Graph, others: Collection[str], theirs: Graph
) -> frozenset[str]:
    """Those of `outputs` whose receiver none of the `others` has."""
    known = {name for id in others for name in _receiver(theirs, id)}
    return frozenset(id for id in outputs if known.isdisjoint(_receiver(graph, id)))


def _receiver(graph: Graph, id: str) -> list[Hashable]:
    """A sink's stays the same while either its id or its address does."""
    return [id, *addresses(graph, [id])]


def addresses(graph: Graph, ids: Iterable[str]) -> set[Hashable]:
    found = ((graph.kind(id), graph.nodes[id].settings) for id in ids)
    return {(its[kind.address], its.get("topic")) for kind, its in found if isinstance(kind, SinkKind)}


def audience(graph: Graph, path: Path, ports: Collection[str] | None = None) -> frozenset[str]:
    """The outputs that carry something of the alert, or wait for a pulse from it.

    One that its level merely holds shut is none of them: an all-clear would set it off for nothing.
    """
    reach = _Reach(graph, path, ports)

    def tells(id: str) -> bool:
        pulses = (wire for wire in graph.wires(id, "when") if wire.port in graph.plan.nodes[wire.node].pulses)
        return any(map(reach.has, (*graph.wires(id, "x"), *pulses)))

    return frozenset(filter(tells, _outputs(graph, reach.below)))


class _Reach:
    """What depends on these ports of an alert, or on any."""

    def __init__(self, graph: Graph, path: Path, ports: Collection[str] | None) -> None:
        id = self._id = path[0]
        self._ports = ports
        if (region := graph.plan.nodes[id].region) and path[1:]:
            inner = _Reach(graph.inside(id), path[1:], ports)
            given = [port for port, source in region.outputs.items() if inner.has(Wire(*source, 0))]
            self._ports = [*given, *map(keys_port, given)]
        self.below: set[str] = set()
        readers = [each for each in graph.plan.readers[id] if any(map(self.has, graph.wires(each)))]
        self.below = graph.downstream(readers)

    def has(self, wire: Wire) -> bool:
        if wire.node == self._id:
            return self._ports is None or wire.port in self._ports
        return wire.node in self.below
