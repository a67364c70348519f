"""When the controller's loops run again."""

import asyncio
import logging
import random
from contextlib import suppress
from typing import Final

from baton.controller import metrics
from baton.controller.api import ApiError

_FIRST_SECONDS: Final = 0.25
_LONGEST_SECONDS: Final = 15.0
_LONGEST_ASKED_SECONDS: Final = 300.0
_log: Final = logging.getLogger(__name__)


class Backoff:
    """Waits about twice as long after each failure in a row, and at least as long as the server asks."""

    def __init__(self, task: str) -> None:
        self._task = task
        self._seconds = 0.0
        self._failures = metrics.FAILURES.labels(task)

    def next_wait(self, asked: float = 0) -> float:
        self._seconds = min(2 * self._seconds or _FIRST_SECONDS, _LONGEST_SECONDS)
        return max(self._seconds, min(asked, _LONGEST_ASKED_SECONDS)) * random.uniform(1, 1.5)

    async def failed(self, error: Exception) -> None:
        self._failures.inc()
        wait = self.next_wait(error.retry_after if isinstance(error, ApiError) else 0)
        _log.warning("%s failed, and is tried again in %.1f s: %s", self._task, wait, error)
        await asyncio.sleep(wait)

    def succeeded(self) -> None:
        if self._seconds:
            _log.info("%s works again", self._task)
        self._seconds = 0.0


async def until(news: asyncio.Event, seconds: float) -> None:
    """Wait for news, but no longer than `seconds`."""
    with suppress(TimeoutError):
        await asyncio.wait_for(news.wait(), seconds)
    news.clear()
