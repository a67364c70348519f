"""Wires, and the expressions that Python's operators make of them."""

import keyword
import math
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from datetime import timedelta
from decimal import Decimal
from enum import Enum
from typing import Any, Final, NamedTuple, NoReturn, Protocol, TypeAlias

from baton.graph.faults import suggest
from baton.graph.natives import native
from baton.sdk.graphs.origins import Origin, caller, misuse

# Past either, an operand becomes a node of its own, so that `sum(wires)` stays within the language's limits.
_DEEPEST: Final = 40
_LONGEST: Final = 4_000
# Around a wire in an f-string. Unicode keeps these two from ever being characters.
OPEN, CLOSE = "\ufdd0", "\ufdd1"

# What an input takes. A list is a spread, and a dict a struct.
Given: TypeAlias = "Wire | float | str | Sequence[Given] | Mapping[str, Given | None]"


Duration: TypeAlias = timedelta | str


class Owner(Protocol):
    """What a wire needs of its graph."""

    def _as_node(self, value: object) -> "Wire": ...
    def _mark(self, wire: "Wire", spec: str) -> str: ...


class Formula(NamedTuple):
    """A text in the syntax of `expr`."""

    text: str
    origins: tuple[tuple[int, Origin], ...] = ()  # of each operator, by where its text starts
    depth: int = 0


def _operator(form: str, *, reflected: bool = False) -> Callable[["Wire", Any], "Wire"]:
    return lambda self, other: combine(form, *((other, self) if reflected else (self, other)))


def _both_ways(sign: str) -> tuple[Callable[["Wire", Any], "Wire"], Callable[["Wire", Any], "Wire"]]:
    return _operator(f"{{}} {sign} {{}}"), _operator(f"{{}} {sign} {{}}", reflected=True)


class Wire:
    """A value that changes as the program runs. `&`, `|` and `~` are the language's `and`, `or` and `not`."""

    __slots__ = ("_formula", "_owner")
    __array_ufunc__ = None  # so that numpy leaves `scalar * wire` to the wire

    def __init__(self, owner: Owner | None, formula: Formula) -> None:
        self._owner, self._formula = owner, formula

    __add__, __radd__ = _both_ways("+")
    __sub__, __rsub__ = _both_ways("-")
    __mul__, __rmul__ = _both_ways("*")
    __truediv__, __rtruediv__ = _both_ways("/")
    __floordiv__, __rfloordiv__ = _both_ways("//")
    __mod__, __rmod__ = _both_ways("%")
    __pow__, __rpow__ = _both_ways("**")
    __xor__, __rxor__ = _both_ways("^")
    __lshift__, __rlshift__ = _both_ways("<<")
    __rshift__, __rrshift__ = _both_ways(">>")
    __and__, __rand__ = _both_ways("and")
    __or__, __ror__ = _both_ways("or")
    __lt__, __le__ = _operator("{} < {}"), _operator("{} <= {}")
    __gt__, __ge__ = _operator("{} > {}"), _operator("{} >= {}")

    def __getitem__(self, item: "Given | slice") -> "Wire":
        """An item or a slice of a spread, or a field of a struct."""
        if not isinstance(item, slice):
            return combine("{}[{}]", self, item)
        ends = (item.start, item.stop, item.step)
        form = ":".join("" if end is None else "{}" for end in ends).removesuffix(":")
        return combine(f"{{}}[{form}]", self, *(end for end in ends if end is not None))

    def __eq__(self, other: object) -> "Wire":  # type: ignore[override]
        return combine("{} == {}", self, other)

    def __ne__(self, other: object) -> "Wire":  # type: ignore[override]
        return combine("{} != {}", self, other)

    def __hash__(self) -> int:
        return id(self)

    def __neg__(self) -> "Wire":
        return combine("-{}", self)

    def __pos__(self) -> "Wire":
        return combine("+{}", self)

    def __invert__(self) -> "Wire":
        return combine("not {}", self)

    def __abs__(self) -> "Wire":
        return call("abs", self)

    def __round__(self, digits: int | None = None) -> "Wire":
        return call("round", self) if digits is None else call("round", self, digits)

    def __bool__(self) -> NoReturn:
        raise misuse(
            "a wire is neither true nor false until the program runs; write (a > b) & (b > c) for 'and' or "
            "a chain, | for 'or', ~ for 'not', fn.where(c, a, b) for 'if', and fn.max(a, b) for max()"
        )

    def __iter__(self) -> NoReturn:
        raise misuse("a wire has no items until the program runs; use fn.sum(s), fn.is_in(x, s) or s[0]")

    def __contains__(self, item: object) -> NoReturn:
        raise misuse("Python makes a bool of 'in'; write fn.is_in(item, wire)")

    def __float__(self) -> NoReturn:
        raise misuse("a wire is no number until the program runs; use fn.sqrt(x) for math.sqrt(x), and so on")

    __int__ = __float__

    def __array_function__(self, function: Callable[..., Any], *_: object) -> NoReturn:
        """Or numpy would take it for one value, and give a spread back as its own sum."""
        raise misuse(f"numpy's {function.__name__} cannot take a wire; use fn.sum(s), fn.mean(s) and so on")

    def __format__(self, spec: str) -> str:
        return self._owner._mark(self, spec) if self._owner else repr(self)

    def __str__(self) -> str:
        return format(self)

    def __repr__(self) -> str:
        return f"<wire {self._formula.text}>"


class Ports(Wire):
    """A node as a type checker sees it, if its kind declares all its ports."""

    __slots__ = ()


class Node(Ports):
    """A node. Its ports are its attributes, and as a wire it is its `value` port."""

    __slots__ = ("_id", "_ports", "_type")

    def __init__(self, owner: Owner, id: str, type: str, ports: Collection[str] | None) -> None:
        """Where `ports` is None, they are left to the graph's check."""
        super().__init__(owner, Formula(id))
        self._id, self._type, self._ports = id, type, ports

    def __getattr__(self, port: str) -> Wire:
        if port.startswith("_"):
            raise AttributeError(port)
        port = port[:-1] if port.endswith("_") and keyword.iskeyword(port[:-1]) else port
        if self._ports is not None and port not in self._ports:
            advice = suggest(port, self._ports, or_list="it has")
            raise AttributeError(f"the {self._type} node '{self._id}' has no port '{port}'{advice}")
        return Wire(self._owner, Formula(f"{self._id}.{port}"))

    def __dir__(self) -> list[str]:
        return list(self._ports or ())

    def __repr__(self) -> str:
        return f"<{self._type} node {self._id}>"


class Syntax:
    """The forms of an expression that Python lets no class take over."""

    def where(self, condition: Given, then: Given, otherwise: Given) -> Wire:
        """`then if condition else otherwise`."""
        return combine("{} if {} else {}", then, condition, otherwise)

    def is_in(self, item: Given, whole: Given) -> Wire:
        """`item in whole`, for a spread or a text."""
        return combine("{} in {}", item, whole)


def call(function: str, *arguments: object) -> Wire:
    return join(_listing(f"{function}(", len(arguments), ")"), arguments, enclosed=True)


def _listing(opening: str, count: int, closing: str) -> list[str]:
    return [opening, *[", "] * (count - 1), closing] if count else [opening + closing]


def combine(form: str, *operands: object) -> Wire:
    """`form` with an operand at each `{}`."""
    return join(form.split("{}"), operands)


def join(
    pieces: Sequence[str], operands: Sequence[object], *, enclosed: bool = False, owner: Owner | None = None
) -> Wire:
    """The pieces of an expression, with an operand between each two: in brackets, unless it is `enclosed`."""
    owner = owner or owner_of(operands)
    text, origins, depth = pieces[0], [(0, caller())], 0
    for operand, piece in zip(operands, pieces[1:], strict=True):
        formula = _formula_of(operand, owner)
        before, after = ("(", ")") if formula.depth and not enclosed else ("", "")
        text += before
        origins += [(len(text) + offset, origin) for offset, origin in formula.origins]
        text += formula.text + after + piece
        depth = max(depth, formula.depth)
    return Wire(owner, Formula(text, tuple(origins), depth + 1))


def owner_of(value: object) -> Owner | None:
    return next((wire._owner for wire in _wires_in(value) if wire._owner), None)


def _wires_in(value: object) -> Iterator[Wire]:
    if isinstance(value, Wire):
        yield value
    elif isinstance(value, list | tuple | dict):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _wires_in(item)


def require_own(wire: Wire, owner: Owner | None) -> None:
    if wire._owner not in (None, owner):
        raise misuse(f"{wire!r} belongs to another graph or patch; give it to a patch as an input")


def _formula_of(operand: object, owner: Owner | None) -> Formula:
    value = plain(operand)
    if isinstance(value, list):
        value = join(_listing("[", len(value), "]"), value, enclosed=True, owner=owner)
    if isinstance(value, Wire):
        require_own(value, owner)
        is_large = value._formula.depth > _DEEPEST or len(value._formula.text) > _LONGEST
        return (owner._as_node(value) if owner and is_large else value)._formula
    if isinstance(value, dict) or (isinstance(value, str) and OPEN in value):
        if owner is None:
            raise misuse("no operand here is a wire; make one with constant() or text()")
        return owner._as_node(value)._formula
    if value is None:
        raise misuse("None is no value; a default node stands in for one that is absent")
    if isinstance(value, timedelta):
        value = value.total_seconds()
    if isinstance(value, bool):
        return Formula(str(value).lower())
    if not isinstance(value, int | float | str):
        raise misuse(f"an expression cannot hold a {type(value).__name__}")
    return Formula(repr(value), depth=int(repr(value).startswith("-")))


def plain(value: object) -> Any:
    """The outermost layer of a value in Python's own types, whichever library made it."""
    if isinstance(value, Enum):
        return plain(value.value)
    if isinstance(value, Decimal):
        return plain(float(value))
    if isinstance(value, float) and not math.isfinite(value):
        raise misuse(f"a number must be finite, not {value}")
    if value is None or isinstance(value, Wire | bool):
        return value
    for base in (int, float, str):
        if isinstance(value, base):
            return base(value)
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, list | tuple | range):
        return list(value)
    try:
        converted = native(value)
    except TypeError:
        return value
    return plain(converted) if isinstance(converted, float) else converted
