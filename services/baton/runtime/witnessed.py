"""A running program that lets a witness see each of its steps, whichever key takes it."""

import sys
from collections.abc import Callable, Sequence
from functools import partial
from typing import Protocol

from baton.compiler import Compiled
from baton.graph.plan import START
from baton.graph.types import Value
from baton.runtime.edits import Notifying
from baton.runtime.instance import UNSTARTED, Instance, Ticks
from baton.runtime.keys import Keyed
from baton.runtime.keys.instance import KeyInstance
from baton.runtime.keys.pages import Key, pack_state
from baton.runtime.notices import Occasion
from baton.runtime.unsent import Unsent

Nodes = dict[str, Value]
Patch = Callable[[str | None, Nodes], Nodes]


class Witness(Protocol):
    def __call__(self, instance: "Witnessed", ticks: Ticks | None, take: Callable[[], object], /) -> None:
        """It calls `take`, which runs at most one cycle. If it raises instead, the step is still to come."""


class Witnessed(Instance):
    witness: Witness
    tick_time: int  # of the ticks that its witness is shown

    @property
    def ran(self) -> int:
        """The bits of what started the latest cycle."""
        return self._ended

    def read(self, attributes: Sequence[str]) -> list[Value]:
        """Of its table. Those inside a chain have values only meanwhile."""
        shape, table = self.compiled.shape, self._table
        if shape.layout.elided:
            shape.reveal(table, START, [0])
        values = [getattr(table, attribute) for attribute in attributes]
        for attribute in shape.layout.elided:
            setattr(table, attribute, None)
        return values

    def tick(self, time: int, ticks: Ticks) -> None:
        if self.clock == UNSTARTED:
            self.start(time)
        if time < self.clock:
            time = self.clock
        if self.due < time:
            self.advance(time)
        self.tick_time = time
        self.witness(self, ticks, partial(Instance.tick, self, time, ticks))

    def advance(self, time: int, most: int = sys.maxsize) -> bool:
        while not super().advance(time, 0):
            if (most := most - 1) < 0:
                return False
            self.witness(self, None, partial(super().advance, time, 1))
        return True

    def patch(self, change: Patch) -> None:
        """Replace its saved nodes."""
        saved = self.save()
        self._load(saved | {"nodes": change(None, saved["nodes"])}, {})


class _WitnessedKey(Witnessed, KeyInstance):
    pass


class _WitnessedNotifying(Witnessed, Notifying):
    pass


class WitnessedKeys(Keyed):
    witness: Witness

    def _load(self, key: Key, state: Value) -> KeyInstance:
        self._shared.fill_in(state["nodes"], self.clock)
        key.live = instance = _WitnessedKey(self.compiled, state, key.name, self._log, self._parts)
        instance.witness = self.witness
        return instance

    def patch(self, change: Patch) -> None:
        """Replace the saved nodes of each key."""
        for key in self._keys.values():
            state = self._present_state(key)
            key.packed = pack_state(state | {"nodes": change(key.name, state["nodes"])})
            key.revision, key.live, key.page.written = self.revisions.number, None, None

    def saved_key(self, name: str) -> Value:
        """As `Instance.save` would give it; None if there is no such key."""
        if (key := self._keys.get(name)) is None:
            return None
        counts = {"cycle": self.cycle, "failures": dict(self.failures), "missed": dict(self.missed)}
        return self._present_state(key) | counts

    def _present_state(self, key: Key) -> Value:
        return self.revisions.carried(key.state(), key.revision, Occasion(self.clock, key.name))


def witnessed(compiled: Compiled, saved: Value, witness: Witness) -> Witnessed | WitnessedKeys:
    """`saved` is what the `save` of any `Running` gave."""
    instance: Witnessed | WitnessedKeys
    if compiled.program.each:
        instance = WitnessedKeys(compiled, saved, {})
    elif unsent := Unsent(saved):
        instance = _WitnessedNotifying(compiled, saved, {}, unsent)
    else:
        instance = Witnessed(compiled, saved)
    instance.witness = witness
    return instance
