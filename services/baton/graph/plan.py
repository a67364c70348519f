"""A checked shape: its nodes with their types, and what runs when."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Final, NamedTuple

from baton.graph import wiring
from baton.graph.bodies import Mode
from baton.graph.faults import Place
from baton.graph.kinds import Kind, Rule
from baton.graph.types import Type

# A cycle is described by a mask of what started it: this bit, and one for each source.
START: Final = 1


class Finding(NamedTuple):
    """A fault or warning of a shape, at the `at`th place of a node, or of a node in its body."""

    node: str
    at: int
    cause: str
    inside: tuple[Place, ...] = ()  # leads on into the patches that are called there
    within: tuple[str, ...] = ()  # the ids that lead from `node` down through bodies


class ShapeError(Exception):
    def __init__(self, findings: Sequence[Finding], groups: Sequence[Sequence[str]]) -> None:
        super().__init__(findings)
        self.findings, self.groups = findings, groups


@dataclass(frozen=True)
class Region:
    """A graph that one node drives, with a table for each of its instances."""

    mode: Mode
    plan: "Plan"
    lifted: bool  # the graph is the node itself, which was given a spread in place of a single value
    inputs: tuple[str, ...]  # the names of the node's inputs, in the order in which they are handed over
    inlets: Mapping[str, str]  # input -> the id that stands for it inside
    sliced: frozenset[str]  # the inputs of which each instance gets one item
    outputs: Mapping[str, tuple[str, str]]  # port -> the id and port inside
    keys: Mapping[str, str]  # port -> the port that tells which instances its items come from

    @property
    def stateful(self) -> bool:
        return self.lifted or self.mode is Mode.KEYS or self.plan.stateful

    @property
    def carried(self) -> list[str]:
        """The outputs that replace the inputs of the same name after each round."""
        return [port for port in self.outputs if port in self.inputs] if self.mode.carries else []

    def is_pulse(self, port: str) -> bool:
        id, inner = self.outputs[port]
        return inner in self.plan.nodes[id].pulses


@dataclass(frozen=True)
class PlannedNode:
    id: str
    kind: Kind
    rules: Sequence[Rule]  # typed
    takes: Mapping[str, Type]  # its inputs
    ports: Mapping[str, Type]
    wired: frozenset[str]
    bit: int  # set in the cycles that it starts, as a producer or by its timer
    start_bit: int  # for a node downstream of no producer: set in the cycle in which it first runs
    runs_on: int
    follows: int  # the start cycles that change its inputs without running it
    rests_on: int  # the cycles after which a pulse that it shows has ended
    pulses: frozenset[str] = frozenset()  # the ports that may change then
    region: Region | None = None

    @property
    def stateful(self) -> bool:
        return self.region.stateful if self.region else self.kind.stateful


@dataclass(frozen=True)
class Plan:
    nodes: Mapping[str, PlannedNode]  # in the order in which they run
    readers: wiring.Edges
    groups: Sequence[Sequence[str]]  # of producers
    warnings: Sequence[Finding]
    results: frozenset[str] = frozenset()  # in a body, the nodes that are read from outside

    @property
    def stateful(self) -> bool:
        return any(node.stateful for node in self.nodes.values())
