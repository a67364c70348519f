"""Where node kinds and operators are declared."""

from collections.abc import Callable
from typing import Any, Final, TypeVar

from baton.graph.kinds import Kind, Library
from baton.graph.operators import Overload, signature
from baton.graph.types import ANY, BOOL, INT, JSON, NUMBER, TEXT, TIME, Type, innermost

_F = TypeVar("_F", bound=Callable[..., Any])
_K = TypeVar("_K", bound=type[Kind])

_NARROWEST_FIRST: Final = (INT, NUMBER, BOOL, TIME, TEXT, JSON, ANY)
_KINDS: Final[dict[str, Kind]] = {}
_OPERATORS: Final[dict[str, list[Overload]]] = {}
LIBRARY: Final = Library(_KINDS, _OPERATORS)


def node(kind: _K) -> _K:
    _KINDS[kind.name] = kind()
    return kind


def offer(name: str, overload: Overload) -> None:
    """The first overload that fits is used, so narrow ones go first: ints stay exact."""
    overloads = _OPERATORS.setdefault(name, [])
    overloads.append(overload)
    overloads.sort(key=lambda each: [_NARROWEST_FIRST.index(innermost(of)) for of in each.parameters])


def operator(name: str, *types: Type, inline: str | None = None, whole: bool = False) -> Callable[[_F], _F]:
    """Offer a function as an overload of `name`.

    Its types are its annotations, unless `types` gives the parameters' and then the result's.
    A name that ends in `()` is a function of expressions.
    """

    def declare(function: _F) -> _F:
        overload = signature(function)._replace(inline=inline, whole=whole)
        if types:
            overload = overload._replace(parameters=types[:-1], result=types[-1])
        offer(name, overload)
        return function

    return declare
