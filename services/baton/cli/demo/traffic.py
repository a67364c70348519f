"""Publishes the demo's ticks at a pace that a person can follow."""

import asyncio
import math
import time
from typing import Final

import msgspec

from baton.cli.demo.feeds import DemoFeed
from baton.cli.demo.scene import Scene
from baton.graph.times import format_time
from baton.protocol import subjects
from baton.store import Store

SECONDS: Final = 16.0
_ROUND_SECONDS: Final = 0.02
_LONGEST_ROUND_SECONDS: Final = 0.1  # after a stall it goes on at its pace, and sends no burst
_RESERVE_SECONDS: Final = 3.0
_BACKLOG_SECONDS: Final = 0.25  # a slow or busy machine that falls this far behind gets fewer ticks a second
_SWAMPED_PACE: Final = 0.25


class Traffic:
    def __init__(self, store: Store, feeds: list[DemoFeed], scene: Scene, ceiling: float) -> None:
        self.ceiling: float | None = ceiling  # the share of the ticks that it slows down rather than reach
        self.positions = range(0)  # where in the feed more ticks were still to come
        self._store, self._feeds, self._scene = store, feeds, scene

    async def send(self, last_time: int) -> None:
        first = await self._store.feed.last_position() + 1
        share, before = 0.0, time.monotonic()
        while share < 1:
            await asyncio.sleep(_ROUND_SECONDS)
            now = time.monotonic()
            share, before = share + self._pace(share) * min(now - before, _LONGEST_ROUND_SECONDS), now
            await asyncio.gather(*(self._send_up_to(feed, share) for feed in self._feeds))
        self.positions = range(first, await self._store.feed.last_position())
        # `baton run` fires the timers due at the last instant; a fleet does so only on a later stamp.
        closing = msgspec.json.encode({"time": format_time(last_time + 1)})
        for feed in self._feeds:
            await self._publish(feed, [closing])

    def _pace(self, share: float) -> float:
        """The share of the ticks to send in a second."""
        scene = self._scene
        is_swamped = (scene.sent - scene.answered) / scene.ticks * SECONDS > _BACKLOG_SECONDS
        pace = (_SWAMPED_PACE if is_swamped else 1) / SECONDS
        return pace if self.ceiling is None else min(pace, (self.ceiling - share) / _RESERVE_SECONDS)

    async def _send_up_to(self, feed: DemoFeed, share: float) -> None:
        if ticks := feed.ticks[feed.acked : math.floor(share * len(feed.ticks))]:
            await self._publish(feed, [msgspec.json.encode(tick._asdict()) for tick in ticks])
            feed.acked += len(ticks)
            self._scene.sent += len(ticks)

    async def _publish(self, feed: DemoFeed, payloads: list[bytes]) -> None:
        await self._store.feed.publish(subjects.feed(subjects.DEFAULT_TEAM, feed.subject), payloads)
