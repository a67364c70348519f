"""What a host or a backtest needs of a program that runs, and which class provides that."""

from collections.abc import Iterator, Mapping
from typing import Protocol

from baton.compiler import Compiled
from baton.graph.types import Value
from baton.runtime.edits import Swap, edited, with_notices
from baton.runtime.errors import NodeError
from baton.runtime.fates import keeps_keys
from baton.runtime.instance import Instance, Ticks
from baton.runtime.keys import Keyed, unstarted
from baton.runtime.keys import edits as key_edits
from baton.runtime.notices import Notice, Occasion
from baton.runtime.outputs import Emitted
from baton.runtime.unsent import NOTICES, Unsent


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
        """Fire the timers due before `time`, then tick these feeds together.

        With `each`, the first tick is `KEY` with their key. Like `start`, it may leave steps that are due
        before the clock, for `advance`.
        """

    def advance(self, time: int, most: int = ...) -> bool:
        """Fire the timers due before `time`, in at `most` so many steps; tell whether that was all."""

    def next_due(self) -> int: ...

    def save(self) -> Value:
        """All of its state as plain data: a map, with the number of the latest cycle as `cycle`."""

    def pack(self) -> Iterator[None]:
        """Do ahead, in short steps, what would make `save` long. It may run between them."""

    def table(self) -> dict[str, dict[str, Value]]: ...

    @property
    def has_timers(self) -> bool: ...

    @property
    def key_count(self) -> int:
        """0 without `each`."""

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
    if compiled.program.each:
        return Keyed(compiled, saved or unstarted(), seeds or {})
    if saved and NOTICES in saved:
        return with_notices(compiled, saved, seeds or {}, Unsent(saved))
    return Instance(compiled, saved, seeds)


def step_of(instance: Running) -> int:
    """Rises with the steps that change its state but are no cycles, alike in every copy of it."""
    return instance.steps if isinstance(instance, Keyed) else instance.clock


def edit(old: Running, new: Compiled, seeds: Mapping[str, Value]) -> Running:
    """The new revision with all the state that it keeps. The caller starts it."""
    if isinstance(old, Instance) and not new.program.each:
        return edited(old, new, seeds)
    if isinstance(old, Keyed) and keeps_keys(old.compiled, new):
        return key_edits.edited(old, new, seeds)
    assert isinstance(old, Instance | Keyed)
    return key_edits.rekeyed(old, new, seeds)


def notices(old: Running, new: Compiled) -> Iterator[Notice]:
    """What that edit would emit for the alerts that are open. It changes nothing."""
    if isinstance(old, Keyed):
        return key_edits.notices_of_keys(old, new)
    return iter(Swap(old.compiled, new).herald(old.save()["nodes"], Occasion(old.clock))[1])


def node_states(saved: Value, compiled: Compiled) -> Iterator[tuple[str | None, dict[str, Value]]]:
    """The saved nodes of each key."""
    return key_edits.node_states(saved, compiled) if compiled.program.each else iter([(None, saved["nodes"])])
