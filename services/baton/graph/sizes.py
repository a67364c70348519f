"""Bounds, before a program runs, how many values it keeps and how many one cycle goes through.

Thirty nodes of the form `[$a, $a]` would make a billion values, and each copy of a window is saved in full.
A text or a JSON value counts as one value here; `bulk` bounds those as the program runs.
"""

import math
from collections.abc import Iterable, Iterator, Mapping
from itertools import zip_longest
from typing import Final, NamedTuple

from baton.graph import limits, types, wiring
from baton.graph import terms as t
from baton.graph.faults import listed
from baton.graph.inference import Bounded, Call
from baton.graph.plan import Finding, Plan
from baton.graph.types import ANY, Spread

_NAMED_NODES: Final = 5
_VALUE_BYTES: Final = 8
_LEVELS_A_VALUE: Final = 16  # widening wraps a value in lists of one, which take a byte each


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


def size_findings(plan: Plan, keeps: Mapping[str, int]) -> Iterator[Finding]:
    """`keeps` has the length of each node's window."""
    sizer = _Sizer(plan, keeps)
    wiring.settle(plan.readers, sizer.grows)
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
    def __init__(self, plan: Plan, keeps: Mapping[str, int]) -> None:
        self._nodes, self._keeps = plan.nodes, keeps
        self._ports: dict[tuple[str, str], Size] = {}
        self._items: dict[str, int] = {}  # the size of each value that a node keeps, if it may be a spread
        self.handled: dict[str, int] = {}

    def grows(self, id: str) -> bool:
        self.handled[id], grown = 0, False
        # A late rule sets a port that the node's other rules read in the next cycle.
        for rule in sorted(self._nodes[id].rules, key=lambda rule: not rule.late):
            size, known = self._size(id, rule.term), self._ports.get((id, rule.port), _SINGLE)
            if size != known and (size := _widest((size, known))) != known:
                self._ports[id, rule.port], grown = size, True
        return grown

    def kept(self, id: str) -> int:
        return self._keeps[id] * self._items.get(id, 1) + sum(
            self._ports.get((id, port), _SINGLE).total() * (1 + of.nesting // _LEVELS_A_VALUE)
            for port, of in self._nodes[id].ports.items()
        )

    def _size(self, id: str, term: t.Term) -> Size:
        match term:
            case t.Wire(node, port):
                return self._ports.get((node, port), _SINGLE)
            case t.Own(port):
                return self._ports.get((id, port), _SINGLE)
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
