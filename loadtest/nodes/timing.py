"""Runs one case, and judges how its cost grows."""

import gc
import math
import random
import time
from collections.abc import Callable
from itertools import count
from typing import Final, NamedTuple

import msgpack

from baton.compiler import compile_program
from baton.graph.times import SECOND, parse_time
from baton.graph.types import BOOL, INT, NUMBER, TEXT, Value
from baton.runtime import running
from baton.runtime.keys.keyed import KEY
from loadtest.nodes.cases import Case

# Caches and a crowded machine cost a large size this much. Growth of one order more would be 100 times.
SLACK: Final = 3.0
_GROWTH: Final[dict[str, Callable[[int], float]]] = {
    "1": lambda _: 1.0,
    "log n": math.log,
    "n": float,
    "n log n": lambda n: n * math.log(n),
}
_START: Final = parse_time("2024-03-01T00:00:00Z")
_LEAST_SECONDS: Final = 0.012
_ROWS: Final = 1009


class Result(NamedTuple):
    name: str
    size_of: str
    sizes: tuple[int, int]
    seconds: tuple[float, float]  # of CPU time, for a tick or a restore
    need: str

    @property
    def growth(self) -> float:
        return self.seconds[1] / self.seconds[0]

    @property
    def needed(self) -> float:
        return _GROWTH[self.need](self.sizes[1]) / _GROWTH[self.need](self.sizes[0])

    @property
    def grows_too_fast(self) -> bool:
        return self.growth > SLACK * self.needed


def measure(case: Case) -> Result:
    """The best of two rounds, or of four if the first two would fail it."""
    small, large = (_Run(case, size) for size in case.sizes)
    for rounds in count(1):
        result = Result(case.name, case.size_of, case.sizes, (small.best(), large.best()), case.need)
        if rounds >= (4 if result.grows_too_fast else 2):
            break
    return result


class _Run:
    def __init__(self, case: Case, size: int) -> None:
        self._case, self._size, self._ticks, self._best = case, size, 0, math.inf
        self._instance = running.start(compile_program(case.program(size)))
        self._instance.start(_START)
        chance = random.Random(1)
        feeds = self._instance.compiled.feeds
        self._rows = [[(feed.node, _draw(chance)[feed.of.name]) for feed in feeds] for _ in range(_ROWS)]
        self._tick({"plain": 8, "keyed": 2 * size, "restored": size - 1}.get(case.way, size))

    def _tick(self, ticks: int) -> None:
        instance, rows, keys = self._instance, self._rows, self._size if self._case.way == "keyed" else 0
        for number in range(self._ticks, self._ticks + ticks):
            if keys:  # each key has a tick a second, so its timers are as many for each tick at any size
                row = [(KEY, str(number % keys)), *rows[number % _ROWS]]
                instance.tick(_START + number * SECOND // keys, row)
            elif not rows[0]:  # with no feed, a tick is that of its timer
                instance.advance(instance.next_due() + 1, 1 if instance.has_timers else 0)
            else:
                instance.tick(_START + number * SECOND, rows[number % _ROWS])
            instance.emitted.clear()
        self._ticks += ticks
        if failed := [error for error in instance.errors if error.node.partition("/")[0] == "it"]:
            raise RuntimeError(f"{self._case.name} fails as it is timed: {failed[0]}")
        instance.errors.clear()

    def _restore(self, times: int) -> None:
        for _ in range(times):
            running.start(self._instance.compiled, msgpack.unpackb(msgpack.packb(self._instance.save())))

    def best(self) -> float:
        """A round of a window is at least its length, so it has the work that is done once a window."""
        work = self._restore if self._case.way == "restored" else self._tick
        batch = self._size if self._case.way == "filled" else 1
        done, seconds = 0, 0.0
        gc.disable()
        while seconds < _LEAST_SECONDS:
            began = time.process_time()
            work(batch)
            seconds += time.process_time() - began
            done += batch
            batch = done
        gc.enable()
        self._best = min(self._best, seconds / done)
        return self._best


def _draw(chance: random.Random) -> dict[str, Value]:
    number = round(chance.uniform(0.5, 10), 2)
    drawn = {
        NUMBER: number,
        INT: chance.randint(1, 9),
        BOOL: chance.random() < 0.5,
        TEXT: chance.choice("abc"),
    }
    return {of.name: value for of, value in drawn.items()} | {"json": {"value": number}, "time": _START}
