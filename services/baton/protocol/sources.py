"""What executors get from outside for a program, and which of it counts.

Anyone may write to the feed, two owners of a lane too. So each arrival says what it is a copy of, and
the first copy wins. That depends on the feed alone.
"""

import zlib
from collections.abc import Callable, Iterable
from typing import Final, NamedTuple

import msgspec

from baton.graph.times import SECOND
from baton.graph.types import SCALARS, Value
from baton.graph.values import UnreadableError
from baton.nodes.external import source_id
from baton.protocol import codec, subjects
from baton.protocol.entries import Entry
from baton.runtime import messages

IN_FLIGHT: Final = 100  # the most messages that a broker should send with no acknowledgement
_LINKS_KEPT: Final = 8
_PACKET_IDS: Final = 2**16 - 1
# Mosquitto may have far more in flight than it was asked to, so a burst is remembered whole.
_BURST: Final = 10 * SECOND
_LARGEST_BURST: Final = _PACKET_IDS // 4


class Slot(NamedTuple):
    """The stretch of time for which a fetch was made."""

    start: int
    end: int


class Opening(NamedTuple):
    """A connection to a broker was made. The position of this arrival names it as a *link*."""

    tried_at: int  # a position that the feed had reached before
    resumed: bool  # the broker still had the session


class Ticket(NamedTuple):
    link: int
    number: int  # counts a link's messages from 1
    packet: int  # the broker's id; 0 if it wants no acknowledgement, and so never sends it again
    again: bool  # the broker may have sent it before


class Arrival(msgspec.Struct, frozen=True):
    payload: bytes | None = None
    labels: dict[str, str] = {}  # fields beside the payload's own, from an MQTT topic
    failure: str | None = None
    slot: Slot | None = None
    opening: Opening | None = None
    ticket: Ticket | None = None


class Counted(msgspec.Struct):
    """The messages that a broker may send again, from a run of ids that have only counted up.

    An id is free once it is acknowledged, so a new message may have an old one's id and content. It cannot
    if the broker passes free ids over, which it has shown once the run is longer than it may have in flight.
    The run's first id is left out, since a broker that starts again would start there.
    """

    last: int
    newer: dict[int, int] = {}  # checksums by id
    older: dict[int, int] = {}
    newer_since: int = 0

    def goes_on_with(self, packet: int) -> bool:
        return 0 < (packet - self.last) % _PACKET_IDS <= _PACKET_IDS // 2

    def has(self, packet: int, checksum: int) -> bool:
        is_known = self.newer.get(packet, self.older.get(packet)) == checksum
        return is_known and bool(self.older) and not self.goes_on_with(packet)

    def add(self, packet: int, checksum: int, stamp: int) -> None:
        self.last, self.newer[packet] = packet, checksum
        if len(self.newer) >= (IN_FLIGHT if stamp - self.newer_since > _BURST else _LARGEST_BURST):
            self.older, self.newer, self.newer_since = self.newer, {}, stamp


class Source(msgspec.Struct):
    """What a program has had from one source."""

    received: int = 0
    failures: int = 0
    last_failure: str | None = None
    failing_since: int | None = None
    filled_until: int = 0  # the end of the last slot
    superseded: int = 0  # links up to this one have lost the session to another
    numbers: dict[int, int] = {}  # the last of each recent link
    counted: Counted | None = None

    def has_had(self, arrival: Arrival) -> bool:
        if arrival.slot:
            return arrival.slot.start < self.filled_until
        if not (ticket := arrival.ticket):
            return False
        if ticket.number <= self.numbers.get(ticket.link, 0):
            return True
        if ticket.packet and ticket.link <= self.superseded:
            return True  # it cannot be acknowledged any more, so the next link has it
        return bool(ticket.again and self.counted and self.counted.has(ticket.packet, _checksum(arrival)))

    def note(self, arrival: Arrival, stamp: int) -> None:
        self.received += arrival.payload is not None
        if arrival.failure is not None:
            self.failures, self.last_failure = self.failures + 1, arrival.failure
            self.failing_since = self.failing_since or stamp
        elif not arrival.opening:  # after which the subscription may yet be refused
            self.failing_since = None
        if arrival.slot:
            self.filled_until = arrival.slot.end
        if (opening := arrival.opening) and opening.resumed:
            self.superseded = max(self.superseded, opening.tried_at)
        elif opening:
            self.counted = None
        if ticket := arrival.ticket:
            self.numbers[ticket.link] = ticket.number
            if len(self.numbers) > _LINKS_KEPT:
                del self.numbers[min(self.numbers)]
            if ticket.packet and self.counted and self.counted.goes_on_with(ticket.packet):
                self.counted.add(ticket.packet, _checksum(arrival), stamp)
            elif ticket.packet:
                self.counted = Counted(ticket.packet)


def _checksum(arrival: Arrival) -> int:
    labels = zlib.crc32("/".join(arrival.labels.values()).encode())
    return zlib.crc32(arrival.payload or b"", labels)


def subject_read(team: str, uid: str, subject: str) -> str:
    """Where the ticks of a program's feed are, be it an ordinary one or a source."""
    id = source_id(subject)
    return subjects.source(uid, id) if id else subjects.feed(team, subject)


def take(
    sources: dict[str, Source], entry: Entry, read: Iterable[str], tick: Callable[[Entry], bool]
) -> bool:
    """Pass an arrival on to `tick`, unless it is a second copy. False if that needs the same entry again.

    `sources` and `read` go by subject.
    """
    try:
        arrival = codec.decode(entry.data, Arrival)
    except codec.MalformedError:
        return True
    if entry.subject not in sources:
        for subject in sources.keys() - set(read):  # which an edit has removed
            del sources[subject]
        sources[entry.subject] = Source()
    source = sources[entry.subject]
    if source.has_had(arrival):
        return True
    if arrival.payload is not None and not tick(Payload(entry, arrival.payload, arrival.labels)):
        return False
    source.note(arrival, entry.stamp)
    return True


class Payload(Entry):
    """A message as devices and servers send it: JSON, or else bare text."""

    __slots__ = ("_labels",)

    def __init__(self, stored: Entry, payload: bytes, labels: dict[str, str]) -> None:
        # Some firmware sends a text with the zero that ends it.
        tidied = payload.removeprefix(b"\xef\xbb\xbf").strip(b" \t\r\n\0")
        super().__init__(stored.seq, stored.stamp, stored.subject, tidied)
        self._labels = labels

    def message(self) -> Value:
        body = self._body()
        if not self._labels:
            return body
        return (body if isinstance(body, dict) else {"value": body}) | self._labels

    def read(self, reading: tuple[str | None, str]) -> Value:
        field, of = reading[0], SCALARS[reading[1]]
        try:
            if field in self._labels:
                return messages.read_field(self._labels, field, of)
            body = self._body(is_bare_text=field is None and of.name == "text")
            if isinstance(body, list) and field not in (None, messages.WHOLE_MESSAGE):
                body, field = {"items": body}, f"items.{field}"
            elif of.name == "text" and type(body) in (int, float):
                body = self.data.decode()  # as it was written: 1.10 is not 1.1
            return messages.read_field(body, field, of)
        except UnreadableError as error:
            return UnreadableError(*error.args)

    def _body(self, *, is_bare_text: bool = False) -> Value:
        try:
            return super().message() if self.data else None
        except UnreadableError:
            if self.data.startswith((b"{", b"[")) and not is_bare_text:
                raise
        try:
            return self.data.decode()
        except UnicodeDecodeError:
            raise UnreadableError("the message is neither JSON nor text in UTF-8") from None
