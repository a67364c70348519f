"""One program's past: any cycle of it, and its state at any place in the feed."""

import asyncio
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Final, NamedTuple

from baton.delivery.threads import off_loop
from baton.graph.faults import printable
from baton.graph.times import NEVER, format_time
from baton.graph.types import Value
from baton.history.doubts import doubts_of, has_holes
from baton.history.errors import HistoryError, NoSuchCycleError, NotRetainedError
from baton.history.memory import memory_of
from baton.history.observers import Capture, First, Last
from baton.history.playing import Between, Player, TrimmedError
from baton.history.replay import Observer, Replay, Start
from baton.history.starts import Starts, Test, earliest_start, stored_start
from baton.protocol.catalogue import Listing
from baton.protocol.checkpoints import SavedProgram, Standing
from baton.protocol.codec import FormatError
from baton.protocol.retention import Extent
from baton.protocol.waypoints import Waypoint
from baton.runtime.moments import Moment
from baton.runtime.witnessed import Witnessed, WitnessedKeys
from baton.store import Store
from baton.store.errors import StoreError

_MARGIN: Final = 64  # cycles
_NEAR: Final = 256
_PREPARING_SECONDS: Final = 2.0


class Scene(NamedTuple):
    """A program between two entries of the feed, uncut. It is a copy, and the caller may change it."""

    standing: Standing
    instance: Witnessed | WitnessedKeys
    doubts: tuple[str, ...]

    def saved(self) -> SavedProgram:
        return SavedProgram(self.standing, self.instance.compiled.program.definition, self.instance.save())

    def saved_key(self, key: str | None) -> Value:
        """What an `Instance` of that key, or of a program without keys, loads. None for an unknown key."""
        instance = self.instance
        return instance.saved_key(key or "") if isinstance(instance, WitnessedKeys) else instance.save()


class Past:
    """For one call: it goes up to where the feed ended when it was opened. Methods raise HistoryError."""

    def __init__(self, store: Store, listing: Listing, stages: list[Starts], feed: Extent) -> None:
        self.listing = listing
        self.end = feed.last
        self._store, self._stages, self._feed, self._name = store, stages, feed, f"'{listing.name}'"
        halts, accepted = (tuple(each.halts) for each in stages), store.accord.current.accepted
        self._memory = memory_of(store, (listing.uid, listing.revision, *halts, *accepted, has_holes(feed)))
        for stage in stages:
            stage.opened, stage.stretches = self._memory.opened, self._memory.stretches

    @classmethod
    async def open(cls, store: Store, listing: Listing) -> "Past":
        stages = [Starts(store, listing, stage) for stage in range(len(listing.lanes))]
        for stage in stages:
            await stage.read_journal()
        return cls(store, listing, stages, await store.feed.extent())

    async def moment(
        self, *, cycle: int | None = None, at: int | None = None, key: str | None = None
    ) -> Moment:
        """By number, or the last up to a time, or the latest. With `key`, that key's last up to there."""
        if cycle is None or key is not None:
            cycle = await self._last(key, NEVER if cycle is None else cycle, NEVER if at is None else at)
        capture = Capture(cycle)
        replay = await self.observe(await self._start_with_margin(cycle), capture)
        if capture.moment is None:
            self._require_whole(replay)
            latest = replay.instance.cycle if replay.instance else -1
            if latest >= cycle:
                raise NoSuchCycleError(f"{self._name} has no cycle {cycle:,}; with 'each', the first is 1")
            latest += bool(replay.hosted and (pause := replay.hosted.standing.pause) and pause.error)
            reached = f"its latest is {latest:,}" if latest >= 0 else "it has not started"
            raise NoSuchCycleError(f"{self._name} has no cycle {cycle:,} yet; {reached}")
        return replace(capture.moment, doubts=replay.doubts)

    async def first(self, *, cycle: int = 0, at: int = -NEVER, key: str | None = None) -> int | None:
        """The number of the first retained cycle from that number and time on, if one has run."""
        first = First(key, cycle, at)
        start = await self.start_within(lambda each: each.cycle < cycle or each.clock < at)
        replay = await self.observe(start, first)
        if first.number is None:
            self._require_whole(replay)
        return first.number

    async def scene(self, position: int | None = None) -> Scene:
        """As it stands now, or once it had read the feed up to `position`, unless it stopped short."""
        start = await self.start(lambda each: position is None or each.place < position)
        while True:
            replay = await self.observe(start, Observer(), position)
            self._require_whole(replay)
            if not (replay.hosted and replay.instance):
                raise NoSuchCycleError(f"{self._name} had not been submitted by then")
            if not start.later or replay.instance.cycle >= start.cycle:
                await off_loop(replay.graft)
                return Scene(replay.hosted.standing, replay.instance, replay.doubts)
            start = await self.start_before(replay.instance.cycle)  # a later stage's waypoint lay beyond it

    async def _last(self, key: str | None, number: int, time: int) -> int:
        most, latest_time = number, time
        while True:
            start = await self.start(partial(_is_before, most, latest_time))
            last = Last(key, most, latest_time)
            replay = await self.observe(start, last)
            if not last.done and number < NEVER and most == number:
                await self.moment(cycle=number)  # which says that it has not run yet
            if last.number is not None:
                return last.number
            if start.cycle < 0:
                self._require_whole(replay)
                break
            if key is None:
                return start.cycle
            instance = replay.instance
            if not isinstance(instance, WitnessedKeys) or (saved := instance.saved_key(key)) is None:
                break
            most, latest_time = start.cycle, min(latest_time, saved["clock"])
        when = (
            f" by {format_time(time)}" if time < NEVER else f" by cycle {number:,}" if number < NEVER else ""
        )
        if key is None:
            raise NoSuchCycleError(
                f"{self._name} had run no cycle{when}" if when else f"{self._name} has not started"
            )
        if replay.instance and not replay.instance.compiled.program.each:
            raise NoSuchCycleError(f"{self._name} has no keys{when}, as it has no 'each'")
        raise NoSuchCycleError(
            f"{self._name} has no key '{printable(key)}'{when}; `baton history` shows its keys"
        )

    def _require_whole(self, replay: Replay) -> None:
        if replay.torn:
            raise HistoryError(f"{self._name} cannot be run that far: {replay.torn}")

    def prepare_steps(self, cycle: int) -> None:
        """After a call for that cycle. If the caller is stepping, what lies ahead of it is read meanwhile."""
        memory, is_stepping = self._memory, self._is_stepping(cycle)
        before, memory.asked = memory.asked, cycle
        if before is None or not is_stepping or (memory.preparing and not memory.preparing.done()):
            return
        ahead = _NEAR if cycle > before else -_NEAR
        if max(cycle + ahead, 0) not in memory.prepared:
            low, high = sorted((cycle, max(cycle + 2 * ahead, 0)))
            memory.prepared = range(low, high + 1)
            memory.preparing = asyncio.create_task(self._prepare(low, high, high if ahead > 0 else low))

    def _is_stepping(self, cycle: int) -> bool:
        return self._memory.asked is not None and 0 < abs(cycle - self._memory.asked) <= _NEAR

    async def _prepare(self, low: int, high: int, goal: int) -> None:
        observer = Last(None, high)
        observer.first = goal
        with suppress(HistoryError, StoreError, FormatError, TimeoutError):  # a call meets it again
            async with asyncio.timeout(_PREPARING_SECONDS):
                await self.observe(await self.start_within(lambda each: each.cycle < low), observer)

    async def _start_with_margin(self, cycle: int) -> Start:
        """So that the first steps back need not read the whole stretch before."""
        start = await self.start_before(cycle)
        if start.cycle >= 0 and cycle - start.cycle <= _MARGIN and not self._is_stepping(cycle):
            with suppress(NotRetainedError):
                if self.retains(earlier := await self.start_before(start.cycle)):
                    return earlier
        return start

    async def start_before(self, cycle: int) -> Start:
        return await self.start(lambda each: each.cycle < cycle)

    async def start(self, test: Test) -> Start:
        """The latest that passes the test. The feed after it may be gone."""
        bookmark, is_latest = self._memory.bookmark(test)
        if bookmark and is_latest and self.retains(bookmark):
            return bookmark
        if (stored := await stored_start(self._stages, test)) is None:
            raise await self._not_retained()
        if bookmark and bookmark.order >= stored.order:
            return bookmark
        return self._doubted(stored)

    def retains(self, start: Start) -> bool:
        return start.waypoint.place + 1 >= self._feed.first

    async def start_within(self, test: Test) -> Start:
        """The same, but no earlier than what is retained."""
        with suppress(NotRetainedError):
            if self.retains(start := await self.start(test)):
                return start
        if (earliest := await self.earliest()) is None:
            raise await self._not_retained()
        return earliest

    async def earliest(self) -> Start | None:
        """The first start from which the feed is whole."""
        start = await earliest_start(self._stages, await self._store.feed.first_position())
        return start and self._doubted(start)

    def _doubted(self, start: Start) -> Start:
        doubts = doubts_of(start, self._stages, self.listing, self._feed, self._store.accord.current)
        return start._replace(doubts=tuple(doubts))

    async def _not_retained(self) -> HistoryError:
        if (earliest := await self.earliest()) is None:
            kept = "none of its cycles is"
        else:
            clock = [earliest.waypoint, *earliest.later][-1].clock
            since = f", which came after {format_time(clock)}" if earliest.cycle >= 0 else ""
            kept = f"the feed holds those from {earliest.cycle + 1:,} on{since}"
        return NotRetainedError(f"that cycle of {self._name} is no longer retained; {kept}")

    async def observe(
        self, start: Start, observer: Observer, through: int | None = None, between: Between | None = None
    ) -> Replay:
        """Run it as it ran, and remember some states on the way."""
        replay = await self.replay(start, observer)
        bookmarks = replay.bookmarks = [start] if start.waypoint.program and not start.later else []

        async def remember() -> None:
            self._memory.keep_bookmarks(bookmarks)
            del bookmarks[:-1]
            if between:
                await between()

        await self.play(replay, through, remember)
        return replay

    async def replay(self, start: Start, observer: Observer, kind: type[Replay] = Replay) -> Replay:
        first, passed, quiet = self._stages[0], start.waypoint.passed, self._memory.quiet
        replay = await off_loop(partial(kind, first.lane, self.listing.uid, start, first.halts, observer))
        if start.waypoint.program:
            if passed not in quiet:
                last, _ = await first.around(lambda each: each.passed <= passed)
                quiet[passed] = last.position if last else 0
            replay.quiet_through = quiet[passed]
        return replay

    async def play(self, replay: Replay, through: int | None = None, between: Between | None = None) -> None:
        """Until it is done, or has read up to `through`. `between` comes after each slice of the work."""
        try:
            await Player(self._store, self._memory, self._feed.first, self.end).play(replay, through, between)
        except TrimmedError:
            raise await self._not_retained() from None


def _is_before(number: int, time: int, waypoint: Waypoint) -> bool:
    return waypoint.cycle < number and waypoint.clock <= time
