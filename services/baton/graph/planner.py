"""Checks a program's shape, and makes its plan."""

from collections import ChainMap
from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import partial

from baton.graph import bodies, limits, wiring
from baton.graph.bodies import INLET
from baton.graph.catching import require_few
from baton.graph.connections import Connections, ports_of
from baton.graph.inference import MismatchError
from baton.graph.kinds import Library, ProducerKind, Rule
from baton.graph.node_types import Known, NodeTyper
from baton.graph.plan import Finding, Plan, PlannedNode, ShapeError
from baton.graph.program import Outline
from baton.graph.regions import from_within
from baton.graph.schedule import schedule
from baton.graph.shares import with_shares
from baton.graph.terms import Emit, Given
from baton.graph.types import NOTHING, Type


def plan(outlines: Sequence[Outline], library: Library) -> Plan:
    return _Planner(library, 0, outlines, {}, ()).plan()


def port_types(outline: Outline, known: Mapping[tuple[str, str], Type], library: Library) -> dict[str, Type]:
    """The types of one node's ports, all taken as wired, from those of others. Raises MismatchError."""
    found: Known = ChainMap({}, known)  # type: ignore[arg-type]  # only the first is written to
    typer = NodeTyper(outline, ports_of(outline), found, library, partial(_plan_body, library, 1))
    try:
        typer.widens()
    except ShapeError as error:
        raise MismatchError(0, "; ".join(each.cause for each in error.findings)) from None
    return typer.ports


def _plan_body(
    library: Library,
    depth: int,
    outlines: Sequence[Outline],
    inlets: Mapping[str, Type],
    read: Collection[tuple[str, str]],
) -> Plan:
    if depth > bodies.DEEPEST:
        cause = f"map, loop and reduce nodes, and state for each slice, nest at most {bodies.DEEPEST} deep"
        raise MismatchError(0, cause)
    return _Planner(library, depth, outlines, inlets, read).plan()


class _Planner:
    def __init__(
        self,
        library: Library,
        depth: int,
        outlines: Sequence[Outline],
        inlets: Mapping[str, Type],
        read: Collection[tuple[str, str]],
    ) -> None:
        """A body has a `depth` and `inlets`, and some of its ports are `read` from outside."""
        self._is_body = depth > 0
        self._outlines = {outline.id: outline for outline in outlines}
        require_few(self._outlines)
        self._connections = Connections(self._outlines)
        self._findings = self._connections.findings
        self._results = {id for id, _ in read}
        for id, port in read:
            self._connections.wired[id].add(port)
        known: Known = {}
        plan_body = partial(_plan_body, library, depth + 1)
        self._typers = {
            id: NodeTyper(outline, self._connections.wired[id], known, library, plan_body)
            for id, outline in self._outlines.items()
            if outline.kind
        }
        for id, of in inlets.items():
            self._typers[id].rules.append(Rule("value", Given(of)))
        self._failed = self._outlines.keys() - self._typers.keys()

    def plan(self) -> Plan:
        connections, readers = self._connections, self._connections.readers
        # Types start from nothing and only widen, so going round until none changes settles every loop.
        wiring.settle(readers, self._widens)
        producers = [id for id, outline in self._outlines.items() if isinstance(outline.kind, ProducerKind)]
        groups = wiring.group(producers, readers)
        self._findings += self._misplaced(producers) if self._is_body else ()
        self._findings += self._without_keys()
        if self._findings or self._failed:
            raise ShapeError(self._findings, groups)
        typed = with_shares({id: self._typers[id].planned() for id in connections.order}, self._is_body)
        sources = producers or [id for id, outline in self._outlines.items() if outline.kind is INLET]
        nodes = schedule(typed, connections.wires, readers, sources, is_body=self._is_body)
        warnings = [each for id in self._outlines for each in self._warnings(nodes[id])]
        return Plan(nodes, readers, groups, warnings, frozenset(self._results))

    def _widens(self, id: str) -> bool:
        if id in self._failed or len(self._findings) > limits.FAULTS:
            return False
        try:
            return self._typers[id].widens()
        except MismatchError as error:
            self._findings.append(Finding(id, error.at, str(error), error.inside))
        except ShapeError as error:  # of its body
            self._findings += error.findings
        self._failed.add(id)
        return False

    def _emits(self, id: str) -> bool:
        return any(isinstance(rule.term, Emit) for rule in self._typers[id].rules)

    def _misplaced(self, producers: Collection[str]) -> Iterator[Finding]:
        for id in self._typers:
            if id in producers or self._emits(id):
                way = "pass its value in as an input" if id in producers else "give its value as an output"
                cause = f"the node '{id}' cannot be inside a map, loop or reduce; {way} of the patch"
                yield Finding(id, 0, cause)

    def _without_keys(self) -> Iterator[Finding]:
        for id, wire in self._connections.to_keys:
            if wire.node not in self._failed and wire.port not in self._typers[wire.node].ports:
                yield Finding(id, wire.at, self._connections.why_dangling(wire) or "")

    def _warnings(self, node: PlannedNode) -> Iterator[Finding]:
        id = node.id
        if not (
            self._connections.readers[id] or self._emits(id) or id in self._results or node.kind is INLET
        ):
            yield Finding(id, 0, f"nothing uses the node '{id}'; wire it to an output node, or remove it")
        elif any(rule.late for rule in node.rules) and node.ports["value"] == NOTHING:
            yield Finding(id, 0, f"the node '{id}' never has a value; give it an 'initial'")
        if node.region and not node.region.lifted:
            yield from from_within(id, node.region.plan.warnings)
