"""A call waits for NATS through a reconnection or an election, rather than fail."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from typing import Final, TypeVar

from baton.store import Store
from baton.store.errors import DamagedError, StoreError, TooLargeError, UnusableError

_T = TypeVar("_T")
_PATIENCE_SECONDS: Final = 10.0  # an election after a leader's death takes about five
_RETRY_SECONDS: Final = 0.05


class Outages:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._connected_at = time.monotonic()

    def is_cut_off(self) -> bool:
        """Whether NATS has been out of reach for longer than is worth waiting. To be asked often."""
        if self._store.connected:
            self._connected_at = time.monotonic()
        return time.monotonic() > self._connected_at + _PATIENCE_SECONDS

    async def once(self, work: Callable[[], Awaitable[_T]]) -> _T:
        while not self._store.connected:
            if self.is_cut_off():
                raise StoreError("NATS is out of reach; check that it is running")
            await asyncio.sleep(_RETRY_SECONDS)
        return await work()

    async def repeating(self, work: Callable[[], Awaitable[_T]]) -> _T:
        deadline = None
        while True:
            try:
                return await self.once(work)
            except (DamagedError, TooLargeError, UnusableError):
                raise
            except StoreError:
                deadline = deadline or time.monotonic() + _PATIENCE_SECONDS
                if self.is_cut_off() or time.monotonic() > deadline:
                    raise
            await asyncio.sleep(_RETRY_SECONDS)
