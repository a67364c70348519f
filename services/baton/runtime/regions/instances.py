"""Regions that keep many instances, and gather their results into spreads."""

from collections.abc import Iterable
from typing import Any

from baton.graph import limits
from baton.graph.bulk import is_larger
from baton.graph.plan import START
from baton.graph.times import NEVER
from baton.graph.types import Value
from baton.nodes.kernels import CAUSES, VALUE_TOO_LARGE
from baton.runtime.regions.driver import Driver, View
from baton.runtime.regions.wiring import Outlet


class Part:
    """One instance."""

    __slots__ = ("ended", "held", "key", "owed", "seen", "table", "wake")

    def __init__(self, key: Value, table: Any, owed: int, ended: int, seen: int = 0) -> None:
        self.key, self.table = key, table
        self.owed = owed  # the bits of the nodes that have still to run for the first time
        self.ended = ended  # the cycle whose pulses still show
        self.seen = seen  # when it was last given inputs, or spared
        self.held = 0  # how often it has since been spared from expiry, for an open alert
        self.wake = NEVER


class Instances(Driver):
    _too_large: frozenset[str] = frozenset()  # the ports that are absent for their size

    def _fresh(self, key: Value) -> Part:
        table = self._new_table({})
        self._shape.rest(table, START, self._fault)
        return Part(key, table, self._wiring.everything, 0)

    def _restored(self, saved: Value) -> Part:
        table, first = self._new_table(saved["nodes"]), self._wiring.first
        if len(saved["nodes"]) < len(self._shape.plan.nodes):  # the patch was edited
            self._shape.rest(table, START, self._fault)
        owed = sum({START, *(first[id] for id in saved["starting"])}) if saved["starting"] else 0
        part = Part(saved["key"], table, owed, START if self._wiring.has_pulses else 0, saved["seen"])
        part.held, part.wake = saved["held"], self._wake_of(table)
        return part

    def _saved(self, part: Part) -> Value:
        starting = [id for id, bit in self._wiring.first.items() if part.owed & bit] if part.owed else []
        return {
            "key": part.key,
            "nodes": self._tables.save(part.table),
            "seen": part.seen,
            "held": part.held,
            "starting": starting,
        }

    def _end_pulses(self, part: Part) -> None:
        self._shape.rest(part.table, part.ended, self._fault)
        part.ended = 0

    def _cycle(self, part: Part, ran: int, now: int) -> None:
        table, wiring = part.table, self._wiring
        if part.owed:
            ran, part.owed = ran | part.owed, 0
        self._at = part.key
        self._shape.cycle(table, ran, now, self._fault, self)
        if wiring.has_pulses:
            part.ended = ran
        if wiring.timers:
            part.wake = self._wake_of(table)
        if self._tables.grows:
            self._tables.make_room(table)

    def _wake_of(self, table: Any) -> int:
        soonest = NEVER
        for read, _ in self._wiring.timers:
            if (wake := read(table)) is not None and wake < soonest:
                soonest = wake
        return soonest

    def _due(self, part: Part, now: int) -> int:
        """The bits of its timers that are due."""
        return sum(
            bit for read, bit in self._wiring.timers if (at := read(part.table)) is not None and at <= now
        )

    def _show(self, outlet: Outlet, values: list[Value] | None, keys: list[Value] | None) -> None:
        if outlet.bulky:
            large = is_larger(values, limits.VALUE_BYTES)
            self._too_large = self._too_large | {outlet.port} if large else self._too_large - {outlet.port}
        if outlet.port in self._too_large or (outlet.sparse and not values):
            values = None
        self.ports[outlet.port] = values
        if outlet.keys:
            self.ports[outlet.keys] = None if values is None else keys

    def _report_sizes(self) -> None:
        if self._too_large:
            self._report(None, CAUSES[VALUE_TOO_LARGE])

    def _views(self, parts: Iterable[Part]) -> dict[str, dict[str, dict[Value, Value]]]:
        """For each node inside and each of its ports, the values that the instances have, by key."""
        views: View = {id: {} for id in self._shape.plan.nodes}
        for part in parts:
            for id, ports in self._tables.view(part.table).items():
                for port, value in ports.items():
                    views.setdefault(id, {}).setdefault(port, {})[part.key] = value
        return views
