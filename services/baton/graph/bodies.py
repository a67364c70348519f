"""The patch that a `map`, `loop` or `reduce` node holds. It is planned as a graph of its own."""

from collections.abc import Collection, Iterator
from enum import Enum, auto
from typing import TYPE_CHECKING, ClassVar, Final, NamedTuple

from baton.graph.kinds import Kind, Rule, Settings, Use
from baton.graph.terms import Term

if TYPE_CHECKING:
    from baton.graph.program import Outline

# Names that mean something to the node that holds a body.
KEY: Final = "key"
INDEX: Final = "index"
WHILE: Final = "while"
ROUNDS: Final = "rounds"
# An input that a keyed map is given unasked: the feed of its key that the message at hand has no field for.
LACKING: Final = "_lacking"

MOST_INSTANCES: Final = 100_000
MOST_ROUNDS: Final = 1_000_000
DEEPEST: Final = 8  # bodies within bodies


class Mode(Enum):
    SLICES = auto()  # an instance for each slice
    KEYS = auto()  # an instance for each key
    LOOP = auto()  # one instance, run while a condition holds
    REDUCE = auto()  # one instance, run once for each slice

    @property
    def carries(self) -> bool:
        """Whether the outputs of one round are inputs of the next."""
        return self in (Mode.LOOP, Mode.REDUCE)


class Body(NamedTuple):
    """A patch without its literals. Its ids are its own, and no wire leaves it."""

    patch: str
    outlines: tuple["Outline", ...]
    inputs: tuple[tuple[str, str], ...]  # name -> the id of an inlet
    outputs: tuple[tuple[str, str], ...]  # name -> the id of the node whose `value` it is


class BodyKind(Kind):
    """A kind that runs a patch. Its ports and rules follow from that patch, so the planner makes them."""

    body = True
    supplies = (INDEX,)
    mode: ClassVar[Mode]

    def rules(self, use: Use) -> Iterator[Rule]:
        return iter(())


class Inlet(Kind):
    """Stands for an input inside a body. The node that holds the body gives it its type and its values."""

    name = "input"

    def ports(self, settings: Settings) -> Collection[str]:
        return ("value",)

    def rules(self, use: Use) -> Iterator[Rule]:
        return iter(())


INLET: Final = Inlet()


class Drive(Term, frozen=True):
    """Hands `items` to the node's region, and runs it; or, with no `arrivals`, ends its pulses."""

    items: tuple[Term, ...]
    arrivals: tuple[Term, ...] | None = None  # for each item, whether it is new in this cycle
    room: int | None = None  # the bytes of text that the region may make, as in `Bounded`


class Gathered(Term, frozen=True):
    """What the node's region gives for one of its ports."""

    port: str


def own_input(name: str) -> str:
    """Another such input: whether the input `name` came with the key at hand."""
    return f"_own_{name}"


def keys_port(port: str) -> str:
    return "keys" if port == "value" else f"{port}_keys"
