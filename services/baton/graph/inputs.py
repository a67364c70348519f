"""Reads what is written at an input port: a wire, a literal, a list or a map."""

import math
import re
from collections.abc import Collection, Sequence
from types import MappingProxyType
from typing import Final, NamedTuple

import msgspec

from baton.graph import limits
from baton.graph.constants import REFERENCE, Argument, Arguments, filled
from baton.graph.faults import Path, Place, fault, suggest
from baton.graph.terms import ABSENT, Field, Literal, SpreadOf, StructOf, Term, Wire, rewritten
from baton.graph.types import BOOL, INT, INT_MAX, INT_MIN, NUMBER, TEXT, Value

_MENTION: Final = re.compile(r"\$\{?([a-z][a-z0-9_]*(?:\.[a-z][a-z0-9_]*)?)")
_LITERALS: Final = {bool: BOOL, int: INT, float: NUMBER, str: TEXT}
_IDS_COMPARED: Final = 1_000  # with more, a suggestion for each fault takes too long


class Namespace(NamedTuple):
    """What names mean among the nodes of a program, or of one use of a patch."""

    ids: Collection[str]  # of its nodes and arguments
    arguments: Arguments = MappingProxyType({})
    strict: bool = False  # an unknown name is refused here, since the plan will know the nodes by other ids
    prefix: str = ""  # of its nodes' ids in the program
    path: Path = ("nodes",)
    use: Place | None = None

    def placed(self, place: Place) -> Place:
        return self.use.then(place) if self.use else place


class Scope:
    """Gathers one node's literals and places, which its terms refer to by number."""

    def __init__(self, space: Namespace, place: Place) -> None:
        self.space, self.ids = space, space.ids
        self.literals: list[Value] = []
        self.numerals: dict[int, int] = {}  # offsets in an expression -> their literals
        self.places = [place]
        self.reads: dict[tuple[str, str], None] = {}  # nodes and ports
        self.calls: dict[tuple[str, int], None] = {}  # operators, and how many arguments each is given

    def at(self, place: Place) -> int:
        use = self.space.use
        self.places.append(use.then(place) if use else place)
        return len(self.places) - 1

    def wire(self, node: str, port: str | None, place: Place) -> Term:
        """What `node` or `node.port` stands for."""
        space = self.space
        if node in space.arguments:
            term = self.bring(space.arguments[node], place)
            return Field((term,), port, self.at(place), or_itself=port == "value") if port else term
        if space.strict and node not in self.ids:
            advice = suggest(node, self.ids) if len(self.ids) <= _IDS_COMPARED else ""
            in_patch = len(space.path) > 1
            known = "node or input" if in_patch else "node or parameter" if space.arguments else "node"
            raise fault(place, f"there is no {known} '{node:.200}'{advice}")
        wire = Wire(space.prefix + node, port or "value", self.at(place))
        self.reads[wire.node, wire.port] = None
        return wire

    def path(self, names: Sequence[str], place: Place) -> Term:
        """What `node.port.field` and the like stand for."""
        if len(names) > limits.NESTING + 2:
            raise fault(place, f"this is nested more than {limits.NESTING} deep")
        term = self.wire(names[0], names[1] if len(names) > 1 else None, place)
        for name in names[2:]:
            term = Field((term,), name, self.at(place))
        return term

    def bring(self, argument: Argument, place: Place) -> Term:
        """The argument's term, as one of this node's."""
        literals, places = len(self.literals), len(self.places)
        if literals + places + len(argument.literals) + len(argument.places) > 2 * limits.NODE_TERMS:
            raise fault(place, f"a node has at most {limits.NODE_TERMS:,} literals, wires and operators")
        self.literals += argument.literals
        self.places += argument.places

        def renumbered(term: Term) -> Term:
            if isinstance(term, Literal):
                return Literal(term.index + literals, term.of)
            if isinstance(term, Wire):
                self.reads[term.node, term.port] = None
            at = getattr(term, "at", None)
            return term if at is None else msgspec.structs.replace(term, at=at + places)

        return rewritten(argument.term, renumbered)

    def mention_in(self, text: str) -> re.Match[str] | None:
        """The first `$node` or `$node.port` in a text; group 1 is without the `$`."""
        return next((each for each in _MENTION.finditer(text) if each[1].partition(".")[0] in self.ids), None)

    def literal(self, value: Value, place: Place) -> Literal:
        if type(value) is float and not math.isfinite(value):
            raise fault(place, "a number must be finite")
        if type(value) is int and not INT_MIN <= value <= INT_MAX:
            raise fault(place, "this int does not fit in 64 bits; add .0 to make it a number")
        self.literals.append(value)
        return Literal(len(self.literals) - 1, _LITERALS[type(value)])


def read_input(raw: Value, place: Place, scope: Scope) -> Term:
    if len(place.path) > limits.NESTING:
        raise fault(place, f"this is nested more than {limits.NESTING} deep")
    if isinstance(raw, str):
        return _read_text(raw, place, scope)
    if raw is None:
        raise fault(place, "a value is missing here; give a wire such as $node, or a literal")
    if isinstance(raw, list):
        items = [read_input(item, Place((*place.path, index)), scope) for index, item in enumerate(raw)]
        return SpreadOf(tuple(items), scope.at(place))
    if isinstance(raw, dict):
        items = [
            ABSENT if item is None else read_input(item, Place((*place.path, name)), scope)
            for name, item in raw.items()
        ]
        return StructOf(tuple(raw), tuple(items))
    return scope.literal(raw, place)


def read_choices(raw: Value, place: Place, scope: Scope) -> Term:
    """A list whose items stay apart, so that one may be absent."""
    if not isinstance(raw, list) or not raw:
        raise fault(place, "this must be a list of one or more inputs, such as [$a, $b]")
    return read_input(raw, place, scope)


def _read_text(raw: str, place: Place, scope: Scope) -> Term:
    if "$" not in raw:
        return scope.literal(raw, place)
    if raw.startswith("$$"):
        return scope.literal(raw[1:], place)
    name, arguments = raw[1:], scope.space.arguments
    is_id = raw[0] == "$" and name in scope.ids  # a bad id is the fault of the node that has it
    if not (is_id and "." not in name) and (wire := REFERENCE.fullmatch(raw)):
        is_text = wire[2] and wire[1] in arguments and isinstance(arguments[wire[1]].value, str)
        if not is_text or wire[2] == ".value":  # or else it is a subject such as $site.temp
            return scope.path(name.split("."), place)
    if is_id:
        return scope.wire(name, None, place)
    for mention in _MENTION.finditer(raw):
        name = mention[1].partition(".")[0]
        if name not in scope.ids or (name in arguments and arguments[name].is_constant):
            continue
        cause = (
            f"${mention[1]} is not filled in inside a text; use a text node, "
            f'{{type: text, text: "... {{{mention[1]}}}"}}, or an expr node to compute'
        )
        raise fault(place._replace(offset=mention.start()), cause)
    try:
        text = filled(raw, arguments, place.path[-1]) if arguments else raw
    except ValueError as error:
        raise fault(place, str(error)) from None
    if raw.startswith("$") and text == raw:
        raise fault(place, "a wire is $node or $node.port; write $$ to start a text with $")
    return scope.literal(text, place)
