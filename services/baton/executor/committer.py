"""Stores the lanes' records and outputs: one atomic batch in flight, while the next gathers."""

import asyncio
import logging
import time
from collections.abc import Mapping
from functools import partial
from typing import Final

from baton.executor.keeper import Keeper, Surroundings
from baton.graph.times import SECOND
from baton.protocol import codec
from baton.protocol.holding import Holding
from baton.protocol.records import Commit, Record
from baton.store.connection import persistently
from baton.store.errors import ConflictError, StoreError
from baton.store.journal import BATCH_BYTES, BATCH_MESSAGES

_RETRY_SECONDS: Final = 0.1
_log: Final = logging.getLogger(__name__)


class Committer:
    def __init__(self, keepers: Mapping[int, Keeper], around: Surroundings) -> None:
        self._keepers, self._around = keepers, around
        self._failing = False

    async def run(self) -> None:
        while True:
            await self._around.changed.until(self._ready)
            if holdings := self._ready():
                await self._commit(holdings)
                self._around.progressed()

    def _ready(self) -> list[Holding]:
        return [each.holding for each in self._keepers.values() if each.holding and each.holding.wants_commit]

    async def _commit(self, ready: list[Holding]) -> None:
        proposed = _share_batch(ready)
        try:
            positions = await self._around.store.journal.commit([commit for _, commit in proposed])
        except StoreError as error:
            await self._recover([holding for holding, _ in proposed], error)
            return
        self._failing = False
        metrics, now = self._around.metrics, time.time()
        for (holding, commit), position in zip(proposed, positions, strict=True):
            holding.observe(commit.record, position)
            metrics.outputs += len(commit.messages)
            for stamp in commit.caused_at:
                metrics.latency.observe(now - stamp / SECOND)
            if (keeper := self._keepers.get(commit.lane)) and keeper.baton_stamp:
                metrics.handover_pause.observe(now - keeper.baton_stamp / SECOND)
                keeper.baton_stamp = None

    async def _recover(self, holdings: list[Holding], error: StoreError) -> None:
        """No error proves that a batch was not stored, and a conflict does not say whose; the journals do."""
        self._around.metrics.failed_commits += 1
        if not isinstance(error, ConflictError) and not self._failing:
            self._failing = True
            _log.warning("a commit failed, and is tried again until it is stored: %s", error)
        before = [holding.journal_position for holding in holdings]
        for holding in holdings:
            last = await persistently(partial(self._around.store.journal.last_record, holding.lane.id))
            try:
                if last:
                    holding.observe_last(codec.decode(last.data, Record), last.seq)
            except codec.FormatError:  # written by a later release, which then owns the lane
                holding.abandon()
        if before == [holding.journal_position for holding in holdings if holding.wants_commit]:
            await asyncio.sleep(_RETRY_SECONDS)


def _share_batch(ready: list[Holding]) -> list[tuple[Holding, Commit]]:
    """Lanes with few outputs get all that they need, and the rest is shared evenly."""
    ready = sorted(ready[: BATCH_MESSAGES // 2], key=lambda holding: len(holding.outbox.waiting))
    messages, size = BATCH_MESSAGES - len(ready), BATCH_BYTES
    proposed = []
    for index, holding in enumerate(ready):
        left = len(ready) - index
        commit = holding.propose(messages // left, max(size // left, 1))
        messages -= len(commit.messages)
        size -= sum(len(payload) for _, payload in commit.messages)
        proposed.append((holding, commit))
    return proposed
