"""Delivers one route's outputs, one at a time and in order. It has a task only while it has work."""

import asyncio
import logging
import time
from contextlib import suppress
from typing import Final

from msgspec.structs import replace

from baton.delivery import retries
from baton.delivery.depot import Depot
from baton.delivery.ledger import Item, Ledger, OvertakenError
from baton.delivery.posts import Post
from baton.delivery.sinks import RejectedError
from baton.graph.times import SECOND
from baton.protocol.deliveries import Failure, Route
from baton.store.errors import StoreError

_RETRY_SECONDS: Final = 0.1
_RETIRED: Final = "an edit has removed its node, or made it a plain output"
_NO_ROOM: Final = "there is no room for another dead letter, so it waits; drop or retry some"
_log: Final = logging.getLogger(__name__)


class Courier:
    def __init__(self, route: Route, depot: Depot) -> None:
        self.post: Post | None = None  # None while this executor does not own its lane
        self.ledger = Ledger(route, depot)
        self.task: asyncio.Task[None] | None = None
        self._route, self._depot = route, depot
        self._woken = asyncio.Event()
        self._is_stale = True  # the ledger is to be loaded again
        self._due = 0  # retention would trim the outputs through here
        self._waiting_since: int | None = None

    def assign(self, post: Post | None) -> None:
        self.post = post
        self.hear_news()

    def hear_news(self) -> None:
        """What is stored for the route may have changed."""
        self._is_stale = True
        self.wake()

    def wake(self) -> None:
        self._woken.set()
        self.start_if_needed()

    def start_if_needed(self) -> None:
        if self.task is None and self._work():
            self.task = asyncio.create_task(self._run())

    def spare_through(self, due: int) -> int:
        """How far the outputs may be trimmed now. It copies those that it still needs, for the next time."""
        if not self._unread() or due <= self.ledger.clear_through:
            return due
        self._due = due
        self.wake()
        return self.ledger.clear_through

    @property
    def backlog(self) -> int:
        return self._unread() + self.ledger.letters["queued"] if self.ledger.is_loaded else 0

    @property
    def lag_seconds(self) -> float:
        return max(_now() - self._waiting_since, 0) / SECOND if self._waiting_since else 0.0

    def _unread(self) -> int:
        post, progress = self.post, self.ledger.progress
        if post is None or (progress.is_retired and post.node is None and progress.cycle > post.edits[-1]):
            return 0
        return max(post.stored - progress.seq, 0)

    def _work(self) -> Post | None:
        """Its post, if there is anything to do there now."""
        post = self.post
        has_work = post and post.stored and (self._is_stale or self.backlog)
        return post if post and has_work and post.is_open else None

    async def _run(self) -> None:
        try:
            while post := self._work():
                self._woken.clear()
                await self._guarded_step(post)
        finally:
            self.task = self._waiting_since = None

    async def _guarded_step(self, post: Post) -> None:
        try:
            return await self._step(post)
        except (StoreError, OvertakenError) as error:
            _log.debug("%s goes back to what is stored: %r", self._name, error)
            await asyncio.sleep(_RETRY_SECONDS)
        except Exception:  # one route's trouble must not end the executor
            _log.exception("%s cannot be delivered", self._name)
            await self._sleep(retries.LONGEST_WAIT_SECONDS)
        self._is_stale = True

    async def _step(self, post: Post) -> None:
        ledger, node = self.ledger, post.node
        if self._is_stale:
            self._is_stale = False
            await ledger.load()
        elif ledger.progress.holder != self._depot.me:
            await self._take_over(post)
        elif ledger.progress.is_retired != (node is None):
            await ledger.note(is_retired=node is None)
        elif self._due > ledger.clear_through and self._unread():
            await self._spare(post)
        elif item := await (ledger.next_queued() if ledger.letters["queued"] else ledger.next_output(post)):
            self._waiting_since = item.letter.since
            if node and (seconds := retries.seconds_to_wait(ledger.progress.failure, node.settings, _now())):
                await self._sleep(seconds)
            elif self.post is post and post.is_open:
                await self._try(post, item)

    async def _take_over(self, post: Post) -> None:
        if holder := self.ledger.progress.holder:
            seconds = node.settings["timeout"] / SECOND if (node := post.node) else 0
            await self._depot.wait_for(holder, self._route, seconds)
            await self.ledger.load()
        if self.ledger.progress.holder == holder and self._work():
            await self.ledger.note(holder=self._depot.me)

    async def _spare(self, post: Post) -> None:
        """So that a dead receiver does not keep every other program's outputs from being trimmed."""
        if (item := await self.ledger.next_output(post)) and item.position <= self._due:
            is_lost = not await self.ledger.shelve("queued", item.letter)
            await self.ledger.settle(item, lost=self.ledger.progress.lost + is_lost)
            self._depot.outcomes["lost"] += is_lost
            if is_lost and (lost := self.ledger.progress.lost).bit_count() == 1:
                _log.error("%s has no room for outputs that retention trims; lost: %d", self._name, lost)

    async def _try(self, post: Post, item: Item) -> None:
        ledger, node = self.ledger, post.node
        error = await self._depot.send(self._route, node, item.letter) if node else RejectedError(_RETIRED)
        before = ledger.progress.failure
        if error is None:
            if ledger.is_failing:
                _log.info("%s is delivered again", self._name)
            over = replace(before, is_open=False, not_before=0) if before else None
            await ledger.settle(item, delivered=ledger.progress.delivered + 1, failure=over)
            self._depot.outcomes["delivered"] += 1
            return
        failure = retries.failure_of(item.letter, error, before, node.settings if node else {}, _now())
        if not before or not before.cause.startswith(str(error)) or (failure.is_open and not before.is_open):
            _log.warning("%s: output %d was not delivered: %s", self._name, failure.seq, error)
        if failure.is_open:
            await ledger.note(failure=failure)
            self._depot.outcomes["retried"] += 1
        else:
            await self._give_up(item, failure)

    async def _give_up(self, item: Item, failure: Failure) -> None:
        if await self.ledger.shelve("dead", replace(item.letter, failure=failure)):
            await self.ledger.settle(item, failure=failure)
            self._depot.outcomes["dead"] += 1
        else:
            await self.ledger.note(
                failure=replace(failure, cause=f"{failure.cause}; {_NO_ROOM}", is_open=True)
            )
            await self._sleep(retries.LONGEST_WAIT_SECONDS)

    async def _sleep(self, seconds: float) -> None:
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                await self._woken.wait()

    @property
    def _name(self) -> str:
        return f"{self._route.team}.{self._route.program}.{self._route.node}"


def _now() -> int:
    return time.time_ns() // 1000
