"""Reads one subject deep inside a large stream, message by message and with no consumer.

To create a filtered consumer the server counts what it will deliver, for which it opens every block on one
side of the start: about a second for each gigabyte that no one has read lately.
"""

import asyncio
from collections.abc import AsyncGenerator
from typing import Final

import msgspec
from nats.aio.msg import Msg

from baton.graph.times import parse_time
from baton.protocol.entries import Entry
from baton.store.connection import TIMEOUT_SECONDS, Connection, translated

# An answer tells where to ask next, so the stretch ahead is cut into parts that are read side by side.
_MOST_PARTS: Final = 64
_IN_A_PART: Final = 12  # messages, as far as can be foreseen
_MOST_ROUNDS: Final = 4 * _IN_A_PART


class _Message(msgspec.Struct):
    seq: int
    time: str
    subject: str
    data: bytes = b""


class _Answer(msgspec.Struct):
    message: _Message


_read: Final = msgspec.json.Decoder(_Answer).decode
_encode: Final = msgspec.json.Encoder().encode


class Fetcher:
    def __init__(self, connection: Connection, stream: str, subject: str) -> None:
        self._connection, self._stream, self._subject = connection, stream, subject
        self._inbox = connection.client.new_inbox()
        self._answers: dict[str, bytes | None] = {}  # of the present round, by reply subject
        self._asked = self._missing = 0
        self._answered = asyncio.Event()

    async def between(self, after: int, through: int) -> AsyncGenerator[list[Entry], None]:
        stop = await self._connection.listen(f"{self._inbox}.*", self._hear)
        try:
            count, width = 1, _IN_A_PART
            while after < through and (first := await self._next(after)) and first.seq <= through:
                began = after
                starts = range(first.seq, min(first.seq + count * width, through), width)
                found, after = await self._parts([(each, min(each + width, through)) for each in starts])
                after = max(after, first.seq)
                yield [first, *found]
                width = max(_IN_A_PART * (after - began) // (len(found) + 1), _IN_A_PART)
                count = min(4 * count, _MOST_PARTS) if found else 1
        finally:
            await stop()

    async def _parts(self, parts: list[tuple[int, int]]) -> tuple[list[Entry], int]:
        """Each is after one position, and through another. Gives how far all has been read."""
        found: list[list[Entry]] = [[] for _ in parts]
        places = {index: after for index, (after, _) in enumerate(parts)}
        for _ in range(_MOST_ROUNDS):
            for index, entry in zip(list(places), await self._round(list(places.values())), strict=True):
                if entry and entry.seq <= parts[index][1]:
                    found[index].append(entry)
                    places[index] = entry.seq
                if not entry or entry.seq >= parts[index][1]:
                    del places[index]
            if not places:
                break
        last = min(places, default=len(parts) - 1)  # one that is crowded ends the batch
        return [each for part in found[: last + 1] for each in part], places.get(
            last, parts[-1][1] if parts else 0
        )

    async def _round(self, places: list[int]) -> list[Entry | None]:
        """The next message after each. It spares them the timers and futures of separate requests."""
        replies = [f"{self._inbox}.{self._asked + index}" for index in range(len(places))]
        self._answers, self._missing = dict.fromkeys(replies), len(places)
        self._asked += len(places)
        self._answered.clear()
        operation, publish = f"$JS.API.STREAM.MSG.GET.{self._stream}", self._connection.client.publish
        with translated():
            for reply, place in zip(replies, places, strict=True):
                await publish(operation, _encode({"seq": place + 1, "next_by_subj": self._subject}), reply)
            async with asyncio.timeout(TIMEOUT_SECONDS):
                while self._missing:
                    await self._answered.wait()
        entries: list[Entry | None] = []
        for place, data in zip(places, self._answers.values(), strict=True):
            try:
                message = _read(data or b"").message
                entries.append(Entry(message.seq, parse_time(message.time), message.subject, message.data))
            except msgspec.DecodeError:  # there is none, or an error, which a request of its own tells apart
                entries.append(await self._next(place))
        return entries

    async def _hear(self, answer: Msg) -> None:
        if self._answers.get(answer.subject, b"") is None:
            self._answers[answer.subject] = answer.data
            self._missing -= 1
            if not self._missing:
                self._answered.set()

    async def _next(self, after: int) -> Entry | None:
        return await self._connection.get(self._stream, seq=after + 1, next_by_subj=self._subject)
