"""Bounds, before a program runs, how many values it keeps and how many one cycle goes through.

Thirty nodes of the form `[$a, $a]` would make a billion values, and each copy of a window is saved in full.
A text or a JSON value counts as one value here; `bulk` bounds those as the program runs.
"""

import math
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from itertools import zip_longest
from typing import Final, NamedTuple

from baton.graph import limits, types, wiring
from baton.graph import terms as t
from baton.graph.bodies import MOST_INSTANCES, Mode
from baton.graph.faults import listed
from baton.graph.inference import Bounded, Call
from baton.graph.plan import Finding, Plan, PlannedNode, Region
from baton.graph.program import Node
from baton.graph.types import ANY, Spread

_NAMED_NODES: Final = 5
_VALUE_BYTES: Final = 8
_LEVELS_A_VALUE: Final = 16  # widening wraps a value in lists of one, which take a byte each
_MOST_GROWTHS: Final = 100  # a port that grows so often around a loop will do so for ever
_ROUNDS_TRIED: Final = 8
_ENDLESS: Final = limits.STATE_VALUES + 1


class Size(NamedTuple):
    lengths: tuple[int, ...] = ()  # of its spreads at their longest, outermost first
    each: int = 1  # the values in one innermost item

    def total(self, below: int = 0) -> int:
        """The values in all of it, or in one item `below` so many spreads. A list or a key is one too."""
        total = self.each
        for length in reversed(self.lengths[below:]):
            total = 1 + length * total
        return total


_SINGLE: Final = Size()


class Inside(NamedTuple):
    """What a node with a body keeps."""

    limit: int  # of instances or rounds
    keeps: tuple["int | Inside", ...]


def keeps_of(plan: Plan, nodes: Mapping[str, Node]) -> tuple[int | Inside, ...]:
    """What sizes depend on besides the shape, for each node of the plan: mostly the length of its window."""
    return tuple(
        Inside(nodes[id].settings.get("limit", 0), keeps_of(node.region.plan, nodes[id].body))
        if node.region and not node.region.lifted
        else node.kind.keeps(nodes[id].settings)
        for id, node in plan.nodes.items()
    )


def size_findings(plan: Plan, keeps: Mapping[str, int | Inside]) -> Iterator[Finding]:
    sizer = _Sizer(plan, keeps, {})
    kept = {id: sizer.kept(id) for id in plan.nodes}
    if sum(kept.values()) > limits.STATE_VALUES:
        yield _finding(kept, limits.STATE_VALUES, "the program's windows and spreads would hold")
    elif sum(sizer.handled.values()) > limits.CYCLE_VALUES:
        yield _finding(sizer.handled, limits.CYCLE_VALUES, "one cycle would go through")


def _finding(counts: Mapping[str, int], limit: int, what: str) -> Finding:
    largest = sorted(counts, key=lambda id: (-counts[id], id))[:_NAMED_NODES]
    shares = listed(f"'{id}' ({counts[id]:,})" for id in largest if counts[id])
    cause = f"{what} {sum(counts.values()):,} values, and the limit is {limit:,}; most are in {shares}"
    return Finding(largest[0], 0, cause)


def _widest(sizes: Iterable[Size]) -> Size:
    distinct = set(sizes)
    lengths = zip_longest(*(size.lengths for size in distinct), fillvalue=1)
    return Size(tuple(map(max, lengths)), max((size.each for size in distinct), default=1))


class _Sizer:
    def __init__(self, plan: Plan, keeps: Mapping[str, int | Inside], inlets: Mapping[str, Size]) -> None:
        self._nodes, self._inlets = plan.nodes, inlets
        self._keeps = {id: each if isinstance(each, int) else 0 for id, each in keeps.items()}
        self._insides = {id: each for id, each in keeps.items() if isinstance(each, Inside)}
        self._ports: dict[tuple[str, str], Size] = {}
        self._growths: Counter[tuple[str, str]] = Counter()
        self._items: dict[str, int] = {}  # the size of each value that a node keeps, if it may be a spread
        self._instances: dict[str, int] = {}  # the values in all instances of a node's region
        self.handled: dict[str, int] = {}
        wiring.settle(plan.readers, self._grows)

    def _grows(self, id: str) -> bool:
        self.handled[id], node = 0, self._nodes[id]
        if node.region:
            sizes: Iterable[tuple[str, Size]] = self._of_region(node, node.region).items()
        else:  # a late rule sets a port that the node's other rules read in the next cycle
            rules = sorted(node.rules, key=lambda rule: not rule.late)
            sizes = ((rule.port, self._size(id, rule.term)) for rule in rules)
        return sum(self._widens((id, port), size) for port, size in sizes) > 0

    def _widens(self, port: tuple[str, str], size: Size) -> bool:
        known = self._ports.get(port, _SINGLE)
        if size == known or (size := _widest((size, known))) == known or known.total() >= _ENDLESS:
            return False
        self._growths[port] += 1
        self._ports[port] = size if self._growths[port] < _MOST_GROWTHS else Size((_ENDLESS,))
        return True

    def kept(self, id: str) -> int:
        return self._instances.get(id, self._keeps[id] * self._items.get(id, 1)) + sum(
            self._ports.get((id, port), _SINGLE).total() * (1 + of.nesting // _LEVELS_A_VALUE)
            for port, of in self._nodes[id].ports.items()
        )

    def _result(self, port: tuple[str, str]) -> Size:
        return self._ports.get(port, _SINGLE)

    def _of_region(self, node: PlannedNode, region: Region) -> dict[str, Size]:
        """Instances and rounds multiply what the graph inside keeps and goes through."""
        id, inner = node.id, region.plan
        items = getattr(node.rules[0].term, "items", ())
        given = {name: self._size(id, item) for name, item in zip(region.inputs, items, strict=True)}
        slices = max((size.lengths[0] for name in region.sliced if (size := given[name]).lengths), default=1)
        given |= {name: Size(given[name].lengths[1:], given[name].each) for name in region.sliced}
        usual = Inside(MOST_INSTANCES, tuple(self._keeps[id] if each == id else 0 for each in inner.nodes))
        limit, keeps = self._insides.get(id, usual)

        def sized() -> _Sizer:
            inlets = {inlet: given.get(name, _SINGLE) for name, inlet in region.inlets.items()}
            return _Sizer(inner, dict(zip(inner.nodes, keeps, strict=True)), inlets)

        sizer = sized()
        if region.mode.carries:
            count, runs = 1, limit + 1 if region.mode is Mode.LOOP else slices
            ports = {name: given[name] for name in region.carried}
            for tried in range(1, _ROUNDS_TRIED + 1):
                wider = {name: _widest((ports[name], sizer._result(region.outputs[name]))) for name in ports}
                if wider == ports:
                    break
                ports = wider if tried < _ROUNDS_TRIED else dict.fromkeys(ports, Size((_ENDLESS,)))
                given |= ports
                sizer = sized()
        else:
            count = limit if region.mode is Mode.KEYS else min(slices, limit)
            runs = min(count, slices)
            results = {port: sizer._result(inside) for port, inside in region.outputs.items()}
            ports = {port: Size((count, *size.lengths), size.each) for port, size in results.items()}
            ports |= dict.fromkeys(region.keys.values(), Size((count,)))
        self._instances[id] = count * sum(map(sizer.kept, inner.nodes))
        self.handled[id] += runs * (sum(sizer.handled.values()) + len(inner.nodes)) + count * len(ports)
        return ports

    def _size(self, id: str, term: t.Term) -> Size:
        match term:
            case t.Wire(node, port):
                return self._ports.get((node, port), _SINGLE)
            case t.Own(port):
                return self._ports.get((id, port), _SINGLE)
            case t.Given() if id in self._inlets:
                return self._inlets[id]
            case t.Given(Spread()):
                return Size((self._keeps[id],))
        parts = [self._size(id, item) for item in getattr(term, "items", ())]
        match term:
            case t.Present() | t.SpreadOf(absent=True) | Call(absent=True):
                return _SINGLE  # sizes must not grow where types do not, or a loop would never settle
            case t.SpreadOf():
                lengths, each = _widest(parts)
                return Size((len(parts), *lengths), each)
            case t.StructOf(names):
                keys = sum(1 + len(name.encode()) // _VALUE_BYTES for name in names)
                return Size((), 1 + keys + sum(part.total() for part in parts))
            case t.Emit():
                self.handled[id] += parts[0].total()
                return _SINGLE
            case Bounded():
                self.handled[id] += parts[0].total()
            case Call():
                return self._called(id, term, parts)
        return _widest(parts) if parts else _SINGLE

    def _called(self, id: str, call: Call, parts: list[Size]) -> Size:
        result = call.overload.result
        if call.overload.sizing:
            size: Size = call.overload.sizing(parts)
            self.handled[id] += size.total() + sum(part.total() for part in parts)
            return size
        if call.overload.whole and result == Spread(
            ANY
        ):  # it gives some of the items, or all in another order
            self.handled[id] += parts[0].total()
            return parts[0]
        if call.overload.whole:  # it picks an item, or looks at the spread from outside
            return Size(parts[0].lengths[1:], parts[0].each) if result == ANY else _SINGLE
        if {"floats", "memory"} & set(call.overload.buffers) and types.depth(result):
            item = _widest(parts) if types.innermost(result) == ANY else _SINGLE
            self.handled[id] += self._keeps[id]
            return Size((max(self._keeps[id], 1), *item.lengths), item.each)
        if "memory" in call.overload.buffers and result == ANY:
            self._items[id] = _widest(parts).total()
        depths = list(zip(parts, call.depths or [0] * len(parts), strict=True))
        along = _widest(Size(part.lengths[:depth]) for part, depth in depths)
        self.handled[id] += math.prod(along.lengths) * sum(part.total(depth) for part, depth in depths)
        return _widest(parts) if result == ANY else along
