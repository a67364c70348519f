"""Swaps a running program for a new revision of it."""

import sys
from collections.abc import Iterator, Mapping
from itertools import islice
from typing import Final

from baton.compiler import Compiled
from baton.graph.types import Value
from baton.runtime.carriage import Carriage
from baton.runtime.fates import Comparison
from baton.runtime.instance import Instance
from baton.runtime.notices import Herald, Occasion, Priming
from baton.runtime.unsent import Unsent, nudge, send

_NOTICES_AT_THE_START: Final = 256  # more come only of many keys, and are left to `advance`


class Swap:
    """What one edit does to the state of a program, or of any of its keys."""

    def __init__(self, old: Compiled, new: Compiled) -> None:
        self.comparison = Comparison.of(old, new)
        self.carry = Priming(new, self.comparison)
        self.herald = Herald(old, new, self.comparison, self.carry)


def edited(old: Instance, new: Compiled, seeds: Mapping[str, Value]) -> Instance:
    """The new revision with all the state that it keeps. The caller starts it."""
    swap = Swap(old.compiled, new)
    saved, unsent = parted(old, swap)
    return with_notices(new, swap.carry(saved, old.clock), seeds, unsent)


def parted(old: Instance, swap: Swap) -> tuple[Value, Unsent]:
    """Its last state, and all that is still to be told."""
    saved = old.save()
    unsent = Unsent(saved)
    if swap.herald:
        saved["nodes"], notices = swap.herald(saved["nodes"], Occasion(old.clock))
        unsent.add([*notices, *nudge(old, swap.herald)])
    return saved, unsent


def with_notices(compiled: Compiled, saved: Value, seeds: Mapping[str, Value], unsent: Unsent) -> Instance:
    return Notifying(compiled, saved, seeds, unsent) if unsent else Instance(compiled, saved, seeds)


def carrier(old: Compiled, new: Compiled) -> Carriage:
    """What turns a saved state of the old revision into one of the new."""
    return Carriage(Comparison.of(old, new))


class Notifying(Instance):
    """Emits an edit's notices before anything else."""

    __slots__ = ("_unsent",)

    def __init__(self, compiled: Compiled, saved: Value, seeds: Mapping[str, Value], unsent: Unsent) -> None:
        self._unsent = unsent
        super().__init__(compiled, saved, seeds)

    def start(self, time: int) -> None:
        self._send(_NOTICES_AT_THE_START)
        rest, self._unsent = self._unsent, Unsent()
        try:
            super().start(time)
        finally:
            self._unsent = rest
            self.due = self.next_due()

    def advance(self, time: int, most: int = sys.maxsize) -> bool:
        if self.due < time and self._unsent:
            most -= self._send(most)
            if self._unsent:
                return False
        return super().advance(time, most)

    def _send(self, most: int) -> int:
        send(notices := list(islice(self._unsent, most)), self)
        return len(notices)

    def next_due(self) -> int:
        return self.clock - 1 if self._unsent else super().next_due()

    def pack(self) -> Iterator[None]:
        return self._unsent.pack()

    def save(self) -> Value:
        return super().save() | self._unsent.save()
