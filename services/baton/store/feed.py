"""`BATON_FEED`: ticks, commands and clock marks, in one order."""

import asyncio
from collections.abc import Iterable, Sequence

from baton.protocol import codec, subjects
from baton.protocol.catalogue import Command
from baton.protocol.entries import ClockMark, Seed
from baton.store.connection import TIMEOUT_SECONDS, Connection, answer, translated
from baton.store.errors import StoreError
from baton.store.reader import Reader


class Feed:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection

    def reader(self, after: int) -> Reader:
        return Reader(self._connection, subjects.FEED_STREAM, after)

    async def last_position(self) -> int:
        return await self._connection.last_position(subjects.FEED_STREAM)

    async def mark_clock(self) -> int:
        return await self._connection.append(subjects.CLOCK, codec.encode(ClockMark()))

    async def send_command(self, lane: int, command: Command) -> int:
        return await self._connection.append(subjects.command(lane), codec.encode(command))

    async def last_seen(self, feed_subjects: Iterable[str]) -> dict[str, int]:
        """Where each subject's last message is; 0 if it has none."""
        found = {}
        for subject in feed_subjects:
            entry = await self._connection.get(subjects.FEED_STREAM, last_by_subj=subject)
            found[subject] = entry.seq if entry else 0
        return found

    async def seeds(self, command: Command, before: int) -> dict[str, Seed]:
        """The last messages before a command; more may have come since its sender looked."""
        found = {}
        for subject, position in command.last_seen.items():
            position = max(position, 1)
            while entry := await self._connection.get(
                subjects.FEED_STREAM, seq=position, next_by_subj=subject
            ):
                if entry.seq > before:
                    break
                found[subject], position = Seed(entry.seq, entry.data), entry.seq + 1
        return found

    async def publish(self, subject: str, payloads: Sequence[bytes]) -> int:
        """Store messages in order, all in flight at once; gives the last one's position."""
        client, inbox = self._connection.client, self._connection.client.new_inbox()
        acks: asyncio.Queue[bytes] = asyncio.Queue()
        stop = await self._connection.listen(inbox, lambda message: acks.put(message.data))
        position = 0
        try:
            with translated():
                for payload in payloads:
                    await client.publish(subject, payload, reply=inbox)
                for _ in payloads:
                    if acks.empty():
                        ack = await asyncio.wait_for(acks.get(), TIMEOUT_SECONDS)
                    else:
                        ack = acks.get_nowait()
                    if not ack:
                        raise StoreError(f"JetStream: no stream is taking {subject}")
                    position = answer(ack)["seq"]
        finally:
            await stop()
        return position
