"""Moves busy programs to the native tier, in short steps between their ticks."""

import asyncio
from collections.abc import Callable, Iterable
from functools import partial
from typing import Final
from weakref import WeakKeyDictionary

from baton.executor.pacing import Pace
from baton.protocol.lane import Lane
from baton.protocol.recruiting import Recruiter

_ROUND_SECONDS: Final = 0.25
_CYCLES_A_VISIT: Final = 10  # for each program; a visit costs about half of one
_RECRUITER: Final = Recruiter()  # one for the process, like the compiled code


async def recruit(lane: Lane, pace: Pace, goes_on: Callable[[], bool] = lambda: True) -> None:
    for _ in _RECRUITER.visit(lane):
        if pace.is_due():
            await pace.rest()
            if not goes_on():
                return


async def keep_recruiting(running: Callable[[], Iterable[Lane]]) -> None:
    """`running` leaves out a lane that is held, as a thread may be saving it."""

    def is_running(lane: Lane) -> bool:
        return lane in running()

    pace, seen = Pace(), WeakKeyDictionary[Lane, int]()
    while True:
        await asyncio.sleep(_ROUND_SECONDS)
        pace.restart()
        for lane in list(running()):
            cycles = lane.python_cycles - seen.get(lane, 0)
            if cycles > _CYCLES_A_VISIT * len(lane.programs) and is_running(lane):
                seen[lane] = lane.python_cycles
                await recruit(lane, pace, partial(is_running, lane))
