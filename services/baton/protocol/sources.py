"""What executors get from outside for a program, and which of it counts.

Anyone may write to the feed, two owners of a lane too. So each arrival says what it is a copy of, and
the first copy wins. That depends on the feed alone.
"""

import zlib
from collections.abc import Callable, Iterable
from typing import Final, NamedTuple

import msgspec

from baton.graph.types import SCALARS, Value
from baton.graph.values import UnreadableError
from baton.nodes.external import source_id
from baton.protocol import codec, subjects
from baton.protocol.entries import Entry
from baton.runtime import messages

IN_FLIGHT: Final = 100  # the most messages that a broker should send with no acknowledgement
_LINKS_KEPT: Final = 8
_PACKET_SHIFT: Final = 32
_PACKET_IDS: Final = 2**16 - 1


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


class Source(msgspec.Struct):
    """What a program has had from one source."""

    received: int = 0
    failures: int = 0
    last_failure: str | None = None
    failing_since: int | None = None
    filled_until: int = 0  # the end of the last slot
    superseded: int = 0  # links up to this one have lost the session to another
    numbers: dict[int, int] = {}  # the last of each recent link
    recent: list[int] = []  # fingerprints of the messages that the broker may send again
    counted: int = 0  # how many times in a row a message's id was the one after the last

    def has_had(self, arrival: Arrival) -> bool:
        if arrival.slot:
            return arrival.slot.start < self.filled_until
        if not (ticket := arrival.ticket):
            return False
        if ticket.number <= self.numbers.get(ticket.link, 0):
            return True
        if ticket.packet and ticket.link <= self.superseded:
            return True  # it cannot be acknowledged any more, so the next link has it
        return ticket.again and self._has_stored(ticket.packet, _fingerprint(arrival, ticket))

    def _has_stored(self, packet: int, fingerprint: int) -> bool:
        packets = [each >> _PACKET_SHIFT for each in self.recent]
        if packet in packets:
            # A broker that uses an id again at once could give it to a new message with the same text.
            return fingerprint in self.recent and len(set(packets)) == len(packets)
        # Mosquitto may have more in flight than it was asked to. But its ids count up, which tells enough.
        return self.counted > IN_FLIGHT and (packets[-1] - packet) % _PACKET_IDS <= self.counted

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
            self.recent, self.counted = [], 0
        if ticket := arrival.ticket:
            self.numbers[ticket.link] = ticket.number
            if len(self.numbers) > _LINKS_KEPT:
                del self.numbers[min(self.numbers)]
            if ticket.packet:
                self._remember(ticket.packet, _fingerprint(arrival, ticket))

    def _remember(self, packet: int, fingerprint: int) -> None:
        step = (packet - (self.recent[-1] >> _PACKET_SHIFT)) % _PACKET_IDS if self.recent else 0
        self.counted = min(self.counted + 1, _PACKET_IDS // 2) if step == 1 else 0
        self.recent.append(fingerprint)
        del self.recent[:-IN_FLIGHT]


def _fingerprint(arrival: Arrival, ticket: Ticket) -> int:
    labels = zlib.crc32("/".join(arrival.labels.values()).encode())
    return ticket.packet << _PACKET_SHIFT | zlib.crc32(arrival.payload or b"", labels)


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
