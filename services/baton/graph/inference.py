"""Gives terms their types. Operators become calls of one overload, and every widening is spelled out."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, Final, Protocol

import msgspec

from baton.graph import elementwise, limits, types
from baton.graph import terms as t
from baton.graph.annotations import fit
from baton.graph.arrivals import Ran
from baton.graph.conversions import converter
from baton.graph.faults import Place, listed, suggest
from baton.graph.operators import Match, Overload, match_step, resolve
from baton.graph.structs import field_reader, json_part, why_no_field
from baton.graph.templates import filler, formatter
from baton.graph.terms import Term
from baton.graph.types import BOOL, INT, JSON, NOTHING, NUMBER, TEXT, TIME, Scalar, Spread, Struct, Type
from baton.graph.values import a

Typed = tuple[Term, Type]


class Call(Term, frozen=True):
    overload: Overload
    items: tuple[Term, ...]
    depths: tuple[int, ...] = ()  # broadcast if any is above 0
    tolerant: bool = False  # an element that fails is marked, in case no one needs it
    absent: bool = False  # its types show that it never has a value


class Attempt(Term, frozen=True):
    """Its one item, whose errors count only if its value is used."""

    items: tuple[Term]


class Bounded(Term, frozen=True):
    """Its one item, which is an error if it is larger than `most` bytes."""

    items: tuple[Term]
    most: int


class MismatchError(Exception):
    def __init__(self, at: int, cause: str, inside: tuple[Place, ...] = ()) -> None:
        super().__init__(cause)
        self.at, self.inside = at, inside  # `inside` leads on into the patches that are called there


class Supplied(Protocol):
    """The patches that a node's operators and functions may stand for."""

    def match(self, operator: str, given: Sequence[Type], at: int, *, built_in: bool) -> Match | None:
        """`built_in` tells if the language itself takes these types. Raises MismatchError."""

    def names(self) -> list[str]: ...


_JSON_PART: Final = Overload(json_part, (JSON, types.ANY), JSON, lenient=(False, False), optional=True)
_TO_NUMBER: Final = Overload(float, (INT,), NUMBER, lenient=(False,), inline="float({})")


def widen(term: Term, narrow: Type, wide: Type) -> Term:
    convert = converter(narrow, wide)
    if convert is None:
        return term
    if isinstance(term, t.Literal) and wide == NUMBER:
        return t.Literal(term.index, wide)  # once, as the table is built
    levels = types.depth(narrow)
    if (narrow, wide) == (types.spread_to(INT, levels), types.spread_to(NUMBER, levels)):
        return Call(_TO_NUMBER, (term,), (levels,))
    return Call(Overload(convert, (types.ANY,), types.ANY, lenient=(False,)), (term,))


class Typer:
    """Types the terms of one node, given what is known so far of every port."""

    def __init__(
        self,
        node: str,
        ports: Mapping[tuple[str, str], Type],
        operators: Mapping[str, list[Overload]],
        functions: Supplied | None = None,
    ) -> None:
        self._functions = functions
        self._node, self._ports, self._operators = node, ports, operators

    def typed(self, term: Term) -> Typed:
        match term:
            case t.Literal(of=of) | t.Fixed(of=of) | t.Set(of=of) | t.Given(of):
                return term, of
            case t.Wire(node, port):
                return term, self._ports.get((node, port), NOTHING)
            case t.Own(port):
                return term, self._ports.get((self._node, port), NOTHING)
            case t.Now():
                return term, INT
            case Ran():
                return term, BOOL
        items = [self.typed(item) for item in term.items]  # type: ignore[attr-defined]
        plain = tuple(item for item, _ in items)
        match term:
            case t.SpreadOf(at=at):
                alike, of = _joined(items, at, "the items of a spread")
                built = _built(t.SpreadOf(alike), Spread(of), items, at)
                return (t.SpreadOf(alike, absent=True), NOTHING) if _any_absent(items) else built
            case t.StructOf(names):
                of = Struct(tuple(zip(names, (of for _, of in items), strict=True)))
                return _built(t.StructOf(names, plain), of, items, 0)
            case t.Field():
                return _field(term, *items[0])
            case t.As(_, declared, what, at):
                if not (wide := fit(declared, given := items[0][1])):
                    raise MismatchError(at, f"{what} is {a(declared)}, not {a(given)}")
                return widen(*items[0], wide), wide
            case t.First():
                alike, of = _joined(items, 0, "the values to choose from")
                return t.First(alike), of
            case t.Present():
                return t.Present((plain[0],)), BOOL
            case t.Apply(operator, _, at):
                call, of = _called(self._resolve(operator, [of for _, of in items], at), items)
                if of.nesting > limits.NESTING:  # as zip() makes it around a loop
                    return _built(call, of, items, at)
                return (
                    (msgspec.structs.replace(call, absent=True), NOTHING)
                    if _any_absent(items)
                    else (call, of)
                )
            case t.Step(kernel):
                if match := match_step(kernel, [of for _, of in items]):
                    return _called(match, items)
                raise MismatchError(
                    0, f"the inputs must be of one type, not {listed(a(of) for _, of in items)}"
                )
            case t.Logic(operator, _, at):
                return _logic(operator, items, at)
            case t.Choice(at=at):
                return _choice(items, at)
            case t.Formatted(_, specs, places):
                return _formatted(items, specs, places), Spread(TEXT)
            case t.Emit():
                return t.Emit((widen(*items[0], JSON), *plain[1:])), NOTHING
        raise AssertionError(term)

    def _resolve(self, operator: str, given: list[Type], at: int) -> Match:
        overloads = self._operators.get(operator, [])
        if operator == "[]" and given[0] == JSON and given[1] in (INT, TEXT):
            return Match(_JSON_PART, tuple(given), (), JSON)
        match = resolve(overloads, given)
        if self._functions:
            match = self._functions.match(operator, given, at, built_in=match is not None) or match
        if match:
            return match
        if not overloads:
            functions = sorted(name[:-2] for name in self._operators if name.endswith("()"))
            functions += self._functions.names() if self._functions else ()
            advice = suggest(operator[:-2], functions, or_list="the functions are")
            raise MismatchError(at, f"there is no function '{operator[:-2]}'{advice}")
        counts = sorted({len(each.parameters) for each in overloads})
        if len(given) not in counts:
            wanted = listed(map(str, counts), "or")
            raise MismatchError(at, f"{operator} takes {wanted} argument(s), not {len(given)}")
        raise MismatchError(at, f"'{operator}' cannot take {listed(map(a, given))}{_advice(given)}")


def _field(field: t.Field, whole: Term, of: Type) -> Typed:
    inner, levels = types.innermost(of), types.depth(of)
    if reader := field_reader(field.name, inner):
        return Call(reader, (whole,), (levels,)), types.spread_to(reader.result, levels)
    if inner == NOTHING or field.or_itself:
        return whole, of
    raise MismatchError(field.at, why_no_field(field, of))


def _any_absent(items: Sequence[Typed]) -> bool:
    """Around a loop, a type guessed from the other operands could be one that cannot widen to the truth."""
    return any(of == NOTHING for _, of in items)


def _advice(given: Sequence[Type]) -> str:
    scalars = {types.innermost(of) for of in given}
    if BOOL in scalars and scalars & {INT, NUMBER}:
        return "; '1 if x else 0' makes a number of a bool, and 'x != 0' a bool of a number"
    if any(isinstance(of, Struct) for of in scalars):
        return "; read a field, or supply it by a patch"
    if JSON in scalars:
        return "; number(), int(), bool(), text() and time() read json as a type"
    if TEXT in scalars:
        return "; a wire starts with $, and a text node puts values into a text"
    return "; subtract two times to get seconds" if TIME in scalars else ""


def _built(term: Term, of: Type, items: Sequence[Typed], at: int) -> Typed:
    """A spread or struct. Its size is checked as the program runs, unless its items cannot be too large."""
    if of.nesting > limits.NESTING:
        cause = f"this value is nested more than {limits.NESTING} deep"
    elif of.size > limits.TYPE_SIZE:
        cause = f"this value's type has more than {limits.TYPE_SIZE:,} fields"
    else:
        computed = [each for item, each in items if not isinstance(item, t.Literal)]
        few_texts = computed.count(TEXT) * limits.TEXT_LENGTH < limits.VALUE_BYTES // 2
        small = few_texts and all(isinstance(each, Scalar) and each != JSON for each in computed)
        return term if small else Bounded((term,), limits.VALUE_BYTES), of
    raise MismatchError(at, f"{cause}; around a loop, a type cannot hold itself")


def _common(given: Sequence[Type], at: int, what: str) -> Type:
    common: Type = NOTHING
    for of in given:
        joined = types.join(common, of)
        if joined is None:
            raise MismatchError(at, f"{what} must be of one type, but here are {a(common)} and {a(of)}")
        common = joined
    return common


def _joined(items: Sequence[Typed], at: int, what: str) -> tuple[tuple[Term, ...], Type]:
    common = _common([of for _, of in items], at, what)
    return tuple(widen(*item, common) for item in items), common


def _called(match: Match, items: Sequence[Typed]) -> Typed:
    arguments = tuple(widen(*item, wanted) for item, wanted in zip(items, match.wanted, strict=True))
    return Call(match.overload, arguments, match.depths), match.result


def _require_truth(of: Type, at: int, what: str) -> None:
    if types.innermost(of) not in (BOOL, NOTHING):
        raise MismatchError(at, f"{what} needs a bool, not {a(of)}; compare it, as in x > 0")


def _logic(operator: str, items: Sequence[Typed], at: int) -> Typed:
    for _, of in items:
        _require_truth(of, at, f"'{operator}'")
    depths = tuple(types.depth(of) for _, of in items)
    if not any(depths):
        return t.Logic(operator, tuple(item for item, _ in items)), BOOL
    function = elementwise.every if operator == "and" else elementwise.some
    return _lazy_call(function, [item for item, _ in items], depths), types.spread_to(BOOL, max(depths))


def _choice(items: Sequence[Typed], at: int) -> Typed:
    (condition, truth), *sides = items
    _require_truth(truth, at, "'if'")
    if not isinstance(truth, Spread):
        (then, otherwise), of = _joined(sides, at, "both sides of 'if'")
        return t.Choice((condition, then, otherwise)), of
    depths = tuple(types.depth(of) for _, of in items)
    of = _common([types.innermost(of) for _, of in sides], at, "both sides of 'if'")
    alike = [widen(side, narrow, types.spread_to(of, types.depth(narrow))) for side, narrow in sides]
    return _lazy_call(elementwise.pick, [condition, *alike], depths), types.spread_to(of, max(depths))


def _lazy_call(function: Callable[..., Any], items: Sequence[Term], depths: tuple[int, ...]) -> Term:
    """Over spreads all sides are worked out, but an element's error counts only if that element is needed."""
    overload = Overload(function, (), types.ANY, lenient=(True,) * len(items), optional=True)
    return Call(overload, tuple(Attempt((_tolerant(item),)) for item in items), depths)


def _tolerant(term: Term) -> Term:
    if not isinstance(term, Call) or not any(term.depths):
        return term
    inner = [
        _tolerant(item) if extra and not isinstance(wanted, Spread) else item
        for item, extra, wanted in zip(term.items, term.depths, term.overload.parameters, strict=False)
    ]
    return msgspec.structs.replace(term, items=tuple(inner) or term.items, tolerant=True)


def _formatted(items: Sequence[Typed], specs: Sequence[str], places: Sequence[int]) -> Term:
    writers = []
    for (_, of), spec, at in zip(items, specs, places, strict=True):
        try:
            writers.append(formatter(of, spec))
        except ValueError as error:
            raise MismatchError(at, f"the format '{spec:.40}' does not suit {a(of)}: {error}") from None
    overload = Overload(filler(writers), (), Spread(TEXT), lenient=(True,) * len(items))
    return Call(overload, tuple(item for item, _ in items))
