"""Waiting for a condition that other tasks make true."""

import asyncio
from collections.abc import Callable
from contextlib import suppress


class Signal:
    """Unlike an Event, it has no state to clear: each waiter checks its own condition."""

    def __init__(self) -> None:
        self._waiters: dict[asyncio.Future[None], Callable[[], object]] = {}

    def notify(self) -> None:
        for waiter, condition in self._waiters.items():
            if not waiter.done() and condition():
                waiter.set_result(None)

    async def until(self, condition: Callable[[], object], seconds: float | None = None) -> None:
        """Return once the condition has been true, or after so many seconds."""
        if condition():
            return
        waiter = asyncio.get_running_loop().create_future()
        self._waiters[waiter] = condition
        try:
            with suppress(TimeoutError):
                async with asyncio.timeout(seconds):
                    await waiter
        finally:
            del self._waiters[waiter]
