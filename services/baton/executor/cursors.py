"""Brings the feed to lanes and programs.

One *live* cursor reads the whole feed for all lanes. Whatever is behind it, a restored lane or a resumed
program, is fed by another cursor, in slices, until it has caught up.
"""

import asyncio
from collections.abc import Callable
from typing import Final, Protocol

from baton.executor.pacing import Pace
from baton.executor.signals import Signal
from baton.protocol.convoy import Convoy, Follower
from baton.protocol.entries import Entry
from baton.store.feed import Feed

# Tracks this close share a cursor: reading that much twice costs less than reading all the rest twice.
_NEAR: Final = 20_000
_ROUNDS_IN_COMPANY: Final = 100  # of one entry; for fewer, waiting costs less than reading the feed again
_MOST_OF_A_KIND: Final = 3  # for lanes, for programs and for programs set apart; each reads the whole feed


class Track(Follower, Protocol):
    """Something with a place in the feed."""

    @property
    def position(self) -> int | None:
        """None once it needs no more from a cursor."""

    @property
    def congested(self) -> bool:
        """Too many of its outputs wait to be stored."""

    def pass_over(self, entry: Entry) -> bool:
        """Move past an entry if it is of no concern here."""

    async def prepare(self, entry: Entry) -> None:
        """Fetch what an entry that is no tick may need."""

    def apply(self, entry: Entry) -> bool:
        """Tell whether other tasks now have work: an output to store, a timer, a program to catch up."""


class Cursor:
    def __init__(self, cursors: "Cursors", position: int, *, for_programs: bool = False) -> None:
        self.position = position  # set before the entry is applied, so that no track joins halfway through it
        self.stamp = 0
        self.tracks = Convoy[Track](position)
        self._cursors, self._for_programs = cursors, for_programs
        self.pace = Pace()
        self._stirred = False

    async def run(self) -> None:
        pace, cursors, tracks = self.pace, self._cursors, self.tracks
        async with cursors.feed.reader(self.position) as reader:
            while tracks or self is cursors.live:
                entries = await reader.read()
                pace.restart()
                for entry in entries:
                    self.position, self.stamp = entry.seq, entry.stamp
                    passed = False
                    while not passed:
                        for track in tracks.concerned(entry):
                            if not track.pass_over(entry):
                                await self._give(track, entry)
                        passed = tracks.passes(entry)
                    if pace.is_due():
                        self._tell()
                        await pace.rest(fairly=self._for_programs)
                self._tell()
                if self is not cursors.live:
                    cursors.promote(self)

    async def _give(self, track: Track, entry: Entry) -> None:
        if not entry.is_tick and (position := track.position) is not None and position < entry.seq:
            await track.prepare(entry)
        rounds = 0
        while (position := track.position) is not None and position < entry.seq:
            if track.congested or self.pace.is_due():
                self._tell()
                await self.pace.rest(fairly=self._for_programs)
                await self._cursors.changed.until(lambda: track.position is None or not track.congested)
                self.pace.restart()
                continue
            self._stirred |= track.apply(entry)
            if (
                (rounds := rounds + 1) > _ROUNDS_IN_COMPANY
                and track.position == position
                and self._cursors.set_apart(track, self)
            ):
                return

    def _tell(self) -> None:
        if self._stirred:
            self._stirred = False
            self._cursors.progressed()
        else:
            self._cursors.advanced.notify()


class Cursors:
    def __init__(
        self,
        feed: Feed,
        position: int,
        tasks: asyncio.TaskGroup,
        changed: Signal,
        progressed: Callable[[], None],
    ) -> None:
        self.feed, self.changed, self.progressed = feed, changed, progressed
        # For those that wait for a position; `changed` spares the others quiet ticks.
        self.advanced = Signal()
        self.live = Cursor(self, position)
        self._tasks = tasks
        self._running: dict[Cursor, asyncio.Task[None]] = {}
        # The cursors that others may join -> whether they lead to the live one.
        self._shared: dict[Cursor, bool] = {}
        self._start(self.live)

    def add_lane(self, track: Track, pace: Pace) -> None:
        if not self._join_live(track):
            cursor = self._add_behind(track, to_live=True)
            cursor.pace.urgent = cursor.pace.urgent or pace.urgent

    def add_program(self, track: Track) -> None:
        self._add_behind(track, to_live=False)

    def set_apart(self, track: Track, cursor: Cursor) -> bool:
        """A program in a long run of timers gets its own cursor if it can, so that it holds up no other."""
        if len(cursor.tracks) == 1 or len(self._running) - len(self._shared) > _MOST_OF_A_KIND:
            return False
        cursor.tracks.remove(track)
        self._open((track,), for_programs=True)
        return True

    def promote(self, cursor: Cursor) -> None:
        """Move the lanes that have caught up to the live cursor."""
        to_live = self._shared.get(cursor)
        for track in cursor.tracks:
            if track.position is None or (to_live and self._join_live(track)):
                cursor.tracks.remove(track)
        self.progressed()

    def forget_ended(self) -> None:
        for cursor in list(self._running):
            for track in cursor.tracks:
                if track.position is None:
                    cursor.tracks.remove(track)
            if not cursor.tracks and cursor is not self.live:
                self._stop(cursor)

    def stop(self) -> None:
        for cursor in list(self._running):
            self._stop(cursor)

    def _join_live(self, track: Track) -> bool:
        if joins := (track.position or 0) >= self.live.position:
            self.live.tracks.add(track)
        return joins

    def _add_behind(self, track: Track, *, to_live: bool) -> Cursor:
        position = track.position or 0
        tracks: tuple[Track, ...] = (track,)
        alike = [
            each for each, leads_to_live in self._shared.items() if leads_to_live == to_live and each.tracks
        ]
        nearest = min(alike, key=lambda each: abs(each.position - position), default=None)
        if nearest and (abs(nearest.position - position) < _NEAR or len(alike) >= _MOST_OF_A_KIND):
            if nearest.position <= position:
                nearest.tracks.add(track)
                return nearest
            self._stop(nearest)
            tracks += tuple(nearest.tracks)
        cursor = self._open(tracks, for_programs=not to_live)
        self._shared[cursor] = to_live
        return cursor

    def _open(self, tracks: tuple[Track, ...], *, for_programs: bool) -> Cursor:
        earliest = min(position for each in tracks if (position := each.position) is not None)
        cursor = Cursor(self, earliest, for_programs=for_programs)
        for track in tracks:
            cursor.tracks.add(track)
        self._start(cursor)
        return cursor

    def _start(self, cursor: Cursor) -> None:
        self._running[cursor] = self._tasks.create_task(cursor.run())

    def _stop(self, cursor: Cursor) -> None:
        self._running.pop(cursor).cancel()
        self._shared.pop(cursor, None)
