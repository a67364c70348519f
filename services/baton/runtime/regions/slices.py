"""An instance for each slice of a spread."""

from collections.abc import Sequence
from operator import attrgetter, is_
from typing import Final

from baton.graph.bodies import MOST_INSTANCES
from baton.graph.kinds import WAKE
from baton.graph.plan import START
from baton.graph.times import NEVER
from baton.graph.types import Value
from baton.runtime.alerts import end_alerts, is_alerting
from baton.runtime.regions.driver import View, column
from baton.runtime.regions.instances import Instances, Part

_WAKE_OF: Final = attrgetter("wake")


class Slices(Instances):
    def _load(self, saved: Value) -> None:
        self._limit = MOST_INSTANCES if self._region.lifted else self._settings["limit"]
        self._parts = list(map(self._restored, self._fitting(saved["instances"]))) if saved else []
        self._own_tables = [part.table for part in self._parts]
        self._number_from(0)
        self._started: bool = saved["started"] if saved else False
        self._complete: bool = saved["complete"] if saved else False  # all spreads were present
        self._given: Sequence[Value] | None = None
        self._skips = not self._region.lifted and self._settings["gaps"] == "skip"
        self._gather()

    def _fitting(self, saved: list[Value]) -> list[Value]:
        """Past a lowered limit, an alert stays until the spread has shrunk, and then gives its all-clear."""
        beyond = saved[self._limit :]
        return saved if any(is_alerting(each["nodes"]) for each in beyond) else saved[: self._limit]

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
        dropped = self._hand_over(values, room, resizes=True)
        self._started = True
        for part in self._parts:
            ran = arrived | self._due(part, now) if woken and part.wake <= now else arrived
            if part.owed and arrived and self._region.lifted:  # it is told what is new, as a single node is
                part.owed &= ~sum(wiring.bits)
            if ran or part.owed:
                self._cycle(part, ran, now)
        self._gather(self._all_clear(dropped, now) if dropped and wiring.timers else ())
        self._report_sizes()

    def _all_clear(self, dropped: Sequence[Part], now: int) -> list[Part]:
        """Those that had an alert raised, after a last cycle in which it has gone to `ok`."""
        parts = [
            self._restored(saved) for saved in map(self._saved, dropped) if end_alerts(saved["nodes"], now)
        ]
        for part in parts:
            self._end_pulses(part)
            self._cycle(part, self._due(part, now), now)
        return parts

    def rest(self, values: Sequence[Value], room: int = 0) -> None:
        same = self._given is not None and all(map(is_, values, self._given))
        if not same:  # only a run adds or drops state
            self._hand_over(values, room, resizes=not (self._started and self._wiring.stateful))
        for part in self._parts:
            if not same:
                part.ended = START
            if part.ended:
                self._end_pulses(part)
        self._gather()

    def _hand_over(self, values: Sequence[Value], room: int, *, resizes: bool) -> Sequence[Part]:
        """Gives the instances that the spreads no longer have a slice for."""
        tables, wiring, self._given = self._own_tables, self._wiring, values
        dropped: Sequence[Part] = ()
        count, complete = self._lengths(values)
        if count > self._limit:
            self._report(None, f"the spread has {count:,} slices, and the limit is {self._limit:,}")
            values = [None if sliced else value for value, sliced in zip(values, wiring.sliced, strict=True)]
            count, complete = 0, False
        if resizes:
            self._complete = complete
            if not complete:  # an absent input leaves the state that there is
                count = max(count, len(tables)) if wiring.stateful else 0
            if count != len(tables):
                dropped = self._parts[count:]
                self._resize(count)
        if room:
            self._divide(room, len(tables), tables)
        for at, inlet in enumerate(wiring.inlets):
            for table, item in zip(tables, column(values[at], wiring.sliced[at])):  # noqa: B905
                setattr(table, inlet, item)
        return dropped

    def _resize(self, count: int) -> None:
        del self._parts[count:], self._own_tables[count:]
        for index in range(known := len(self._parts), count):
            self._parts.append(part := self._fresh(index))
            self._own_tables.append(part.table)
        self._number_from(known)

    def _number_from(self, first: int) -> None:
        for part in self._parts[first:] if self._wiring.index else ():
            setattr(part.table, self._wiring.index, part.key)

    def _gather(self, leaving: Sequence[Part] = ()) -> None:
        """Of the instances that are `leaving`, only pulses are taken."""
        for outlet in self._wiring.outlets:
            values = list(map(outlet.read, self._own_tables))
            for part in leaving if outlet.sparse else ():
                values += [*[None] * (part.key - len(values)), outlet.read(part.table)]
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
