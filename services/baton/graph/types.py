"""The types of ports, and how one widens to another."""

from dataclasses import dataclass
from typing import Any, Final, TypeAlias

# number: float. int and time (microseconds since 1970): int. Spread: list. Struct: dict. Absent: None.
# Values are never changed in place, so they are shared freely.
Value: TypeAlias = Any

INT_MIN: Final = -(2**63)
INT_MAX: Final = 2**63 - 1


@dataclass(frozen=True, slots=True)
class Scalar:
    name: str

    def __str__(self) -> str:
        return self.name


@dataclass(frozen=True, slots=True)
class Spread:
    item: "Type"

    def __str__(self) -> str:
        return f"spread of {self.item}"


@dataclass(frozen=True, slots=True)
class Struct:
    fields: tuple[tuple[str, "Type"], ...]

    def __str__(self) -> str:
        return "{" + ", ".join(f"{name}: {of}" for name, of in self.fields) + "}"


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


def parts(of: Type) -> tuple[Type, ...]:
    if isinstance(of, Struct):
        return tuple(field for _, field in of.fields)
    return (of.item,) if isinstance(of, Spread) else ()


def holds(of: Type, scalar: Scalar) -> bool:
    return of == scalar or any(holds(part, scalar) for part in parts(of))


def size(of: Type) -> int:
    """How many types this one is made of, itself included."""
    return 1 + sum(map(size, parts(of)))


def nesting(of: Type) -> int:
    return 1 + max(map(nesting, parts(of)), default=-1)
