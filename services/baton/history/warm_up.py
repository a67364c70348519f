"""One program's warm-up: it replays ever more history until the new nodes are full, and then keeps up."""

import asyncio
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import aclosing
from functools import partial
from typing import Final

from baton.compiler import compile_program
from baton.delivery.threads import off_loop
from baton.graph.keys import shared_feeds
from baton.graph.times import NEVER
from baton.history.lookback import MOST_MESSAGES, WIDENING, Archive, Lookback
from baton.history.slices import in_slice
from baton.history.understudy import TOO_SLOW, ColdError, Double, Opening, Understudy
from baton.nodes.external import source_id
from baton.protocol import sources
from baton.protocol.catalogue import Command
from baton.protocol.checkpoints import Order, SavedProgram, Standing
from baton.protocol.entries import Entry
from baton.protocol.warming import LONGEST_WAIT_SECONDS, Warmed
from baton.runtime.fates import Comparison
from baton.runtime.instance import UNSTARTED
from baton.runtime.warming import WarmUpPlan
from baton.runtime.warming.needs import Need

MOST_KEYS: Final = 20_000
NO_HISTORY: Final = "the feed holds no history for it"
_NO_UID: Final = "new"  # a new program's sources have fetched nothing, whatever its uid
_NO_MORE: Final = "the feed holds no more history for it"
_SLICE_SECONDS: Final = 0.02  # a program that waits has its last slices queued behind those of others


def subjects_of(plan: WarmUpPlan, team: str, uid: str | None) -> dict[str, str]:
    """By feed node, of those that are replayed."""
    producers = plan.producers()
    feeds = (feed for feed in plan.compiled.feeds if feed.node in producers)
    return {feed.node: sources.subject_read(team, uid or _NO_UID, feed.subject) for feed in feeds}


class WarmUp:
    """Its methods raise ColdError, HistoryError and StoreError."""

    def __init__(self, archive: Archive, plan: WarmUpPlan) -> None:
        self.short: dict[str, str] = {}  # the nodes that are still filling, with the reason
        self.position = 0  # up to which it has read
        self._archive, self._plan, self._clock = archive, plan, plan.compiled.program.clock
        self._present: SavedProgram | None = None
        self._double: Double | None = None
        self._furthest: Understudy | None = None
        self._keys: list[str] = []
        self._standing = Standing(archive.team, plan.compiled.program.name, _NO_UID, 0, 0, (0, 0))
        self._subjects: dict[str, str] = {}
        self._lookbacks: dict[frozenset[str], Lookback] = {}
        self._limit = _NO_MORE  # what keeps it from looking further back

    @property
    def understudy(self) -> Understudy:
        """Once it is prepared."""
        assert self._furthest
        return self._furthest

    async def prepare(self, deadline: float) -> None:
        """All that can be done before the command is sent. `deadline` is by `time.monotonic`."""
        try:
            async with asyncio.timeout(deadline - time.monotonic()):
                await self._open()
                await self._search(deadline)
        except (TimeoutError, ColdError) as error:
            if self._furthest is None:
                raise error if isinstance(error, ColdError) else ColdError(TOO_SLOW) from None
            self._limit = str(error) or TOO_SLOW  # a shorter replay has been made

    async def catch_up(self) -> None:
        """Just before the command is sent, so that little is left to do while the program waits."""
        await self._follow(await self._archive.end())

    async def finish(self, order: Order, entry: Entry) -> Warmed:
        """Once the command is in the feed."""
        await self._follow(entry.seq - 1)
        return await in_slice(partial(self._finished, order, entry))

    def _finished(self, order: Order, entry: Entry) -> Warmed:
        return self.understudy.warmed((self._double or Double.new(order)).obey(order, entry))

    async def take_stock(self) -> None:
        """Last, as the program need not wait for it."""
        unfilled = await off_loop(partial(self.understudy.unfilled, self._keys))
        self.short = {name: self._limit for _, name in unfilled}

    async def _open(self) -> None:
        self.position, self._present = await self._archive.open()
        if present := self._present:
            self._standing = present.standing
            if present.standing.waiting:
                raise ColdError("another edit was under way")
            self._double = await off_loop(partial(Double.of, present, self.position))
            if self._plan.compiled.program.each:
                self._keys = self._double.keys_kept_by(self._plan.compiled)
            _require_few(len(self._keys))
            # The lane would take their kept nodes from here too.
            if self._keys and (doubt := await self._archive.doubt()):
                raise ColdError(f"the state of its keys is in doubt: {doubt}")
        self._subjects = subjects_of(self._plan, self._standing.team, self._standing.uid)

    @property
    def _through(self) -> int:
        """A program that stands still takes the edit there."""
        return self._standing.place(self.position)

    async def _search(self, deadline: float) -> None:
        wants, start, keys = self._plan.wants(), self._through + 1, max(len(self._keys), 1)
        needs = {id: Need(want.need.values * keys, want.need.span) for id, want in wants.items()}
        is_last = False
        while needs:
            asked = {(wants[id].feeds, need) for id, need in needs.items()}
            earliest = min([await self._start_for(*each) for each in asked])
            opening = await self._opening(await self._bounded(earliest))
            if opening.position >= start:
                break
            start, understudy = opening.position, await self._replay(opening, deadline)
            if not (understudy.messages or opening.lasts or self._plan.runs_on_timers):
                raise ColdError(NO_HISTORY)
            _require_few(understudy.instance.key_count)
            hungry = {id for id, _ in await off_loop(partial(understudy.unfilled, self._keys))}
            self._furthest = understudy  # only now, as a time-out would leave that thread at work on it
            # Messages are shared among keys, and a new program's have only now been counted.
            more_keys, keys = understudy.instance.key_count // keys, max(keys, understudy.instance.key_count)
            if is_last and not hungry:
                break
            if is_last := not hungry:
                # A full window may hold what another gave while that was filling, if few ticks reach them.
                hungry = {
                    id for id in needs if more_keys > 1 or needs[id].values > wants[id].need.values * keys
                }
                hungry = set(filter(self._plan.is_chained, hungry))
            needs = {id: _widened(needs.get(id, wants[id].need), more_keys) for id in hungry}

    async def _start_for(self, feeds: frozenset[str], need: Need) -> int:
        start = await (await self._lookback(self._subjects[id] for id in feeds)).start_for(need)
        if need.span and self._clock == "wall":  # timers run between ticks, too
            now = await self._archive.stamp_after(self._through)
            start = min(start, await self._archive.position_at(max(now - need.span, 0)))
        return start

    async def _bounded(self, start: int) -> int:
        lookback, created_at = await self._lookback(self._subjects.values()), self._standing.created_at
        if (bounded := await lookback.bounded(start)) > start:
            start, self._limit = bounded, f"a warm-up replays at most {MOST_MESSAGES:,} messages"
        if self._double and self._clock == "data" and start < created_at:
            # As when a file has been pushed once before: the replay would set the live clock ahead.
            clock = NEVER if self._double.instance.clock == UNSTARTED else self._double.instance.clock
            if (bounded := await lookback.leading_up_to(start, created_at, clock)) > start:
                start, self._limit = bounded, "earlier messages have later times"
        return start

    async def _lookback(self, subjects: Iterable[str]) -> Lookback:
        if (read := frozenset(subjects)) not in self._lookbacks:
            floor = await self._archive.trimmed_through()
            self._lookbacks[read] = Lookback(self._archive, read, self._clock, floor, self._through)
        return self._lookbacks[read]

    async def _opening(self, start: int) -> Opening:
        archive, compiled, top = self._archive, self._plan.compiled, self._plan.top
        assert top
        if self._plan.follows_from_one_feed:
            return Opening(start, await archive.stamp_after(start), None)
        start, base = await self._past_from(start)
        is_still = base is not None and base.standing.position is not None
        start = base.standing.place(start) if base else start
        began = await archive.stamp_after(start) if self._clock == "wall" and not is_still else None
        is_present = base is not None and base.standing.revision == self._standing.revision
        state = (self._present and self._present.state) or {"nodes": {}}
        lasts, held, live = {}, {}, state.get("shared", state["nodes"])
        for id in shared_feeds(compiled.program) if compiled.program.each else self._subjects:
            is_source = source_id(compiled.program.nodes[id].settings["subject"])
            if is_present and top.fates[id].is_carried:
                continue
            if not is_source and (entry := await archive.last(self._subjects[id], start)):
                lasts[id] = entry
            elif top.fates[id].is_carried and (node := live.get(id)):
                held[id] = node["producer"]
        return Opening(start, began, base, lasts, await archive.seeds(compiled, start), held)

    async def _past_from(self, start: int) -> tuple[int, SavedProgram | None]:
        """The program's state there. If kept nodes must show what they really had, that may be later."""
        archive, present, created_at = self._archive, self._present, self._standing.created_at
        if present is None:
            return start, None
        base = await archive.program_at(start) if start >= created_at else None
        if not (anchors := self._plan.anchors()):
            is_alike = base and base.definition.get("clock") == present.definition.get("clock")
            return start, base if is_alike else None
        if base is None:
            self._limit = "no earlier past is known of the nodes that it reads"
            start = max(start, created_at, await archive.earliest() or self._through)
            if start >= self._through or (base := await archive.program_at(start)) is None:
                raise ColdError("no past is known of the nodes that it reads")
        if base.standing.revision < present.standing.revision:
            edits = await archive.edits(start, self.position)
            if changed_at := await off_loop(partial(_last_change, anchors, base, edits, present)):
                self._limit = "an earlier edit changed the nodes that it reads"
                return changed_at, await archive.program_at(changed_at) or present
        return start, base

    async def _replay(self, opening: Opening, deadline: float) -> Understudy:
        understudy = await in_slice(partial(Understudy, self._plan, self._standing, opening, deadline))
        await self._play(understudy.take, set(self._subjects.values()), opening.position, self._through)
        if opening.program:  # whose nodes would have missed ticks
            await self._require_kept(opening.position, self._through)
        return understudy

    async def _follow(self, through: int) -> None:
        double, understudy, after = self._double, self.understudy, self.position
        understudy.deadline = time.monotonic() + LONGEST_WAIT_SECONDS
        self.position = through
        read = set(self._subjects.values())
        if double:
            if not double.catching_up:
                return
            double.deadline, read = understudy.deadline, read | double.feeds.keys()
        await self._play(
            lambda some: understudy.take(double.follow(some) if double else some), read, after, through
        )
        await self._require_kept(after, through)

    async def _play(
        self, take: Callable[[Iterable[Entry]], None], read: set[str], after: int, through: int
    ) -> None:
        async with aclosing(self._archive.entries(read, after, through)) as batches:
            async for entries in batches:
                left = deque(entries)
                while left:
                    await in_slice(partial(take, _for_a_slice(left)))

    async def _require_kept(self, after: int, through: int) -> None:
        if after < min(through, await self._archive.trimmed_through()):
            raise ColdError("its history left the feed during the replay")


def _for_a_slice(left: deque[Entry]) -> Iterator[Entry]:
    until = time.monotonic() + _SLICE_SECONDS
    while left:
        yield left.popleft()
        if time.monotonic() > until:
            return


def _require_few(keys: int) -> None:
    if keys > MOST_KEYS:
        raise ColdError(f"the program has over {MOST_KEYS:,} keys")


def _widened(need: Need, more_keys: int) -> Need:
    return Need(need.values * max(WIDENING, more_keys), need.span * 2)


def _last_change(
    ids: set[str], base: SavedProgram, edits: list[tuple[int, Command]], present: SavedProgram
) -> int | None:
    """The position of the latest edit since `base` that changed one of these nodes."""
    later = [(at, each.definition) for at, each in edits if each.revision > base.standing.revision]
    earlier = [base.definition, *(definition for _, definition in later)]
    now = compile_program(present.definition)
    for index in reversed(range(len(later))):
        fates = Comparison.of(compile_program(earlier[index]), now).fates
        if any(id in fates and fates[id].outcome != "kept" for id in ids):
            return later[index][0]
    return None
