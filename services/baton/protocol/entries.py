"""A stored message, as lanes read it."""

from typing import Any, Final, NamedTuple, cast

import msgspec

from baton.graph.types import SCALARS, Value
from baton.graph.values import UnreadableError
from baton.protocol import codec, subjects
from baton.protocol.catalogue import Command
from baton.runtime import messages

_UNREAD: Final = object()


class ClockMark(msgspec.Struct, frozen=True):
    """Says nothing itself: the time at which it is stored fires the timers of `clock: wall`."""


class Seed(NamedTuple):
    """The last message on a subject before a command, for `start: last`."""

    seq: int
    data: bytes


class Entry:
    """All programs that read a message share one entry, so it is decoded once."""

    __slots__ = ("_message", "_readings", "data", "is_arrival", "is_tick", "seeds", "seq", "stamp", "subject")

    def __init__(self, seq: int, stamp: int, subject: str, data: bytes) -> None:
        self.seq = seq
        self.stamp = stamp  # when it was stored, in microseconds
        self.subject = subject
        self.data = data
        is_published = subject.startswith(subjects.TICKS)
        self.is_arrival = not is_published and subject.startswith(subjects.SOURCES)  # see protocol/sources.py
        self.is_tick = is_published or self.is_arrival or subject.startswith(subjects.PARCELS)
        self.seeds: dict[str, Seed] | None = None  # of a command, filled in by whoever reads it
        self._message: Value = _UNREAD
        self._readings: dict[Any, Value] = {}

    def message(self) -> Value:
        """Raises UnreadableError."""
        if self._message is _UNREAD:
            self._message = messages.decode(self.data)
        return self._message

    def has_fields(self) -> bool:
        try:
            return isinstance(self.message(), dict)
        except UnreadableError:
            return False

    def command(self) -> Command | None:
        """None for what is no command, as when a client has published on the wrong subject."""
        if self._message is _UNREAD:
            try:
                self._message = codec.decode(self.data, Command)
            except codec.MalformedError:
                self._message = None
        return cast(Command | None, self._message)

    def read(self, reading: tuple[str | None, str]) -> Value:
        """The tick for a feed's field and type name: a value, None, or the UnreadableError."""
        if reading not in self._readings:
            try:
                self._readings[reading] = messages.read_field(self.message(), reading[0], SCALARS[reading[1]])
            except UnreadableError as error:
                self._readings[reading] = UnreadableError(*error.args)  # its traceback would pin the lane
        return self._readings[reading]
