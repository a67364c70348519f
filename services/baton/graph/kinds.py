"""How a node kind is declared. Its checks, its docs and its code all come from one declaration."""

from collections.abc import Callable, Collection, Hashable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any, ClassVar, Final, NamedTuple

from baton.graph.faults import Place
from baton.graph.inputs import Scope, read_input
from baton.graph.operators import Overload
from baton.graph.settings import Reader
from baton.graph.terms import Term
from baton.graph.times import NEVER
from baton.graph.types import Type, Value

Settings = Mapping[str, Value]

# A node that sets this port is run again at that time.
WAKE: Final = "_wake"
# Any node has this port if it is wired: the cause, if the node failed when it last ran.
ERROR: Final = "_error"


class Input(NamedTuple):
    name: str
    doc: str
    of: Type | None = None  # None takes any type
    required: bool = True
    late: bool = False  # read only once the cycle is over, so a loop may pass through it
    read: Callable[[Value, Place, Scope], Term] = read_input


class Setting(NamedTuple):
    name: str
    doc: str
    read: Reader
    default: Value = None
    required: bool = False
    shapes: bool = False  # its value changes the node's ports or types


class Rule(NamedTuple):
    """How one port gets its value. A port whose name starts with `_` is the node's own business."""

    port: str
    term: Term  # when the node runs
    resting: Term | None = None  # at the start and after an edit; by default the port keeps its value
    pulse: bool = False  # goes back to `resting` when its cycle is over
    late: bool = False  # set once all nodes of the cycle have run


def shown(port: str, term: Term) -> Rule:
    """A port that changes no state, and so can be worked out at any time."""
    return Rule(port, term, term)


@dataclass(frozen=True)
class Use:
    """All that a node's rules may depend on; literals and most settings are left out."""

    inputs: Mapping[str, Term]
    settings: Settings  # those that shape
    wired: Collection[str]


class Migration(NamedTuple):
    """Converts plain data from the format before to a new one, and back. Each may change what it is given."""

    up: Callable[[Value], Value]
    down: Callable[[Value], Value]


class Keeping(NamedTuple):
    """What a node keeps through an edit of it."""

    what: str  # follows "it keeps"
    is_whole: bool = True  # it then has all that it would have had with the new settings from the start


class Change(NamedTuple):
    """An edit of a node that keeps its state."""

    before: Settings
    after: Settings
    inputs: Collection[str]  # those that it has now
    now: int
    reclocked: bool = False  # the program's `clock` has changed

    def touches(self, *settings: str) -> bool:
        return any(self.before[name] != self.after[name] for name in settings)


class SettingError(ValueError):
    def __init__(self, key: str | None, cause: str) -> None:
        super().__init__(cause)
        self.key = key


class Kind:
    """A kind of node. A subclass's docstring is its entry in the manual."""

    name: ClassVar[str]
    inputs: ClassVar[tuple[Input, ...]] = ()
    settings: ClassVar[tuple[Setting, ...]] = ()
    outputs: ClassVar[Mapping[str, str]] = {}  # port -> doc
    stateful: ClassVar[bool] = False
    starts: ClassVar[bool] = False  # it runs at its start even if a producer feeds it, to set its timer
    body: ClassVar[bool] = False  # its setting `patch` names a patch, whose inputs it takes beside its own
    supplies: ClassVar[tuple[str, ...]] = ()  # inputs of that patch which it fills in if they are not given
    # YAML of a program that shows the kind as its node `it`. It leaves out its name, its trigger, its output
    # and the feeds that it may read: `x` and `y` (numbers), `n` (int), `on` (bool) and `word` (text).
    example: ClassVar[str] = ""
    # By the format that changed a saved node: its `ports`, and as `memory` what `save` gives.
    migrations: ClassVar[Mapping[int, Migration]] = {}
    # The settings and inputs that an edit may change without starting the node afresh.
    adjustable: ClassVar[tuple[str, ...]] = ()

    def settle(self, settings: dict[str, Value], given: Collection[str]) -> None:
        """Check keys against each other, raising SettingError, and finish reading the settings."""

    def ports(self, settings: Settings) -> Collection[str]:
        return self.outputs

    def keeps(self, settings: Settings) -> int:
        """How many values the node's window holds when full; an estimate where the data decides."""
        return 0

    def wakes(self, settings: Settings) -> bool:
        """For a kind that has the port WAKE: whether, with these settings, it ever starts a cycle."""
        return True

    def keeping(self, before: Settings, after: Settings) -> Keeping | None:
        """For an edit of what is `adjustable`. None if the node must start afresh after all."""
        return Keeping("its state")

    def adjust(self, saved: Value, change: Change) -> None:
        """Make a saved node fit its new settings. It may change the node's own maps, but no list in them."""

    def rules(self, use: Use) -> Iterable[Rule]:
        """The node's ports, in the order in which they are worked out."""
        raise NotImplementedError


class NumericKind(Kind):
    """A kind whose state is a slice of floats and a slice of ints, which only its kernels touch."""

    stateful = True

    def allocate(
        self, settings: Settings, wired: Collection[str], saved: Value
    ) -> tuple[list[float], list[int]]:
        """Lay out a node's slices, from what `save` gave or, if that is None, afresh."""
        raise NotImplementedError

    def save(self, floats: list[float], ints: list[int]) -> Value:
        """The state as plain data that does not depend on the layout."""
        raise NotImplementedError

    def crowded(self, settings: Settings) -> Callable[[list[int]], bool] | None:
        """For slices that can fill up: what tells that they must be laid out anew before the next cycle."""
        return None


class MemoryKind(Kind):
    """A kind whose state is one Python object, which its steps take as `memory` and change in place."""

    stateful = True

    def allocate(self, settings: Settings, wired: Collection[str], saved: Value) -> Any:
        """Make a node's memory, from what `save` gave or, if that is None, afresh. `saved` stays as it is."""
        raise NotImplementedError

    def save(self, memory: Any) -> Value:
        """The state as plain data, which later steps do not change."""
        raise NotImplementedError


class ProducerKind(Kind):
    stateful = True

    def source(self, settings: Settings) -> Hashable:
        """Producers with equal sources tick together."""
        raise NotImplementedError

    def next_tick(self, settings: Settings, after: int) -> int:
        """When a producer that ticks by itself next does so, given its last tick or its start."""
        return NEVER


class Library(NamedTuple):
    kinds: Mapping[str, Kind]
    operators: Mapping[str, list[Overload]]
