"""Reads what is written at an input port: a wire, a literal, a list or a map."""

import math
import re
from collections.abc import Collection
from typing import Final

from baton.graph import limits
from baton.graph.faults import Place, fault
from baton.graph.terms import ABSENT, Literal, SpreadOf, StructOf, Term, Wire
from baton.graph.types import BOOL, INT, INT_MAX, INT_MIN, NUMBER, TEXT, Value

_WIRE: Final = re.compile(r"\$([A-Za-z_]\w*)(?:\.(\w+))?")
_MENTION: Final = re.compile(r"\$\{?([a-z][a-z0-9_]*(?:\.[a-z][a-z0-9_]*)?)")
_LITERALS: Final = {bool: BOOL, int: INT, float: NUMBER, str: TEXT}


class Scope:
    """Gathers one node's literals and places, which its terms refer to by number."""

    def __init__(self, node: str, ids: Collection[str]) -> None:
        self.ids = ids
        self.literals: list[Value] = []
        self.places = [Place(("nodes", node), on_key=True)]

    def at(self, place: Place) -> int:
        self.places.append(place)
        return len(self.places) - 1

    def wire(self, node: str, port: str | None, place: Place) -> Wire:
        return Wire(node, port or "value", self.at(place))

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
    return _read_text(raw, place, scope) if isinstance(raw, str) else scope.literal(raw, place)


def read_choices(raw: Value, place: Place, scope: Scope) -> Term:
    """A list whose items stay apart, so that one may be absent."""
    if not isinstance(raw, list) or not raw:
        raise fault(place, "this must be a list of one or more inputs, such as [$a, $b]")
    return read_input(raw, place, scope)


def _read_text(raw: str, place: Place, scope: Scope) -> Term:
    if raw.startswith("$$"):
        return scope.literal(raw[1:], place)
    if wire := _WIRE.fullmatch(raw):
        return scope.wire(wire[1], wire[2], place)
    if raw.startswith("$") and raw[1:] in scope.ids:  # a bad id is the fault of the node that has it
        return scope.wire(raw[1:], None, place)
    if mention := scope.mention_in(raw):
        cause = (
            f"${mention[1]} is not filled in inside a text; use a text node, "
            f'{{type: text, text: "... {{{mention[1]}}}"}}, or an expr node to compute'
        )
        raise fault(place._replace(offset=mention.start()), cause)
    if raw.startswith("$"):
        raise fault(place, "a wire is $node or $node.port; write $$ to start a text with $")
    return scope.literal(raw, place)
