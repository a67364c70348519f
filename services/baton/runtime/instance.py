"""One running program: its clock, its timers and its cycles."""

import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, Final

import msgspec

from baton.compiler import Compiled
from baton.graph import limits
from baton.graph.plan import START
from baton.graph.times import NEVER
from baton.graph.types import INT_MIN, Value
from baton.nodes.kernels import CAUSES, OUTPUT_TOO_LARGE
from baton.runtime import tables
from baton.runtime.errors import NodeError, PausedError
from baton.runtime.outputs import Emitted
from baton.runtime.parts import Parts, parts_of
from baton.runtime.synchroniser import Group, Producer
from baton.runtime.trail import Trail

Ticks = Sequence[tuple[str, Value]]

UNSTARTED: Final = INT_MIN
_encode: Final = msgspec.json.Encoder().encode


class Instance:
    """The caller feeds it ticks and time, and drains `emitted` and `errors`.

    `saved` is what `save` gave. Nodes that it lacks begin afresh, feeds from `seeds` or else `initial`.
    """

    __slots__ = (
        *("_by_number", "_ended", "_fault", "_growing", "_producers", "_starting", "_table", "_timed"),
        *("_trail", "clock", "compiled", "cycle", "due", "emitted", "errors", "failures", "key", "missed"),
    )

    key_count = 0

    def __init__(
        self,
        compiled: Compiled,
        saved: Value = None,
        seeds: Mapping[str, Value] | None = None,
        key: str | None = None,
    ) -> None:
        self.compiled, self.key = compiled, key
        self.emitted: list[Emitted] = []
        self.errors: list[NodeError] = []
        if saved is None:
            unfed = [id for id, node in compiled.shape.plan.nodes.items() if node.start_bit]
            saved = {
                "clock": UNSTARTED,
                "cycle": -1,
                "starting": unfed,
                "nodes": {},
                "failures": {},
                "missed": {},
            }
        self._load(saved, seeds or {})
        self._trail = Trail() if compiled.program.on_error == "pause" else None

    def _load(self, saved: Value, seeds: Mapping[str, Value]) -> None:
        plan, parts, nodes = self.compiled.shape.plan, self._parts(), saved["nodes"]
        self.clock: int = saved["clock"]
        self.cycle: int = saved["cycle"]  # the number of the latest
        self.failures: dict[str, int] = dict(saved["failures"])
        self.missed: dict[str, int] = dict(saved["missed"])  # outputs that were due, but had no value
        self._starting: list[str] | None = saved["starting"]  # nodes for a start cycle that is still to run
        self._table = tables.build_table(self.compiled, nodes)
        self._fault = [0]
        self._ended = START  # the cycle whose pulses still show
        self._timed, self._growing = parts.timed, parts.growing
        self._producers: dict[str, Producer] = {}
        self._by_number: dict[int, Producer] = {}
        for id, kind, settings, bit, ports in parts.producers:
            kept = nodes.get(id)
            state = kept["producer"] if kept else Producer.unstarted(seeds.get(id, settings.get("initial")))
            producer = Producer(id, kind, settings, bit, ports, state)
            self._producers[id] = self._by_number[bit.bit_length() - 1] = producer
        for attribute in parts.key_ports:
            setattr(self._table, attribute, self.key)
        for ids in plan.groups:
            Group([self._producers[id] for id in ids], self.compiled.program.trigger)
        self.due: int = self.next_due()  # no timer is due before this
        if not nodes.keys() >= plan.nodes.keys():
            self.compiled.shape.rest(self._table, START, self._fault)

    def _parts(self) -> Parts:
        return parts_of(self.compiled)

    def save(self) -> Value:
        """All of the program's state, as plain data keyed by node id."""
        nodes = tables.save_table(self.compiled, self._table)
        for id, producer in self._producers.items():
            nodes[id]["producer"] = producer.save()
        state = {"clock": self.clock, "cycle": self.cycle, "starting": self._starting, "nodes": nodes}
        return state | {"failures": dict(self.failures), "missed": dict(self.missed)}

    def pack(self) -> Iterator[None]:
        return iter(())

    def table(self) -> dict[str, dict[str, Value]]:
        return tables.view_table(self.compiled, self._table)

    @property
    def producers(self) -> Mapping[str, Producer]:
        return self._producers

    def awaited(self) -> list[str]:
        return [id for id, producer in self._producers.items() if producer.awaited]

    def stale(self) -> list[str]:
        return [id for id, producer in self._producers.items() if producer.stale]

    def ticked(self) -> dict[str, int]:
        return {id: each.time for id, each in self._producers.items() if each.time is not None}

    @property
    def has_timers(self) -> bool:
        return bool(self._timed) or any(
            each.max_age or "subject" not in each.settings for each in self._producers.values()
        )

    def start(self, time: int) -> None:
        """Start what has not started: the whole program, with cycle 0, or after an edit the new nodes."""
        time = max(self.clock, time)
        self.clock = min(time, self._next_timer())  # a timer that is still to fire keeps its time
        if unstarted := [producer for producer in self._producers.values() if producer.due is None]:
            for producer in unstarted:
                producer.start(time, self._table)
            self.compiled.shape.rest(self._table, START, self._fault)
        if self._trail:
            self._trail.forget()
        self.due = self.next_due()
        self.advance(self.clock)

    def tick(self, time: int, ticks: Ticks) -> None:
        """Fire the timers due before `time`, then tick these feeds together."""
        if self.clock == UNSTARTED:
            self.start(time)
        if time < self.clock:
            time = self.clock
        if self.due < time:
            self.advance(time)
        if self._trail is None:
            self._take(time, ticks)
        else:
            self._undoably(self._trail, Instance._take, time, ticks)

    def advance(self, time: int, most: int = sys.maxsize) -> bool:
        """Fire the timers due before `time`, at `most` so many instants; tell whether that was all."""
        while self.due < time and (due := self.next_due()) < time:
            if (most := most - 1) < 0:
                return False
            if self._trail is None:
                self._fire(due)
            else:
                self._undoably(self._trail, Instance._fire, due)
        if self.due < time:
            self.due = self.next_due()
        return True

    def next_due(self) -> int:
        if self.clock == UNSTARTED:
            return NEVER
        if self._starting is not None:
            return self.clock - 1  # a start comes before the ticks of its instant
        return self._next_timer()

    def _next_timer(self) -> int:
        first = NEVER
        for producer in self._producers.values():
            if (due := producer.due) is not None and due < first:
                first = due
        for wake, _ in self._timed:
            if (due := getattr(self._table, wake)) is not None and due < first:
                first = due
        return first

    def _take(self, time: int, ticks: Ticks) -> None:
        self.clock = time
        ready = []
        for id, value in ticks:
            producer = self._producers[id]
            if producer.take(value, time):
                ready.append(producer.group)
            if producer.max_age:
                self.due = min(self.due, time + producer.max_age)
        if ready:
            self._run(0, ready)

    def _fire(self, due: int) -> None:
        if self._starting is not None:
            ran = START
            for id in self._starting:
                ran |= self.compiled.shape.plan.nodes[id].start_bit
            self._starting = None
            self._run(ran, [])
            return
        self.clock = due
        ready = [each.group for each in self._producers.values() if each.due == due and each.wake(due)]
        ran = sum(bit for wake, bit in self._timed if getattr(self._table, wake) == due)
        if ran or ready:
            self._run(ran, ready)

    def _run(self, ran: int, ready: list[Group]) -> None:
        shape, table = self.compiled.shape, self._table
        news = 0
        for group in ready:
            news |= group.release()
        ran |= news
        # Otherwise this cycle sets every pulse again, unless it may pause half way.
        if ran != self._ended or ran & START or self._trail:
            shape.rest(table, self._ended, self._fault)
        while news:
            self._by_number[number := news.bit_length() - 1].show(table)
            news ^= 1 << number
        self._ended = ran
        self.cycle += 1
        shape.cycle(table, ran, self.clock, self._fault, self)
        for wake, _ in self._timed:
            if (due := getattr(table, wake)) is not None and due < self.due:
                self.due = due
        for id, ints, crowded in self._growing:
            if crowded(getattr(table, ints)):
                tables.make_room(self.compiled, table, id)

    def emit(self, node: str, value: Value) -> None:
        encoded = _encode(value)
        if len(encoded) > limits.OUTPUT_BYTES:
            self.fail(node, OUTPUT_TOO_LARGE)
        else:
            self.emitted.append(Emitted(node, self.cycle, self.clock, encoded, self.key))

    def pass_on(self, payload: bytes) -> None:
        """To the next stage."""
        self.emitted.append(Emitted("", self.cycle, self.clock, payload, self.key))

    def miss(self, node: str) -> None:
        self.missed[node] = self.missed.get(node, 0) + 1

    def fail(self, node: str, code: int | str) -> None:
        error = NodeError(node, self.cycle, self.clock, CAUSES[code], self.key)
        if self._trail is not None:
            raise PausedError(error, self.table())
        self.failures[node] = self.failures.get(node, 0) + 1
        self.errors.append(error)

    def _undoably(self, trail: Trail, step: Callable[..., None], *arguments: Any) -> None:
        """Take a step; if a node fails in it, go back to just before, as if it had not been taken."""
        if trail.is_long():
            trail.restart(self.save())
        emitted = len(self.emitted)
        try:
            step(self, *arguments)
        except PausedError as paused:
            self._load(trail.base(), {})
            for earlier, given in trail.steps:
                earlier(self, *given)
            del self.emitted[emitted:]
            self.due = self.next_due()
            self.failures[paused.error.node] = self.failures.get(paused.error.node, 0) + 1
            self.errors.append(paused.error)
            trail.forget()
            raise
        trail.steps.append((step, arguments))
