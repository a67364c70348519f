"""Brings a replay its entries, from memory or from the feed."""

from collections.abc import AsyncGenerator, Awaitable, Callable
from contextlib import aclosing
from functools import partial
from typing import Final

from baton.history import feeds
from baton.history.memory import Memory, Reel
from baton.history.replay import Replay
from baton.history.slices import in_slice
from baton.protocol.entries import Entry
from baton.store import Store

Between = Callable[[], Awaitable[object]]

_SLICE_SECONDS: Final = 0.05  # a call that is cancelled ends within about this


class TrimmedError(Exception):
    """The feed has lost entries that the replay needs."""


class Player:
    def __init__(self, store: Store, memory: Memory, first: int, end: int) -> None:
        """`first` and `end` are the feed's first and last positions."""
        self._store, self._memory, self._first, self._end = store, memory, first, end

    async def play(self, replay: Replay, through: int | None, between: Between | None) -> None:
        turn = None
        while replay.turn != turn and not replay.done:
            turn = replay.turn
            # One that stands still reads on, as a later command may let it go on from where it is.
            await self._play_turn(
                replay, through if through is not None and replay.is_running else self._end, between
            )

    async def _play_turn(self, replay: Replay, end: int, between: Between | None) -> None:
        turn = replay.turn
        if ends_quiet := replay.is_quiet and replay.quiet_through < end:
            end = replay.quiet_through
        async with aclosing(self._entries(replay.subjects, replay.place, end)) as batches:
            async for entries in batches:
                for entry in entries:
                    if not entry.is_tick and (command := replay.command_in(entry)) and command.last_seen:
                        entry.seeds = await self._store.feed.seeds(command, entry.seq)
                taken = False
                while not taken:
                    taken = await in_slice(partial(replay.take, entries, _SLICE_SECONDS))
                    if between:
                        await between()
                    if replay.done or replay.turn != turn:
                        return
        await in_slice(partial(replay.reach, end, goes_on=ends_quiet))
        if between:
            await between()

    async def _entries(
        self, subjects: frozenset[str], after: int, end: int
    ) -> AsyncGenerator[list[Entry], None]:
        if after < end and after + 1 < self._first:
            raise TrimmedError
        while after < end and (reel := self._memory.reel_at(subjects, after)):
            yield reel.entries[feeds.index_after(reel.entries, after) : feeds.index_after(reel.entries, end)]
            after = reel.through
        if after >= end:
            return
        async with aclosing(feeds.entries(self._store, subjects, after, end)) as batches:
            async for entries in batches:
                await self._keep(Reel(subjects, after, after := entries[-1].seq, entries))
                yield entries
        if after < end:
            await self._keep(Reel(subjects, after, end, []))

    async def _keep(self, reel: Reel) -> None:
        if reel.after + 1 < await self._store.feed.first_position():  # a reader passes over what is gone
            raise TrimmedError
        self._memory.keep_reel(reel)
