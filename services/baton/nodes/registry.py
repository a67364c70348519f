"""Where node kinds and operators are declared."""

from collections.abc import Callable
from typing import Any, Final, TypeVar

from baton.graph.faults import listed
from baton.graph.kinds import Kind, Library
from baton.graph.operators import Overload, signature
from baton.graph.program import ID
from baton.graph.types import ANY, BOOL, INT, JSON, NUMBER, TEXT, TIME, Type, innermost
from baton.nodes.custom.catalogue import Catalogue, Packages
from baton.nodes.custom.classes import guard
from baton.nodes.custom.guards import guarded, is_own
from baton.nodes.custom.packages import report
from baton.nodes.shipped import shipped_patches

_F = TypeVar("_F", bound=Callable[..., Any])
_K = TypeVar("_K", bound=type[Kind])

_NARROWEST_FIRST: Final = (INT, NUMBER, BOOL, TIME, TEXT, JSON, ANY)
PACKAGES: Final = Packages()
KINDS: Final = Catalogue[Kind](PACKAGES)
_OPERATORS: Final = Catalogue[list[Overload]](PACKAGES)
_CLAIMS: Final[dict[str, dict[str, None]]] = {}  # the declarations outside Baton that have each name
FOREIGN_OPERATORS: Final[list[tuple[str, Callable[..., Any]]]] = []
LIBRARY: Final = Library(KINDS, _OPERATORS)


def node(kind: _K) -> _K:
    if is_own(kind):
        KINDS[kind.name] = kind()
    else:
        _admit(kind)
    return kind


def _admit(kind: type[Kind]) -> None:
    """Where two packages clash, neither wins: installing one must not change what a program computes."""
    where = f"{kind.__module__}.{kind.__qualname__}"
    _require_plain_names(kind, where)
    known = type(KINDS.data.get(kind.name))
    if (issubclass(known, Kind) and is_own(known)) or kind.name in shipped_patches():
        report(f"{where} is left out, as Baton has a node type named '{kind.name}'; rename it")
        return
    claims = _CLAIMS.setdefault(kind.name, {})
    claims[where] = None  # a notebook may declare the same one again
    if len(claims) > 1:
        KINDS.data.pop(kind.name, None)
        report(f"the node type '{kind.name}' is left out, as {listed(claims)} each declare it; rename one")
    else:
        guard(declared := kind())
        KINDS[kind.name] = declared


def _require_plain_names(kind: type[Kind], where: str) -> None:
    keys = [*(each.name for each in kind.inputs), *(each.name for each in kind.settings)]
    for name in (kind.name, *keys):
        if not ID.fullmatch(name):
            raise TypeError(f"{where}: a name has small letters, digits and _, and '{name}' does not")
    if taken := {key for key in keys if key in ("type", "stage") or keys.count(key) > 1}:
        raise TypeError(f"{where}: the key '{min(taken)}' is taken")


def offer(name: str, overload: Overload) -> None:
    """The first overload that fits is used, so narrow ones go first: ints stay exact."""
    overloads = _OPERATORS.data.setdefault(name, [])
    overloads.append(overload)
    overloads.sort(key=lambda each: [_NARROWEST_FIRST.index(innermost(of)) for of in each.parameters])


def operator(name: str, *types: Type, inline: str | None = None, whole: bool = False) -> Callable[[_F], _F]:
    """Offer a function as an overload of `name`.

    Its types are its annotations, unless `types` gives the parameters' and then the result's.
    A name that ends in `()` is a function of expressions.
    """

    def declare(function: _F) -> _F:
        if is_own(function):
            overload = signature(function)._replace(inline=inline, whole=whole)
        elif _is_free_for(name, _package_of(function)):
            overload = signature(guarded(function))._replace(whole=whole)
            FOREIGN_OPERATORS.append((name, function))
        else:
            report(f"{function.__module__}.{function.__name__} is left out, as '{name}' is taken; rename it")
            return function
        if types:
            overload = overload._replace(parameters=types[:-1], result=types[-1])
        offer(name, overload)
        return function

    return declare


def _is_free_for(name: str, package: str) -> bool:
    owners = {_package_of(each.function) for each in _OPERATORS.data.get(name, ())}
    return owners <= {package} and name.removesuffix("()") not in shipped_patches()


def _package_of(function: Callable[..., Any]) -> str:
    return "" if is_own(function) else function.__module__.partition(".")[0]
