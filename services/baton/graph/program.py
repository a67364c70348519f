"""A program as it has been read: its keys, its nodes and their settings."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Final, NamedTuple

from baton.graph import limits, settings
from baton.graph.bodies import Body
from baton.graph.each import Each, read_each
from baton.graph.faults import Fault, Place
from baton.graph.inference import Supplied
from baton.graph.kinds import Kind, Setting, Settings
from baton.graph.terms import Term
from baton.graph.types import Value

NAME: Final = re.compile(r"[a-z][a-z0-9-]*")
ID: Final = re.compile(r"[a-z][a-z0-9_]*")
_STAGE: Final = re.compile(r"[a-z][a-z0-9_-]*")


def _name(raw: Value) -> str:
    if not isinstance(raw, str) or not NAME.fullmatch(raw) or len(raw) > limits.NAME_LENGTH:
        raise ValueError(naming_rule("a name", raw if isinstance(raw, str) else "", "-", NAME))
    return raw


def naming_rule(what: str, given: str, joiner: str, pattern: re.Pattern[str]) -> str:
    rule = (
        f"{what} is up to {limits.NAME_LENGTH} small letters, digits and {joiner}, and starts with a letter"
    )
    mended = re.sub(r"[^a-z0-9]+", joiner, given.lower())[: limits.NAME_LENGTH]
    return f"{rule}; did you mean '{mended}'?" if pattern.fullmatch(mended) else rule


def _stage(raw: Value) -> str:
    if not isinstance(raw, str) or not _STAGE.fullmatch(raw) or len(raw) > limits.NAME_LENGTH:
        raise ValueError(naming_rule("a stage's name", raw if isinstance(raw, str) else "", "_", _STAGE))
    return raw


# Each is a field of Program too.
PROGRAM_KEYS: Final = (
    Setting("name", "What the fleet knows it by.", _name, required=True),
    Setting("trigger", "When a group of producers cycles.", settings.one_of("all", "any")),
    Setting("clock", "Where a tick's time comes from.", settings.one_of("wall", "data"), "wall"),
    Setting("on_error", "What a node's error does.", settings.one_of("skip", "pause"), "skip"),
    Setting("each", "The field or column for each value of which the graph runs.", read_each),
)
STAGE: Final = Setting("stage", "The stage of a pipeline that the node is in.", _stage)


class Outline(NamedTuple):
    """A node without its literals. Programs whose nodes have equal outlines have one *shape*."""

    id: str
    kind: Kind | None  # None for a node too broken to check against
    inputs: tuple[tuple[str, Term], ...] = ()
    settings: tuple[tuple[str, Value], ...] = ()  # those that shape
    input_places: tuple[int, ...] = ()
    functions: Supplied | None = None
    body: Body | None = None


@dataclass(frozen=True, slots=True)
class Node:
    """Programs share equal nodes, so nothing in one may be changed."""

    outline: Outline
    settings: Settings
    literals: list[Value]
    places: list[Place]
    stage: str | None = None
    body: Mapping[str, "Node"] = field(default_factory=dict)  # the nodes of its outline's body
    reads: tuple[tuple[str, str], ...] = ()  # nodes and ports
    calls: tuple[tuple[str, int], ...] = ()  # operators, and how many arguments each is given
    written: Outline | None = None  # if that differs: before its wires were led through patches
    numerals: Mapping[int, int] = field(default_factory=dict)  # offsets in its expression -> their literals

    @property
    def terms(self) -> int:
        return len(self.literals) + len(self.places) - 1

    def same_as(self, other: "Node") -> bool:
        """Whether an edit from one to the other keeps the node's state."""
        if (self.settings, self.literals, self.body.keys()) != (
            other.settings,
            other.literals,
            other.body.keys(),
        ):
            return False
        if not all(node.same_as(other.body[id]) for id, node in self.body.items()):
            return False
        if self.outline.kind and self.outline.kind.stateful:  # what is inside a patch upstream may change
            return (self.written or self.outline) == (other.written or other.outline)
        return self.outline == other.outline


@dataclass(frozen=True, slots=True)
class Program:
    name: str
    trigger: str | None
    clock: str
    on_error: str
    each: Each | None
    nodes: Mapping[str, Node]  # by id, sorted
    definition: Value
    offered: frozenset[str] = frozenset()  # the nodes behind patches' outputs, which need no reader
    warnings: tuple[Fault, ...] = ()
    shipped_ports: tuple[tuple[str, str, Place], ...] = ()  # the outputs of shipped patches that it reads
    inlined_bytes: int = 0  # of the patches that have been written out for it

    @property
    def stages(self) -> dict[str, str]:
        """The stage of each node that names one."""
        return {id: node.stage for id, node in self.nodes.items() if node.stage}
