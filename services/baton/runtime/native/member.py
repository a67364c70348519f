"""A program whose state is a record, on which native code runs."""

import sys
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, Final

from baton.graph.types import Value
from baton.runtime.instance import Instance, Ticks
from baton.runtime.native.driver import ONLY_TIMERS
from baton.runtime.native.shells import Shell
from baton.runtime.native.words import Record

if TYPE_CHECKING:
    from baton.runtime.native.cohort import Cohort

_CLOCK, _CYCLE, _DUE, _, _MARK = range(5)
_ALL: Final = sys.maxsize


class Member:
    """A `Running` that has started. `Cohort.adopt` makes one."""

    __slots__ = (
        *("cohort", "compiled", "emitted", "errors", "failures", "has_timers", "missed", "number"),
        *("own_shell", "owner", "record"),
    )

    key_count = 0

    def __init__(self, cohort: "Cohort", number: int, shell: Shell, record: Record) -> None:
        self.cohort, self.number, self.record, self.compiled = cohort, number, record, shell.compiled
        self.emitted, self.errors = shell.emitted, shell.errors
        self.failures, self.missed = shell.failures, shell.missed
        self.has_timers = shell.has_timers
        self.own_shell = shell if shell.has_python_state else None
        self.owner: Any = None  # for the caller

    @property
    def clock(self) -> int:
        return self.record.words[_CLOCK]

    @property
    def cycle(self) -> int:
        return self.record.words[_CYCLE]

    @property
    def cycled_at(self) -> int:
        """The `mark` of the last of its cohort's ticks in which it cycled, or 0."""
        return self.record.words[_MARK]

    @property
    def due(self) -> int:
        return self.record.words[_DUE]

    @due.setter
    def due(self, due: int) -> None:
        self.record.words[_DUE] = due

    def start(self, time: int) -> None:
        """With nothing left to start, that moves the clock as far as no timer is due."""
        self.due = self.next_due()
        self.record.words[_CLOCK] = min(max(self.clock, time), self.due)

    def tick(self, time: int, ticks: Ticks) -> None:
        self._step(time, ticks, 0, _ALL)

    def advance(self, time: int, most: int = _ALL) -> bool:
        return self.due >= time or self._step(time, (), ONLY_TIMERS, most)

    def _step(self, time: int, ticks: Ticks, mask: int, most: int) -> bool:
        cohort, machine = self.cohort, self.cohort.machine
        cohort.tidy()
        machine.set_row(time, ticks, cohort.texts, mask)
        _, late = machine.run(cohort, self.number, self.number + 1, most, self.cycled_at)
        return not late

    def _shell(self) -> Shell:
        return self.own_shell or self.cohort.machine.scratch_for(self)

    def _with_producers(self) -> Shell:
        (shell := self._shell()).load_producers(self.record)
        return shell

    def _whole(self) -> Shell:
        (shell := self._shell()).load(self.record)
        return shell

    def next_due(self) -> int:
        (shell := self._with_producers()).load_ports(self.record)
        return shell.next_due()

    def save(self) -> Value:
        return self._whole().save()

    def pack(self) -> Iterator[None]:
        return iter(())

    def table(self) -> dict[str, dict[str, Value]]:
        return self._whole().table()

    def awaited(self) -> list[str]:
        return self._with_producers().awaited()

    def stale(self) -> list[str]:
        return self._with_producers().stale()

    def ticked(self) -> dict[str, int]:
        return self._with_producers().ticked()

    def instance(self) -> Instance:
        """A copy on the Python tier."""
        return Instance(self.compiled, self.save())

    def release(self) -> Instance:
        """Leave the cohort, for the Python tier."""
        instance = self.instance()
        instance.emitted, instance.errors = self.emitted, self.errors
        self.cohort.remove(self)
        return instance

    # What native code leaves to Python.

    def rest_after_start(self) -> None:
        self._whole().rest_into(self.record)

    def show_window(self, id: str) -> None:
        self._with_producers().show(id)

    def make_room(self) -> None:
        self.record = self._shell().with_more_room(self.record)
        self.cohort.move(self)
