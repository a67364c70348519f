"""A connection to NATS whose work goes on in a thread, while the caller starts and stops processes."""

import asyncio
import time
from collections.abc import Callable, Coroutine
from concurrent.futures import Future
from contextlib import ExitStack
from threading import Thread
from typing import Any, Final, Self, TypeVar

from baton.store import Store

_T = TypeVar("_T")
_POLL_SECONDS: Final = 0.02


class Background:
    store: Store

    def __init__(self, url: str) -> None:
        self._url = url
        self._jobs: list[Future[Any]] = []

    def __enter__(self) -> Self:
        with ExitStack() as stack:
            self._loop = stack.enter_context(asyncio.Runner()).get_loop()
            thread = Thread(target=self._loop.run_forever, name="nats", daemon=True)
            thread.start()
            stack.callback(thread.join)
            stack.callback(self._loop.call_soon_threadsafe, self._loop.stop)
            self.store = self.start(Store.open(self._url, "baton demo")).result()
            self._cleanup = stack.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        with self._cleanup:
            for job in self._jobs:
                job.cancel()
            self.start(self.store.close()).result()

    def start(self, work: Coroutine[Any, Any, _T]) -> Future[_T]:
        self._jobs.append(job := asyncio.run_coroutine_threadsafe(work, self._loop))
        return job

    def wait(self, condition: Callable[[], bool], seconds: float) -> bool:
        """Whether the condition came true in time. Raises what any job has raised."""
        deadline = time.monotonic() + seconds
        while True:
            met = condition()
            for job in self._jobs:
                if job.done():
                    job.result()
            if met or time.monotonic() > deadline:
                return met
            time.sleep(_POLL_SECONDS)
