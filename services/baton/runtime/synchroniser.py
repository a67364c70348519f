"""Producers and their groups: which ticks make a cycle."""

from collections import deque
from collections.abc import Mapping
from typing import Any

from baton.graph.kinds import ProducerKind, Settings
from baton.graph.times import NEVER
from baton.graph.types import Value


class Group:
    """Sets of its producers, as masks of their bits."""

    __slots__ = ("awaited", "needed", "stale", "waiting")

    def __init__(self, members: list["Producer"], trigger: str | None) -> None:
        self.needed = sum(member.bit for member in members if not member.passive) if trigger == "all" else 0
        self.stale = sum(member.bit for member in members if member.stale)
        self.waiting = sum(member.bit for member in members if member.fresh)  # have news for the next cycle
        self.awaited = self.needed & ~self.waiting & ~self.stale
        for member in members:
            member.group = self

    def release(self) -> int:
        """The group cycles: give the producers that have news, and start waiting anew."""
        news, self.waiting = self.waiting, 0
        self.awaited = self.needed & ~self.stale
        return news


class Producer:
    """What a producer has received. The table shows it only once its group cycles."""

    __slots__ = (
        *("bit", "due", "fresh", "group", "id", "kind", "last", "max_age", "passive"),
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
        self.last: Value = saved["window"][-1] if saved["window"] else None
        # A deque takes 760 bytes, for each key of a program.
        self.window = deque[Value](saved["window"], settings["window"]) if settings["window"] > 1 else None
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
            "window": self._kept(),
            "time": self.time,
            "fresh": self.fresh,
            "stale": self.stale,
            "due": self.due,
        }

    def _kept(self) -> list[Value]:
        return [] if self.last is None else list(self.window or (self.last,))

    def start(self, now: int, table: Any) -> None:
        since = now if self.time is None else self.time  # a shared feed may have ticked before its key began
        if self.max_age:
            self.due = NEVER if self.stale else since + self.max_age
        else:
            self.due = self.kind.next_tick(self.settings, now)
        if self.last is not None:  # `initial` shows from the start, and is still a tick of the first cycle
            self.time = since
            self.show(table)
            self.fresh = not self.stale

    @property
    def awaited(self) -> bool:
        """Whether its next tick brings the group nearer to a cycle."""
        return bool(self.group.awaited & self.bit) if self.group.awaited else not self.passive

    def take(self, value: Value, now: int) -> bool:
        """Receive a tick, and tell whether the group should now cycle."""
        if self.window is not None:
            self.window.append(value)
        self.last, self.time, self.fresh = value, now, True
        group = self.group
        group.waiting |= self.bit
        if self.max_age:
            self.due, self.stale = now + self.max_age, False
            group.stale &= ~self.bit
        if group.awaited:
            group.awaited &= ~self.bit
        return not (self.passive or group.awaited)

    def wake(self, now: int) -> bool:
        """Its time has come; tell whether the group should now cycle."""
        if not self.max_age:
            self.due = self.kind.next_tick(self.settings, now)
            return self.take(1 if self.last is None else self.last + 1, now)
        self.due, self.stale = NEVER, True
        self.group.stale |= self.bit
        self.group.waiting |= self.bit
        return True

    def show(self, table: Any) -> None:
        ports, last = self.ports, self.last
        setattr(table, ports["value"], None if self.stale else last)
        setattr(table, ports["time"], self.time)
        setattr(table, ports["ticked"], self.fresh)
        if "last" in ports:
            setattr(table, ports["last"], last)
            setattr(table, ports["stale"], self.stale)
        if "window" in ports:
            setattr(table, ports["window"], self._kept() or None)
        self.fresh = False
