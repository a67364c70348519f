"""Writes what a node, or a chain of them, does in each phase of a cycle, and how it fails."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import groupby

from baton.compiler.blocks import Block, indented
from baton.compiler.chains import Chain, Pass
from baton.compiler.names import Layout
from baton.compiler.statements import Writer
from baton.graph.kinds import ERROR, WAKE, Rule
from baton.graph.plan import START, PlannedNode
from baton.graph.terms import Term
from baton.nodes.kernels import CAUSES


class Steps:
    def __init__(self, layout: Layout, passes: Mapping[str, Pass]) -> None:
        """`passes` are by the last node of their chains."""
        self._layout, self._passes = layout, passes

    def running(self, chain: Chain) -> Iterator[Block]:
        def lines(node: PlannedNode) -> list[str]:
            terms = [(rule.port, rule.term) for rule in node.rules if not rule.late]
            return self._lines(node, terms, counted=True)

        yield chain[-1].runs_on, self._in_one_pass(chain, lines)

    def _showing(self, chain: Chain, rules: Iterable[Rule]) -> list[str]:
        return self._in_one_pass(
            chain, lambda node: self._lines(node, _resting_terms(rules if node is chain[-1] else node.rules))
        )

    def following(self, chain: Chain) -> Iterator[Block]:
        if (node := chain[-1]).follows:
            yield node.follows, self._showing(chain, node.rules)

    def resting(self, chain: Chain) -> Iterator[Block]:
        node = chain[-1]

        def ends(rule: Rule) -> bool:
            return rule.pulse or not node.kind.stateful

        for with_pulse, rules in groupby(sorted(node.rules, key=ends), ends):
            yield START | (node.rests_on if with_pulse else 0), self._showing(chain, rules)

    def late(self, nodes: Iterable[PlannedNode]) -> Iterator[Block]:
        for node in nodes:
            if terms := [(rule.port, rule.term) for rule in node.rules if rule.late]:
                yield node.runs_on, self._lines(node, terms, counted=True)

    def revealing(self, node: PlannedNode) -> Block:
        return START, self._lines(node, _resting_terms(node.rules))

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
