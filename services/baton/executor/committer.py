"""Stores the lanes' records and outputs: one atomic batch in flight, while the next gathers."""

import asyncio
import logging
import time
from collections.abc import Callable, Coroutine, Mapping
from functools import partial
from typing import Any, Final

from baton.executor.keeper import Keeper
from baton.executor.metering import metered
from baton.executor.surroundings import Surroundings
from baton.graph.times import SECOND
from baton.protocol import codec
from baton.protocol.holding import Holding, Role
from baton.protocol.records import Commit
from baton.store.connection import persistently
from baton.store.errors import ConflictError, StoreError, TooLargeError
from baton.store.journal import BATCH_BYTES, BATCH_MESSAGES, Opened, own_messages

_Commit = Callable[[list[Holding]], Coroutine[Any, Any, None]]

_LONGEST_WAIT_SECONDS: Final = 0.1
_log: Final = logging.getLogger(__name__)


class Committer:
    """Lanes that are changing hands have a commit of their own, so that they wait for no other lane's."""

    def __init__(self, keepers: Mapping[int, Keeper], around: Surroundings) -> None:
        self._keepers, self._around = keepers, around
        self._busy: dict[Holding, Commit | None] = {}  # a lane is in one commit at a time
        self._failing, self._wait = False, 0.0

    async def run_steady(self) -> None:
        await self._run(self._steady, self._commit_steady)

    async def run_moves(self) -> None:
        await self._run(self._moving, self._commit)

    async def _run(self, pick: Callable[[], list[Holding]], commit: _Commit) -> None:
        while True:
            await self._around.changed.until(pick)
            if ready := pick():
                await self._attempt(ready, commit)

    def _steady(self) -> list[Holding]:
        return [holding for holding in self._ready() if holding.role is Role.OWNER]

    def _moving(self) -> list[Holding]:
        return [holding for holding in self._ready() if holding.role is not Role.OWNER]

    def _ready(self) -> list[Holding]:
        holdings = (keeper.holding for keeper in self._keepers.values())
        ready = [each for each in holdings if each and each.wants_commit and each not in self._busy]
        return ready[: BATCH_MESSAGES // 4]

    async def _attempt(self, holdings: list[Holding], commit: _Commit) -> None:
        self._busy |= dict.fromkeys(holdings)
        claiming = {holding.lane.id for holding in holdings if holding.role is Role.CLAIMING}
        spent: list[float] = []
        try:
            await metered(commit(holdings), spent.append)
        except StoreError as error:
            await self._recover(holdings, error)
        stored = [
            tried for each in holdings if (tried := self._busy.pop(each)) and each.record == tried.record
        ]
        for each in stored:
            self._count(each)
            self._around.metrics.claims += each.lane in claiming and each.record.epoch > 1
        self._charge(stored, sum(spent))
        self._around.progressed()

    async def _commit_steady(self, holdings: list[Holding]) -> None:
        """Adds to `holdings` the lanes that become ready while the batch is being opened."""
        journal = self._around.store.journal
        firsts = (each.outbox.number(1, 1)[0][0] for each in holdings if each.outbox.waiting)
        first = next(firsts, None) if journal.opens_slowly else None
        opened = await journal.open_batch(*first) if first else None
        holdings += self._steady()
        self._busy |= dict.fromkeys(holdings)
        await self._commit(holdings, opened)

    async def _commit(self, holdings: list[Holding], opened: Opened | None = None) -> None:
        proposed = _share_batch([holding for holding in holdings if holding.wants_commit])
        journal = self._around.store.journal
        if not proposed:
            if opened:
                await journal.abandon(opened.id)
            return
        self._busy.update(proposed)
        try:
            positions = await journal.commit([commit for _, commit in proposed], opened)
        except TooLargeError:  # it must not hold up the other lanes of its batch
            for holding, commit in proposed:
                if not journal.takes(commit):
                    _log.error("a record of lane %d is larger than the max_payload of NATS", commit.lane)
                    holding.abandon()
            raise
        self._failing, self._wait = False, 0.0
        for (holding, commit), position in zip(proposed, positions, strict=True):
            holding.observe(commit.record, position)

    def _count(self, commit: Commit) -> None:
        metrics, now = self._around.metrics, time.time()
        metrics.outputs += len(commit.messages)
        for stamp in commit.caused_at:
            metrics.latency.observe(now - stamp / SECOND)
        if (keeper := self._keepers.get(commit.lane)) and keeper.baton_stamp:
            metrics.handover_pause.observe(now - keeper.baton_stamp / SECOND)
            keeper.baton_stamp = None

    def _charge(self, stored: list[Commit], spent: float) -> None:
        """Each lane pays for its record and its outputs."""
        messages = sum(1 + len(commit.messages) for commit in stored)
        for commit in stored:
            if keeper := self._keepers.get(commit.lane):
                keeper.meter.charge(spent * (1 + len(commit.messages)) / messages)

    async def _recover(self, holdings: list[Holding], error: StoreError) -> None:
        """No error proves that a batch was not stored, and a conflict does not say whose; the journals do."""
        self._around.metrics.failed_commits += 1
        if not isinstance(error, ConflictError) and not self._failing:
            self._failing = True
            _log.warning("a commit failed, and is tried again until it is stored: %s", error)
        for holding in holdings:
            try:
                last = await persistently(partial(self._around.store.journal.last_record, holding.lane.id))
            except codec.FormatError:  # written by a later release, which then owns the lane
                holding.abandon()
            else:
                holding.observe_last(*last or (None, 0))
                if last is None and isinstance(error, ConflictError):  # a new load tells if it was purged
                    holding.abandon()
        # The first retry comes at once: a claim that lost to its own baton must not lengthen the pause.
        await asyncio.sleep(self._wait)
        self._wait = min(2 * self._wait + 0.002, _LONGEST_WAIT_SECONDS)


def _share_batch(ready: list[Holding]) -> list[tuple[Holding, Commit]]:
    """Lanes with few outputs get all that they need, and the rest is shared evenly."""
    ready = sorted(ready, key=lambda holding: len(holding.outbox.waiting))
    messages = BATCH_MESSAGES - sum(own_messages(holding.journal_position) for holding in ready)
    size = BATCH_BYTES
    proposed = []
    for index, holding in enumerate(ready):
        left = len(ready) - index
        commit = holding.propose(messages // left, max(size // left, 1))
        messages -= len(commit.messages)
        size -= sum(len(payload) for _, payload in commit.messages)
        proposed.append((holding, commit))
    return proposed
