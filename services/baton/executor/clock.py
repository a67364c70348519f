"""Publishes a clock mark when a timer is due. Only the stored mark fires it, so no timer races a tick."""

import asyncio
import time
from collections.abc import Mapping
from typing import Final

from baton.executor.keeper import Keeper
from baton.executor.surroundings import Surroundings
from baton.graph.times import NEVER, SECOND
from baton.store.connection import persistently

_CLOSEST_MARKS_SECONDS: Final = 0.005
_LONGEST_SLEEP_SECONDS: Final = 1.0  # the machine's clock may be set meanwhile


class Clock:
    def __init__(self, keepers: Mapping[int, Keeper], around: Surroundings) -> None:
        self._keepers, self._around = keepers, around

    async def run(self) -> None:
        while True:
            due = self._next_due()
            seconds = due / SECOND - time.time()
            if seconds >= 0:
                await self._sleep(seconds, unless_before=due)
            else:
                await self._mark(due)

    def _next_due(self) -> int:
        owned = (each for each in self._keepers.values() if each.holding and each.holding.owned)
        dues = ((each.holding.lane.next_due(), each) for each in owned if each.holding)
        return min((due for due, keeper in dues if due < NEVER and keeper.live), default=NEVER)

    async def _sleep(self, seconds: float, unless_before: int) -> None:
        seconds = min(seconds + 0.001, _LONGEST_SLEEP_SECONDS)  # the loop's timers count whole milliseconds
        await self._around.changed.until(lambda: self._next_due() < unless_before, seconds)

    async def _mark(self, due: int) -> None:
        live = self._around.cursors.live
        position = await persistently(self._around.store.feed.mark_clock)
        await self._around.cursors.advanced.until(lambda: live.position >= position)
        await asyncio.sleep(_CLOSEST_MARKS_SECONDS)
        if live.stamp <= due:  # this machine's clock is ahead of the server's
            await self._sleep((due - live.stamp) / SECOND, unless_before=due)
