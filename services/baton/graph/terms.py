"""Terms: the few forms that every input, expression and node kind is written in.

A term holds neither the user's values nor positions, only their numbers within its node (`index`, `at`).
So programs that differ only in literals have equal terms, and share their checks and code.
"""

from collections.abc import Callable, Iterator
from typing import Any, Final

import msgspec

from baton.graph.types import BOOL, INT_MAX, NOTHING, Type, Value


class Term(msgspec.Struct, frozen=True, cache_hash=True):
    pass


class Literal(Term, frozen=True):
    index: int
    of: Type


class Wire(Term, frozen=True):
    node: str
    port: str
    at: int


class SpreadOf(Term, frozen=True):
    items: tuple[Term, ...]
    at: int = 0
    absent: bool = False  # its types show that it never has a value


class StructOf(Term, frozen=True):
    names: tuple[str, ...]
    items: tuple[Term, ...]


class Field(Term, frozen=True):
    """A field of its one item."""

    items: tuple[Term]
    name: str
    at: int = 0
    or_itself: bool = False  # an input is read like a node, so its `value` is itself unless it has that field
    owner: str = ""  # if it is written like a port: the node, in words, and the ports that it does have
    ports: tuple[str, ...] = ()


class As(Term, frozen=True):
    """Its one item, which must widen to the type that is declared for it."""

    items: tuple[Term]
    of: Type
    what: str  # the input or output, in words
    at: int = 0


class Apply(Term, frozen=True):
    """An operator or function. Absent if any argument is."""

    operator: str
    items: tuple[Term, ...]
    at: int = 0


class Logic(Term, frozen=True):
    """`and` or `or`, where an absent side matters only if the others do not decide."""

    operator: str
    items: tuple[Term, ...]
    at: int = 0


class Choice(Term, frozen=True):
    """`items` are a condition, the value if it is true, and the value if it is false."""

    items: tuple[Term, Term, Term]
    at: int = 0


class Formatted(Term, frozen=True):
    """A spread of its items as texts, each by its format spec. Never absent."""

    items: tuple[Term, ...]
    specs: tuple[str, ...]
    places: tuple[int, ...]


# Users cannot write the rest; node kinds do.


class First(Term, frozen=True):
    """The first item that is present."""

    items: tuple[Term, ...]


class Present(Term, frozen=True):
    items: tuple[Term]


class Fixed(Term, frozen=True):
    """A constant of the node kind. It is written into the source."""

    value: Value
    of: Type


class Set(Term, frozen=True):
    """The value of one of the node's settings."""

    name: str
    of: Type


class Own(Term, frozen=True):
    """One of the node's own ports, as it stands."""

    port: str


class Now(Term, frozen=True):
    """The cycle's time."""


class Given(Term, frozen=True):
    """A producer's port, which the synchroniser sets."""

    of: Type


class Step(Term, frozen=True):
    """A kernel called on the node's slices of the float and int buffers."""

    kernel: Callable[..., Any]
    items: tuple[Term, ...] = ()


class Emit(Term, frozen=True):
    """`items` are the value to emit and, if there is one, the condition."""

    items: tuple[Term, ...]


ABSENT: Final = Fixed(None, NOTHING)
FALSE: Final = Fixed(False, BOOL)
TRUE: Final = Fixed(True, BOOL)
OPEN_END: Final = INT_MAX + 1  # the bound that a slice leaves out; no int is this large


def when(condition: Term, then: Term, otherwise: Term = ABSENT) -> Term:
    return Choice((condition, then, otherwise))


def first(*items: Term) -> Term:
    return First(items)


def present(item: Term) -> Term:
    return Present((item,))


def apply(operator: str, *items: Term) -> Term:
    return Apply(operator, items)


def step(kernel: Callable[..., Any], *items: Term) -> Term:
    return Step(kernel, items)


def walk(term: Term) -> Iterator[Term]:
    """A term and all that it is made of."""
    stack = [term]
    while stack:
        yield (term := stack.pop())
        stack.extend(reversed(getattr(term, "items", ())))


def rewritten(term: Term, change: Callable[[Term], Term]) -> Term:
    """The term with each of its parts changed, the innermost first."""
    if items := getattr(term, "items", ()):
        term = msgspec.structs.replace(term, items=tuple([rewritten(item, change) for item in items]))
    return change(term)


def wires(term: Term) -> Iterator[Wire]:
    return (part for part in walk(term) if isinstance(part, Wire))
