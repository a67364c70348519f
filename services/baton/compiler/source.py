"""Writes a plan as a Python module: a table, and straight-line code over it."""

import operator
import textwrap
from collections.abc import Iterable, Iterator, Sequence
from functools import reduce
from itertools import groupby
from typing import Final

from baton.compiler.names import Layout
from baton.compiler.statements import Writer
from baton.graph.kinds import WAKE, ProducerKind, Rule
from baton.graph.plan import START, Plan, PlannedNode
from baton.graph.terms import Emit, Term

Block = tuple[int, list[str]]  # lines, and the cycles in which they run

BETWEEN_DEFINITIONS: Final = "\n\n\n"
_FAN_OUT: Final = 8
_PART_BLOCKS: Final = 100
_PART_CHARACTERS: Final = 100_000
_MODULE: Final = '''\
class Table:
    """Every port (None is absent), the program's literals and settings, and the numeric nodes' slices."""

    __slots__ = (
{attributes}
    )


def cycle(t, ran, now, fault, log):
    """Run the nodes downstream of what started the cycle. The bits of `ran`:

{legend}
    """
{cycle}


def rest(t, ran, fault):
    """End the pulses of the cycle `ran`. With the start's bit, show all that needs no node to run."""
{rest}
'''


def write_module(plan: Plan, layout: Layout) -> str:
    nodes = list(plan.nodes.values())
    for node in nodes:
        layout.ports[node.id], layout.runs_on[node.id] = {}, node.runs_on
        for rule in node.rules:
            if not isinstance(rule.term, Emit):
                layout.port(node.id, rule.port)
    cycle = _function_body(
        "cycle_part{}(t, ran, now, fault, log)",
        [
            *(_running(node, layout, late=False) for node in nodes),
            *(_running(node, layout, late=True) for node in nodes),
            *(_showing(node, node.follows, node.rules, layout) for node in nodes if node.follows),
        ],
    )
    rest = _function_body(
        "rest_part{}(t, ran, fault)", [each for node in nodes for each in _resting(node, layout)]
    )
    attributes = textwrap.fill(
        " ".join(f'"{name}",' for name in layout.attributes()), 100, break_long_words=False
    )
    return _MODULE.format(
        attributes=textwrap.indent(attributes, " " * 8),
        legend="\n".join(_legend(nodes)),
        cycle=cycle,
        rest=rest,
    )


def _running(node: PlannedNode, layout: Layout, *, late: bool) -> Block:
    terms = [(rule.port, rule.term) for rule in node.rules if rule.late == late]
    return node.runs_on, _lines(node, terms, layout, counted=True)


def _showing(node: PlannedNode, mask: int, rules: Iterable[Rule], layout: Layout) -> Block:
    terms = [(rule.port, rule.resting) for rule in rules if rule.resting]
    return mask, _lines(node, terms, layout, counted=False)


def _resting(node: PlannedNode, layout: Layout) -> Iterator[Block]:
    def ends(rule: Rule) -> bool:
        return rule.pulse or not node.kind.stateful

    for with_pulse, rules in groupby(sorted(node.rules, key=ends), ends):
        yield _showing(node, START | (node.rests_on if with_pulse else 0), rules, layout)


def _lines(
    node: PlannedNode, terms: Sequence[tuple[str, Term]], layout: Layout, *, counted: bool
) -> list[str]:
    writer = Writer(node.id, layout)
    for port, term in terms:
        writer.rule(port, term)
    lines = writer.lines
    if writer.fallible:
        ports = "".join(f"t.{name} = " for port, name in layout.ports[node.id].items() if port != WAKE)
        lines += ["if fault[0]:", f"    {ports}None"]
        lines += [f"    log.fail({node.id!r}, fault[0])"] if counted else []
        lines += ["    fault[0] = 0"]
    return [f"# {node.id}: {node.kind.name}", *lines] if lines else []


def _function_body(part_call: str, blocks: Sequence[Block]) -> str:
    """A long one calls parts, which follow it. Python stops all threads while it compiles a function."""
    blocks = [block for block in blocks if block[1]]
    parts = {part_call.format(number): part for number, part in enumerate(_parts(blocks))}
    if len(parts) <= 1:
        return _body(blocks)
    calls = _body((_either(part), [call]) for call, part in parts.items())
    return BETWEEN_DEFINITIONS.join([calls, *(f"def {call}:\n{_body(part)}" for call, part in parts.items())])


def _parts(blocks: Iterable[Block]) -> list[list[Block]]:
    parts: list[list[Block]] = []
    room = 0
    for block in blocks:
        if room <= 0 or len(parts[-1]) == _PART_BLOCKS:
            parts.append([])
            room = _PART_CHARACTERS
        parts[-1].append(block)
        room -= sum(map(len, block[1]))
    return parts


def _either(blocks: Iterable[Block]) -> int:
    return reduce(operator.or_, (mask for mask, _ in blocks))


def _body(blocks: Iterable[Block]) -> str:
    merged = [
        (mask, [line for _, lines in alike for line in lines])
        for mask, alike in groupby(blocks, operator.itemgetter(0))
    ]
    # Guards on guards, so that a program with many sources passes over what it skips in few tests.
    while len(merged) > _FAN_OUT:
        runs = [merged[start : start + _FAN_OUT] for start in range(0, len(merged), _FAN_OUT)]
        merged = [(_either(run), _guarded(run)) for run in runs]
    return "\n".join(f"    {line}" for line in _guarded(merged))


def _guarded(blocks: Iterable[Block]) -> list[str]:
    return [
        line
        for mask, lines in blocks
        for line in (f"if ran & {_mask(mask)}:", *(f"    {each}" for each in lines))
    ]


def _mask(mask: int) -> str:
    if mask < 2**16:
        return bin(mask)
    lowest = (mask & -mask).bit_length() - 1
    return f"({hex(mask >> lowest)} << {lowest})"


def _legend(nodes: Sequence[PlannedNode]) -> Iterator[str]:
    meanings = {START: "the start"}
    for node in nodes:
        if node.bit:
            meanings[node.bit] = node.id if isinstance(node.kind, ProducerKind) else f"the timer of {node.id}"
        if node.start_bit > START:
            meanings[node.start_bit] = f"the start of {node.id}"
    return (f"    {_mask(bit)}  {meaning}" for bit, meaning in sorted(meanings.items()))
