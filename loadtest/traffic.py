"""A publisher and a reader of `BATON_OUT`, as a user's would be. Each keeps its own log."""

import asyncio
import time
from dataclasses import dataclass

from nats.aio.msg import Msg

from baton.protocol import subjects
from baton.protocol.entries import Entry
from baton.store.connection import Connection, answer
from baton.store.reader import Reader
from loadtest.reference import Load


@dataclass(slots=True)
class Tick:
    feed: int
    price: float
    scheduled: float  # latency counts from here, so a publisher that is held up hides nothing
    position: int = 0  # in the feed, from its ack


class Traffic:
    def __init__(self, connection: Connection, load: Load) -> None:
        self.ticks: list[Tick] = []
        self.acked = 0
        self.stored: list[tuple[Entry, float]] = []  # each with the time when it arrived here
        self.stopping = False
        self._connection, self._load = connection, load

    async def publish(self) -> None:
        """Until `stopping`, and then until every tick is acknowledged."""
        client, inbox = self._connection.client, self._connection.client.new_inbox()
        await self._connection.listen(f"{inbox}.*", self._note_ack)
        start = time.perf_counter()
        for offset, feed, price in self._load.schedule():
            if self.stopping:
                break
            if (wait := start + offset - time.perf_counter()) > 0:
                await asyncio.sleep(wait)
            subject = subjects.feed(subjects.DEFAULT_TEAM, self._load.subject(feed))
            self.ticks.append(Tick(feed, price, start + offset))
            await client.publish(subject, repr(price).encode(), reply=f"{inbox}.{len(self.ticks) - 1}")
        async with asyncio.timeout(30):
            while self.acked < len(self.ticks):  # noqa: ASYNC110
                await asyncio.sleep(0.01)

    async def _note_ack(self, ack: Msg) -> None:
        self.ticks[int(ack.subject.rpartition(".")[2])].position = answer(ack.data)["seq"]
        self.acked += 1

    async def read(self, after: int) -> None:
        """Outputs and journal records, until cancelled."""
        async with Reader(self._connection, subjects.OUT_STREAM, after) as reader:
            while True:
                entries, now = await reader.read(), time.perf_counter()
                self.stored += [(entry, now) for entry in entries]
