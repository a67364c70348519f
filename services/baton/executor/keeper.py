"""Looks after one lane: loads it, follows its journal while a shadow, and checkpoints it while the owner."""

import logging
import math
import time
from typing import Final

from baton.executor.checkpointing import Checkpointer
from baton.executor.loading import load
from baton.executor.metering import Meter, metered
from baton.executor.pacing import Pace
from baton.executor.runner import Runner
from baton.executor.surroundings import Surroundings
from baton.protocol import codec
from baton.protocol.holding import Holding, JournalGapError, Role
from baton.protocol.records import Record
from baton.store.errors import StoreError
from baton.store.reader import Reader

_RETRY_SECONDS: Final = 1.0

_log: Final = logging.getLogger(__name__)


class Keeper:
    def __init__(self, lane: int, opened_at: int, around: Surroundings, pace: Pace) -> None:
        """It loads the lane and catches up at `pace`, which is urgent if no one runs the lane meanwhile."""
        self.meter = Meter()
        self.runner: Runner | None = None
        self.baton_stamp: int | None = None  # when the baton that names this executor was stored
        self.trouble: str | None = None  # why the lane could not be kept
        self._lane, self._opened_at, self._around, self._pace = lane, opened_at, around, pace
        self._caught_up = False
        self._retry_at = math.inf

    @property
    def holding(self) -> Holding | None:
        return self.runner.holding if self.runner else None

    @property
    def live(self) -> bool:
        return self.runner is not None and self.runner.live

    @property
    def steady(self) -> bool:
        """Whether what the lane costs now is what it costs an owner."""
        return self.live and self.holding is not None and self.holding.role is Role.OWNER

    @property
    def caught_up(self) -> bool:
        """Whether it has been as far in the feed as the owner's latest commit."""
        if not self._caught_up and self.holding and self.live:
            self._caught_up = self.holding.lane.position >= self.holding.outbox.stored.position
        return self._caught_up

    @property
    def finished(self) -> bool:
        """It can be dropped; the lane is then loaded afresh if it is still wanted."""
        return self.holding.role is Role.GONE if self.holding else time.monotonic() > self._retry_at

    async def run(self) -> None:
        """Until cancelled, or until the lane cannot be kept."""
        try:
            runner = await self._shadow()
            if self._pace.urgent:
                await self._around.changed.until(lambda: runner.live or runner.holding.checkpoint_wanted)
                runner.holding.record_wanted = True
                self._around.progressed()
            await metered(Checkpointer(runner, self._around).run(), self.meter.charge)
        except (StoreError, JournalGapError, codec.FormatError) as error:
            self.trouble = str(error)
            _log.warning("lane %d cannot be loaded: %s", self._lane, error)
        except Exception as error:
            self.trouble = repr(error)
            _log.exception("lane %d cannot be kept here", self._lane)
        self._break()

    def end(self) -> None:
        if self.runner:
            self._around.torn[self._lane] += self.runner.holding.lane.torn
            self.runner.end()
        self.runner, self._caught_up = None, False

    def _break(self) -> None:
        self.end()
        self._retry_at = time.monotonic() + _RETRY_SECONDS

    async def _shadow(self) -> Runner:
        """Load the lane, and follow its journal until this executor has written to it."""
        around = self._around
        holding, end = await load(around.store, self._lane, self._opened_at, around.me, self._pace)
        async with around.store.journal.records(self._lane, holding.journal_position) as records:
            while holding.journal_position < end:
                await self._observe(holding, records)
            around.torn[self._lane] = holding.loaded(around.torn.get(self._lane, ()))
            self.runner = runner = Runner(holding, around, self._break, self.meter, self._pace)
            around.progressed()
            while holding.role in (Role.SHADOW, Role.CLAIMING, Role.ARRIVING):
                await self._observe(holding, records)
                around.progressed()
        return runner

    async def _observe(self, holding: Holding, records: Reader) -> None:
        for entry in await records.read():
            holding.observe(codec.decode(entry.data, Record), entry.seq)
            if holding.role is Role.ARRIVING:
                self.baton_stamp = entry.stamp
