"""Runs a slice of a replay on a thread, and ends one that is stuck in a cycle."""

import asyncio
import ctypes
import threading
import time
from collections.abc import Callable
from typing import Final, TypeVar
from weakref import WeakKeyDictionary

from baton.delivery.threads import off_loop
from baton.history.errors import HistoryError

_T = TypeVar("_T")
_AT_ONCE: Final = 2  # more would only take the interpreter from the gateway's other calls
# An executor cuts a cycle off after 1 s and records a halt, but a replay may get there first.
STUCK_SECONDS: Final = 10.0  # of CPU time
_turns: Final[WeakKeyDictionary[asyncio.AbstractEventLoop, asyncio.Semaphore]] = WeakKeyDictionary()


class _StuckError(BaseException):
    """No `Exception`, which a program may catch."""


async def in_slice(work: Callable[[], _T]) -> _T:
    """If the caller is cancelled, the slice still ends, and keeps its turn until then."""
    turns = _turns.setdefault(asyncio.get_running_loop(), asyncio.Semaphore(_AT_ONCE))
    await turns.acquire()
    watched = asyncio.create_task(_watched(work))
    watched.add_done_callback(lambda _: turns.release())
    return await asyncio.shield(watched)


async def _watched(work: Callable[[], _T]) -> _T:
    threads: list[int] = []  # while it works

    def run() -> _T:
        try:
            threads.append(threading.get_ident())
            try:
                return work()
            finally:
                threads.clear()
        except _StuckError:
            raise HistoryError(f"a cycle was cut off, as it took over {STUCK_SECONDS:g} s") from None

    result, began = asyncio.ensure_future(off_loop(run)), time.process_time()
    while not (await asyncio.wait([result], timeout=STUCK_SECONDS / 4))[0]:
        if time.process_time() - began > STUCK_SECONDS:
            for thread in threads:
                ctypes.pythonapi.PyThreadState_SetAsyncExc(
                    ctypes.c_ulong(thread), ctypes.py_object(_StuckError)
                )
    return result.result()
