"""Publishers that retry with message ids, and keep their own log of what was acknowledged."""

import asyncio
import json
import random
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import count

from baton.graph.times import format_time
from baton.protocol import subjects
from baton.store.connection import Connection, answer
from baton.store.errors import StoreError
from loadtest.chaos import programs

_HERTZ = 10
_SILENCES = 0.02  # of the ticks are followed by one, which outlasts the programs' `max_age`
_ACK_SECONDS = 1
_GIVE_UP_SECONDS = 3


@dataclass(slots=True)
class Sent:
    subject: str
    data: bytes  # no two ticks have the same
    position: int | None = None  # from its ack; without one, it may or may not be stored


class Publishers:
    def __init__(self, links: Sequence[Connection], seed: int) -> None:
        self.log: list[Sent] = []
        self.stopping = False
        self._links, self._seed = links, seed

    async def run(self) -> None:
        await asyncio.gather(*map(self._publish, range(programs.FEEDS)))

    async def _publish(self, feed: int) -> None:
        chance, link = random.Random(f"{self._seed} {feed}"), feed
        subject = subjects.feed(subjects.DEFAULT_TEAM, programs.subject(feed))
        for number in count(1):
            await asyncio.sleep(1 if chance.random() < _SILENCES else chance.expovariate(_HERTZ))
            if self.stopping:
                return
            id, now = f"{feed}-{number}", format_time(time.time_ns() // 1000)
            message = {"id": id, "time": now, programs.field(feed): chance.randrange(1, 1000)}
            self.log.append(tick := Sent(subject, json.dumps(message).encode()))
            deadline = time.monotonic() + _GIVE_UP_SECONDS
            while not await self._send(tick, id, self._links[link % len(self._links)]):
                link += 1
                if time.monotonic() > deadline:
                    break
                await asyncio.sleep(0.05)

    async def _send(self, tick: Sent, id: str, link: Connection) -> bool:
        if link.client.is_connected:
            with suppress(StoreError):
                ack = await link.request(tick.subject, tick.data, {"Nats-Msg-Id": id}, _ACK_SECONDS)
                tick.position = answer(ack)["seq"]
        return tick.position is not None
