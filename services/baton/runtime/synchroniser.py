"""Producers and their groups: which ticks make a cycle."""

from collections import deque
from collections.abc import Mapping
from typing import Any

from baton.graph.kinds import ProducerKind, Settings
from baton.graph.times import NEVER
from baton.graph.types import Value


class Group:
    """Joins its members, which keep it alive."""

    __slots__ = ("awaited", "needed", "waiting")

    def __init__(self, members: list["Producer"], trigger: str | None) -> None:
        active = [member for member in members if not member.passive]
        self.needed = active if trigger == "all" and len(active) > 1 else []
        self.waiting = [member for member in members if member.fresh]  # have news for the next cycle
        self.awaited = {member for member in self.needed if not member.fresh and not member.stale}
        for member in members:
            member.group = self

    def release(self, table: Any) -> None:
        """Put the waiting ticks into the table."""
        for producer in self.waiting:
            producer.show(table)
        self.waiting.clear()
        if self.needed:
            self.awaited = {member for member in self.needed if not member.stale}


class Producer:
    """What a producer has received. The table shows it only once its group cycles."""

    __slots__ = (
        *("bit", "due", "fresh", "group", "id", "kind", "max_age", "passive"),
        *("ports", "settings", "stale", "time", "window"),
    )
    group: Group

    def __init__(
        self,
        id: str,
        kind: ProducerKind,
        settings: Settings,
        bit: int,
        ports: Mapping[str, str],
        saved: Value,
    ) -> None:
        self.id, self.kind, self.settings, self.bit, self.ports = id, kind, settings, bit, ports
        self.passive: bool = settings["passive"]
        self.max_age: int | None = settings.get("max_age")
        self.window: deque[Value] = deque(saved["window"], settings["window"])
        self.time: int | None = saved["time"]
        self.fresh: bool = saved["fresh"]  # it has a tick that no cycle has taken
        self.stale: bool = saved["stale"]
        self.due: int | None = saved["due"]  # its next tick, or when it goes stale; None until it has started

    @staticmethod
    def unstarted(initial: Value) -> Value:
        window = [] if initial is None else [initial]
        return {"window": window, "time": None, "fresh": bool(window), "stale": False, "due": None}

    def save(self) -> Value:
        return {
            "window": list(self.window),
            "time": self.time,
            "fresh": self.fresh,
            "stale": self.stale,
            "due": self.due,
        }

    def start(self, now: int, table: Any) -> None:
        self.due = now + self.max_age if self.max_age else self.kind.next_tick(self.settings, now)
        if self.window:  # `initial` shows from the start, and is still a tick of the first cycle
            self.time = now
            self.show(table)
            self.fresh = True

    def take(self, value: Value, now: int) -> bool:
        """Receive a tick, and tell whether the group should now cycle."""
        self.window.append(value)
        self.time = now
        group = self.group
        if not self.fresh:
            self.fresh = True
            group.waiting.append(self)
        if self.max_age:
            self.due, self.stale = now + self.max_age, False
        if group.awaited:
            group.awaited.discard(self)
        return not (self.passive or group.awaited)

    def wake(self, now: int) -> bool:
        """Its time has come; tell whether the group should now cycle."""
        if not self.max_age:
            self.due = self.kind.next_tick(self.settings, now)
            return self.take(self.window[-1] + 1 if self.window else 1, now)
        self.due, self.stale = NEVER, True
        if not self.fresh:
            self.group.waiting.append(self)
        return True

    def show(self, table: Any) -> None:
        ports = self.ports
        last = self.window[-1] if self.window else None
        setattr(table, ports["value"], None if self.stale else last)
        setattr(table, ports["time"], self.time)
        setattr(table, ports["ticked"], self.fresh)
        if "last" in ports:
            setattr(table, ports["last"], last)
            setattr(table, ports["stale"], self.stale)
        if "window" in ports:
            setattr(table, ports["window"], list(self.window) or None)
        self.fresh = False
