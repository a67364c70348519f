"""Pairs the outputs of two runs, as they come, by time, output node and key.

Not by cycle: a changed program may number its cycles otherwise.
"""

from collections import defaultdict, deque
from collections.abc import Iterator, Sequence
from itertools import takewhile, zip_longest
from typing import Final, Literal, NamedTuple

import msgspec

from baton.graph.alterations import are_same
from baton.graph.times import NEVER
from baton.runtime.outputs import Emitted

Match = Literal["same", "gone", "new", "changed"]

# Late ticks all count at one instant. Past this much, its outputs are paired in parts, cut by cycle.
_INSTANT_BYTES: Final = 16 << 20
_BYTES_EACH: Final = 200


class Pair(NamedTuple):
    real: Emitted | None
    trial: Emitted | None

    @property
    def either(self) -> Emitted:
        found = self.real or self.trial
        assert found
        return found

    @property
    def match(self) -> Match:
        if self.real and self.trial:
            return "same" if _are_equal(self.real.value, self.trial.value) else "changed"
        return "gone" if self.real else "new"


def _are_equal(one: bytes, other: bytes) -> bool:
    """The order of an object's fields means nothing, and does not change its length."""
    if one == other or len(one) != len(other) or b"{" not in one:
        return one == other
    return are_same(msgspec.json.decode(one), msgspec.json.decode(other))


class Side:
    """The outputs of one run that have yet to be paired."""

    def __init__(self) -> None:
        self.waiting: list[Emitted] = []
        self.size = 0
        self.has_ended = False

    def add(self, outputs: Sequence[Emitted] | None) -> None:
        """None is the end."""
        if outputs is None:
            self.has_ended = True
        else:
            self.waiting += outputs
            self.size += _size(outputs)

    @property
    def reach(self) -> tuple[int, int]:
        """The time and cycle before which nothing more will come."""
        if self.has_ended:
            return NEVER, 0
        return (self.waiting[-1].time, self.waiting[-1].cycle) if self.waiting else (-NEVER, 0)

    def take(self, before: tuple[int, int]) -> list[Emitted]:
        taken = list(takewhile(lambda each: (each.time, each.cycle) < before, self.waiting))
        del self.waiting[: len(taken)]
        self.size -= _size(taken)
        return taken


class Pairing:
    """The caller adds to the side that is `behind` and takes `pairs`, until neither is."""

    def __init__(self) -> None:
        self.real, self.trial = Side(), Side()

    @property
    def behind(self) -> Side | None:
        side = min(self.trial, self.real, key=lambda side: side.reach)
        return None if side.has_ended else side

    def pairs(self) -> list[Pair]:
        """Those of the instants that both runs have passed, in the order of time."""
        time, cycle = min(self.real.reach, self.trial.reach)
        before = time, cycle if self.real.size + self.trial.size > _INSTANT_BYTES else -1
        real, trial = self.real.take(before), self.trial.take(before)
        if real == trial:
            return list(map(Pair, real, trial))
        groups = defaultdict[object, tuple[list[Emitted], list[Emitted]]](lambda: ([], []))
        for side, outputs in enumerate((real, trial)):
            for each in outputs:
                groups[each.time, each.output, each.key][side].append(each)
        pairs = [pair for group in groups.values() for pair in _paired(*group)]
        return sorted(pairs, key=lambda pair: (pair.either.time, pair.either.cycle))


def _paired(real: list[Emitted], trial: list[Emitted]) -> Iterator[Pair]:
    """Of one node and key at one instant. Equal outputs pair first, and the rest in their order."""
    if len(real) > 1 or len(trial) > 1:
        yield from _equal(real, trial, by_cycle=True)
        if len(real) != len(trial):
            yield from _equal(real, trial, by_cycle=False)
    yield from map(Pair._make, zip_longest(real, trial))


def _equal(real: list[Emitted], trial: list[Emitted], *, by_cycle: bool) -> list[Pair]:
    """Takes them out of both lists."""
    places = defaultdict[object, deque[int]](deque)
    for place, each in enumerate(trial):
        places[each.value, by_cycle and each.cycle].append(place)
    found: dict[int, Pair] = {}
    unpaired = []
    for each in real:
        if equals := places.get((each.value, by_cycle and each.cycle)):
            place = equals.popleft()
            found[place] = Pair(each, trial[place])
        else:
            unpaired.append(each)
    real[:], trial[:] = unpaired, [each for place, each in enumerate(trial) if place not in found]
    return list(found.values())


def _size(outputs: Sequence[Emitted]) -> int:
    return _BYTES_EACH * len(outputs) + sum(len(each.value) for each in outputs)
