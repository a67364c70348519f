"""Operators' signatures, and how one is chosen for the types at hand."""

from collections.abc import Callable, Sequence
from functools import cache
from typing import Annotated, Any, Final, NamedTuple, get_args, get_origin, get_type_hints

from baton.graph import types
from baton.graph.types import ANY, BOOL, INT, NOTHING, NUMBER, TEXT, Spread, Type

_ANNOTATED: Final[dict[Any, Type]] = {float: NUMBER, int: INT, bool: BOOL, str: TEXT, Any: ANY}
BUFFERS: Final = ("fault", "floats", "ints", "memory")


class Overload(NamedTuple):
    function: Callable[..., Any]
    parameters: tuple[Type, ...]
    result: Type
    buffers: tuple[str, ...] = ()  # which of the fault cell and the node's slices or memory it takes first
    lenient: tuple[bool, ...] = ()  # for each parameter: it is called even if that is absent
    optional: bool = False  # it may give no value
    inline: str | None = None  # the same in Python's own syntax, as in "{} < {}"
    whole: bool = False  # it takes spreads as they are, and does not broadcast
    # For one that is whole and makes a spread:
    typing: Callable[[Sequence[Type]], Type | None] | None = None  # its result, if it takes these types
    sizing: Callable[[Sequence[Any]], Any] | None = None  # its result's `Size`, from its arguments'


@cache
def signature(function: Callable[..., Any]) -> Overload:
    """Read from the annotations: `float | None` is a number that may be absent.

    `Any` is the one type that such arguments share, and `Annotated[int, TIME]` names a type outright.
    """
    hints = get_type_hints(function, include_extras=True)
    result = hints.pop("return")
    buffers = tuple(name for name in hints if name in BUFFERS)
    parameters = [hint for name, hint in hints.items() if name not in BUFFERS]
    lenient = tuple(map(_admits_none, parameters))
    return Overload(
        function, tuple(map(_type, parameters)), _type(result), buffers, lenient, _admits_none(result)
    )


def _admits_none(hint: Any) -> bool:
    return type(None) in get_args(hint)


def _type(hint: Any) -> Type:
    if get_origin(hint) is Annotated:
        named: Type = get_args(hint)[1]
        return named
    if get_origin(hint) is list:
        return Spread(_type(get_args(hint)[0]))
    return _type(get_args(hint)[0]) if _admits_none(hint) else _ANNOTATED[hint]


class Match(NamedTuple):
    overload: Overload
    wanted: tuple[Type, ...]  # what each argument is widened to
    depths: tuple[int, ...]  # how many spreads deep each argument is broadcast
    result: Type


def resolve(overloads: Sequence[Overload], given: Sequence[Type]) -> Match | None:
    """The first overload that takes these types."""
    matches = (_match(each, given) for each in overloads if len(each.parameters) == len(given))
    return next(filter(None, matches), None)


def match_step(kernel: Callable[..., Any], given: Sequence[Type]) -> Match | None:
    """A step takes its arguments whole. There is no match if those that it takes as `Any` share no type."""
    overload = signature(kernel)
    shared: Type | None = NOTHING
    for parameter, of in zip(overload.parameters, given, strict=True):
        if types.innermost(parameter) == ANY:
            shared = shared and types.join(shared, of if parameter == ANY else types.item_of(of))
    if shared is None:
        return None
    wanted = tuple(_bind(parameter, shared) for parameter in overload.parameters)
    return Match(overload, wanted, (), _bind(overload.result, shared))


def _match(overload: Overload, given: Sequence[Type]) -> Match | None:
    if overload.typing:
        typed = overload.typing(given)
        return Match(overload, tuple(given), (0,) * len(given), typed) if typed else None
    shared: Type | None = NOTHING
    depths, taken = [], []
    for parameter, of in zip(overload.parameters, given, strict=True):
        extra = 0 if overload.whole else max(0, types.depth(of) - types.depth(parameter))
        for _ in range(extra):
            of = types.item_of(of)
        depths.append(extra)
        taken.append(of)
        if types.innermost(parameter) == ANY:
            shared = shared and types.join(shared, of if parameter == ANY else types.item_of(of))
    if shared is None:
        return None
    parameters = [_bind(parameter, shared) for parameter in overload.parameters]
    if not all(map(types.widens, taken, parameters)):
        return None
    wanted = tuple(map(types.spread_to, parameters, depths))
    result = types.spread_to(_bind(overload.result, shared), max(depths))
    return Match(overload, wanted, tuple(depths), result)


def _bind(of: Type, shared: Type) -> Type:
    return types.spread_to(shared, types.depth(of)) if types.innermost(of) == ANY else of
