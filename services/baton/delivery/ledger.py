"""One route's stored progress and letters, and the finding of its next output."""

import asyncio
import logging
from collections import Counter
from collections.abc import Callable
from functools import partial
from typing import Any, Final, NamedTuple

from msgspec.structs import replace

from baton.delivery.depot import Depot
from baton.delivery.posts import Post
from baton.graph.times import NEVER
from baton.protocol import subjects
from baton.protocol.deliveries import MOST_BYTES, MOST_LETTERS, Letter, Progress, Route, Shelf
from baton.protocol.entries import Entry
from baton.protocol.sinks import was_sink
from baton.runtime.outputs import Rendered, read_rendered
from baton.store.catalogue import Versioned
from baton.store.connection import persistently
from baton.store.errors import StoreError

_DOUBT_SECONDS: Final = 1.0  # a server that cannot read its store finds no output either
_log: Final = logging.getLogger(__name__)


class OvertakenError(Exception):
    """Another executor has written the route's progress."""


class Item(NamedTuple):
    """The next thing to send."""

    letter: Letter
    cycle: int
    position: int = 0  # in BATON_OUT, unless it is queued
    version: int = 0  # on the shelf, if it is


class Ledger:
    def __init__(self, route: Route, depot: Depot) -> None:
        self.progress = Progress()
        self.is_loaded = False
        self.letters: Counter[Shelf] = Counter()
        self.clear_through = 0  # none of the outputs that it still needs is at or before this position
        self._route, self._depot, self._version = route, depot, 0
        self._deliveries, self._outputs = depot.store.deliveries, depot.store.outputs
        self._subject = subjects.output(route.team, route.program, route.node)

    @property
    def is_failing(self) -> bool:
        return self.progress.failure is not None and self.progress.failure.is_open

    @property
    def _turn(self) -> asyncio.Semaphore:
        return self._depot.turn_of_failing if self.is_failing else self._depot.turn

    async def load(self) -> None:
        self.is_loaded = False
        async with self._turn:
            self.progress, self._version = await self._deliveries.progress(self._route)
            if self.progress.has_shelved:
                self.letters = await self._deliveries.counts(self._route)
        self.is_loaded, self.clear_through = True, self.progress.position

    async def note(self, **changes: Any) -> None:
        """Outlasts an outage of NATS, as what it records would else be sent again."""
        progress = replace(self.progress, **changes)
        self._version = await persistently(partial(self._put, progress))
        self.progress, self.clear_through = progress, max(self.clear_through, progress.position)

    async def _put(self, progress: Progress) -> int:
        async with self._turn:
            try:
                return await self._deliveries.put_progress(self._route, progress, self._version)
            except StoreError:  # which does not prove that it was not stored
                found = await self._deliveries.progress(self._route)
                if found.version == self._version:
                    raise
        if found.value != progress:
            raise OvertakenError
        return found.version

    async def settle(self, item: Item, **changes: Any) -> None:
        """Move past it."""
        if item.version:
            letter = Versioned(item.letter, item.version)
            await persistently(partial(self._deliveries.unshelve, self._route, "queued", letter))
            self.letters["queued"] -= 1
        if item.letter.seq > self.progress.seq:  # a queued one too, if a crash came just after its shelving
            position = max(item.position, self.progress.position)
            changes |= {"seq": item.letter.seq, "cycle": item.cycle, "position": position}
        await self.note(**changes)

    async def shelve(self, shelf: Shelf, letter: Letter) -> bool:
        """False if there is no room."""
        deliveries = self._deliveries
        if self.letters[shelf] >= MOST_LETTERS[shelf] or await persistently(deliveries.size) > MOST_BYTES:
            return False
        if not self.progress.has_shelved:
            await self.note(has_shelved=True)
        await persistently(partial(deliveries.shelve, self._route, shelf, letter))
        self.letters[shelf] += 1
        return True

    async def next_queued(self) -> Item | None:
        async with self._turn:
            found = await self._deliveries.letter(self._route, "queued")
        self.letters["queued"] = max(self.letters["queued"], 1) if found else 0
        return Item(found.value, read_rendered(found.value.output).cycle, 0, found.version) if found else None

    async def next_output(self, post: Post) -> Item | None:
        """None if it has only moved past what is gone or not for delivery."""
        stored, end = post.stored, post.holding.journal_position
        if (entry := await self._first(end, self._is_new)) is None:
            await asyncio.sleep(_DOUBT_SECONDS)
            if (entry := await self._first(end, self._is_new)) is None:
                await self._pass_gap(post, stored, NEVER)
                return None
        output = read_rendered(entry.data)
        self.clear_through = entry.seq - 1
        if output.seq > self.progress.seq + 1:
            await self._pass_gap(post, output.seq - 1, output.cycle)
        if was_sink(output.cycle, post.edits, is_sink=post.node is not None):
            return Item(Letter(output.seq, entry.data, entry.stamp), output.cycle, entry.seq)
        until = min((each for each in post.edits if each >= output.cycle), default=NEVER)
        later = await self._first(end, lambda each: self._is_new(each) and each.cycle > until)
        seq = read_rendered(later.data).seq - 1 if later else max(stored, output.seq)
        await self.note(seq=seq, cycle=output.cycle, position=later.seq - 1 if later else max(end, entry.seq))
        return None

    def _is_new(self, output: Rendered) -> bool:
        return output.uid == self._route.uid and output.seq > self.progress.seq

    async def _first(self, end: int, wanted: Callable[[Rendered], bool]) -> Entry | None:
        def is_wanted(entry: Entry) -> bool:
            return wanted(read_rendered(entry.data))

        async with self._turn:
            entry = await self._outputs.next(self._subject, self.clear_through)
            if entry and not is_wanted(entry):
                before = await self._outputs.position_before(self._subject, is_wanted, end)
                entry = await self._outputs.next(self._subject, before)
        return entry if entry and is_wanted(entry) else None

    async def _pass_gap(self, post: Post, through: int, next_cycle: int) -> None:
        """Around an edit, what retention has taken was not for delivery."""
        progress = self.progress
        is_loss = post.node and not any(progress.cycle <= each < next_cycle for each in post.edits)
        lost = through - progress.seq if is_loss else 0
        await self.note(seq=through, lost=progress.lost + lost)
        if lost:
            self._depot.outcomes["lost"] += lost
            _log.error("%d outputs of %s were removed from NATS before their delivery", lost, self._subject)
