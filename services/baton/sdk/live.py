"""A program that runs in this process, a tick at a time."""

import copy
from collections import Counter
from collections.abc import Mapping
from datetime import date
from typing import Any, TypeAlias

import msgspec

from baton.compiler import Compiled, compile_program
from baton.graph.faults import ProgramError, suggest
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
        program = compiled.program
        self._keyed = {
            id for id in self._feeds if program.each and not program.nodes[id].settings.get("shared")
        }
        self._running = running.start(compiled) if saved is None else _resumed(compiled, saved)
        self._seqs = Counter[str](saved["seqs"] if saved else {})
        self.errors: list[NodeError] = []  # of the latest call

    def tick(self, time: Instant, values: Mapping[Any, object], key: object = None) -> list[Output]:
        """Tick these feeds together, and give what that and the timers before it emit."""
        if type(values) is not dict and not isinstance(values, Mapping):
            raise InvalidInputError(
                f"give the values by feed, as in {{{min(self._feeds, default='x')!r}: 1}}"
            )
        ticks = []
        for feed, cell in values.items():
            id = feed if type(feed) is str and feed in self._feeds else self._id_of(feed)
            if (value := _read(cell, self._feeds[id].of, id)) is not None:
                ticks.append((id, value))
        if key is not None and (text := _read(key, TEXT, "the key")) is not None:
            if not self._running.compiled.program.each:
                raise InvalidInputError("only a program with 'each' takes a key")
            ticks.insert(0, (KEY, text))
        elif self._keyed and (keyless := [id for id, _ in ticks if id in self._keyed]):
            raise InvalidInputError(f"with 'each', a tick of the feed '{keyless[0]}' needs a key=")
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
        definition = copy.deepcopy(self._running.compiled.program.definition)
        return {"definition": definition, "state": self._running.save(), "seqs": dict(self._seqs)}

    def _id_of(self, feed: object) -> str:
        """As for `run`, a feed is given as its node, its id or its subject."""
        name = str(getattr(feed, "_id", feed))
        found = [name] if name in self._feeds else [id for id, f in self._feeds.items() if f.subject == name]
        if len(found) != 1:
            advice = suggest(name, found or self._feeds, or_list="the feeds are")
            raise InvalidInputError(f"there is no feed {name!r}{advice}")
        return found[0]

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


def _resumed(compiled: Compiled, saved: Value) -> running.Running:
    """What another version of the program has saved is carried over as by an edit."""
    if not (isinstance(saved, dict) and saved.keys() >= {"definition", "state", "seqs"}):
        raise InvalidInputError("start takes what save() gave, or nothing")
    # To `==`, 1 is true.
    if msgspec.json.encode(saved["definition"]) == msgspec.json.encode(compiled.program.definition):
        return running.start(compiled, saved["state"])
    try:
        before = running.start(compile_program(saved["definition"]), saved["state"])
    except ProgramError as error:
        raise InvalidInputError(f"the program that saved this state cannot be read here: {error}") from None
    after = running.edit(before, compiled, {})
    if before.clock != UNSTARTED:
        after.start(before.clock)
    return after


def _read(cell: object, of: Scalar, what: str) -> Value:
    try:
        return read_tick(cell, of)
    except UnreadableError as error:
        raise InvalidInputError(f"{what}: {error}") from None
