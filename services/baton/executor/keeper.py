"""Looks after one lane: loads it, follows its journal while a shadow, and checkpoints it while the owner."""

import logging
import math
import random
import time
from collections.abc import Callable
from functools import partial
from typing import Final, NamedTuple

from baton.executor.cursors import Cursors
from baton.executor.metrics import Metrics
from baton.executor.pacing import Pace
from baton.executor.signals import Signal
from baton.executor.tracks import LaneTrack, ProgramTrack
from baton.protocol import codec
from baton.protocol.checkpoints import Checkpoint
from baton.protocol.holding import Holding, Identity, Role
from baton.protocol.records import Record
from baton.store import Store
from baton.store.connection import persistently
from baton.store.errors import StoreError
from baton.store.reader import Reader

CHECKPOINT_SECONDS: Final = 10.0
_CHECKPOINT_BYTES_A_SECOND: Final = 200_000  # a large lane is checkpointed less often
_RETRY_SECONDS: Final = 1.0

_log: Final = logging.getLogger(__name__)


class Surroundings(NamedTuple):
    me: Identity
    store: Store
    cursors: Cursors
    metrics: Metrics
    changed: Signal
    progressed: Callable[[], None]


class Keeper:
    def __init__(self, lane: int, opened_at: int, around: Surroundings, *, urgent: bool) -> None:
        """It is `urgent` if no one runs the lane meanwhile."""
        self._pace = Pace(gentle=not urgent)
        self.holding: Holding | None = None
        self.baton_stamp: int | None = None  # when the baton that names this executor was stored
        self._lane, self._opened_at, self._around = lane, opened_at, around
        self._track: LaneTrack | None = None
        self._apart: dict[str, ProgramTrack] = {}
        self._caught_up = False
        self._retry_at = math.inf

    @property
    def live(self) -> bool:
        return self._track in self._around.cursors.live.tracks

    @property
    def caught_up(self) -> bool:
        """Whether it has been as far in the feed as the owner's latest commit."""
        if not self._caught_up and self.holding and self.live:
            self._caught_up = self.holding.lane.position >= self.holding.outbox.stored.position
        return self._caught_up

    async def run(self) -> None:
        """Until cancelled, or until the lane cannot be kept."""
        try:
            await self._checkpoint_regularly(await self._shadow())
        except StoreError as error:
            _log.warning("lane %d cannot be loaded: %s", self._lane, error)
        except Exception:
            _log.exception("lane %d cannot be kept here", self._lane)
        self._break()

    def _break(self) -> None:
        self.end()
        self._retry_at = time.monotonic() + _RETRY_SECONDS

    @property
    def finished(self) -> bool:
        """It can be dropped; the lane is then loaded afresh if it is still wanted."""
        return self.holding.role is Role.GONE if self.holding else time.monotonic() > self._retry_at

    def end(self) -> None:
        if self.holding and self._track:
            self.holding.abandon()
            self._track.ended = True
        self.holding, self._track, self._caught_up = None, None, False

    def feed_stragglers(self) -> None:
        """Give a cursor to each program that has fallen behind the lane."""
        if self.holding and self._track and (self._apart or self.holding.lane.behind):
            self._apart = {key: track for key, track in self._apart.items() if track.position is not None}
            for key, hosted in self.holding.lane.behind.items():
                if key not in self._apart:
                    self._apart[key] = ProgramTrack(self._track, key, hosted)
                    self._around.cursors.add_program(self._apart[key])

    async def _shadow(self) -> Holding:
        """Load the lane, and follow its journal until this executor has written to it."""
        store = self._around.store
        last = await store.journal.last_record(self._lane)
        holding = await self._restore(codec.decode(last.data, Record) if last else None)
        async with store.journal.records(self._lane, holding.journal_position) as records:
            while last and holding.journal_position < last.seq:
                await self._observe(holding, records)
            holding.loaded()
            self.holding, self._track = holding, LaneTrack(holding, self._around.metrics, self._break)
            self._around.cursors.add_lane(self._track)
            self._around.progressed()
            while holding.role in (Role.SHADOW, Role.CLAIMING, Role.ARRIVING):
                await self._observe(holding, records)
                self._around.progressed()
        return holding

    async def _restore(self, last: Record | None) -> Holding:
        if last and last.checkpoint:
            checkpoint = codec.decode(await self._around.store.checkpoints.get(last.checkpoint), Checkpoint)
        else:
            checkpoint = Checkpoint(self._opened_at, [], {}, 0, 0, {})
        holding = Holding(self._lane, self._around.me, checkpoint)
        for program in checkpoint.programs:
            holding.lane.restore(program)
            if self._pace.is_due():
                await self._pace.rest()
        return holding

    async def _observe(self, holding: Holding, records: Reader) -> None:
        for entry in await records.read():
            holding.observe(codec.decode(entry.data, Record), entry.seq)
            if holding.role is Role.ARRIVING:
                self.baton_stamp = entry.stamp

    async def _checkpoint_regularly(self, holding: Holding) -> None:
        checkpoints, changed, lane = self._around.store.checkpoints, self._around.changed, holding.lane
        size = position = removals = 0
        while True:
            # Spread out, so that lanes do not all stop the loop at once.
            seconds = random.uniform(0.75, 1.25) * (CHECKPOINT_SECONDS + size / _CHECKPOINT_BYTES_A_SECOND)
            await changed.until(lambda: holding.checkpoint_wanted, seconds)
            if not holding.checkpoint_wanted and position == lane.position and not lane.behind:
                continue
            # The one before stays, for whoever is loading it now, unless it holds a removed program.
            kept = holding.record.checkpoint if removals == lane.removals else None
            snapshot = holding.snapshot()
            size, position, removals = len(snapshot.data), lane.position, lane.removals
            stored = await persistently(partial(checkpoints.put, self._lane, snapshot.data))
            holding.name_checkpoint(snapshot, stored)
            self._around.progressed()
            await changed.until(lambda: not holding.awaits_naming)
            await persistently(partial(checkpoints.drop_before, self._lane, kept or stored))
