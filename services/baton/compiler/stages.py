"""Cuts a compiled program into stages, with push and pull nodes between them.

Each stage has the whole program's plan, in which the other stages' nodes are hollow. So every node keeps its
step, and a cycle is described by the same bits in every stage.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import lru_cache
from typing import Any, Final

import msgspec

from baton.compiler import Compiled
from baton.compiler.shapes import Shape
from baton.graph.kinds import WAKE, Kind, ProducerKind, Rule
from baton.graph.plan import START, Plan, PlannedNode
from baton.graph.program import Node, Outline
from baton.graph.stages import cut_of
from baton.graph.terms import Given, wires
from baton.graph.types import BOOL, Value

Ports = Mapping[str, Sequence[str]]  # by node

PUSH: Final = "_push"  # the id under which a stage's push nodes keep their state
_SENT: Final = "_sent"
_ALWAYS: Final = -1
_KINDS_OF_CYCLE: Final = 64  # for which a stage remembers what to push
_encode: Final = msgspec.msgpack.Encoder().encode
_decode: Final = msgspec.msgpack.Decoder(tuple[tuple[str, ...], dict[str, Any]]).decode


class _Hollow(Kind):
    """A node of another stage. Its pull node sets those of its ports that are read here or further on."""

    name = "pull"


class _Push(Kind):
    name = "push"


HOLLOW: Final = _Hollow()
_PUSH: Final = _Push()


class StageShape(Shape):
    """A cycle is pushed by names, not by bits or attributes, as another release may pull it."""

    def __init__(self, uncut: Shape, of: Mapping[str, int], index: int, count: int) -> None:
        whole = uncut.plan
        self.uncut, self.of, self.index, self.steps = uncut, of, index, steps_of(uncut)
        self.pushes = index + 1 < count
        self.pulled, self.pushed = _crossing(whole, of, index), _crossing(whole, of, index + 1)
        super().__init__(self._planned(whole))
        self._bits = dict(_starters(whole))
        self._pulling = {name: attribute for _, name, attribute in self._ports(self.pulled)}
        self._pushing = [
            (_changes_on(whole.nodes[id]), name, attribute)
            for id, name, attribute in self._ports(self.pushed)
        ]
        if self.pushes:
            self.cycle = self._with_push(self.cycle)

    def runs(self, id: str) -> bool:
        return self.of.get(id) == self.index

    def _planned(self, whole: Plan) -> Plan:
        nodes = {id: node if self.runs(id) else self._hollowed(node) for id, node in whole.nodes.items()}
        sent = [Rule(_SENT, Given(BOOL))]
        nodes[PUSH] = PlannedNode(PUSH, _PUSH, sent, {}, {_SENT: BOOL}, frozenset(), 0, 0, 0, 0, 0)
        readers = {id: [*each, PUSH] if id in self.pushed else each for id, each in whole.readers.items()}
        return replace(
            whole, nodes=nodes, readers=readers | {PUSH: []}, groups=() if self.index else whole.groups
        )

    def _hollowed(self, node: PlannedNode) -> PlannedNode:
        bit = 0 if isinstance(node.kind, ProducerKind) else node.bit
        ports = [*self.pulled.get(node.id, ()), *([WAKE] if bit else [])]  # a timer that is never set
        rules = [Rule(port, Given(node.ports[port])) for port in ports]
        return replace(node, kind=HOLLOW, rules=rules, bit=bit)

    def _ports(self, ports: Ports) -> Iterator[tuple[str, str, str]]:
        return ((id, f"{id}.{port}", self.layout.ports[id][port]) for id in ports for port in ports[id])

    def _with_push(self, cycle: Callable[..., None]) -> Callable[..., None]:
        sent, bits, pushing = self.layout.ports[PUSH][_SENT], self._bits, self._pushing

        @lru_cache(maxsize=_KINDS_OF_CYCLE)
        def what(ran: int, since_sent: bool | None) -> tuple[list[str], list[tuple[str, str]]]:
            """All ports the first time, and then those that the cycle may have changed."""
            ports = [(name, attribute) for mask, name, attribute in pushing if ran & mask or not since_sent]
            return [name for name, bit in bits.items() if ran & bit], ports

        def cycle_and_push(table: Any, ran: int, now: int, fault: list[int], log: Any) -> None:
            cycle(table, ran, now, fault, log)
            starters, ports = what(ran, getattr(table, sent))
            setattr(table, sent, True)
            log.pass_on(_encode((starters, {name: getattr(table, attribute) for name, attribute in ports})))

        return cycle_and_push

    def pull(self, table: Any, pushed: bytes) -> int:
        """Set the ports that the stage before has pushed, and give the bits of that cycle."""
        values: dict[str, Value]
        starters, values = _decode(pushed)
        for name, value in values.items():
            if attribute := self._pulling.get(name):
                setattr(table, attribute, value)
        ran = 0
        for name in starters:
            ran |= self._bits.get(name, 0)
        return ran


def steps_of(uncut: Shape) -> dict[str, int]:
    """The nodes, numbered in the order in which they run."""
    return {id: step for step, id in enumerate(uncut.layout.ports, 1)}


def stage_names(compiled: Compiled) -> tuple[str, ...]:
    return cut_of(compiled.program, compiled.shape.plan).names


def stage_of(compiled: Compiled, index: int) -> Compiled:
    """A program with no cut is its own first stage."""
    if len((cut := cut_of(compiled.program, compiled.shape.plan)).names) == 1:
        return compiled
    return _as_stage(compiled, _shape_of(compiled.shape, tuple(cut.of.items()), index, len(cut.names)))


def with_later_stages(stage: Compiled) -> Compiled:
    """A stage and all after it as one, which pushes nothing."""
    if not isinstance(shape := stage.shape, StageShape):
        return stage
    of = tuple((id, min(index, shape.index)) for id, index in shape.of.items())
    return _as_stage(stage, _shape_of(shape.uncut, of, shape.index, shape.index + 1))


def _as_stage(compiled: Compiled, shape: StageShape) -> Compiled:
    program = compiled.program
    unlike_any = {"revision": object()}  # so that no edit keeps it, and all ports are pushed again
    nodes = {**program.nodes, PUSH: Node(Outline(PUSH, _PUSH), unlike_any, [], [])}
    return replace(compiled, program=replace(program, nodes=nodes), shape=shape)


@lru_cache(maxsize=256)
def _shape_of(whole: Shape, of: tuple[tuple[str, int], ...], index: int, count: int) -> StageShape:
    return StageShape(whole, dict(of), index, count)


def _crossing(whole: Plan, of: Mapping[str, int], index: int) -> Ports:
    """The ports of the stages before this one that it, or one after it, reads; in the order of steps."""
    rules = (rule for id, node in whole.nodes.items() if of[id] >= index for rule in node.rules)
    terms = (term for rule in rules for term in (rule.term, rule.resting) if term)
    read = {(wire.node, wire.port) for term in terms for wire in wires(term) if of[wire.node] < index}
    ports = {id: [port for port in node.ports if (id, port) in read] for id, node in whole.nodes.items()}
    return {id: each for id, each in ports.items() if each}


def _changes_on(node: PlannedNode) -> int:
    """A pulse ends between cycles, so what may show one is pushed in all."""
    return _ALWAYS if node.rests_on else node.runs_on | node.follows


def _starters(whole: Plan) -> Iterator[tuple[str, int]]:
    yield "", START
    for id, node in whole.nodes.items():
        if node.bit:
            yield id, node.bit
        if node.start_bit > START:
            yield f"start of {id}", node.start_bit
