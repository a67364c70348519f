"""Checks a program's shape, and works out what runs when."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Final, NamedTuple

from baton.graph import limits, types, wiring
from baton.graph.faults import suggest
from baton.graph.inference import MismatchError, Typer, widen
from baton.graph.kinds import WAKE, Kind, Library, ProducerKind, Rule, Use
from baton.graph.program import Outline
from baton.graph.shares import with_shares
from baton.graph.terms import Emit, Term, Wire, wires
from baton.graph.types import NOTHING, Type
from baton.graph.values import a

# A cycle is described by a mask of what started it: this bit, and one for each source.
START: Final = 1
_WORDS_COMPARED: Final = 20_000  # a program full of faults cannot afford a suggestion for each


class Finding(NamedTuple):
    """A fault or warning of a shape, at the `at`th place of a node."""

    node: str
    at: int
    cause: str


class ShapeError(Exception):
    def __init__(self, findings: Sequence[Finding], groups: Sequence[Sequence[str]]) -> None:
        super().__init__(findings)
        self.findings, self.groups = findings, groups


@dataclass(frozen=True)
class PlannedNode:
    id: str
    kind: Kind
    rules: Sequence[Rule]  # typed
    takes: Mapping[str, Type]  # its inputs
    ports: Mapping[str, Type]
    wired: frozenset[str]
    bit: int  # set in the cycles that it starts, as a producer or by its timer
    start_bit: int  # for a node downstream of no producer: set in the cycle in which it first runs
    runs_on: int
    follows: int  # the start cycles that change its inputs without running it
    rests_on: int  # the cycles after which a pulse that it shows has ended


@dataclass(frozen=True)
class Plan:
    nodes: Mapping[str, PlannedNode]  # in the order in which they run
    readers: wiring.Edges
    groups: Sequence[Sequence[str]]  # of producers
    warnings: Sequence[Finding]


def plan(outlines: Sequence[Outline], library: Library) -> Plan:
    return _Planner(outlines, library).plan()


class _Planner:
    def __init__(self, outlines: Sequence[Outline], library: Library) -> None:
        self._outlines = {outline.id: outline for outline in outlines}
        self._kinds = {outline.id: outline.kind for outline in outlines if outline.kind}
        self._operators = library.operators
        self._findings: list[Finding] = []
        self._wired: dict[str, set[str]] = {id: set() for id in self._outlines}
        self._wires: dict[str, list[Wire]] = {id: [] for id in self._outlines}
        self._needs: dict[str, dict[str, Wire]] = {id: {} for id in self._outlines}  # within the cycle
        self._rules: dict[str, list[Rule]] = {}
        self._types: dict[tuple[str, str], Type] = {}
        self._takes: dict[str, dict[str, Type]] = {id: {} for id in self._outlines}
        self._ports: dict[str, Collection[str]] = {}

    def plan(self) -> Plan:
        self._list_ports()
        for outline in self._outlines.values():
            self._connect(outline)
        order = self._order()
        reads = {id: {wire.node: None for wire in found} for id, found in self._wires.items()}
        readers = wiring.readers_of(reads)
        for id, kind in self._kinds.items():
            outline = self._outlines[id]
            use = Use(dict(outline.inputs), dict(outline.settings), self._wired[id])
            self._rules[id] = list(kind.rules(use))
        typed = self._infer(readers)
        producers = [id for id, kind in self._kinds.items() if isinstance(kind, ProducerKind)]
        groups = wiring.group(producers, readers)
        if self._findings or len(self._kinds) < len(self._outlines):
            raise ShapeError(self._findings, groups)
        nodes = self._schedule(order, readers, producers, with_shares(typed, self._types))
        return Plan(nodes, readers, groups, list(self._warnings(readers)))

    def _list_ports(self) -> None:
        count = 0
        for id, kind in self._kinds.items():
            self._ports[id] = dict.fromkeys(kind.ports(dict(self._outlines[id].settings)))
            if (count := count + len(self._ports[id])) > limits.PORTS:
                cause = f"with the node '{id}', the program has more than {limits.PORTS:,} ports"
                raise ShapeError([Finding(id, 0, cause)], [])

    def _connect(self, outline: Outline) -> None:
        late = {port.name for port in outline.kind.inputs if port.late} if outline.kind else set()
        for name, term in outline.inputs:
            for wire in wires(term):
                if len(self._findings) > limits.FAULTS:
                    raise ShapeError(self._findings, [])
                if cause := self._why_dangling(wire):
                    self._findings.append(Finding(outline.id, wire.at, cause))
                elif outline.kind:
                    self._wired[wire.node].add(wire.port)
                    self._wires[outline.id].append(wire)
                    if name not in late:
                        self._needs[outline.id].setdefault(wire.node, wire)

    def _why_dangling(self, wire: Wire) -> str | None:
        if wire.node not in self._outlines:
            return f"there is no node '{wire.node:.200}'{self._suggest(wire.node, self._outlines)}"
        if (kind := self._kinds.get(wire.node)) is None or wire.port in (ports := self._ports[wire.node]):
            return None
        advice = self._suggest(wire.port, ports, or_list="it has") if ports else "; wire to its input instead"
        return f"the {kind.name} node '{wire.node}' has no port '{wire.port:.200}'{advice}"

    def _suggest(self, word: str, choices: Collection[str], or_list: str = "") -> str:
        affordable = len(self._findings) * len(choices) <= _WORDS_COMPARED
        return suggest(word, choices, or_list=or_list) if affordable else ""

    def _order(self) -> list[str]:
        order, loops = wiring.order_and_loops(self._needs)
        for loop in loops:
            path = " -> ".join(loop if len(loop) <= 30 else [*loop[:20], "...", *loop[-2:]])
            cause = f"these nodes form a loop: {path}; put a delay node in it to use an earlier cycle's value"
            self._findings.append(Finding(loop[1], self._needs[loop[1]][loop[0]].at, cause))
        return order

    def _infer(self, readers: wiring.Edges) -> dict[str, list[Rule]]:
        """Types start from nothing and only widen, so going round until none changes settles every loop."""
        typed: dict[str, list[Rule]] = {}
        failed = self._outlines.keys() - self._kinds.keys()

        def widens(id: str) -> bool:
            if id in failed or len(self._findings) > limits.FAULTS:
                return False
            history = [self._port_types(id)]
            try:
                while len(history) < 2 or history[-1] != history[-2]:  # a node reads its own ports too
                    typed[id] = self._type_node(id)
                    history.append(self._port_types(id))
            except MismatchError as error:
                failed.add(id)
                self._findings.append(Finding(id, error.at, str(error)))
            return history[-1] != history[0]

        wiring.settle(readers, widens)
        return typed

    def _port_types(self, id: str) -> dict[str, Type]:
        return {rule.port: self._types.get((id, rule.port), NOTHING) for rule in self._rules[id]}

    def _type_node(self, id: str) -> list[Rule]:
        outline, typer = self._outlines[id], Typer(id, self._types, self._operators)
        declared = {port.name: port.of for port in self._kinds[id].inputs}
        for (name, term), at in zip(outline.inputs, outline.input_places, strict=True):
            self._takes[id][name] = of = typer.typed(term)[1]
            if (wanted := declared[name]) and not types.widens(of, wanted):
                cause = f"'{name}' of the {self._kinds[id].name} node '{id}' takes {a(wanted)}, not {a(of)}"
                raise MismatchError(at, cause + self._advice(of, wanted))
        return [self._type_rule(id, rule, typer) for rule in self._rules[id]]

    @staticmethod
    def _advice(of: Type, wanted: Type) -> str:
        if of == types.TEXT:
            return "; a wire starts with $, and a condition goes in an expr node"
        if isinstance(of, types.Spread):
            return "; make one value of it in an expr node, with mean(), max(), any() or the like"
        if wanted == types.BOOL:
            return "; compare it in an expr node, as in x > 0"
        return "; round() makes one, and a feed gives them with 'of: int'" if wanted == types.INT else ""

    def _type_rule(self, id: str, rule: Rule, typer: Typer) -> Rule:
        term, of = typer.typed(rule.term)
        known = self._types.get((id, rule.port), NOTHING)
        wide = types.join(known, of)
        if wide is None:
            raise MismatchError(0, f"around the loop through '{id}', {a(known)} comes back as {a(of)}")
        self._types[id, rule.port] = wide
        resting: Term | None = rule.resting and widen(*typer.typed(rule.resting), wide)
        return rule._replace(term=widen(term, of, wide), resting=resting)

    def _schedule(
        self, order: list[str], readers: wiring.Edges, producers: list[str], typed: dict[str, list[Rule]]
    ) -> dict[str, PlannedNode]:
        timed = [id for id in order if (id, WAKE) in self._types]
        bits = {id: START << number for number, id in enumerate((*producers, *timed), 1)}
        live = wiring.spread_bits(bits, readers)
        fed = wiring.reachable(producers, readers)
        # So that an edit can run new ones alone, each stateful node that no producer feeds has its own bit.
        apart = [id for id in order if (id not in fed and self._kinds[id].stateful) or self._kinds[id].starts]
        start_bits = {id: START << number for number, id in enumerate(apart, len(bits) + 1)}
        started = wiring.spread_bits(start_bits, readers)
        pulses: dict[tuple[str, str], int] = {}
        nodes = {}
        # Downstream, masks only gain bits; so this is still dependency order, with equal masks side by side.
        for id in sorted(order, key=lambda id: (id in fed, live[id].bit_count(), live[id])):
            kind, start_bit = self._kinds[id], start_bits.get(id, 0 if id in fed else START)
            runs_on, rests_on = live[id] | start_bit, 0
            if not kind.stateful:
                for wire in self._wires[id]:
                    rests_on |= pulses.get((wire.node, wire.port), 0)
            elif any(rule.pulse for rule in typed[id]):
                rests_on = runs_on
            pulses |= {(id, rule.port): rests_on for rule in typed[id] if rule.pulse or not kind.stateful}
            ports, wired = self._port_types(id), frozenset(self._wired[id])
            follows = started[id] if id in fed else 0
            nodes[id] = PlannedNode(
                id,
                kind,
                typed[id],
                self._takes[id],
                ports,
                wired,
                bits.get(id, 0),
                start_bit,
                runs_on,
                follows,
                rests_on,
            )
        return nodes

    def _warnings(self, readers: wiring.Edges) -> Iterator[Finding]:
        for id, rules in self._rules.items():
            if not readers[id] and not any(isinstance(rule.term, Emit) for rule in rules):
                yield Finding(id, 0, f"nothing uses the node '{id}'; wire it to an output node, or remove it")
            elif any(rule.late for rule in rules) and self._types[id, "value"] == NOTHING:
                yield Finding(id, 0, f"the node '{id}' never has a value; give it an 'initial'")
