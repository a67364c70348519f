"""What a host or a backtest needs of a program that runs, and which class provides that."""

from collections.abc import Mapping
from typing import Protocol

from baton.compiler import Compiled
from baton.graph.types import Value
from baton.runtime.edits import edited
from baton.runtime.errors import NodeError
from baton.runtime.instance import Instance, Ticks
from baton.runtime.outputs import Emitted


class Running(Protocol):
    """The caller feeds it ticks and time, and drains `emitted` and `errors`. A step may raise PausedError."""

    compiled: Compiled
    clock: int  # UNSTARTED before the start
    cycle: int  # the number of the latest; -1 before the start
    due: int  # no timer is due before this; the caller may raise it to `next_due()`
    emitted: list[Emitted]
    errors: list[NodeError]
    failures: dict[str, int]  # by node
    missed: dict[str, int]  # by output node

    def start(self, time: int) -> None:
        """Start what has not started: the whole program, or after an edit the new nodes."""

    def tick(self, time: int, ticks: Ticks) -> None:
        """Fire the timers due before `time`, then tick these feeds together."""

    def advance(self, time: int, most: int = ...) -> bool:
        """Fire the timers due before `time`, in at `most` so many steps; tell whether that was all."""

    def next_due(self) -> int: ...

    def save(self) -> Value:
        """All of its state as plain data: a map, with the number of the latest cycle as `cycle`."""

    def table(self) -> dict[str, dict[str, Value]]: ...

    @property
    def has_timers(self) -> bool: ...

    def awaited(self) -> list[str]:
        """The producers whose next tick brings it nearer to a cycle."""

    def stale(self) -> list[str]:
        """The feeds that have had no tick within `max_age`."""

    def ticked(self) -> dict[str, int]:
        """The time of the latest tick of each producer that has had one."""


def start(compiled: Compiled, saved: Value = None, seeds: Mapping[str, Value] | None = None) -> Running:
    """`saved` is what `save` gave. Nodes that it lacks begin afresh, feeds from `seeds` or else `initial`.

    The caller then calls its `start`, or ticks it.
    """
    return Instance(compiled, saved, seeds)


def edit(old: Running, new: Compiled, seeds: Mapping[str, Value]) -> Running:
    """The new revision with the state of every unchanged node. The caller starts it."""
    assert isinstance(old, Instance)
    return edited(old, new, seeds)
