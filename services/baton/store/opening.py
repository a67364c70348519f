"""Waits for a NATS that is still starting."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable
from typing import Final, TypeVar

from baton.store.access import Access
from baton.store.connection import Connection
from baton.store.errors import StoreError, UnusableError

_T = TypeVar("_T")
_ELECTION_SECONDS: Final = 30.0  # a cluster that answers may still be choosing its leaders
_REMINDER_SECONDS: Final = 10.0
_RETRY_SECONDS: Final = 0.25
_log: Final = logging.getLogger(__name__)


async def open_patiently(
    kind: type[Connection],
    access: Access | str,
    name: str,
    patience: float,
    prepare: Callable[[Connection], Awaitable[_T]],
) -> _T:
    """Connect and `prepare`. Each try has a new connection, as another server may be further on."""
    began = reminded = time.monotonic()
    while True:
        connection = kind()
        try:
            await connection.open(access, name)
            patience = max(patience, _ELECTION_SECONDS)
            return await prepare(connection)
        except StoreError as error:
            await connection.close()
            if isinstance(error, UnusableError) or (now := time.monotonic()) > began + patience:
                raise
            if now > reminded + _REMINDER_SECONDS:
                reminded = now
                _log.warning("still waiting for NATS: %s", error)
            await asyncio.sleep(_RETRY_SECONDS)
