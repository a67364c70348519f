"""Runs a moment again, and tells it step by step. The steps are numbered as `baton compile` lists them."""

import copy
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from enum import StrEnum, auto
from functools import cached_property
from typing import Any, NamedTuple

from baton.compiler import Compiled
from baton.compiler.shapes import Log, Shape
from baton.compiler.stages import steps_of
from baton.compiler.stepped import stepped_cycle
from baton.graph import wiring
from baton.graph.kinds import ProducerKind
from baton.graph.plan import START, PlannedNode
from baton.graph.types import Value
from baton.runtime import tables
from baton.runtime.errors import NodeError, PausedError
from baton.runtime.instance import Instance
from baton.runtime.moments import Moment
from baton.runtime.outputs import Emitted

Table = dict[str, dict[str, Value]]
Changes = Mapping[str, Mapping[str, Value]]  # by node and port, as the table holds them; None is absent
Cycle = Callable[[Any, int, int, list[int], Any], None]


class Outcome(StrEnum):
    TICKED = auto()  # a producer with news: a tick, or that it is stale
    RAN = auto()
    FAILED = auto()
    SKIPPED = auto()
    NOT_REACHED = auto()  # the program paused at an earlier step


class Step(NamedTuple):
    number: int  # from 1
    node: str
    outcome: Outcome
    values: dict[str, Value]  # its ports afterwards, as the table shows them
    emitted: Emitted | None
    errors: list[NodeError]  # also those of the nodes inside it


@dataclass
class Trace:
    moment: Moment
    ran: int  # the bits of what started the cycle
    first: Table  # before any node: the last cycle's pulses have ended, and no tick shows yet
    last: Table  # at the end, or where it paused
    emitted: list[Emitted]
    errors: list[NodeError]
    paused: NodeError | None
    instance: Instance  # it can go on from the end of the cycle or, if that paused, from before it
    held: Any  # the compiled table from which `last` was read

    @cached_property
    def numbers(self) -> dict[str, int]:
        """The step of each node."""
        return steps_of(self.moment.compiled.shape)

    @cached_property
    def reached(self) -> int:
        """The last step that it came to."""
        return self.numbers[self.owner(self.paused.node)] if self.paused else len(self.numbers)

    def owner(self, id: str) -> str:
        """The node itself, or the `map`, `loop` or `reduce` that it is in."""
        while id not in self.numbers:
            id = id[: id.rindex("/")]
        return id

    def table(self, step: int | None = None) -> Table:
        """After that step; by default at the end. A node sets only its own ports, so one run tells all."""
        if step is None or step >= self.reached:
            return self.last
        ids = self.last | self.first
        views = ((id, self.last if self.numbers[self.owner(id)] <= step else self.first) for id in ids)
        return {id: view[id] for id, view in views if id in view}

    @cached_property
    def steps(self) -> list[Step]:
        return list(self._steps())

    def _steps(self) -> Iterator[Step]:
        emitted, errors = {each.output: each for each in self.emitted}, dict[str, list[NodeError]]()
        for error in self.errors:
            errors.setdefault(self.owner(error.node), []).append(error)
        for id, number in self.numbers.items():
            node, values = self.moment.compiled.shape.plan.nodes[id], self.last[id]
            if number > self.reached:
                outcome, values = Outcome.NOT_REACHED, self.first[id]
            else:
                outcome = Outcome.FAILED if id in errors else self._outcome(node)
            yield Step(number, id, outcome, values, emitted.get(id), errors.get(id, []))

    def _outcome(self, node: PlannedNode) -> Outcome:
        if isinstance(node.kind, ProducerKind):
            return Outcome.TICKED if node.bit & self.ran else Outcome.SKIPPED
        return Outcome.RAN if node.runs_on & self.ran else Outcome.SKIPPED


def trace(moment: Moment, changes: Changes | None = None, after: int = 0) -> Trace:
    """Unless something is to change, as in `changed`, the very code that ran live runs."""
    compiled = changed(moment.compiled, moment.number, changes, after) if changes else moment.compiled
    # A change inside a chain stays on view only if the chain is not worked out again.
    viewed = _unchained(compiled) if changes else compiled
    seen: list[tuple[int, Table, Any]] = []

    def noting(table: Any, ran: int, now: int, fault: list[int], log: Log) -> None:
        seen.append((ran, tables.view_table(compiled, table), table))
        compiled.shape.cycle(table, ran, now, fault, log)

    instance, paused = moment.restored(_with_cycle(compiled, noting)), None
    before = instance.table()
    try:
        moment.drive(instance)
    except PausedError as stop:
        paused = stop.error
    ((ran, first, held),), instance.compiled = seen, moment.compiled
    for id in instance.producers:
        if compiled.shape.plan.nodes[id].bit & ran:
            first[id] = before[id] | {"ticked": False}
    last = tables.view_table(viewed, held)
    return Trace(moment, ran, first, last, instance.emitted, instance.errors, paused, instance, held)


def changed(compiled: Compiled, cycle: int, changes: Changes, after: int = 0) -> Compiled:
    """The same program, but for these changes in the cycle of that number.

    They are made after the step `after`; to a node whose step is later, after its own. They change ports and
    not state: nodes that follow read a changed `mean`, and the window stays. Only a producer's `value`, in a
    cycle that takes its tick, replaces that tick too.
    """
    shape, numbers, due = compiled.shape, steps_of(compiled.shape), dict[int, list[str]]()
    for id in changes:
        due.setdefault(max(min(after, len(numbers)), numbers[id]), []).append(id)

    def changing(table: Any, ran: int, now: int, fault: list[int], instance: Instance) -> None:
        if instance.cycle != cycle:
            shape.cycle(table, ran, now, fault, instance)
            return

        def passed(step: int) -> None:
            for id in due.get(step, ()):
                _change(shape, instance, table, id, changes[id])

        shape.reveal(table, START, fault)
        renewed = wiring.reachable(changes, shape.plan.readers)
        stepped_cycle(shape)(table, ran, now, fault, instance, passed, renewed)

    return _with_cycle(compiled, changing)


def _change(shape: Shape, instance: Instance, table: Any, id: str, values: Mapping[str, Value]) -> None:
    ports, tick = shape.layout.ports[id], values.get("value")
    if tick is not None and (producer := instance.producers.get(id)) and getattr(table, ports["ticked"]):
        producer.last, producer.fresh = tick, True
        if producer.window:
            producer.window[-1] = tick
        producer.show(table)
    for port, value in values.items():
        setattr(table, ports[port], value)


def _with_cycle(compiled: Compiled, cycle: Cycle) -> Compiled:
    shape = copy.copy(compiled.shape)
    shape.cycle = cycle
    return replace(compiled, shape=shape)


def _unchained(compiled: Compiled) -> Compiled:
    shape = copy.copy(compiled.shape)
    shape.layout = copy.copy(shape.layout)
    shape.layout.elided = []
    return replace(compiled, shape=shape)
