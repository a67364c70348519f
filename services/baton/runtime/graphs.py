"""One graph of a revision, as an edit compares it with another: the program's, or one inside a node."""

from collections.abc import Hashable, Iterable, Iterator, Mapping
from functools import cached_property
from typing import Any

from baton.compiler import Compiled
from baton.graph import wiring
from baton.graph.bodies import INLET
from baton.graph.kinds import Kind, ProducerKind
from baton.graph.plan import Plan
from baton.graph.program import Node
from baton.graph.terms import Wire, wires
from baton.nodes.alert import Alert


class Graph:
    """It tells the same of a stage as of the whole program."""

    def __init__(self, nodes: Mapping[str, Node], plan: Plan) -> None:
        self.nodes, self.plan = nodes, plan

    @classmethod
    def of(cls, compiled: Compiled) -> "Graph":
        return cls(compiled.program.nodes, compiled.shape.plan)

    def inside(self, id: str) -> "Graph":
        node, region = self.nodes[id], self.plan.nodes[id].region
        assert region
        return Graph(node.body or {id: node}, region.plan)

    def kind(self, id: str) -> Kind:
        """As it is written: neither lifted nor hollow."""
        return (id in self.nodes and self.nodes[id].outline.kind) or INLET

    def within(self, id: str) -> Iterator[tuple[Kind, Mapping[str, Any]]]:
        """The kind and settings of a node, and of all in its patch."""
        if node := self.nodes.get(id):
            yield self.kind(id), node.settings
            if node.body and self.plan.nodes[id].region:
                inner = self.inside(id)
                for each in inner.plan.nodes:
                    yield from inner.within(each)

    @cached_property
    def alerts(self) -> list[str]:
        return [id for id in self.plan.nodes if isinstance(self.kind(id), Alert)]

    @cached_property
    def _reads(self) -> wiring.Edges:
        return wiring.readers_of(self.plan.readers)

    @cached_property
    def _places(self) -> dict[str, int]:
        return {id: place for place, id in enumerate(self.plan.nodes)}

    def in_order(self, ids: Iterable[str]) -> list[str]:
        return sorted(ids, key=self._places.__getitem__)

    def wires(self, id: str, *inputs: str) -> list[Wire]:
        """To these inputs of a node, or to all."""
        given = self.nodes[id].outline.inputs if id in self.nodes else ()
        return [wire for name, term in given if not inputs or name in inputs for wire in wires(term)]

    def downstream(self, ids: Iterable[str]) -> set[str]:
        return wiring.reachable(ids, self.plan.readers)

    def sources(self, ids: Iterable[str], *settings: str) -> set[Hashable]:
        """What these nodes get their ticks from, whatever its id. `settings` tell producers further apart."""
        found: set[Hashable] = set()
        for id in wiring.reachable(ids, self._reads):
            if isinstance(kind := self.kind(id), ProducerKind):
                own = self.nodes[id].settings
                found.add((kind.source(own), *map(own.get, settings)))
            elif kind is INLET:
                found.add(id)
        return found
