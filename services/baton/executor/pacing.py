"""Keeps long work from holding up the ticks that share its event loop."""

import asyncio
from contextlib import nullcontext
from time import perf_counter
from typing import Final

HEAVY_BYTES: Final = 16_000  # a program stored in more than this is compiled or restored in a thread
_SLICE_SECONDS: Final = 0.001
_URGENT_SLICE_SECONDS: Final = 0.02
_LONGEST_GENTLE_SLICE_SECONDS: Final = 0.01
_TURNS: Final = 6  # of the loop that a tick takes, from the socket to its commit


class Pace:
    """In a long loop: `if pace.is_due(): await pace.rest()`."""

    def __init__(self, *, gentle: bool = False, urgent: asyncio.Lock | None = None) -> None:
        """Gentle work also leaves the processor to other processes, such as a NATS server beside this one.

        Urgent work takes long slices, so that the ticks between them share commits and cost less. All that
        shares its lock takes them in turn, or together they would hold up the heartbeats.
        """
        self._gentle, self.urgent, self._slice = gentle, urgent, _SLICE_SECONDS
        self.restart()

    def restart(self) -> None:
        self._until = perf_counter() + (_URGENT_SLICE_SECONDS if self.urgent else self._slice)

    def is_due(self) -> bool:
        return perf_counter() > self._until

    async def rest(self, *, fairly: bool = False) -> None:
        """`fairly`, a step that took many slices is followed by as long a rest."""
        if fairly and (overrun := perf_counter() - self._until) > 2 * _SLICE_SECONDS:
            await asyncio.sleep(overrun)
        elif self._gentle:
            began = perf_counter()
            await asyncio.sleep(2 * _SLICE_SECONDS)
            # On a busy machine a rest takes far longer. The work keeps its third, or a drain would run out.
            self._slice = min((perf_counter() - began) / 2, _LONGEST_GENTLE_SLICE_SECONDS)
        else:
            async with self.urgent or nullcontext():
                for _ in range(_TURNS):
                    await asyncio.sleep(0)
        self.restart()
