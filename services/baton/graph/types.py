"""The types of ports, and how one widens to another."""

from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any, ClassVar, Final, TypeAlias

# number: float. int and time (microseconds since 1970): int. Spread: list. Struct: dict. Absent: None.
# Values are never changed in place, so they are shared freely.
Value: TypeAlias = Any

INT_MIN: Final = -(2**63)
INT_MAX: Final = 2**63 - 1
_SHOWN_LENGTH: Final = 200


@dataclass(frozen=True, slots=True)
class Scalar:
    name: str
    size: ClassVar[int] = 1  # how many types this one is made of, itself included
    nesting: ClassVar[int] = 0

    def __str__(self) -> str:
        return self.name


class _Compound:
    """Thousands of ports may share one large type, so what takes a walk through it is worked out once."""

    @cached_property
    def size(self) -> int:
        return 1 + sum(part.size for part in parts(self))

    @cached_property
    def nesting(self) -> int:
        return 1 + max((part.nesting for part in parts(self)), default=-1)


@dataclass(frozen=True)
class Spread(_Compound):
    item: "Type"

    def __str__(self) -> str:
        return f"spread of {self.item}"


@dataclass(frozen=True)
class Struct(_Compound):
    fields: tuple[tuple[str, "Type"], ...]

    @cached_property
    def _hash(self) -> int:
        return hash(self.fields)

    def __hash__(self) -> int:
        return self._hash

    def __str__(self) -> str:
        shown = ", ".join(f"{name:.60}: {of}" for name, of in self.fields[:_SHOWN_LENGTH])
        return f"{{{shown}}}" if len(shown) <= _SHOWN_LENGTH else f"{{{shown[:_SHOWN_LENGTH]}...}}"


Type: TypeAlias = Scalar | Spread | Struct

NUMBER: Final = Scalar("number")
INT: Final = Scalar("int")
BOOL: Final = Scalar("bool")
TEXT: Final = Scalar("text")
TIME: Final = Scalar("time")
JSON: Final = Scalar("json")
# The type of what is always absent, and of the items of `[]`. Inference around a loop starts from it.
NOTHING: Final = Scalar("nothing")
# In an operator's signature: whichever type its arguments share.
ANY: Final = Scalar("any")

SCALARS: Final = {of.name: of for of in (NUMBER, INT, BOOL, TEXT, TIME, JSON)}


@lru_cache(maxsize=1024)
def join(a: Type, b: Type) -> Type | None:
    """The narrowest type that holds both, if there is one."""
    if a == b or b == NOTHING:
        return a
    if a == NOTHING:
        return b
    # Wrapping json in more json is left out: around a loop, the value would grow for ever.
    if JSON in (a, b) and not holds(b if a == JSON else a, JSON):
        return JSON
    if isinstance(a, Spread) or isinstance(b, Spread):
        item = join(item_of(a), item_of(b))
        return item and Spread(item)
    if isinstance(a, Struct) and isinstance(b, Struct):
        return _join_structs(a, b)
    return NUMBER if {a, b} == {INT, NUMBER} else None


def _join_structs(a: Struct, b: Struct) -> Struct | None:
    others = dict(b.fields)
    if others.keys() != dict(a.fields).keys():
        return None
    fields = [(name, joined) for name, of in a.fields if (joined := join(of, others[name]))]
    return Struct(tuple(fields)) if len(fields) == len(others) else None


def widens(narrow: Type, wide: Type) -> bool:
    return join(wide, narrow) == wide


def item_of(of: Type) -> Type:
    """A single value serves as a spread of one."""
    return of.item if isinstance(of, Spread) else of


def depth(of: Type) -> int:
    """How many spreads deep a type is."""
    return 1 + depth(of.item) if isinstance(of, Spread) else 0


def innermost(of: Type) -> Type:
    return innermost(of.item) if isinstance(of, Spread) else of


def spread_to(of: Type, levels: int) -> Type:
    return Spread(spread_to(of, levels - 1)) if levels > 0 else of


def parts(of: Type | _Compound) -> tuple[Type, ...]:
    if isinstance(of, Struct):
        return tuple(field for _, field in of.fields)
    return (of.item,) if isinstance(of, Spread) else ()


@lru_cache(maxsize=1024)
def holds(of: Type, scalar: Scalar) -> bool:
    return of == scalar or any(holds(part, scalar) for part in parts(of))
