"""Simulated time, and processes that are asyncio event loops on it."""

import asyncio
import heapq
import random
import traceback
from collections import Counter
from collections.abc import Callable, Coroutine
from itertools import count
from typing import Any, Final, cast

_MOST_STEPS: Final = 1_000_000


class BrokenPromiseError(Exception):
    """What the simulation looks for. Its text starts with the kind of failure and a colon."""


class Call:
    __slots__ = ("arguments", "callback")

    def __init__(self, callback: Callable[..., object], arguments: tuple[Any, ...]) -> None:
        self.callback: Callable[..., object] | None = callback
        self.arguments = arguments

    def cancel(self) -> None:
        self.callback = None


class Scheduler:
    def __init__(self, seed: int, *, trace: bool) -> None:
        self.chance = random.Random(seed)
        self.now = 0.0
        self.totals: Counter[str] = Counter()
        self.transcript: list[str] | None = [] if trace else None
        self.mixes_formats = False
        self.failure: str | None = None
        self.processes: list[Process] = []
        self.queue: list[tuple[float, int, Process, Call]] = []
        self.order = count()
        self.steps = 0

    def note(self, total: str | None, text: str) -> None:
        if total:
            self.totals[total] += 1
        if self.transcript is not None:
            self.transcript.append(f"{self.now:8.4f}  {text}")

    def fail(self, failure: str) -> None:
        self.note(None, f"FAILED {failure}")
        self.failure = self.failure or failure

    def happens(self, probability: float) -> bool:
        return self.chance.random() < probability

    def run(self, main: "asyncio.Task[None]") -> None:
        """Until `main` ends or something fails."""
        queue = self.queue
        while not (main.done() or self.failure):
            when, _, process, call = heapq.heappop(queue)
            if call.callback is None or process.dead:
                continue
            self.now = when
            if when < process.frozen_until:
                heapq.heappush(queue, (process.frozen_until, next(self.order), process, call))
            else:
                process.ready.append(call)
                process.run_ready()

    def close(self) -> None:
        for process in self.processes:
            process.kill()
        for process in self.processes:
            process.unwind()
        asyncio._set_running_loop(None)


class Process:
    """As much of an event loop as asyncio's tasks, futures and time-outs use. Computing takes no time."""

    def __init__(self, scheduler: Scheduler, name: str) -> None:
        self.scheduler, self.name = scheduler, name
        self.ready: list[Call] = []
        self.dead = False
        self.frozen_until = 0.0
        self.skew = 0.0  # of its wall clock
        self._tasks: dict[asyncio.Task[Any], None] = {}
        self._loop = cast(asyncio.AbstractEventLoop, self)
        scheduler.processes.append(self)

    def start(self, main: Coroutine[Any, Any, None]) -> "asyncio.Task[None]":
        """The process ends with `main`."""
        task = self.create_task(main)
        task.add_done_callback(self._exit)
        self.call_later(0, int)
        return task

    def _exit(self, main: "asyncio.Task[None]") -> None:
        if not main.cancelled() and (error := main.exception()) and not self.dead:
            while isinstance(error, ExceptionGroup):
                error = error.exceptions[0]
            known = isinstance(error, BrokenPromiseError)
            self.scheduler.fail(str(error) if known else f"exception: {self.name} ends with {error!r}")
            if self.scheduler.transcript is not None and not known:
                self.scheduler.transcript += "".join(traceback.format_exception(error)).splitlines()
        self.kill()

    def kill(self) -> None:
        self.dead = True

    def unwind(self) -> None:
        """Left to the garbage collector, its coroutines would run their clean-up within another seed."""
        while self._tasks:
            for task in list(self._tasks):
                task.cancel()
            self.run_ready()

    def run_ready(self) -> None:
        asyncio._set_running_loop(self._loop)
        while ready := self.ready:
            self.ready = []
            for call in ready:
                if call.callback:
                    call.callback(*call.arguments)
            self.scheduler.steps += len(ready)
            if self.scheduler.steps > _MOST_STEPS and not self.dead:
                self.scheduler.fail(f"liveness: {self.name} spins")
                return

    def time(self) -> float:
        return self.scheduler.now

    def call_soon(self, callback: Callable[..., object], *arguments: Any, context: object = None) -> Call:
        """Only from within this process; others use `call_later`."""
        self.ready.append(call := Call(callback, arguments))
        return call

    def call_at(self, when: float, callback: Callable[..., object], *arguments: Any) -> Call:
        scheduler, call = self.scheduler, Call(callback, arguments)
        heapq.heappush(scheduler.queue, (max(when, scheduler.now), next(scheduler.order), self, call))
        return call

    def call_later(self, delay: float, callback: Callable[..., object], *arguments: Any) -> Call:
        return self.call_at(self.scheduler.now + delay, callback, *arguments)

    def create_future(self) -> "asyncio.Future[Any]":
        return asyncio.Future(loop=self._loop)

    def create_task(self, work: Coroutine[Any, Any, Any], **_: object) -> "asyncio.Task[Any]":
        task = asyncio.Task(work, loop=self._loop)
        self._tasks[task] = None
        task.add_done_callback(self._tasks.pop)
        return task

    def get_debug(self) -> bool:
        return False

    def call_exception_handler(self, context: dict[str, Any]) -> None:
        if not self.dead:
            self.scheduler.fail(f"exception: {self.name}: {context['message']}: {context.get('exception')!r}")


def running() -> Process:
    return cast(Process, asyncio.get_running_loop())


def settle(future: "asyncio.Future[Any]", result: object = None) -> None:
    """Unless its waiter has given up."""
    if not future.done():
        future.set_result(result)
