"""Keeps the feed and the outputs within the fleet's retention, and the gauges up to date."""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from functools import partial
from typing import Final

from baton.executor.clearance import clear_through
from baton.executor.surroundings import Surroundings
from baton.executor.surveying import Surveyor
from baton.executor.trimming import Trimmer
from baton.protocol import codec
from baton.protocol.accord import Retention
from baton.protocol.steward import Steward
from baton.store.errors import StoreError

_ROUND_SECONDS: Final = 5.0

_log: Final = logging.getLogger(__name__)


async def keep_bounded(around: Surroundings, steward: Steward) -> None:
    """Until cancelled."""
    surveyor, trimmer = Surveyor(around.store), Trimmer(around.store)

    async def survey() -> None:
        await surveyor.refresh(around.metrics, steward)
        around.metrics.lanes_holding_feed = len(trimmer.holding_back) if _trims(steward) else 0

    async def trim(once: Callable[[Retention], Awaitable[bool]]) -> bool:
        return _trims(steward) and await once((await around.store.accord.read()).retention)

    trim_outputs = partial(trimmer.trim_outputs, clear_through=partial(clear_through, around))
    async with asyncio.TaskGroup() as tasks:
        tasks.create_task(_in_rounds("the gauges were not brought up to date", survey))
        tasks.create_task(_in_rounds("the feed was not trimmed", partial(trim, trimmer.trim_feed)))
        tasks.create_task(_in_rounds("the waypoints were not trimmed", partial(trim, trimmer.trim_waypoints)))
        tasks.create_task(_in_rounds("the outputs were not trimmed", partial(trim, trim_outputs)))


def _trims(steward: Steward) -> bool:
    """The longest-serving executor does, so the work seldom moves and is done even if there is no lane."""
    members = [steward.heartbeat(), *steward.roster.peers().values()]
    serving = [(member.joined, member.id) for member in members if member.takes_lanes]
    return bool(serving) and min(serving)[1] == steward.me.id


async def _in_rounds(failure: str, work: Callable[[], Awaitable[bool | None]]) -> None:
    """`work` tells if it has more to do at once."""
    more, failing = None, False
    while True:
        await asyncio.sleep(0 if more else _ROUND_SECONDS)
        try:
            more, failing = await work(), False
        except Exception as error:  # or it would end each executor in turn, as it took over the trimming
            if not failing:
                foreseen = isinstance(error, StoreError | codec.FormatError)
                _log.warning("%s: %s", failure, error, exc_info=not foreseen)
            more, failing = None, True
