"""Decides where each node of a shape runs on the native tier, and whether that tier pays."""

import re
from collections.abc import Iterable, Iterator, Mapping
from enum import Enum, auto
from typing import Final

from baton.compiler.native.kernels import is_kernel
from baton.graph import limits, wiring
from baton.graph import terms as t
from baton.graph.arrivals import Ran
from baton.graph.faults import listed
from baton.graph.inference import Bounded, Call
from baton.graph.kinds import WAKE, MemoryKind, ProducerKind
from baton.graph.operators import Overload
from baton.graph.plan import Plan, PlannedNode
from baton.graph.program import Outline
from baton.graph.terms import Term, Wire, walk, wires
from baton.graph.types import BOOL, INT, NOTHING, NUMBER, TEXT, TIME, Type
from baton.graph.values import a
from baton.nodes.custom.guards import is_own
from baton.nodes.operators.texts import add_texts, concatenate

NUMERIC: Final = (NUMBER, INT, BOOL, TIME)
SINGLE: Final = (*NUMERIC, TEXT)
MOST_BITS: Final = 62  # the mask of a cycle is one int
MOST_TERMS: Final = 3_000  # which compile in about a minute
# A node that might fail on a long text is put off only while no text that it reads is longer than this.
SHORT_TEXT: Final = 1_000

_PLAIN_TEXT: Final = re.compile(r"[\w/]*", re.ASCII)
_CONTROL: Final = (Wire, t.Own, t.Now, Ran, t.Present, t.First, t.Logic, t.Choice, t.Given)
_FIELD_LENGTH: Final = 3 * limits.FORMAT_WIDTH  # the most that one value takes in a text
_GROWTH: Final = 8  # at most, of a text as it is escaped, and of a time's format as it is filled in

# Rough costs in microseconds: of the Python tier's cycle, rule and step, and of native code calling Python.
_CYCLE, _RULE, _STEP, _CALL = 1.5, 0.15, 0.4, 2.0
_WINDOW_CALLS: Final = 3  # what it costs to keep and show a producer's window


class Place(Enum):
    NATIVE = auto()
    PYTHON = auto()  # native code calls it whenever it runs
    LATER = auto()  # on Python, once the call is over, and only for the outputs that are emitted


class PythonOnlyError(Exception):
    """Says why a program stays on the Python tier."""


class Placement:
    """`outlines` are those of the plan's nodes. Raises PythonOnlyError."""

    UNPAID: Final = "calling Python for some nodes would cost more than native code saves on the others"

    def __init__(self, plan: Plan, outlines: Mapping[str, Outline]) -> None:
        self._nodes, self._outlines = plan.nodes, outlines
        self._check(plan)
        self.places = dict.fromkeys(plan.nodes, Place.NATIVE)
        self._find_python(plan)
        self._find_later(plan)
        native = [node for id, node in plan.nodes.items() if self.places[id] is Place.NATIVE]
        if sum(1 for node in native for _ in _parts(node)) > MOST_TERMS:
            raise PythonOnlyError("it is too large to compile in a minute")
        later = (part for id in self.of(Place.LATER) for part in _parts(plan.nodes[id]))
        self.joins_later = any(isinstance(part, Bounded) or _joins(part) for part in later)
        self.pays = _CYCLE + sum(map(_python_cost, native)) > _CALL * sum(
            map(self._calls, plan.nodes.values())
        )

    def _calls(self, node: PlannedNode) -> int:
        """Roughly how often the node makes native code call Python in a cycle."""
        if self.places[node.id] is Place.PYTHON:
            return int(self.guard(node) == t.TRUE)
        if isinstance(node.kind, ProducerKind):
            return _WINDOW_CALLS * ("window" in node.wired)
        if (
            self.places[node.id] is Place.LATER or node.stateful
        ):  # those with state ask only the calendar, seldom
            return 0
        return sum(isinstance(part, Call) and is_called_back(part.overload) for part in _parts(node))

    def of(self, place: Place) -> list[str]:
        return [id for id, each in self.places.items() if each is place]

    def why(self, node: PlannedNode) -> str:
        """For a node on Python."""
        if node.region:
            return "it runs a graph for each item or round"
        if not is_own(type(node.kind)):
            return "it is a custom node"
        if other := next((of for of in node.ports.values() if of not in (*SINGLE, NOTHING)), None):
            return f"it gives {a(other)}"
        if unheld := self._unheld(node):
            return f"it reads from {listed(sorted(unheld))} what only Python holds"
        if isinstance(node.kind, MemoryKind):
            return "it keeps values of any type"
        return "it works on texts, spreads or structs"

    def is_held(self, id: str, port: str) -> bool:
        """Whether native code has the port's value."""
        held = {Place.NATIVE: SINGLE, Place.PYTHON: NUMERIC, Place.LATER: ()}[self.places[id]]
        return self._nodes[id].ports[port] in held

    def guard(self, node: PlannedNode) -> Term:
        """For an output: a native condition without which it does nothing. Otherwise TRUE."""
        if not (emit := emit_of(node)) or len(node.rules) > 1:
            return t.TRUE
        x, *when = emit.items
        if not when:
            return self._needed(x)
        return when[0] if isinstance(when[0], Wire) and self._reads_held(when[0]) else t.TRUE

    def _needed(self, term: Term) -> Term:
        """A native condition without which the term is absent."""
        match term:
            case Wire(id, port) if self.is_held(id, port):
                return t.present(term)
            case Wire(id, port) if self.places[id] is Place.LATER:
                return self._needed(next(rule.term for rule in self._nodes[id].rules if rule.port == port))
            case Call(overload, (item,)) if not any(overload.lenient):
                return self._needed(item)
            case t.Choice((Wire() as condition, _, t.Fixed(None))) if self._reads_held(condition):
                return condition
        return t.TRUE

    def _reads_held(self, term: Term) -> bool:
        return all(self.is_held(wire.node, wire.port) for wire in wires(term))

    def _check(self, plan: Plan) -> None:
        for id, node in plan.nodes.items():
            if max(node.bit, node.start_bit).bit_length() > MOST_BITS:
                raise PythonOnlyError(f"it has more than {MOST_BITS - 1} producers, timers and starts")
            if isinstance(node.kind, ProducerKind) and node.ports["value"] not in SINGLE:
                raise PythonOnlyError(f"the producer '{id}' gives {node.ports['value']}")
            if node.ports.get(WAKE, INT) not in NUMERIC:
                raise PythonOnlyError(f"the timer of '{id}' is never set")

    def _find_python(self, plan: Plan) -> None:
        left = [id for id, node in plan.nodes.items() if not _is_native(node) or self._unheld(node)]
        while left:
            if self.places[id := left.pop()] is Place.NATIVE:
                self.places[id] = Place.PYTHON
                left += [each for each in plan.readers[id] if self._unheld(plan.nodes[each])]

    def _unheld(self, node: PlannedNode) -> set[str]:
        """The nodes from which it reads what native code does not have."""
        read = (part for part in _parts(node) if isinstance(part, Wire))
        return {wire.node for wire in read if not self.is_held(wire.node, wire.port)}

    def _find_later(self, plan: Plan) -> None:
        """Outputs, and what only they read and cannot fail: no one sees when those are worked out."""
        lengths: dict[str, int] = {}
        heard = self._heard_texts(plan)
        later = set()
        for id in self.of(Place.PYTHON):
            node = plan.nodes[id]
            lengths[id] = self._longest(node, lengths, heard)
            if (emit_of(node) and len(node.rules) == 1) or _is_harmless(node, lengths[id]):
                later.add(id)
        conditions = (emit.items[1:] for node in plan.nodes.values() if (emit := emit_of(node)))
        later -= {wire.node for condition in conditions for each in condition for wire in wires(each)}
        while wrong := {
            id for id in later if not later >= {*plan.readers[id], *self._unheld(plan.nodes[id])}
        }:
            later -= wrong
        self.places |= dict.fromkeys(later, Place.LATER)

    def _heard_texts(self, plan: Plan) -> set[str]:
        """The nodes whose texts may come from a feed, and so be of any length."""
        carried: dict[str, list[str]] = {id: [] for id in plan.nodes}
        for id, node in plan.nodes.items():
            for part in _parts(node):
                if isinstance(part, Wire) and plan.nodes[part.node].ports[part.port] == TEXT:
                    carried[part.node].append(id)
        feeds = (id for id, node in plan.nodes.items() if isinstance(node.kind, ProducerKind))
        return wiring.reachable(feeds, carried)

    def _longest(self, node: PlannedNode, lengths: Mapping[str, int], heard: set[str]) -> int:
        """A bound on the characters of the node's value."""
        total = 0
        for part in (part for _, term in self._outlines[node.id].inputs for part in walk(term)):
            if isinstance(part, t.Formatted):
                total += _GROWTH * sum(map(len, part.specs))
            elif isinstance(part, Wire) and self.is_held(part.node, part.port):
                is_heard = part.node in heard and self._nodes[part.node].ports[part.port] == TEXT
                total += limits.TEXT_LENGTH if is_heard else _FIELD_LENGTH
            elif isinstance(part, Wire):
                total += _FIELD_LENGTH + _GROWTH * lengths.get(part.node, limits.TEXT_LENGTH)
            elif isinstance(part, t.StructOf):
                total += sum(len(name) + _GROWTH for name in part.names)
            else:
                total += _FIELD_LENGTH
        return total


def emit_of(node: PlannedNode) -> t.Emit | None:
    return next((rule.term for rule in node.rules if isinstance(rule.term, t.Emit)), None)


def _parts(node: PlannedNode) -> Iterator[Term]:
    for rule in node.rules:
        yield from walk(rule.term)
        if rule.resting and rule.resting != rule.term:
            yield from walk(rule.resting)


def _is_native(node: PlannedNode) -> bool:
    if isinstance(node.kind, ProducerKind):
        return True
    if node.region or not is_own(type(node.kind)) or not _all_in(node.ports.values(), SINGLE):
        return False
    return all(map(_is_native_part, _parts(node)))


def _is_native_part(part: Term) -> bool:
    match part:
        case t.Fixed(str(text)):
            return bool(_PLAIN_TEXT.fullmatch(text))
        case t.Fixed(value, of):
            return value is None or of in NUMERIC
        case t.Literal(of=of) | t.Set(of=of):
            return of in SINGLE
        case Call(overload, _, depths) if not any(depths):
            if overload.inline:  # a text is a number here, which only == and != can take
                return TEXT not in overload.parameters
            return is_kernel(overload.function) or is_called_back(overload)
    return isinstance(part, _CONTROL)


def is_called_back(overload: Overload) -> bool:
    """A function of single values that is no kernel: native code calls just that, and goes on."""
    if overload.inline or is_kernel(overload.function) or set(overload.buffers) - {"fault"}:
        return False
    return overload.result in NUMERIC and _all_in(overload.parameters, SINGLE)


def _all_in(types: Iterable[Type], allowed: tuple[Type, ...]) -> bool:
    return all(of in allowed for of in types)


def _joins(part: Term) -> bool:
    return isinstance(part, Call) and part.overload.function in (concatenate, add_texts)


def _is_harmless(node: PlannedNode, length: int) -> bool:
    """Whether it has no state and cannot fail, given that its value has at most `length` characters."""
    if node.stateful or node.region or not is_own(type(node.kind)):
        return False
    for part in _parts(node):
        if isinstance(part, Bounded) and _GROWTH * length > part.most:
            return False
        if isinstance(part, Call) and (
            any(part.depths) or (length > limits.TEXT_LENGTH if _joins(part) else part.overload.buffers)
        ):
            return False
    return all(rule.resting for rule in node.rules)


def _python_cost(node: PlannedNode) -> float:
    """What the native tier saves on the node in a cycle."""
    calls = [part.overload for rule in node.rules for part in walk(rule.term) if isinstance(part, Call)]
    steps = sum(not {"floats", "ints"}.isdisjoint(each.buffers) for each in calls)
    return _RULE * (len(node.rules) + len(calls)) + _STEP * steps
