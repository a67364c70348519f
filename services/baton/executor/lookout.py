"""Notices a killed executor sooner than its silence would tell."""

import asyncio
import logging
import time
from collections.abc import Callable
from typing import Final

from baton.protocol.members import HEARTBEAT_SECONDS, Roster
from baton.store.fleet import Fleet

_log: Final = logging.getLogger(__name__)


async def look_for_the_dead(roster: Roster, fleet: Fleet, buried: Callable[[], None]) -> None:
    """Until cancelled."""
    asking: dict[str, asyncio.Task[None]] = {}

    async def ask(id: str) -> None:
        if await fleet.is_disconnected(id):
            _log.info("executor %s has gone without a word", id)
            roster.bury(id, time.monotonic())
            buried()

    async with asyncio.TaskGroup() as tasks:
        while True:
            asking = {id: task for id, task in asking.items() if not task.done()}
            for id in roster.overdue(time.monotonic()):
                asking[id] = asking.get(id) or tasks.create_task(ask(id))
            await asyncio.sleep(HEARTBEAT_SECONDS / 4)
