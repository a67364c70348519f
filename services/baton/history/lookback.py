"""What a warm-up reads of the store, and how it finds the place in the feed from which to replay."""

from array import array
from collections.abc import AsyncGenerator, Collection
from contextlib import aclosing
from typing import Final

from baton.compiler import Compiled
from baton.delivery.threads import off_loop
from baton.graph.types import Value
from baton.history import feeds
from baton.history.errors import NoSuchCycleError
from baton.history.past import Past
from baton.history.understudy import time_of
from baton.protocol import subjects
from baton.protocol.build import build_digest
from baton.protocol.catalogue import Command, Listing
from baton.protocol.checkpoints import Order, SavedProgram
from baton.protocol.entries import Entry
from baton.protocol.seeds import seeds_for
from baton.runtime.instance import UNSTARTED
from baton.runtime.warming.needs import Need
from baton.store import Store

MOST_MESSAGES: Final = 500_000
WIDENING: Final = 8
_FIRST_STRETCH: Final = 1024  # positions


class Archive:
    """The feed, and the past of the program that is being edited, if there is one."""

    def __init__(self, store: Store, team: str, listing: Listing | None) -> None:
        self.team = team
        self._store, self._listing = store, listing
        self._past: Past | None = None
        self._doubts: tuple[str, ...] = ()

    async def open(self) -> tuple[int, SavedProgram | None]:
        """The feed's end, and the program as it stands there."""
        if self._listing is None:
            return await self.end(), None
        self._past = await Past.open(self._store, self._listing)
        return self._past.end, await self._scene(self._past, None)

    async def program_at(self, position: int) -> SavedProgram | None:
        try:
            return await self._scene(self._past, position) if self._past else None
        except NoSuchCycleError:
            return None

    async def _scene(self, past: Past, position: int | None) -> SavedProgram:
        """It has a position of its own only if it stands still."""
        scene = await past.scene(position)
        self._doubts = scene.doubts
        if not (scene.standing.pause or scene.standing.halt or scene.standing.waiting):
            scene.standing.position = None
        return await off_loop(scene.saved)

    async def doubt(self) -> str | None:
        """Why the last state that it gave may not be the one that was live."""
        assert self._listing
        last = await self._store.journal.last_record(self._listing.lane)
        if last and last.record.release.build != build_digest():  # no rehearsal vouches for a gateway
            return "this gateway and its executor are of different releases"
        return next(iter(self._doubts), None)

    async def earliest(self) -> int | None:
        """The first position at which the program's state is known."""
        start = self._past and await self._past.earliest()
        return start.waypoint.place + 1 if start else None

    async def edits(self, after: int, through: int) -> list[tuple[int, Command]]:
        """With their positions, and without repeats."""
        assert self._listing
        found: dict[int, tuple[int, Command]] = {}
        async with aclosing(self.entries([subjects.command(self._listing.lane)], after, through)) as batches:
            async for entries in batches:
                for entry in entries:
                    if (
                        (command := entry.command())
                        and command.uid == self._listing.uid
                        and command.definition
                    ):
                        found.setdefault(command.revision, (entry.seq, command))
        return list(found.values())

    def entries(self, read: Collection[str], after: int, through: int) -> AsyncGenerator[list[Entry], None]:
        return feeds.entries(self._store, read, after, through)

    async def end(self) -> int:
        return await self._store.feed.last_position()

    async def trimmed_through(self) -> int:
        return max(await self._store.feed.first_position() - 1, 0)

    async def position_at(self, stamp: int) -> int:
        return await feeds.position_at(self._store, stamp)

    async def stamp_after(self, position: int) -> int:
        """When the next message was stored, or else the present."""
        entry = await self._store.feed.span.next(position)
        return entry.stamp if entry else (await self._store.feed.extent()).now

    async def last(self, subject: str, through: int) -> Entry | None:
        return await self._store.feed.last_before(subject, through + 1, earliest=1)

    async def seeds(self, compiled: Compiled, through: int) -> dict[str, Value]:
        """What `start: last` would have taken there."""
        asked = {
            subjects.feed(self.team, each.subject): 0 for each in compiled.feeds if each.starts_from_last
        }
        command = Command(self.team, compiled.program.name, "", 0, "submit", 0, last_seen=asked)
        order = Order(through, 0, command, await self._store.feed.seeds(command, through + 1))
        return seeds_for(compiled, order, through)


class Lookback:
    """The messages on some subjects, from the latest back. JetStream reads only forwards, so in stretches."""

    def __init__(self, archive: Archive, read: Collection[str], clock: str, floor: int, end: int) -> None:
        self._archive, self._read, self._clock, self._floor = archive, read, clock, floor
        self._end = self._after = end
        self._positions, self._times = array("q"), array("q")

    async def start_for(self, need: Need) -> int:
        """A chain may count values on either side of a span of time, so both sides get them all."""
        count = need.values
        if await self._has(count) and need.span:
            horizon = max(self._times[count - 1], UNSTARTED + need.span) - need.span
            while self._times[count - 1] > horizon and await self._has(count + 1):
                count += 1
        await self._has(count := count + need.values)
        return self._positions[min(count, len(self._positions)) - 1] - 1 if self._positions else self._end

    async def bounded(self, start: int) -> int:
        """No earlier than leaves the most messages that a warm-up takes."""
        if self._end - start <= MOST_MESSAGES:
            return start
        is_over = await self._has(MOST_MESSAGES + 1, start)
        return max(start, self._positions[MOST_MESSAGES]) if is_over else start

    async def leading_up_to(self, start: int, created_at: int, clock: int) -> int:
        """Past any message from before a program's creation that is dated after what that has seen."""
        await self._has(MOST_MESSAGES + 1, start)
        for position, time in zip(self._positions, self._times, strict=True):
            if position > created_at:
                clock = min(clock, time)
            elif time > clock:
                return max(start, position)
        return start

    async def _has(self, count: int, after: int = 0) -> bool:
        floor = max(self._floor, after)
        while len(self._positions) < min(count, MOST_MESSAGES + 1) and self._after > floor:
            stretch = max(_FIRST_STRETCH, (WIDENING - 1) * (self._end - self._after))
            await self._read_back_to(max(floor, self._after - stretch))
        return len(self._positions) >= count

    async def _read_back_to(self, after: int) -> None:
        positions, times = array("q"), array("q")
        async with aclosing(self._archive.entries(self._read, after, self._after)) as batches:
            async for entries in batches:
                for entry in entries:
                    if (time := time_of(entry, self._clock)) is not None:
                        positions.append(entry.seq)
                        times.append(time)
                if len(positions) > 2 * MOST_MESSAGES:
                    del positions[: -MOST_MESSAGES - 1], times[: -MOST_MESSAGES - 1]
        self._positions += positions[::-1]
        self._times += times[::-1]
        self._after = after
