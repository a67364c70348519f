"""The outputs of a stretch of a program's past, in batches: as they are stored, or from a replay."""

import asyncio
from collections.abc import AsyncGenerator, Mapping
from functools import partial
from typing import Final

from baton.delivery.threads import off_loop
from baton.graph.times import parse_time
from baton.history.errors import HistoryError
from baton.history.past import Past
from baton.history.slices import in_slice
from baton.history.trials import Bounded
from baton.protocol import subjects
from baton.protocol.catalogue import Listing
from baton.protocol.entries import Entry
from baton.runtime.outputs import Emitted, read_rendered
from baton.store import Store
from baton.store.connection import translated

Batches = AsyncGenerator[list[Emitted], None]

_PATIENCE_SECONDS: Final = 30.0


async def replayed(past: Past, replay: Bounded) -> Batches:
    """Plays it to its end. A batch may be empty, so that the caller can tell of progress."""
    batches = asyncio.Queue[list[Emitted] | Exception | None](1)

    async def hand_over() -> None:
        batch, replay.outputs = replay.outputs, []
        await batches.put(batch)

    async def play() -> None:
        try:
            await past.play(replay, replay.end.position, hand_over)
            while not await in_slice(replay.fire_last_timers):
                await hand_over()
            await hand_over()
        except Exception as error:
            await batches.put(error)
        await batches.put(None)

    playing = asyncio.create_task(play())
    try:
        while (batch := await batches.get()) is not None:
            if isinstance(batch, Exception):
                raise batch
            yield batch
    finally:
        playing.cancel()
        await asyncio.wait([playing])


class Stored:
    """Those of the cycles after `after`, up to `last`."""

    def __init__(self, store: Store, listing: Listing, after: int, last: int) -> None:
        self._store, self._uid, self._after, self._last = store, listing.uid, after, last
        self._subject = partial(subjects.output, listing.team, listing.name)
        self._seqs: dict[str, int] = {}

    async def are_kept(self, seqs: Mapping[str, int]) -> bool:
        """Whether none of them can have been removed. `seqs` are those that its nodes have reached."""
        for node in filter(seqs.get, seqs):
            if (entry := await self._store.outputs.next(self._subject(node), 0)) is None:
                return False
            oldest = read_rendered(entry.data)
            if oldest.uid == self._uid and oldest.seq > 1 and oldest.cycle > self._after:
                return False
        return True

    async def batches(self) -> Batches:
        outputs, subject = self._store.outputs, self._subject("*")
        end = await outputs.last_position(subject)
        start = await outputs.position_before(subject, partial(self._is_after, self._after), end)
        end = await outputs.position_before(subject, partial(self._is_after, self._last), end)
        if start >= end:
            return
        async with self._store.journal.outputs(subject, start) as reader:
            reading = reader.read_through(end)
            while True:
                with translated():
                    async with asyncio.timeout(_PATIENCE_SECONDS):
                        entries = await anext(reading, None)
                if entries is None:
                    return
                yield await off_loop(partial(self._read, entries))

    def _is_after(self, cycle: int, entry: Entry) -> bool:
        output = read_rendered(entry.data)
        return output.uid == self._uid and output.cycle > cycle

    def _read(self, entries: list[Entry]) -> list[Emitted]:
        found = []
        for entry in entries:
            each = read_rendered(entry.data)
            if self._seqs.get(each.output, each.seq - 1) != each.seq - 1:
                raise HistoryError("stored outputs were removed while they were being read; try again")
            self._seqs[each.output] = each.seq
            found.append(Emitted(each.output, each.cycle, parse_time(each.time), bytes(each.value), each.key))
        return found
