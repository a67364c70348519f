"""An instance for each key. A cycle costs only the instances that run in it, and a copy of what changed."""

import heapq
from bisect import bisect_left
from collections import Counter, OrderedDict
from collections.abc import Sequence
from itertools import islice
from typing import Final

from baton.graph import types
from baton.graph.bodies import KEY, LACKING, own_input
from baton.graph.kinds import WAKE
from baton.graph.times import NEVER, format_time
from baton.graph.types import TEXT, TIME, Value
from baton.runtime.alerts import is_alerting
from baton.runtime.regions.driver import View, column
from baton.runtime.regions.instances import Instances, Part

LONGEST_KEY: Final = 1_000


class _Results:
    """The values that one output has in the instances, in the order of their keys."""

    __slots__ = ("changed", "keys", "shown_keys", "values")

    def __init__(self) -> None:
        self.keys: list[Value] = []
        self.values: list[Value] = []
        self.shown_keys: list[Value] | None = None  # a copy, until the keys change
        self.changed = True

    def put(self, key: Value, value: Value) -> None:
        at = bisect_left(self.keys, key)
        if at < len(self.keys) and self.keys[at] == key:
            if value is None:
                del self.keys[at], self.values[at]
                self.changed, self.shown_keys = True, None
            elif value is not self.values[at]:
                self.values[at], self.changed = value, True
        elif value is not None:
            self.keys.insert(at, key)
            self.values.insert(at, value)
            self.changed, self.shown_keys = True, None


class Keyed(Instances):
    def _load(self, saved: Value) -> None:
        places = {name: at for at, name in enumerate(self._region.inputs)}
        self._key_at, self._lacking_at = places[KEY], places.get(LACKING)
        self._tested = [
            (at, places[own]) for name, at in places.items() if (own := own_input(name)) in places
        ]
        wired = zip(places.values(), self._wiring.inlets, self._wiring.bits, strict=True)
        self._inlets = [(at, inlet, bit) for at, inlet, bit in wired if inlet]
        self._key_type = types.item_of(self._node.takes[KEY])
        parts = [self._restored(each) for each in saved["instances"]] if saved else []
        self._parts = OrderedDict((part.key, part) for part in parts)  # the longest idle first
        self._pulsing = [part for part in parts if part.ended]
        self._outputs = [(outlet, _Results()) for outlet in self._wiring.outlets]
        self._rebuild_timers()
        for key in sorted(self._parts):
            self._collect(self._parts[key])
        self._publish()

    def save(self) -> Value:
        return {"instances": [self._saved(part) for part in self._parts.values()], "started": True}

    def view(self) -> View:
        return {
            id: {
                port: {self._named(key): each for key, each in values.items()}
                for port, values in ports.items()
            }
            for id, ports in self._views(self._parts[key] for key in sorted(self._parts)).items()
        }

    def _named(self, key: Value) -> str:
        if self._key_type == TEXT:
            return str(key)
        return format_time(key) if self._key_type == TIME else str(key).lower()

    def _quoted(self, key: Value) -> str:
        return repr(key[:100]) if self._key_type == TEXT else self._named(key)

    def _place(self) -> str:
        return f"for the key {self._quoted(self._at)}"

    def _run(self, now: int, woken: bool, arrived: int, values: Sequence[Value], room: int) -> None:
        self._end_all_pulses()
        if room:
            self._divide(room, self._settings["limit"], (part.table for part in self._parts.values()))
        running = self._hand_over(now, arrived, values) if arrived or not woken else {}
        if woken:
            self._expire(now)
            while self._next_timer() <= now:
                part = self._parts[heapq.heappop(self._timers)[1]]
                running[part] = running.get(part, 0) | self._due(part, now)
                part.wake = NEVER
        for part, ran in running.items():
            wake = part.wake
            self._cycle(part, ran, now)
            self._collect(part)
            if part.wake != wake and part.wake < NEVER:
                heapq.heappush(self._timers, (part.wake, part.key))
        self._pulsing = list(running) if self._wiring.has_pulses else []
        self._publish()
        self._report_sizes()

    def rest(self, values: Sequence[Value], room: int = 0) -> None:
        if room:
            self._divide(room, self._settings["limit"], (part.table for part in self._parts.values()))
        self._end_all_pulses()
        self._publish()

    def _end_all_pulses(self) -> None:
        for part in self._pulsing:
            self._end_pulses(part)
            self._collect(part)
        self._pulsing = []

    def _hand_over(self, now: int, arrived: int, values: Sequence[Value]) -> dict[Part, int]:
        """Give the inputs to the instances of the keys at hand, and tell what is new to each."""
        if values[self._key_at] is None:
            return {}
        if self._lacking_at is not None and (feed := values[self._lacking_at]):
            advice = "to use the last key for it, pass the key through a hold node"
            self._report(None, f"the message has no key, as it lacks the field of '{feed}'; {advice}")
            return {}
        inlets, running = self._inlets, {}
        for at, own in self._tested:
            if not values[own]:  # it may be another key's, so the instance keeps what it has
                values, arrived = [*values[:at], None, *values[at + 1 :]], arrived & ~self._wiring.bits[at]
                inlets = [each for each in inlets if each[0] != at]
        for row in self._rows(values):
            if part := self._part_for(row[self._key_at]):
                part.seen, part.held, ran, table = now, 0, arrived, part.table
                for at, inlet, bit in inlets:
                    value = row[at]
                    if not ran & bit and (had := getattr(table, inlet)) is not value and had != value:
                        ran |= bit
                    setattr(table, inlet, value)
                running[part] = ran
        return running

    def _rows(self, values: Sequence[Value]) -> Sequence[Sequence[Value]]:
        if not self._wiring.sliced[self._key_at]:
            return (values,)
        columns = map(column, values, self._wiring.sliced)
        rows = list(islice(zip(*columns, strict=True), self._lengths(values)[0]))
        counts = Counter(row[self._key_at] for row in rows)
        if len(counts) < len(rows):
            self._report(
                None, f"the key {self._quoted(counts.most_common(1)[0][0])} comes twice in one cycle"
            )
            return ()
        return rows

    def _part_for(self, key: Value) -> Part | None:
        if part := self._parts.get(key):
            self._parts.move_to_end(key)
        elif self._key_type == TEXT and len(key) > LONGEST_KEY:
            self._report(None, f"the key {self._quoted(key)}... is longer than {LONGEST_KEY:,} characters")
        elif len(self._parts) >= (limit := self._settings["limit"]):
            advice = "raise 'limit', or let idle keys go with 'expire'"
            self._report(None, f"there is no room for the key {self._quoted(key)} beside {limit:,}; {advice}")
        else:
            part = self._parts[key] = self._fresh(key)
        return part

    def _next_expiry(self) -> int:
        expire: int = self._settings["expire"]
        return next(iter(self._parts.values())).seen + expire if expire and self._parts else NEVER

    def _expire(self, now: int) -> None:
        while self._next_expiry() <= now:
            key, part = self._parts.popitem(last=False)
            idle = (part.held + 1) * self._settings["expire"]
            may_stay = idle < (self._settings["expire_alerting"] or NEVER) and self._wiring.timers
            if may_stay and is_alerting(self._tables.save(part.table)):  # so that its all-clear can come
                self._parts[key], part.seen, part.held = part, now, part.held + 1
            else:
                for _, results in self._outputs:
                    results.put(key, None)

    def _rebuild_timers(self) -> None:
        self._timers = sorted((part.wake, key) for key, part in self._parts.items() if part.wake < NEVER)

    def _next_timer(self) -> int:
        """The heap keeps a timer that has moved until it comes to the top."""
        if len(self._timers) > 2 * len(self._parts) + 16:
            self._rebuild_timers()
        while self._timers:
            wake, key = self._timers[0]
            if (part := self._parts.get(key)) and part.wake == wake:
                return wake
            heapq.heappop(self._timers)
        return NEVER

    def _collect(self, part: Part) -> None:
        for outlet, results in self._outputs:
            results.put(part.key, outlet.read(part.table))

    def _publish(self) -> None:
        for outlet, results in self._outputs:
            if results.changed:
                results.changed, results.shown_keys = False, results.shown_keys or results.keys.copy()
                self._show(outlet, results.values.copy(), results.shown_keys)
        if WAKE in self.ports:
            self.ports[WAKE] = min(self._next_timer(), self._next_expiry())
