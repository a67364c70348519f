"""A lane, and a program that is catching up, as a cursor sees them."""

import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from time import perf_counter
from typing import Final

from baton.executor.metrics import Metrics
from baton.graph.times import SECOND
from baton.protocol.codec import FormatError
from baton.protocol.convoy import NOWHERE, Front
from baton.protocol.entries import Entry
from baton.protocol.holding import Holding
from baton.protocol.hosted import Hosted

# Reading stops while this many outputs wait. A catch-up gives way first, so that live ticks find room.
_LANE_BACKLOG: Final = 10_000
_CATCH_UP_BACKLOG: Final = 1_000


class LaneTrack:
    def __init__(
        self,
        holding: Holding,
        metrics: Metrics,
        prepare: Callable[[Entry], Awaitable[None]],
        failed: Callable[[Entry], None],
    ) -> None:
        self.holding = holding
        self._prepare, self._failed = prepare, failed
        self.pass_over = holding.lane.pass_over
        self.ended = False
        self._metrics = metrics

    def end(self) -> None:
        self.follow(NOWHERE)
        self.ended = True

    def follow(self, front: Front) -> None:
        if not self.ended:  # or the lane may have another track by now
            self.holding.lane.follow(front)

    @property
    def subjects(self) -> frozenset[str] | None:
        return self.holding.lane.subjects

    @property
    def position(self) -> int | None:
        return None if self.ended else self.holding.lane.position

    @property
    def congested(self) -> bool:
        return self.holding.outbox.load > _LANE_BACKLOG

    async def prepare(self, entry: Entry) -> None:
        with suppress(FormatError):  # `apply` meets it again, and stops the lane
            await self._prepare(entry)

    def apply(self, entry: Entry) -> bool:
        return self.measure(self.holding.lane.apply, entry)

    def measure(self, step: Callable[[Entry], None], entry: Entry) -> bool:
        lane, outbox = self.holding.lane, self.holding.outbox
        cycles, loud, news, began = lane.cycles, outbox.loud_cycles, lane.news, perf_counter()
        try:
            step(entry)
        except Exception:
            self._failed(entry)
        if (cycles := lane.cycles - cycles) > 0 and self.holding.owned:
            self._metrics.duration.observe((perf_counter() - began) / cycles, cycles)
            quiet = cycles - (
                outbox.loud_cycles - loud
            )  # the others are measured when their outputs are stored
            self._metrics.latency.observe(time.time() - entry.stamp / SECOND, max(quiet, 0))
        if lane.faults:
            if self.holding.owned:  # a shadow meets those that the owner has counted
                self._metrics.faults += lane.faults
            lane.faults.clear()
        return outbox.loud_cycles != loud or lane.news != news


class ProgramTrack:
    subjects = None

    def __init__(self, lane: LaneTrack, key: str, hosted: Hosted) -> None:
        self._lane, self._key, self._hosted = lane, key, hosted
        self._ended = False

    @property
    def position(self) -> int | None:
        # Once ended it stays so: if the program falls behind again, its cursor may be past its place.
        self._ended |= self._lane.ended or self._lane.holding.lane.behind.get(self._key) is not self._hosted
        return None if self._ended else self._hosted.standing.position

    @property
    def congested(self) -> bool:
        return self._lane.holding.outbox.load > _CATCH_UP_BACKLOG

    def follow(self, front: Front) -> None:
        """It keeps its own place."""

    def pass_over(self, entry: Entry) -> bool:
        return self.position is None or self._lane.holding.lane.pass_over_apart(self._hosted, entry)

    async def prepare(self, entry: Entry) -> None:
        """Its commands come through its lane."""

    def apply(self, entry: Entry) -> bool:
        return self._lane.measure(self._step, entry)

    def _step(self, entry: Entry) -> None:
        self._lane.holding.lane.apply_apart(self._hosted, entry)
