"""Makes one pass, into one list, of a chain of operators along spreads.

The pass gives up on anything unusual: an absent input, spreads of unequal length, an error. The nodes then
run one by one, so that results and errors are exactly theirs.
"""

import math
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from typing import Any, Final, NamedTuple

from baton.compiler.branches import Path
from baton.compiler.names import Layout, identifier
from baton.compiler.statements import Writer
from baton.graph import wiring
from baton.graph.inference import Call
from baton.graph.plan import PlannedNode
from baton.graph.terms import Term, Wire, walk, wires
from baton.graph.types import TEXT
from baton.nodes.kernels import finite
from baton.nodes.operators import numbers

LONGEST: Final = 100  # nodes
_MOST_BRACKETS: Final = 20
# These give a result that is not finite whenever an operand is not, but for a divisor; so one check will do.
_PLAIN: Final[Mapping[Callable[..., Any], str]] = {
    numbers.add: "({} + {})",
    numbers.subtract: "({} - {})",
    numbers.multiply: "({} * {})",
    numbers.divide: "({} / {})",
    numbers.negate: "(-{})",
    numbers.absolute: "abs({})",
}

Chain = Sequence[PlannedNode]  # in dependency order; only the last is read by others


def _is_along(term: Term) -> bool:
    """Whether it applies a plain function to each item of flat spreads."""
    if not isinstance(term, Call) or max(term.depths, default=0) != 1 or term.tolerant:
        return False
    overload = term.overload
    return not (overload.optional or any(overload.lenient) or overload.result == TEXT)


def _split(term: Term, along: bool = True) -> Iterator[tuple[Term, bool]]:
    """The calls of a pass and what they start from, each with whether the pass goes along it."""
    yield term, along
    if along and isinstance(term, Call) and _is_along(term):
        for item, depth in zip(term.items, term.depths, strict=True):
            yield from _split(item, depth > 0)


def _is_link(node: PlannedNode) -> bool:
    if len(node.rules) != 1 or not _is_along(term := node.rules[0].term) or node.stateful:
        return False
    calls = (part for part in walk(term) if isinstance(part, Call))
    return node.rules[0].resting == term and all({"fault"} >= set(call.overload.buffers) for call in calls)


def find_chains(
    nodes: Sequence[PlannedNode], readers: wiring.Edges, paths: Mapping[str, Path], shown: Collection[str]
) -> dict[str, Chain]:
    """The chains, by their last node. The nodes in `shown` keep their values."""
    chains: dict[str, list[PlannedNode]] = {}
    for node in filter(_is_link, nodes):
        parts = list(_split(node.rules[0].term))
        items = [part for part, along in parts if along and isinstance(part, Wire)]
        whole = [part for part, along in parts if not (along and (isinstance(part, Wire) or _is_along(part)))]
        needed = {wire.node for part in whole for wire in wires(part)}
        chain: list[PlannedNode] = []
        for id in dict.fromkeys(wire.node for wire in items):
            alone = id in chains and len(readers[id]) == 1 and id not in needed and id not in shown
            alike = alone and (chains[id][-1].runs_on, paths.get(id)) == (node.runs_on, paths.get(node.id))
            if alike and len(chain) + len(chains[id]) < LONGEST:
                chain += chains.pop(id)
        chains[node.id] = [*chain, node]
    return {id: chain for id, chain in chains.items() if len(chain) > 1 or _steps(chain[0]) > 1}


def _steps(node: PlannedNode) -> int:
    return sum(along and _is_along(part) for part, along in _split(node.rules[0].term))


class _Item(NamedTuple):
    code: str
    unchecked: bool = False  # it may not be finite


class Pass:
    """`definition` is a function of the module; `lines` set `result` to its list, or to None."""

    def __init__(self, chain: Chain, layout: Layout) -> None:
        self._layout = layout
        self._arguments: dict[tuple[str, bool], str] = {}  # code, whether it is gone along -> parameter
        self._items: dict[str, _Item] = {}
        self._steps: list[str] = []
        self.lines: list[str] = []
        fallible = False
        for node in chain:
            writer = Writer(node.id, layout)
            self._items[node.id] = self._named(self._item(node.rules[0].term, writer), node.id)
            self.lines += writer.lines
            fallible |= writer.fallible
        last = chain[-1].id
        name = layout.function(last, f"{last}_in_one_pass")
        self.result = f"_{identifier(last)}_pass"
        self.lines.append(f"{self.result} = {name}({', '.join(code for code, _ in self._arguments)})")
        if fallible:
            self.lines += ["if fault[0]:", f"    {self.result}, fault[0] = None, 0"]
        self.definition = self._definition(name, self._items[last])

    def _named(self, item: _Item, stem: str) -> _Item:
        name = f"_{identifier(stem)}_{len(self._steps)}"
        self._steps.append(f"{name} = {item.code}")
        return item._replace(code=name)

    def _item(self, term: Term, writer: Writer, along: bool = True) -> _Item:
        if along and isinstance(term, Wire) and term.node in self._items:
            return self._items[term.node]
        if not (along and isinstance(term, Call) and _is_along(term)):
            key = writer.value(term), along
            parameter = self._arguments.setdefault(key, f"_in{len(self._arguments)}")
            return _Item(f"{parameter}_item" if along else parameter)
        items = [
            self._item(each, writer, depth > 0) for each, depth in zip(term.items, term.depths, strict=True)
        ]
        item = self._applied(term, items)
        return self._named(item, "part") if item.code.count("(") > _MOST_BRACKETS else item

    def _applied(self, call: Call, items: list[_Item]) -> _Item:
        overload = call.overload
        if plain := _PLAIN.get(overload.function):
            if overload.function is numbers.divide:
                items[1] = _Item(self._checked(items[1]))
            return _Item(plain.format(*(item.code for item in items)), unchecked=True)
        arguments = list(map(self._checked, items))
        if overload.inline:
            return _Item(overload.inline.format(*arguments))
        name = self._layout.refer(overload.function, overload.function.__name__.strip("_"))
        return _Item(f"{name}({', '.join([*overload.buffers, *arguments])})")

    def _checked(self, item: _Item) -> str:
        return f"{self._layout.refer(finite, 'finite')}(fault, {item.code})" if item.unchecked else item.code

    def _definition(self, name: str, last: _Item) -> str:
        parameters = list(self._arguments.values())
        spreads = [parameter for (_, along), parameter in self._arguments.items() if along]
        unusual = [f"{each} is None" for each in parameters]
        unusual += [f"len({each}) != len({spreads[0]})" for each in spreads[1:]]
        source = f"zip({', '.join(spreads)})" if len(spreads) > 1 else spreads[0]
        failed = "fault[0]"
        if last.unchecked:
            failed += f" or not {self._layout.refer(math.isfinite, 'isfinite')}(sum(_result))"
        lines = [
            f"def {name}({', '.join(parameters)}):",
            f"    if {' or '.join(unusual)}:",
            "        return None",
            "    fault, _result = [0], []",
            "    try:",
            f"        for {', '.join(f'{each}_item' for each in spreads)} in {source}:",
            *(f"            {step}" for step in self._steps),
            f"            _result.append({last.code})",
            "    except ZeroDivisionError:",
            "        return None",
            f"    return None if {failed} else _result",
        ]
        return "\n".join(lines)
