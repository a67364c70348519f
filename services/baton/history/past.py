"""One program's past: any cycle of it, and its state at any place in the feed."""

from collections.abc import Awaitable, Callable
from contextlib import aclosing
from dataclasses import replace
from functools import partial
from typing import Final, NamedTuple

from baton.delivery.threads import off_loop
from baton.graph.faults import printable
from baton.graph.times import NEVER, format_time
from baton.graph.types import Value
from baton.history import feeds
from baton.history.errors import HistoryError, NoSuchCycleError, NotRetainedError
from baton.history.observers import Capture, First, Last
from baton.history.replay import Observer, Replay, Start
from baton.history.starts import Starts, Test
from baton.protocol.catalogue import Listing
from baton.protocol.checkpoints import SavedProgram, Standing
from baton.protocol.waypoints import Waypoint
from baton.runtime.moments import Moment
from baton.runtime.witnessed import Witnessed, WitnessedKeys
from baton.store import Store

_SLICE_SECONDS: Final = 0.05  # a call that is cancelled ends within about this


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

    def __init__(self, store: Store, listing: Listing) -> None:
        self.listing = listing
        self.end = 0  # the feed's last position
        self._store, self._name = store, f"'{listing.name}'"
        self._stages = [Starts(store, listing, stage) for stage in range(len(listing.lanes))]

    @classmethod
    async def open(cls, store: Store, listing: Listing) -> "Past":
        past = cls(store, listing)
        for stage in past._stages:
            await stage.read_journal()
        past.end = await store.feed.last_position()
        return past

    async def moment(
        self, *, cycle: int | None = None, at: int | None = None, key: str | None = None
    ) -> Moment:
        """By number, or the last up to a time, or the latest. With `key`, that key's last up to there."""
        if cycle is None or key is not None:
            cycle = await self._last(key, NEVER if cycle is None else cycle, NEVER if at is None else at)
        capture = Capture(cycle)
        replay = await self.observe(await self.start_before(cycle), capture)
        if capture.moment is None:
            self._require_whole(replay)
            latest = max(capture.latest, replay.instance.cycle if replay.instance else -1)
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
        replay = await self.observe(start, Observer(), position)
        self._require_whole(replay)
        if not (replay.hosted and replay.instance):
            raise NoSuchCycleError(f"{self._name} had not been submitted by then")
        if replay.instance.cycle < start.cycle and start.later:  # a later stage's waypoint lies beyond it
            return await self._scene_after(replay.instance.cycle, position)
        await off_loop(replay.graft)
        return Scene(replay.hosted.standing, replay.instance, replay.doubts)

    async def _scene_after(self, cycle: int, position: int | None) -> Scene:
        replay = await self.observe(await self.start_before(cycle), Observer(), position)
        assert replay.hosted
        assert replay.instance
        return Scene(replay.hosted.standing, replay.instance, replay.doubts)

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

    async def start_before(self, cycle: int) -> Start:
        return await self.start(lambda each: each.cycle < cycle)

    async def start(self, test: Test) -> Start:
        """The latest that passes the test. The feed after it may be gone."""
        later: list[Waypoint] = []
        builds: set[str] = set()
        most, before_position = NEVER, NEVER
        for stage in reversed(self._stages):
            found, after = await stage.around(partial(_leads_to, test, most, before_position))
            if found is None:
                raise await self._not_retained()
            builds |= {found.build, after.build if after else stage.build} - {""}
            if stage is self._stages[0]:
                break
            if found.program:
                later.insert(0, found)
                most = found.cycle
            else:  # its nodes then come with the earlier stages, from before it was cut off
                before_position = min(before_position, found.position)
        assert found
        return Start(found, later, self._doubts(builds))

    async def start_within(self, test: Test) -> Start:
        """The same, but no earlier than what is retained."""
        try:
            start = await self.start(test)
            if start.waypoint.place + 1 >= await self._store.feed.first_position():
                return start
        except NotRetainedError:
            pass
        if (earliest := await self.earliest()) is None:
            raise await self._not_retained()
        return earliest

    async def earliest(self) -> Start | None:
        """The first start from which the feed is whole."""
        first = await self._store.feed.first_position()
        _, found = await self._stages[0].around(lambda each: each.place + 1 < first)
        if found is None:
            return None
        if not found.program:
            return Start(found, (), self._doubts({each.build for each in self._stages}))
        later: list[Waypoint] = []
        for stage in self._stages[1:]:
            before, after = await stage.around(partial(_has_run_fewer, [found, *later][-1].cycle))
            if before and not before.program and before.position >= found.position:
                break  # it was cut off later
            if after is None:
                return None
            later.append(after)
        return Start(found, later, self._doubts({each.build for each in (found, *later)}))

    def _doubts(self, builds: set[str]) -> tuple[str, ...]:
        return ()

    async def _not_retained(self) -> HistoryError:
        if (earliest := await self.earliest()) is None:
            kept = "none of its cycles is"
        else:
            since = f", after {format_time(earliest.waypoint.clock)}" if earliest.cycle >= 0 else ""
            kept = f"those from {earliest.cycle + 1:,} on are{since}"
        return NotRetainedError(f"that cycle of {self._name} is no longer retained; {kept}")

    async def observe(self, start: Start, observer: Observer, through: int | None = None) -> Replay:
        replay = await self.replay(start, observer)
        await self.play(replay, through)
        return replay

    async def replay(self, start: Start, observer: Observer, kind: type[Replay] = Replay) -> Replay:
        first = self._stages[0]
        return await off_loop(partial(kind, first.lane, self.listing.uid, start, first.halts, observer))

    async def play(
        self,
        replay: Replay,
        through: int | None = None,
        between: Callable[[], Awaitable[object]] | None = None,
    ) -> None:
        """Until it is done, or has read up to `through`. `between` comes after each slice of the work."""
        while not replay.done:
            turn, after = replay.turn, replay.place
            end = self.end if through is None or not replay.is_running else through
            await self._play_turn(replay, end, between)
            if after + 1 < await self._store.feed.first_position() and after < end:
                raise await self._not_retained()
            if replay.turn == turn:
                return

    async def _play_turn(
        self, replay: Replay, end: int, between: Callable[[], Awaitable[object]] | None
    ) -> None:
        turn, store = replay.turn, self._store
        if replay.place < end and replay.place + 1 < await store.feed.first_position():
            return
        async with aclosing(feeds.entries(store, replay.subjects, replay.place, end)) as batches:
            async for entries in batches:
                for entry in entries:
                    if not entry.is_tick and (command := replay.command_in(entry)) and command.last_seen:
                        entry.seeds = await store.feed.seeds(command, entry.seq)
                taken = False
                while not taken:
                    taken = await off_loop(partial(replay.take, entries, _SLICE_SECONDS))
                    if between:
                        await between()
                    if replay.done or replay.turn != turn:
                        return
        await off_loop(partial(replay.reach, end))
        if between:
            await between()


def _is_before(number: int, time: int, waypoint: Waypoint) -> bool:
    return waypoint.cycle < number and waypoint.clock <= time


def _has_run_fewer(cycle: int, waypoint: Waypoint) -> bool:
    return waypoint.cycle < cycle or not waypoint.program


def _leads_to(test: Test, cycle: int, position: int, waypoint: Waypoint) -> bool:
    return not waypoint.program or (
        test(waypoint) and waypoint.cycle <= cycle and waypoint.position <= position
    )
