"""The reference load's publisher, as a user's would be."""

import asyncio
import time
from collections.abc import Callable
from dataclasses import dataclass

from nats.aio.msg import Msg

from baton.protocol import subjects
from baton.store.connection import Connection, answer
from loadtest.reference import Load


@dataclass(slots=True)
class Tick:
    feed: int
    price: float
    scheduled: float  # latency counts from here, so a publisher that is held up hides nothing
    position: int = 0  # in the feed, from its ack


class Traffic:
    """`log` hears of each tick as it is sent."""

    def __init__(self, connection: Connection, load: Load, log: Callable[[Tick], object]) -> None:
        self.stopping = False
        self._connection, self._load, self._log = connection, load, log
        self._unacked: dict[int, Tick] = {}

    async def publish(self) -> None:
        """Until `stopping`, and then until every tick is acknowledged."""
        client, inbox = self._connection.client, self._connection.client.new_inbox()
        await self._connection.listen(f"{inbox}.*", self._note_ack)
        start = time.perf_counter()
        for number, (offset, feed, price) in enumerate(self._load.schedule()):
            if self.stopping:
                break
            if (wait := start + offset - time.perf_counter()) > 0:
                await asyncio.sleep(wait)
            subject = subjects.feed(subjects.DEFAULT_TEAM, self._load.subject(feed))
            tick = self._unacked[number] = Tick(feed, price, start + offset)
            self._log(tick)
            await client.publish(subject, repr(price).encode(), reply=f"{inbox}.{number}")
        async with asyncio.timeout(30):
            while self._unacked:  # noqa: ASYNC110
                await asyncio.sleep(0.01)

    async def _note_ack(self, ack: Msg) -> None:
        self._unacked.pop(int(ack.subject.rpartition(".")[2])).position = answer(ack.data)["seq"]
