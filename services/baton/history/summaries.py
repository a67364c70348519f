"""Sums up those of a replay's cycles that a query asks for."""

from collections import deque
from collections.abc import Iterator, Sequence
from typing import Final, Literal, NamedTuple

import msgspec

from baton.compiler import Compiled
from baton.graph.faults import printable, suggest
from baton.graph.times import NEVER
from baton.graph.types import Value
from baton.history.conditions import Condition, ConditionError
from baton.history.replay import Observer, Sighting
from baton.runtime.errors import NodeError
from baton.runtime.outputs import Emitted
from baton.runtime.why.causes import causes_of, starters

Table = dict[str, dict[str, Value]]

_encode: Final = msgspec.json.Encoder().encode


class Query(NamedTuple):
    """Every bound is inclusive."""

    first: int = 0
    last: int = NEVER
    since: int = -NEVER
    until: int = NEVER
    key: str | None = None
    where: str = ""
    only_outputs: bool = False
    show: Sequence[str] = ()

    def check(self, compiled: Compiled) -> None:
        """Raises ConditionError if it makes no sense for that revision."""
        if self.key is not None and not compiled.program.each:
            raise ConditionError("it has no keys, as it has no 'each'")
        if self.where:
            try:
                Condition(self.where, compiled)
            except ConditionError as error:
                raise ConditionError(f"the condition cannot be used: {error}") from None
        ports = compiled.shape.layout.ports
        for name in self.show:
            node, _, port = name.partition(".")
            if any(node.startswith((f"{id}/", f"{id}[")) for id in compiled.shape.bodies):
                continue
            if node not in ports:
                raise ConditionError(f"there is no node '{printable(node[:80])}'{suggest(node, ports)}")
            if port and port not in (shown := [each for each in ports[node] if not each.startswith("_")]):
                advice = suggest(port, shown, or_list="it computes")
                raise ConditionError(f"'{node}' computes no port '{printable(port[:80])}'{advice}")


class Cause(NamedTuple):
    kind: Literal["start", "tick", "stale", "timer"]
    node: str = ""
    value: bytes = b"null"  # JSON


class Summary(NamedTuple):
    number: int
    time: int
    revision: int
    key: str | None
    causes: list[Cause]
    outputs: list[Emitted]
    errors: list[NodeError]
    values: bytes  # a JSON object
    silent: bool
    paused: bool

    @property
    def size(self) -> int:
        return len(self.values) + sum(
            map(len, [*(each.value for each in self.causes), *(each.value for each in self.outputs)])
        )


class Summariser(Observer):
    def __init__(self, query: Query, *, most: int = NEVER, newest: int | None = None) -> None:
        """It ends once it has found `most`, and of those that are not taken keeps the `newest` so many."""
        self.searched, self.first = 0, query.first
        self._query, self._wanted = query, most
        self._found = deque[Summary](maxlen=newest)
        self._failed: Summary | None = None  # it counts only if that number never runs again
        self._conditions: dict[int, Condition | None] = {}  # by revision

    def see(self, cycle: Sighting) -> None:
        query, self._failed = self._query, None
        self.done = cycle.number > query.last or cycle.time > query.until
        if self.done or cycle.time < query.since:
            return
        self.searched += not cycle.paused
        if self._matches(cycle):
            if cycle.paused:
                self._failed = self._summary(cycle)
            else:
                self._found.append(self._summary(cycle))
                self._wanted -= 1
        self.done = not cycle.paused and (cycle.number == query.last or not self._wanted)

    def take(self, *, at_end: bool = False) -> list[Summary]:
        if at_end and self._failed:
            self._found.append(self._failed)
        found = list(self._found)
        self._found.clear()
        return found

    @property
    def size(self) -> int:
        return sum(each.size for each in self._found)

    def _matches(self, cycle: Sighting) -> bool:
        query, instance = self._query, cycle.instance
        if query.key not in (None, instance.key):
            return False
        if query.only_outputs and (cycle.silent or len(instance.emitted) == cycle.emitted_from):
            return False
        if not query.where:
            return True
        condition = self._condition(cycle)
        return bool(condition and not cycle.paused and condition.holds(instance))

    def _condition(self, cycle: Sighting) -> Condition | None:
        """None for a revision that lacks what it reads."""
        if (revision := cycle.standing.revision) not in self._conditions:
            try:
                self._conditions = {revision: Condition(self._query.where, cycle.instance.compiled)}
            except ConditionError:
                self._conditions = {revision: None}
        return self._conditions[revision]

    def _summary(self, cycle: Sighting) -> Summary:
        instance, paused = cycle.instance, cycle.paused
        table = paused.table if paused else instance.table()
        values = dict(each for name in self._query.show for each in _shown(table, name))
        if self._query.where and (condition := self._condition(cycle)):
            for node, port in condition.reads:
                values.update(_shown(table, node if port == "value" else f"{node}.{port}", port))
        return Summary(
            *(cycle.number, cycle.time, cycle.standing.revision, instance.key),
            causes=list(_causes(cycle, table)),
            outputs=instance.emitted[cycle.emitted_from :],
            errors=cycle.errors,
            values=_encode(values),
            silent=cycle.silent,
            paused=bool(paused),
        )


def _shown(table: Table, name: str, only: str = "") -> Iterator[tuple[str, Value]]:
    """A node alone means its `value`, or if that is absent, the ports that it has."""
    node, _, port = name.partition(".")
    ports = table.get(node, {})
    if (chosen := port or "value") in ports:
        yield name, ports[chosen]
    elif not (port or only):
        yield from ((f"{node}.{each}", value) for each, value in ports.items())


def _causes(cycle: Sighting, table: Table) -> Iterator[Cause]:
    plan, ran = cycle.instance.compiled.shape.plan, cycle.instance.ran
    if cycle.paused:  # it has gone back, and only its table tells
        ran = sum(bit for bit, (_, node) in starters(plan).items() if table[node].get("ticked"))
    for kind, node in causes_of(plan, ran, lambda node, port: table[node].get(port)):
        yield Cause(kind, node, _encode(table[node].get("value") if kind == "tick" else None))
