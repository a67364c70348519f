"""Writes a plan as a Python module: a table, and straight-line code over it."""

import textwrap
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import groupby
from typing import Final, NamedTuple

from baton.compiler import branches
from baton.compiler.blocks import Block, Function, indented, written
from baton.compiler.chains import Chain, Pass, find_chains
from baton.compiler.names import Layout
from baton.compiler.statements import Writer
from baton.graph import wiring
from baton.graph.bodies import INLET, WHILE, Drive, Mode
from baton.graph.inference import widen
from baton.graph.kinds import ERROR, WAKE, ProducerKind, Rule
from baton.graph.plan import START, Plan, PlannedNode, Region
from baton.graph.terms import Emit, Term, Wire
from baton.nodes.kernels import CAUSES

BETWEEN_DEFINITIONS: Final = "\n\n\n"
_RUNNING: Final = "t, ran, now, fault, log"
_TABLE: Final = '''\
class Table:
    """Every port (None is absent), the program's literals and settings, and the nodes' state."""

    __slots__ = (
{}
    )'''
_CYCLE: Final = "Run the nodes downstream of what started the cycle. The bits of `ran`:\n\n{}\n    "
_REST: Final = "End the pulses of the cycle `ran`. With the start's bit, show all that needs no node to run."
_TEST: Final = "The part of a round that tells whether the rest is to run."
_REVEAL: Final = "Work out the nodes inside chains, which otherwise keep no value."


class _Branch(NamedTuple):
    """Nodes that are passed over while `root` is absent, once they have seen that."""

    root: str
    flag: str  # false once they have
    members: Sequence["Chain | _Branch"]


def write_module(plan: Plan, layout: Layout, region: Region | None = None) -> str:
    """`region` is the one whose plan this is, if any."""
    return _Module(plan, layout, region).source()


class _Module:
    def __init__(self, plan: Plan, layout: Layout, region: Region | None) -> None:
        self._layout, self._plan, self._region = layout, plan, region
        self._paths = branches.find_paths(list(plan.nodes.values()))
        self._nodes = branches.side_by_side(list(plan.nodes.values()), self._paths, plan.readers)
        for node in self._nodes:
            layout.ports[node.id], layout.runs_on[node.id], layout.bits[node.id] = {}, node.runs_on, node.bit
            for rule in node.rules:
                if not isinstance(rule.term, Emit | Drive):
                    layout.port(node.id, rule.port)
        # After a round the inputs have moved on, so its values could not be worked out again.
        shown = plan.nodes if region and region.mode.carries else plan.results
        self._chains = find_chains(self._nodes, plan.readers, self._paths, shown)
        self._passes = {id: Pass(chain, layout) for id, chain in self._chains.items()}
        self._elided = {node.id: node for chain in self._chains.values() for node in chain[:-1]}
        layout.elided += [layout.port(id, node.rules[0].port) for id, node in self._elided.items()]
        self._tested: set[str] = set()
        if region and region.mode is Mode.LOOP:
            self._tested = wiring.reachable([region.outputs[WHILE][0]], wiring.readers_of(plan.readers))

    def source(self) -> str:
        chains = [self._chains.get(node.id, [node]) for node in self._nodes if node.id not in self._elided]
        tested = self._grouped([chain for chain in chains if chain[-1].id in self._tested])
        others = self._grouped([chain for chain in chains if chain[-1].id not in self._tested])
        carrying = self._carrying()
        legend = _CYCLE.format("\n".join(_legend(self._nodes)))
        definitions = [
            *_defined("cycle", _RUNNING, legend, lambda f: [*self._cycle(f, others), *carrying]),
            *_defined("rest", "t, ran, fault", _REST, lambda f: _walk(f, [*tested, *others], self._resting)),
            *(each.definition for each in self._passes.values()),
        ]
        if tested:
            definitions += _defined("test", _RUNNING, _TEST, lambda function: self._cycle(function, tested))
        if self._elided:
            shown = [(START, self._lines(node, _resting_terms(node.rules))) for node in self._elided.values()]
            definitions += _defined("reveal", "t, ran, fault", _REVEAL, lambda _: shown)
        names = " ".join(f'"{name}",' for name in self._layout.attributes())
        attributes = textwrap.indent(textwrap.fill(names, 100, break_long_words=False), " " * 8)
        return BETWEEN_DEFINITIONS.join([_TABLE.format(attributes), *definitions]) + "\n"

    def _carrying(self) -> list[Block]:
        """A round ends by setting the inputs of the next; all at once, as one may be another's output."""
        if not (region := self._region) or not region.carried:
            return []
        inlets, values = [], []
        for name in region.carried:
            (id, port), inlet = region.outputs[name], self._plan.nodes[region.inlets[name]]
            output = widen(Wire(id, port, 0), self._plan.nodes[id].ports[port], inlet.ports["value"])
            inlets.append(f"t.{self._layout.port(inlet.id, 'value')}")
            values.append(Writer(id, self._layout).value(output))
        always = START | sum(self._plan.nodes[id].bit for id in region.inlets.values())
        return [(always, ["# to the next round", f"{', '.join(inlets)} = {', '.join(values)}"])]

    def _grouped(self, chains: Sequence[Chain], depth: int = 0) -> list[Chain | _Branch]:
        def branch_of(chain: Chain) -> tuple[branches.Path, int]:
            return self._paths.get(chain[-1].id, ())[depth : depth + 1], chain[-1].runs_on

        if not self._paths:
            return list(chains)
        grouped: list[Chain | _Branch] = []
        for (root, _), alike in groupby(chains, branch_of):
            run = list(alike)
            if root and sum(map(len, run)) >= branches.SHORTEST:
                port = self._layout.port(*root[0])
                flag = self._layout.flag(run[0][-1].id, depth, f"{port}_open")
                grouped.append(_Branch(f"t.{port}", f"t.{flag}", self._grouped(run, depth + 1)))
            else:
                grouped += run
        return grouped

    def _cycle(self, function: Function, members: Sequence[Chain | _Branch]) -> list[Block]:
        late = [(node, [(rule.port, rule.term) for rule in node.rules if rule.late]) for node in self._nodes]
        return [
            *_walk(function, members, self._running, closes=True),
            *((node.runs_on, self._lines(node, terms, counted=True)) for node, terms in late if terms),
            *_walk(function, members, self._following),
        ]

    def _running(self, chain: Chain) -> Iterator[Block]:
        def lines(node: PlannedNode) -> list[str]:
            terms = [(rule.port, rule.term) for rule in node.rules if not rule.late]
            return self._lines(node, terms, counted=True)

        yield chain[-1].runs_on, self._in_one_pass(chain, lines)

    def _showing(self, chain: Chain, rules: Iterable[Rule]) -> list[str]:
        return self._in_one_pass(
            chain, lambda node: self._lines(node, _resting_terms(rules if node is chain[-1] else node.rules))
        )

    def _following(self, chain: Chain) -> Iterator[Block]:
        if (node := chain[-1]).follows:
            yield node.follows, self._showing(chain, node.rules)

    def _resting(self, chain: Chain) -> Iterator[Block]:
        node = chain[-1]

        def ends(rule: Rule) -> bool:
            return rule.pulse or not node.kind.stateful

        for with_pulse, rules in groupby(sorted(node.rules, key=ends), ends):
            yield START | (node.rests_on if with_pulse else 0), self._showing(chain, rules)

    def _in_one_pass(self, chain: Chain, lines_of: Callable[[PlannedNode], list[str]]) -> list[str]:
        last, lines = chain[-1], [line for node in chain for line in lines_of(node)]
        if (fast := self._passes.get(last.id)) is None:
            return lines
        return [
            f"# {', '.join(node.id for node in chain)}: in one pass",
            *fast.lines,
            f"t.{self._layout.port(last.id, last.rules[0].port)} = {fast.result}",
            f"if {fast.result} is None:",
            *indented(lines),
        ]

    def _lines(
        self, node: PlannedNode, terms: Sequence[tuple[str, Term]], *, counted: bool = False
    ) -> list[str]:
        writer, ports = Writer(node.id, self._layout), self._layout.ports[node.id]
        tells = counted and any(port == ERROR for port, _ in terms)
        for port, term in terms:
            writer.rule(port, term)
        lines = [f"t.{ports[ERROR]} = None"] if tells and writer.lines and not node.region else []
        lines += writer.lines
        if writer.fallible:
            cleared = "".join(f"t.{name} = " for port, name in ports.items() if port not in (WAKE, ERROR))
            lines += ["if fault[0]:", f"    {cleared}None"]
            lines += (
                [f"    t.{ports[ERROR]} = {self._layout.refer(CAUSES, 'CAUSES')}[fault[0]]"] if tells else []
            )
            lines += [f"    log.fail({node.id!r}, fault[0])"] if counted else []
            lines += ["    fault[0] = 0"]
        return [f"# {node.id}: {node.kind.name}", *lines] if lines else []


def _resting_terms(rules: Iterable[Rule]) -> list[tuple[str, Term]]:
    return [(rule.port, rule.resting) for rule in rules if rule.resting]


def _walk(
    function: Function,
    members: Sequence[Chain | _Branch],
    blocks_of: Callable[[Chain], Iterable[Block]],
    *,
    closes: bool = False,
) -> list[Block]:
    """Only a run `closes` a branch, since a node with state keeps its outputs until then."""
    blocks: list[Block] = []
    for each in members:
        if isinstance(each, _Branch):
            present = f"{each.root} is not None"
            header = [f"if {present} or {each.flag}:", f"{each.flag} = {present if closes else True}"]
            blocks.append(function.under(header, _walk(function, each.members, blocks_of, closes=closes)))
        else:
            blocks += blocks_of(each)
    return blocks


def _defined(
    name: str, parameters: str, doc: str, blocks: Callable[[Function], Sequence[Block]]
) -> list[str]:
    function = Function(name, parameters)
    body = function.body(blocks(function))
    return [f'def {name}({parameters}):\n    """{doc}"""\n{body}', *function.parts]


def _legend(nodes: Sequence[PlannedNode]) -> Iterator[str]:
    meanings = {START: "the start"}
    for node in nodes:
        if node.bit:
            is_source = isinstance(node.kind, ProducerKind) or node.kind is INLET
            meanings[node.bit] = node.id if is_source else f"the timer of {node.id}"
        if node.start_bit > START:
            meanings[node.start_bit] = f"the start of {node.id}"
    return (f"    {written(bit)}  {meaning}" for bit, meaning in sorted(meanings.items()))
