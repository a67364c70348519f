"""Reads one subject deep inside a large stream, message by message and with no consumer.

To create a filtered consumer the server counts what it will deliver, for which it opens every block on one
side of the start: about a second for each gigabyte that no one has read lately. A batch of direct
gets counts too. Single direct gets do not, and cost it far less than those of its API. Any replica may answer
them. One that lags has all up to some point, so a message from it is the right one; "none" is not believed.
"""

import asyncio
import re
from collections.abc import AsyncGenerator
from contextlib import suppress
from typing import Final

import msgspec

from baton.graph.times import parse_time
from baton.protocol.entries import Entry
from baton.store.connection import Connection, translated
from baton.store.errors import StoreError

# An answer tells where to ask next, so the stretch ahead is cut into parts that are read side by side.
_MOST_PARTS: Final = 64
_IN_A_PART: Final = 12  # messages, as far as can be foreseen
_MOST_ROUNDS: Final = 4 * _IN_A_PART
_MOST_BYTES: Final = 4 * 2**20  # of a batch, as far as can be foreseen
_GROWTH: Final = 8
_PATIENCE_SECONDS: Final = 1.0  # a replica may have died; the leader is then asked
# The server adds these after the message's own headers, which may be any.
_HEADERS: Final = re.compile(
    rb"\nNats-Subject: (\S+)\r\nNats-Sequence: (\d+)\r\nNats-Time-Stamp: (\S+)\r\n\r\n\Z"
)
_encode: Final = msgspec.json.Encoder().encode


class Fetcher:
    def __init__(self, connection: Connection, stream: str, subject: str) -> None:
        self._connection, self._stream, self._subject = connection, stream, subject
        self._inbox = connection.client.new_inbox()
        self._awaited: dict[bytes, int] = {}  # the present round's requests, by reply subject
        self._answers: list[Entry | None] = []
        self._asked = 0
        self._answered = asyncio.Event()

    async def between(self, after: int, through: int) -> AsyncGenerator[list[Entry], None]:
        with translated():
            stop = await self._connection.client.hear(f"{self._inbox}.*", self._hear)
        try:
            count, width = 1, _IN_A_PART
            while after < through and (first := await self._next(after)) and first.seq <= through:
                began = after
                starts = range(first.seq, min(first.seq + count * width, through), width)
                found, after = await self._parts([(each, min(each + width, through)) for each in starts])
                after = max(after, first.seq)
                yield [first, *found]
                width = max(_IN_A_PART * (after - began) // (len(found) + 1), _IN_A_PART)
                largest = max(len(each.data) for each in (first, *found))
                fitting = _MOST_BYTES // (_IN_A_PART * largest + 1) or 1
                count = min(_GROWTH * count, _MOST_PARTS, fitting) if found else 1
        finally:
            with suppress(StoreError), translated():
                await stop()

    async def _parts(self, parts: list[tuple[int, int]]) -> tuple[list[Entry], int]:
        """Each is after one position, and through another. Gives how far all has been read."""
        found: list[list[Entry]] = [[] for _ in parts]
        places = {index: after for index, (after, _) in enumerate(parts)}
        size = 0
        for _ in range(_MOST_ROUNDS):
            for index, entry in zip(list(places), await self._round(list(places.values())), strict=True):
                if entry and entry.seq <= parts[index][1]:
                    found[index].append(entry)
                    places[index], size = entry.seq, size + len(entry.data)
                if not entry or entry.seq >= parts[index][1]:
                    del places[index]
            if not places or size > _MOST_BYTES:
                break
        last = min(places, default=len(parts) - 1)  # one that is crowded ends the batch
        return [each for part in found[: last + 1] for each in part], places.get(
            last, parts[-1][1] if parts else 0
        )

    async def _round(self, places: list[int]) -> list[Entry | None]:
        """The next message after each of these rising places, with no timer or future for each request."""
        replies = [f"{self._inbox}.{self._asked + index}" for index in range(len(places))]
        self._awaited = {reply.encode(): index for index, reply in enumerate(replies)}
        entries = self._answers = [None] * len(places)
        self._asked += len(places)
        self._answered.clear()
        operation, publish = f"$JS.API.DIRECT.GET.{self._stream}", self._connection.client.publish
        with translated():
            for reply, place in zip(replies, places, strict=True):
                await publish(operation, _encode({"seq": place + 1, "next_by_subj": self._subject}), reply)
            with suppress(TimeoutError):
                async with asyncio.timeout(_PATIENCE_SECONDS):
                    while self._awaited:
                        await self._answered.wait()
        self._awaited = {}
        for index, place in enumerate(places):
            if entries[index] is None and (entry := await self._next(place)):
                entries[index] = entry
            elif entries[index] is None:  # nor is there any after the later places
                break
        return entries

    def _hear(self, reply: bytes, headers: bytes, data: bytes) -> None:
        if (index := self._awaited.pop(reply, None)) is None:
            return
        if found := _HEADERS.search(headers):
            subject, position, time = found.groups()
            stamp = parse_time(time.decode())
            self._answers[index] = Entry(int(position), stamp, subject.decode(errors="replace"), data)
        if not self._awaited:
            self._answered.set()

    async def _next(self, after: int) -> Entry | None:
        return await self._connection.get(self._stream, seq=after + 1, next_by_subj=self._subject)
