"""Patches that are called in expressions, or stand for an operator. Each is planned for its types."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Final, NamedTuple

from baton.graph import limits, types
from baton.graph.annotations import fit, is_loose, narrowest
from baton.graph.arrivals import Ran
from baton.graph.context import is_shipped
from baton.graph.faults import Place, listed
from baton.graph.inference import Call, MismatchError
from baton.graph.kinds import Kind, Library, Rule, Settings, Use
from baton.graph.operators import Match, Overload
from baton.graph.patches import OPERATORS, Patch, signatures
from baton.graph.plan import Plan, ShapeError
from baton.graph.planner import plan
from baton.graph.program import Node, Outline
from baton.graph.terms import Given, Now, walk
from baton.graph.types import ANY, NOTHING, Type
from baton.graph.values import a

CALL_DEPTH: Final = 16
_PLANNED_TERMS: Final = limits.PROGRAM_TERMS


@dataclass(frozen=True)
class Function:
    name: str
    parameters: tuple[tuple[str, Type], ...]  # each is a node too
    result: str
    outlines: tuple[Outline, ...]
    values: str  # all else that its code depends on, such as its literals and settings
    patch: Patch = field(compare=False)
    nodes: Mapping[str, Node] = field(compare=False)

    def __hash__(self) -> int:
        return self._hash

    @cached_property
    def _hash(self) -> int:
        return hash((self.name, self.parameters, self.outlines, self.values))


class Called(NamedTuple):
    operator: str
    arguments: int
    by_shipped: bool  # a program's patch can extend what a shipped one calls to a struct, but not replace it


Table = Mapping[Called, tuple[Function | str, ...]]  # a text says why a patch cannot be called
Build = Callable[[Function, Plan], Callable[..., Any]]


class _Parameter(Kind):
    name = "input"

    def ports(self, settings: Settings) -> Collection[str]:
        return ("value",)

    def rules(self, use: Use) -> Iterator[Rule]:
        yield Rule("value", Given(use.settings["of"]))


_PARAMETER: Final = _Parameter()


@dataclass
class Workshop:
    """What all the calls of one program share, so that no patch is planned twice for the same types."""

    library: Library
    build: Build
    patches: Collection[Collection[str]]  # their names
    planned: dict[tuple[Patch, tuple[Type, ...]], Overload | MismatchError] = field(default_factory=dict)
    costs: dict[object, int] = field(default_factory=dict)  # the terms that one call goes through
    open: list[Function] = field(default_factory=list)
    work: int = 0


class Functions:
    """All that some nodes may call. It is part of their shape."""

    def __init__(self, table: Table, shop: Workshop) -> None:
        self._table, self._shop = table, shop
        self._hash = hash(frozenset(table.items()))
        self._mark = object()  # shared once two are found equal, as each node would compare them anew

    def __hash__(self) -> int:
        return self._hash

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Functions):
            return False
        if self._mark is not other._mark and self._table != other._table:
            return False
        self._mark = other._mark
        return True

    def all(self) -> list[Function]:
        return [each for entries in self._table.values() for each in entries if isinstance(each, Function)]

    def names(self) -> list[str]:
        return [name for names in self._shop.patches for name in names if name not in OPERATORS]

    def match(self, called: Called, given: Sequence[Type], at: int, *, built_in: bool) -> Match | None:
        entries = self._table.get(called, ())
        functions = [each for each in entries if isinstance(each, Function)]
        if built_in and any(types.innermost(of) == NOTHING for of in given):  # which would fit any struct
            functions = [each for each in functions if not each.patch.takes_struct]
        if not (best := _best(functions, given)):
            if built_in or not entries:
                return None
            reasons = [each for each in entries if isinstance(each, str)]
            offered = signatures(each.patch for each in functions) if functions else ""
            cause = f"'{called.operator}' cannot take {_named(given)}; patches supply it for {offered}"
            raise MismatchError(at, cause if functions else reasons[0])
        function, depths, taken = best[0]
        wanted = tuple(map(types.spread_to, taken, depths))
        if any(types.innermost(of) == NOTHING for of in given) and (NOTHING in given or len(best) > 1):
            return Match(_absent(len(given)), tuple(given), (), NOTHING)
        if len(best) > 1:
            rivals = signatures((each.function.patch for each in best), "and")
            raise MismatchError(at, f"for {_named(given)}, '{called.operator}' could be each of {rivals}")
        overload = self._overload(function, taken, at)
        return Match(overload, wanted, depths, types.spread_to(overload.result, max(depths, default=0)))

    def _overload(self, function: Function, given: tuple[Type, ...], at: int) -> Overload:
        """A failure is kept too, or each caller of each caller would run into it anew."""
        planned, key = self._shop.planned, (function.patch, given)
        if key not in planned:
            try:
                planned[key] = self._plan(function, given, at)
            except MismatchError as error:
                planned[key] = error
        if isinstance(found := planned[key], MismatchError):
            raise MismatchError(at, str(found), found.inside)
        return found

    def _plan(self, function: Function, given: tuple[Type, ...], at: int) -> Overload:
        shop = self._shop
        if function in shop.open:
            chain = " -> ".join(each.name for each in (*shop.open[shop.open.index(function) :], function))
            raise MismatchError(at, f"a patch cannot use itself: {chain}; repeat with a loop node")
        shop.work += sum(1 + node.terms for node in function.nodes.values())
        if len(shop.open) >= CALL_DEPTH or shop.work > _PLANNED_TERMS:
            raise MismatchError(
                at, f"patches call each other more than {CALL_DEPTH} deep, or with too many types"
            )
        outlines = [
            *(
                Outline(id, _PARAMETER, settings=(("of", of),))
                for (id, _), of in zip(function.parameters, given, strict=True)
            ),
            *(
                each._replace(functions=View(self, is_shipped(function.nodes[each.id])))
                for each in function.outlines
            ),
        ]
        shop.open.append(function)
        try:
            planned = plan(outlines, shop.library)
        except ShapeError as error:
            finding = error.findings[0]
            place = function.nodes[finding.node].places[finding.at]
            raise MismatchError(
                at, finding.cause, (place._replace(inner=()), *place.inner, *finding.inside)
            ) from None
        except RecursionError:
            raise MismatchError(at, "the expressions that are called here are too deep together") from None
        finally:
            shop.open.pop()
        cost = self._cost(function, planned, at)
        result = planned.nodes[function.result].ports["value"]
        overload = Overload(
            shop.build(function, planned), given, result, ("fault",), (False,) * len(given), optional=True
        )
        shop.costs[overload.function] = cost
        return overload

    def _cost(self, function: Function, planned: Plan, at: int) -> int:
        parts = [part for node in planned.nodes.values() for rule in node.rules for part in walk(rule.term)]
        inside = (Place(function.patch.path, on_key=True),)
        if any(isinstance(part, Now | Ran) for part in parts):
            raise MismatchError(at, f"'{function.name}' depends on the cycle, so use it as a node", inside)
        cost = len(parts) + sum(
            self._shop.costs.get(part.overload.function, 0) for part in parts if isinstance(part, Call)
        )
        if cost > limits.NODE_TERMS:
            cause = (
                f"one call of '{function.name}' would go through more than {limits.NODE_TERMS:,} operators"
            )
            raise MismatchError(at, cause, inside)
        return cost


class View(NamedTuple):
    """The functions as one node sees them."""

    functions: Functions
    by_shipped: bool

    def names(self) -> list[str]:
        return self.functions.names()

    def match(self, operator: str, given: Sequence[Type], at: int, *, built_in: bool) -> Match | None:
        return self.functions.match(
            Called(operator, len(given), self.by_shipped), given, at, built_in=built_in
        )


class _Fitting(NamedTuple):
    function: Function
    depths: tuple[int, ...]  # how many spreads deep each argument is broadcast
    taken: tuple[Type, ...]


def _best(functions: Sequence[Function], given: Sequence[Type]) -> list[_Fitting]:
    """One that takes the types as they are goes before one that broadcasts, and that before a loose one."""
    ranked: dict[tuple[bool, bool], list[_Fitting]] = {}
    for function in functions:
        depths, taken, loose = [], [], False
        for (_, declared), of in zip(function.parameters, given, strict=True):
            extra = 0 if types.innermost(declared) == ANY else max(0, types.depth(of) - types.depth(declared))
            item = types.spread_to(types.innermost(of), types.depth(of) - extra)
            if wide := fit(declared, item):
                depths.append(extra)
                taken.append(wide)
                loose |= is_loose(declared, item)
        if len(taken) == len(given):
            ranked.setdefault((loose, any(depths)), []).append(
                _Fitting(function, tuple(depths), tuple(taken))
            )
    fitting = ranked[min(ranked)] if ranked else []
    wanted = {number: [of for _, of in each.function.parameters] for number, each in enumerate(fitting)}
    return [fitting[number] for number in narrowest(wanted)]


def _named(given: Sequence[Type]) -> str:
    return listed(map(a, given)) if given else "no arguments"


def _absent(count: int) -> Overload:
    """For a call with an argument that never has a value."""
    return Overload(_nothing, (ANY,) * count, NOTHING, lenient=(False,) * count, optional=True)


def _nothing(*arguments: object) -> None:
    return None
