"""An instance for each slice of a spread."""

from collections import deque
from collections.abc import Sequence
from itertools import repeat
from operator import attrgetter
from typing import Final

from baton.graph.bodies import MOST_INSTANCES
from baton.graph.kinds import WAKE
from baton.graph.plan import START
from baton.graph.times import NEVER
from baton.graph.types import Value
from baton.runtime.regions.driver import View
from baton.runtime.regions.instances import Instances

_WAKE_OF: Final = attrgetter("wake")


class Slices(Instances):
    def _load(self, saved: Value) -> None:
        self._limit = MOST_INSTANCES if self._region.lifted else self._settings["limit"]
        self._parts = [self._restored(each) for each in saved["instances"][: self._limit]] if saved else []
        self._own_tables = [part.table for part in self._parts]
        self._started: bool = saved["started"] if saved else False
        self._complete: bool = saved["complete"] if saved else False  # all spreads were present
        self._given: Sequence[Value] | None = None
        self._skips = not self._region.lifted and self._settings["gaps"] == "skip"
        self._gather()

    def save(self) -> Value:
        instances = [self._saved(part) for part in self._parts]
        return {"instances": instances, "started": self._started, "complete": self._complete}

    def view(self) -> View:
        slices = range(len(self._parts))
        return {
            id: {port: [values.get(each) for each in slices] for port, values in ports.items()}
            for id, ports in ({} if self._region.lifted else self._views(self._parts)).items()
        }

    def _place(self) -> str:
        return f"in slice {self._at}"

    def _run(self, now: int, woken: bool, arrived: int, values: Sequence[Value], room: int) -> None:
        wiring = self._wiring
        if not wiring.stateful:  # so that it does not matter which instances it had
            arrived = wiring.everything
        if wiring.has_pulses:
            for part in self._parts:
                if part.ended and (woken or part.ended != arrived):  # otherwise it sets every pulse again
                    self._end_pulses(part)
        self._started = True
        values = self._resize(values)
        self._hand_over(values, room)
        for part in self._parts:
            ran = arrived | self._due(part, now) if woken and part.wake <= now else arrived
            if part.owed and arrived and self._region.lifted:  # it is told what is new, as a single node is
                part.owed &= ~sum(wiring.bits)
            if ran or part.owed:
                self._cycle(part, ran, now)
        self._gather()
        self._report_sizes()

    def rest(self, values: Sequence[Value], room: int = 0) -> None:
        same = self._given is not None and all(a is b for a, b in zip(values, self._given, strict=True))
        if not same:
            fixed = self._started and self._wiring.stateful  # only a run adds or drops state
            self._hand_over(self._within_limit(values) if fixed else self._resize(values), room)
        for part in self._parts:
            if not same:
                part.ended = START
            if part.ended:
                self._end_pulses(part)
        self._gather()

    def _within_limit(self, values: Sequence[Value]) -> Sequence[Value]:
        if (count := self._lengths(values)[0]) <= self._limit:
            return values
        self._report(None, f"the spread has {count:,} slices, and the limit is {self._limit:,}")
        return [None if sliced else value for value, sliced in zip(values, self._wiring.sliced, strict=True)]

    def _resize(self, values: Sequence[Value]) -> Sequence[Value]:
        values = self._within_limit(values)
        count, self._complete = self._lengths(values)
        if not self._complete:  # an absent input leaves the state that there is
            count = max(count, len(self._parts)) if self._wiring.stateful else 0
        del self._parts[count:], self._own_tables[count:]
        for index in range(len(self._parts), count):
            self._parts.append(part := self._fresh(index))
            self._own_tables.append(part.table)
        return values

    def _hand_over(self, values: Sequence[Value], room: int) -> None:
        tables, wiring, self._given = self._own_tables, self._wiring, values
        self._divide(room, len(tables), tables)
        for inlet, column in zip(wiring.inlets, self._columns(values, len(tables)), strict=True):
            deque(map(setattr, tables, repeat(inlet), column), 0)
        if wiring.index:
            deque(map(setattr, tables, repeat(wiring.index), range(len(tables))), 0)

    def _gather(self) -> None:
        for outlet in self._wiring.outlets:
            values = list(map(outlet.read, self._own_tables))
            if not (values or self._complete or outlet.never_absent):
                self._show(outlet, None, None)
            elif None not in values:
                self._show(outlet, values, list(range(len(values))) if outlet.keys else None)
            elif outlet.sparse or self._skips:
                keys = [index for index, value in enumerate(values) if value is not None]
                self._show(outlet, [values[index] for index in keys], keys)
            else:
                self._show(outlet, None, None)
        if self._wiring.timers:
            self.ports[WAKE] = min(map(_WAKE_OF, self._parts), default=NEVER)
