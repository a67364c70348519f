"""Publishes the reference load's ticks as a careful user would: with message ids, until each has an ack."""

import asyncio
import time

from nats.aio.client import Client
from nats.errors import Error

from baton.cli.errors import Failure
from baton.protocol import subjects
from loadtest.reference import Load
from loadtest.traffic import Tick

_ACK_SECONDS = 1
_RETRY_SECONDS = 0.2
_IN_FLIGHT = 100  # with no bound, retries would keep a slow NATS from ever catching up
_GIVE_UP_SECONDS = 100  # JetStream remembers an id for two minutes


def message_of(load: Load, tick: Tick) -> tuple[str, bytes]:
    return subjects.feed(subjects.DEFAULT_TEAM, load.subject(tick.feed)), repr(tick.price).encode()


class Publisher:
    def __init__(self, nats: Client, load: Load) -> None:
        self.ticks: list[Tick] = []
        self.stopping = False
        self._jetstream, self._load = nats.jetstream(), load
        self._window = asyncio.Semaphore(_IN_FLIGHT)
        self._unacked: set[asyncio.Task[None]] = set()

    async def run(self) -> None:
        """Until `stopping`, and then until every tick is acknowledged."""
        start = time.perf_counter()
        async with asyncio.TaskGroup() as group:
            for number, (offset, feed, price) in enumerate(self._load.schedule()):
                if (wait := start + offset - time.perf_counter()) > 0:
                    await asyncio.sleep(wait)
                if self.stopping:
                    break
                self.ticks.append(tick := Tick(feed, price, start + offset))
                self._unacked.add(sending := group.create_task(self._send(tick, str(number))))
                sending.add_done_callback(self._unacked.discard)

    async def flush(self) -> None:
        """Wait for the acks of the ticks so far."""
        if self._unacked:
            await asyncio.wait(self._unacked)

    async def _send(self, tick: Tick, id: str) -> None:
        subject, data = message_of(self._load, tick)
        async with self._window:
            began = time.perf_counter()
            while (waited := time.perf_counter() - began) < _GIVE_UP_SECONDS:
                try:
                    timeout, headers = _ACK_SECONDS + waited / 2, {"Nats-Msg-Id": id}
                    tick.position = (
                        await self._jetstream.publish(subject, data, timeout, headers=headers)
                    ).seq
                    return
                except Error as error:
                    cause = str(error)
                    await asyncio.sleep(_RETRY_SECONDS)
        raise Failure(f"NATS did not store a tick in {_GIVE_UP_SECONDS} s: {cause}")
