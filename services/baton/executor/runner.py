"""Keeps a loaded lane on the feed, and takes it off while it does something slow, so that no other waits."""

import asyncio
import logging
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import Final

from baton.executor.metering import Meter, MeteredTrack
from baton.executor.pacing import HEAVY_BYTES, Pace
from baton.executor.surroundings import Surroundings
from baton.executor.tracks import LaneTrack, ProgramTrack
from baton.protocol import subjects
from baton.protocol.catalogue import Command
from baton.protocol.entries import Entry
from baton.protocol.holding import Holding
from baton.protocol.trailing import Trailing
from baton.store.connection import persistently

_log: Final = logging.getLogger(__name__)


class Runner:
    def __init__(
        self, holding: Holding, around: Surroundings, broken: Callable[[], None], meter: Meter, pace: Pace
    ) -> None:
        self.holding = holding
        self.trailing = Trailing(holding.lane, around.me.release.build, around.metrics.profile.seconds_of)
        self._around, self._broken, self._meter = around, broken, meter
        self._track: LaneTrack | None = None
        self._apart: dict[str, ProgramTrack] = {}
        self._holds = 0
        self._attach(pace)

    @property
    def live(self) -> bool:
        return self._track in self._around.cursors.live.tracks

    @property
    def is_held(self) -> bool:
        return self._track is None

    def end(self) -> None:
        self.holding.abandon()
        self._hold()

    @contextmanager
    def held(self) -> Iterator[None]:
        """The lane's programs stand still meanwhile, and catch up afterwards."""
        self._hold()
        try:
            yield
        finally:
            self._holds -= 1
        if not self._holds:
            self._attach(Pace())

    def feed_stragglers(self) -> None:
        """Give a cursor to each program that has fallen behind the lane."""
        if self._track and (self._apart or self.holding.lane.behind):
            self._apart = {key: track for key, track in self._apart.items() if track.position is not None}
            for key, hosted in self.holding.lane.behind.items():
                if key not in self._apart:
                    self._apart[key] = ProgramTrack(self._track, key, hosted)
                    self._around.cursors.add_program(self._apart[key])

    def _attach(self, pace: Pace) -> None:
        self._track = MeteredTrack(self._meter, self.holding, self._around.metrics, self._prepare, self._fail)
        self._around.cursors.add_lane(self._track, pace)
        self._around.progressed()

    def _hold(self) -> None:
        self._holds += 1
        if self._track:
            self._track.end()
        self._track, self._apart = None, {}

    def _fail(self, entry: Entry) -> None:
        _log.exception(
            "lane %d cannot go on here, at message %d of the feed", self.holding.lane.id, entry.seq
        )
        self._broken()

    async def _prepare(self, entry: Entry) -> None:
        lane = self.holding.lane
        if entry.subject != subjects.command(lane.id) or not (command := entry.command()):
            return
        if len(entry.data) > HEAVY_BYTES and command.definition and not lane.revisions.is_ahead(command):
            hold = ExitStack()
            hold.enter_context(self.held())
            self._around.tasks.create_task(self._compile(command, hold))
        elif command.last_seen:
            entry.seeds = await persistently(partial(self._around.store.feed.seeds, command, entry.seq))

    async def _compile(self, command: Command, hold: ExitStack) -> None:
        with hold:
            await asyncio.to_thread(self.holding.lane.revisions.compile_ahead, command)
