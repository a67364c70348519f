"""Leaves a server that is cut off from its cluster. It answers pings, and its consumers send heartbeats."""

import asyncio
import logging
import time
from typing import Final

from baton.store.connection import Connection
from baton.store.errors import StoreError

_ASK_SECONDS: Final = 1.0
_MOST_UNANSWERED: Final = 5

_log: Final = logging.getLogger(__name__)


async def stay_with_the_cluster(connection: Connection) -> None:
    """Only the cluster's leader answers. If there is none, moving on does no good and little harm."""
    unanswered = 0
    while connection.is_clustered:
        asked_at, reconnections = time.monotonic(), connection.reconnections
        try:
            await connection.call_once("INFO", _ASK_SECONDS, {})
            unanswered = 0
        except StoreError:
            stayed = connection.client.is_connected and reconnections == connection.reconnections
            unanswered = unanswered + 1 if stayed else 0
        # A connection that is merely behind with its reading would gain nothing.
        if unanswered >= _MOST_UNANSWERED and await connection.has_caught_up(_ASK_SECONDS / 2):
            _log.warning("this NATS server does not reach its cluster's leader; trying another")
            unanswered = 0
            await connection.client.force_reconnect()
        await asyncio.sleep(asked_at + _ASK_SECONDS - time.monotonic())
