"""Writes a plan as a Python module: a table, and straight-line code over it."""

import textwrap
from collections.abc import Callable, Iterator, Sequence
from typing import Final

from baton.compiler import branches
from baton.compiler.blocks import Block, Function, written
from baton.compiler.chains import Chain, Pass, find_chains
from baton.compiler.guards import Branch, grouped, guarded
from baton.compiler.names import Layout
from baton.compiler.statements import Writer
from baton.compiler.steps import Steps
from baton.graph import wiring
from baton.graph.bodies import INLET, WHILE, Drive, Mode
from baton.graph.inference import widen
from baton.graph.kinds import ProducerKind
from baton.graph.plan import START, Plan, PlannedNode, Region
from baton.graph.terms import Emit, Wire

BETWEEN_DEFINITIONS: Final = "\n\n\n"
RUNNING: Final = "t, ran, now, fault, log"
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


def write_module(plan: Plan, layout: Layout, region: Region | None = None) -> str:
    """`region` is the one whose plan this is, if any."""
    return Module(plan, layout, region).source()


class Module:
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
        self._steps = Steps(layout, self._passes)
        self._elided = {node.id: node for chain in self._chains.values() for node in chain[:-1]}
        layout.elided += [layout.port(id, node.rules[0].port) for id, node in self._elided.items()]
        self._tested: set[str] = set()
        if region and region.mode is Mode.LOOP:
            self._tested = wiring.reachable([region.outputs[WHILE][0]], wiring.readers_of(plan.readers))

    def _members(self, *, tested: bool) -> list[Chain | Branch]:
        chains = [self._chains.get(node.id, [node]) for node in self._nodes if node.id not in self._elided]
        wanted = [each for each in chains if (each[-1].id in self._tested) == tested]
        return grouped(wanted, self._paths, self._layout)

    def source(self) -> str:
        tested, others = self._members(tested=True), self._members(tested=False)
        carrying = self._carrying()
        legend = _CYCLE.format("\n".join(_legend(self._nodes)))
        definitions = [
            *defined("cycle", RUNNING, legend, lambda f: [*self._cycle(f, others), *carrying]),
            *defined(
                "rest", "t, ran, fault", _REST, lambda f: guarded(f, tested + others, self._steps.resting)
            ),
            *(each.definition for each in self._passes.values()),
        ]
        if tested:
            definitions += defined("test", RUNNING, _TEST, lambda function: self._cycle(function, tested))
        if self._elided:
            shown = list(map(self._steps.revealing, self._elided.values()))
            definitions += defined("reveal", "t, ran, fault", _REVEAL, lambda _: shown)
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

    def _cycle(self, function: Function, members: Sequence[Chain | Branch]) -> list[Block]:
        return [
            *guarded(function, members, self._steps.running, closes=True),
            *self._steps.late(self._nodes),
            *guarded(function, members, self._steps.following),
        ]


def defined(name: str, parameters: str, doc: str, blocks: Callable[[Function], Sequence[Block]]) -> list[str]:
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
