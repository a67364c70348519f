"""`BATON_FEED`: ticks, commands and clock marks, in one order."""

import asyncio
import base64
from collections.abc import AsyncGenerator, AsyncIterator, Iterable, Sequence
from typing import Final, NamedTuple

from nats.aio.msg import Msg

from baton.graph.wildcards import is_pattern
from baton.protocol import codec, subjects
from baton.protocol.accord import Retention
from baton.protocol.catalogue import Command
from baton.protocol.entries import ClockMark, Entry, Seed
from baton.protocol.links import Parcel, Receipt
from baton.protocol.retention import Extent, Risk, feed_risk
from baton.store.batches import Batches, Write
from baton.store.connection import Connection, answer, translated
from baton.store.errors import StoreError
from baton.store.fetching import Fetcher
from baton.store.kept import KeptTicks
from baton.store.rationed import RationedReader
from baton.store.reader import Reader
from baton.store.sessions import Sessions
from baton.store.span import Span

_PUBLISH_SECONDS: Final = 30.0  # for all of one call; the server may write each message through to its disk
_ID: Final = "Nats-Msg-Id"
_DIGEST: Final = "Baton-Digest"
_ID_IN_BATCH_SEEN: Final = 10201


class Once(NamedTuple):
    """Makes a write safe to repeat, for as long as the stream remembers ids."""

    id: str
    digest: str  # of what is written


class ReusedIdError(Exception):
    """Something else has been stored under this id."""


class _LastOfEach(Reader):
    def _config(self, name: str) -> dict[str, object]:
        return super()._config(name) | {"deliver_policy": "last_per_subject", "opt_start_seq": 0}


class Feed:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self.span = Span(connection, subjects.FEED_STREAM)
        self.kept = KeptTicks(connection)
        self.sessions = Sessions(connection)
        self._batches = Batches(connection)

    def reader(self, after: int, subject: str | None = None) -> Reader:
        return Reader(self._connection, subjects.FEED_STREAM, after, subject)

    def rationed_reader(self, after: int, subject: str | None) -> Reader:
        return RationedReader(self._connection, subjects.FEED_STREAM, after, subject)

    def fetch(self, subject: str, after: int, through: int) -> AsyncGenerator[list[Entry], None]:
        return Fetcher(self._connection, subjects.FEED_STREAM, subject).between(after, through)

    async def first_position(self) -> int:
        return await self._connection.first_position(subjects.FEED_STREAM)

    async def last_position(self) -> int:
        return await self._connection.last_position(subjects.FEED_STREAM)

    async def extent(self) -> Extent:
        return await self.span.extent()

    async def risks(self, positions: Iterable[int], retention: Retention) -> dict[int, Risk]:
        """For readers that have come so far. Risk falls with position, so few are looked up."""
        feed, order = await self.extent(), sorted(positions)
        low, high = 0, len(order)  # those from `high` on are safe
        while low < high:
            after = order[middle := (low + high) // 2]
            entry = await self.span.next(after) if feed.first <= after + 1 <= feed.last else None
            if feed_risk(after, entry.stamp if entry else None, feed, retention) is Risk.SAFE:
                high = middle
            else:
                low = middle + 1
        at_risk = {after: max(Risk.NEAR, feed_risk(after, None, feed, retention)) for after in order[:high]}
        return dict.fromkeys(order, Risk.SAFE) | at_risk

    async def mark_clock(self) -> int:
        return await self._connection.append(
            subjects.CLOCK, codec.encode(ClockMark(), self._connection.format)
        )

    async def send_command(self, lane: int, command: Command) -> int:
        return await self._connection.append(
            subjects.command(lane), codec.encode(command, self._connection.format)
        )

    async def relay(self, subject: str, message: Parcel | Receipt) -> None:
        await self._connection.append(subject, codec.encode(message, self._connection.format))

    async def last(self, subject: str) -> Entry | None:
        return await self._connection.get(subjects.FEED_STREAM, last_by_subj=subject)

    async def last_seen(self, feed_subjects: Iterable[str]) -> dict[str, int]:
        """Where each subject's last message is; 0 if it has none."""
        found = {}
        for subject in feed_subjects:
            entry = await self.last(subject)
            found[subject] = entry.seq if entry else 0
        return found

    async def seeds(self, command: Command, before: int) -> dict[str, Seed]:
        """The last messages before a command; more may have come since its sender looked."""
        found = {}
        for subject, last_seen in command.last_seen.items():
            if entry := await self.last_before(subject, before, earliest=max(last_seen, 1)):
                found[subject] = Seed(entry.seq, entry.data)
            # Asked second: a tick is copied there before it is trimmed, which may have been just now.
            kept = await self.kept.get(subject)
            if kept and is_pattern(subject) and not 0 < last_seen <= kept.seq:
                continue  # that of a wildcard is only the seed of an earlier command
            if kept and (entry.seq if entry else 0) < kept.seq < before:
                found[subject] = kept
        return found

    async def commands(self, after: int, lane: int | None = None) -> AsyncIterator[tuple[Entry, Command]]:
        subject = f"{subjects.COMMANDS}*" if lane is None else subjects.command(lane)
        async for entry in self.span.each(after, subject):
            if command := entry.command():
                yield entry, command

    def last_ticks(self, after: int) -> Reader:
        """The last tick of each subject, and then all that come."""
        return _LastOfEach(self._connection, subjects.FEED_STREAM, after, subjects.feed("*", ">"))

    async def last_before(self, subject: str, before: int, earliest: int) -> Entry | None:
        found = await self.last(subject)
        if found is None or found.seq < before:
            return found
        # JetStream searches only forwards, so look ever further back, and then halve what is left.
        found, reach = None, 4
        while earliest < before:
            start = (earliest + before) // 2 if found else max(earliest, before - reach)
            entry = await self._connection.get(subjects.FEED_STREAM, seq=start, next_by_subj=subject)
            if entry and entry.seq < before:
                found, earliest = entry, entry.seq + 1
            else:
                before, reach = start, reach * 4
        return found

    async def append(self, subject: str, payloads: Sequence[bytes], once: Once | None = None) -> int | None:
        """Store all or none, with nothing between them. Gives the last's position; None for a repeat."""
        headers = {_ID: once.id, _DIGEST: once.digest} if once else {}
        try:
            ack = await self._batches.acknowledged([Write(subject, each) for each in payloads], headers)
        except StoreError as error:
            if error.code != _ID_IN_BATCH_SEEN:
                raise
            # Only the answer to a single message says where the id is.
            mark = codec.encode(ClockMark(), self._connection.format)
            ack = answer(await self._connection.request(subjects.CLOCK, mark, headers))
            if not ack.get("duplicate"):  # the id has just come free, and that harmless message now has it
                return await self.append(subject, payloads)
        if once and ack.get("duplicate"):
            await self._require_same(ack["seq"], once)
            return None
        return int(ack["seq"])

    async def _require_same(self, position: int, once: Once) -> None:
        if position >= await self.first_position():  # or else it has been trimmed, and nothing tells
            found = await self._connection.call(f"STREAM.MSG.GET.{subjects.FEED_STREAM}", seq=position)
            if once.digest.encode() not in base64.b64decode(found["message"].get("hdrs", "")):
                raise ReusedIdError

    async def publish(self, subject: str | Sequence[str], payloads: Sequence[bytes]) -> None:
        """Store messages in order, all in flight at once. They have one subject, or one each."""
        each = [subject] * len(payloads) if isinstance(subject, str) else subject
        client, inbox = self._connection.client, self._connection.client.new_inbox()
        acks: asyncio.Queue[Msg] = asyncio.Queue()
        stop = await self._connection.listen(inbox, acks.put)
        self._connection.pushes.add(done := asyncio.Future[None]())
        try:
            with translated():
                for sent_to, payload in zip(each, payloads, strict=True):
                    await client.publish(sent_to, payload, reply=inbox)
                async with asyncio.timeout(_PUBLISH_SECONDS):
                    for sent_to in each:
                        if not (ack := (await acks.get()).data):
                            raise StoreError(f"JetStream: no stream is taking {sent_to}")
                        answer(ack)
        finally:
            done.set_result(None)
            self._connection.pushes.remove(done)
            await stop()
