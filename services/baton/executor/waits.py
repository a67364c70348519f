"""Ends a program's wait for warmed-up state, if the gateway that was to send it has not."""

import asyncio
import logging
import time
from collections.abc import Iterator, Mapping
from functools import partial
from typing import Final

from baton.executor.keeper import Keeper
from baton.protocol import warming
from baton.protocol.catalogue import Command, Share
from baton.store.connection import persistently
from baton.store.feed import Feed

_LOOKS: Final = 10  # within the longest wait

_log: Final = logging.getLogger(__name__)


async def end_overdue_waits(keepers: Mapping[int, Keeper], feed: Feed) -> None:
    """It does so through the feed, so that every copy of the lane goes on from the same place."""
    since: dict[tuple[str, int], float] = {}
    while True:
        await asyncio.sleep(warming.LONGEST_WAIT_SECONDS / _LOOKS)
        now, before, since = time.monotonic(), since, {}
        for lane, command in list(_waiting(keepers)):
            began = before.get(wait := (command.uid, command.number), now)
            if now - began < warming.LONGEST_WAIT_SECONDS:
                since[wait] = began
                continue
            _log.warning("revision %d of %s starts cold: no warm-up has come", command.revision, command.name)
            await persistently(partial(feed.send_command, lane, warming.bringing(Share(), command)))


def _waiting(keepers: Mapping[int, Keeper]) -> Iterator[tuple[int, Command]]:
    for lane, keeper in keepers.items():
        if keeper.holding and keeper.holding.owned:
            yield from ((lane, order.command) for order in keeper.holding.lane.warming.values())
