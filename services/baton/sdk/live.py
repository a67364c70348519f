"""A program that runs in this process, a tick at a time."""

from collections import Counter
from collections.abc import Mapping
from datetime import date
from typing import TypeAlias

import msgspec

from baton.compiler import Compiled
from baton.graph.faults import suggest
from baton.graph.times import to_datetime
from baton.graph.types import TEXT, TIME, Scalar, Value
from baton.graph.values import UnreadableError
from baton.runtime import running
from baton.runtime.errors import NodeError
from baton.runtime.instance import UNSTARTED
from baton.runtime.keys import KEY
from baton.sdk.errors import InvalidInputError
from baton.sdk.outputs import Output
from baton.sdk.ticks import read_tick

# A datetime, ISO 8601, or seconds since 1970.
Instant: TypeAlias = date | str | float


class Live:
    """Its clock starts with the first call, and a time without a zone is in UTC.

    Under `on_error: pause`, a call raises `PausedError` and its cycle is undone.
    """

    def __init__(self, compiled: Compiled, saved: Value = None) -> None:
        self._feeds = {feed.node: feed for feed in compiled.feeds}
        self._running = running.start(compiled, saved and saved["state"])
        self._seqs = Counter[str](saved["seqs"] if saved else {})
        self.errors: list[NodeError] = []  # of the latest call

    def tick(self, time: Instant, values: Mapping[str, object], key: object = None) -> list[Output]:
        """Tick these feeds together, by their ids, and give what that and the timers before it emit."""
        ticks = []
        for id, cell in values.items():
            if id not in self._feeds:
                advice = suggest(id, self._feeds, or_list="the feeds are")
                raise InvalidInputError(f"there is no feed {id!r}{advice}")
            if (value := _read(cell, self._feeds[id].of, id)) is not None:
                ticks.append((id, value))
        if key is not None and (text := _read(key, TEXT, "the key")) is not None:
            if not self._running.compiled.program.each:
                raise InvalidInputError("only a program with 'each' takes a key")
            ticks.insert(0, (KEY, text))
        self._running.tick(self._started(time), ticks)
        self._running.advance(self._running.clock)  # a shared feed's tick goes round the keys
        return self._drain()

    def advance(self, time: Instant) -> list[Output]:
        """Fire the timers that are due up to `time`, and give what they emit."""
        self._running.advance(self._started(time) + 1)
        return self._drain()

    def table(self) -> dict[str, dict[str, Value]]:
        """The ports of every node."""
        return self._running.table()

    def save(self) -> Value:
        """Its state as plain data, from which `start` goes on."""
        return {"state": self._running.save(), "seqs": dict(self._seqs)}

    def _started(self, time: Instant) -> int:
        micros: int | None = _read(time, TIME, "the time")
        if micros is None:
            raise InvalidInputError("the time is missing")
        if self._running.clock == UNSTARTED:
            self._running.start(micros)
        return micros

    def _drain(self) -> list[Output]:
        outputs = []
        for each in self._running.emitted:
            self._seqs[each.output] += 1
            time, value = to_datetime(each.time), msgspec.json.decode(each.value)
            outputs.append(Output(each.output, self._seqs[each.output], each.cycle, time, value, each.key))
        self.errors = self._running.errors.copy()
        self._running.emitted.clear()
        self._running.errors.clear()
        return outputs


def _read(cell: object, of: Scalar, what: str) -> Value:
    try:
        return read_tick(cell, of)
    except UnreadableError as error:
        raise InvalidInputError(f"{what}: {error}") from None
