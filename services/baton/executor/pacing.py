"""Keeps long work from holding up the ticks that share its event loop."""

import asyncio
from time import perf_counter
from typing import Final

HEAVY_BYTES: Final = 16_000  # a program stored in more than this is compiled or restored in a thread
_SLICE_SECONDS: Final = 0.001
_TURNS: Final = 6  # of the loop that a tick takes, from the socket to its commit


class Pace:
    """In a long loop: `if pace.is_due(): await pace.rest()`."""

    def __init__(self, *, gentle: bool = False) -> None:
        """Gentle work also leaves the processor to other processes, such as a NATS server beside this one."""
        self._gentle = gentle
        self.restart()

    def restart(self) -> None:
        self._until = perf_counter() + _SLICE_SECONDS

    def is_due(self) -> bool:
        return perf_counter() > self._until

    async def rest(self, *, fairly: bool = False) -> None:
        """`fairly`, a step that took many slices is followed by as long a rest."""
        if fairly and (overrun := perf_counter() - self._until) > 2 * _SLICE_SECONDS:
            await asyncio.sleep(overrun)
        elif self._gentle:
            await asyncio.sleep(2 * _SLICE_SECONDS)
        else:
            for _ in range(_TURNS):
                await asyncio.sleep(0)
        self.restart()
