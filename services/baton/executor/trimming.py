"""Trims the feed, waypoints and outputs. It keeps no decision of its own, so several may run at once."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable
from typing import Final

from baton.executor.seedbank import Seedbank
from baton.graph.times import SECOND
from baton.protocol.accord import Retention
from baton.protocol.retention import (
    NOTICE_SECONDS,
    Extent,
    Need,
    Notice,
    beyond_size,
    next_cut,
    warning_bounds,
)
from baton.store import Store
from baton.store.needs import need_of
from baton.store.span import Span

# A stream takes nothing while it is purged. Each of these steps stops it for a few milliseconds.
_FEED_STEP: Final = 2_000
_OUTPUT_STEP: Final = 500
_STEPS_A_ROUND: Final = 100
_WAYPOINT_SHARE: Final = 4  # waypoints take at most a quarter of the feed's size bound
_LEAST_WAYPOINT_BYTES: Final = 16 * 2**20
_SWEEP_SECONDS: Final = 300.0

_log: Final = logging.getLogger(__name__)


class Trimmer:
    """Each method does one round, and tells whether another should follow at once."""

    def __init__(self, store: Store, notice_seconds: float = NOTICE_SECONDS) -> None:
        self.holding_back: set[int] = set()  # the lanes for which the feed is kept past its bound
        self._store, self._notice_seconds = store, notice_seconds
        self._needs: dict[int, Need] = {}
        self._notice: Notice | None = None
        self._seedbank = Seedbank(store.feed)
        self._sweep_at = 0.0

    async def trim_outputs(
        self, retention: Retention, clear_through: Callable[[int], Awaitable[int]] | None = None
    ) -> bool:
        """`clear_through` lowers a cut to spare what is not delivered yet."""
        span, outputs = self._store.outputs.span, await self._store.outputs.extent()
        aged = await span.aged_through(outputs, retention.output_seconds * SECOND)
        cut = min(next_cut(outputs, aged, retention.output_bytes), _reach(outputs, _OUTPUT_STEP))
        if clear_through and cut >= outputs.first:
            cut = await clear_through(cut)
        moved = await _trim(span, outputs.first, cut, _OUTPUT_STEP)
        return moved and cut < max(aged, beyond_size(outputs, retention.output_bytes))

    async def trim_feed(self, retention: Retention) -> bool:
        span = self._store.feed.span
        feed = await span.extent()  # before the directory: a lane that opens later needs none of this
        aged = await span.aged_through(feed, retention.feed_seconds * SECOND)
        due = max(aged, beyond_size(feed, retention.feed_bytes))
        allowed = await self._allowed(due, feed, retention)
        self._note_holding_back(due, feed)
        cut = min(next_cut(feed, aged, retention.feed_bytes), allowed, _reach(feed, _FEED_STEP))
        if cut >= feed.first:
            await self._seedbank.save_through(cut)
        moved = await _trim(span, feed.first, cut, _FEED_STEP)
        await self._seedbank.flush()
        return moved and cut < allowed

    async def trim_waypoints(self, retention: Retention) -> bool:
        """One that was stored before the feed's first message has lost the ticks that follow it."""
        span = self._store.waypoints.span
        if not (held := await span.extent()).messages:
            return False
        first = await self._store.feed.span.next(0)
        aged = await span.aged_through(held, held.now - first.stamp) if first else 0
        size = max(retention.feed_bytes // _WAYPOINT_SHARE, _LEAST_WAYPOINT_BYTES)
        cut = min(next_cut(held, aged, size), _reach(held, _OUTPUT_STEP))
        moved = await _trim(span, held.first, cut, _OUTPUT_STEP)
        if time.monotonic() > self._sweep_at:
            await self._sweep_waypoints()
            self._sweep_at = time.monotonic() + _SWEEP_SECONDS
        return moved and cut < max(aged, beyond_size(held, size))

    async def _sweep_waypoints(self) -> None:
        """A lane removes those of a removed program, but not during a backup, nor one that comes late."""
        uids = await self._store.waypoints.uids()
        listings = await self._store.catalogue.listings()
        for uid in uids - {each.value.uid for each in listings if not each.value.removed}:
            await self._store.waypoints.remove(uid)

    async def _allowed(self, due: int, feed: Extent, retention: Retention) -> int:
        if due >= feed.first:
            await self._read_needs(due)
        needs = self._needs.values()
        allowed = min([due, *(need.kept for need in needs)])
        paused = min((need.paused for need in needs if need.paused is not None), default=due)
        if max(paused, feed.first - 1) >= due:
            self._notice = None
            return allowed
        age, size = warning_bounds(feed, retention)
        warned = max(await self._store.feed.span.aged_through(feed, age), beyond_size(feed, size))
        self._notice = self._notice or Notice(self._notice_seconds)
        return min(allowed, max(paused, self._notice.expired_through(warned, time.monotonic())))

    async def _read_needs(self, due: int) -> None:
        """A lane's need only moves on, so it is read again only when the bound has caught up with it."""
        directory, _ = await self._store.catalogue.directory()
        for lane, entry in directory.lanes.items():
            known = self._needs.get(lane)
            if known is None or known.earliest < due:
                self._needs[lane] = await need_of(self._store, lane, entry.opened_at)

    def _note_holding_back(self, due: int, feed: Extent) -> None:
        lanes = {lane for lane, need in self._needs.items() if need.latest < due and due >= feed.first}
        if lanes and not self.holding_back:
            _log.warning(
                "the feed is kept past its bound, as lanes %s have yet to read it; see `baton ls`",
                sorted(lanes),
            )
        self.holding_back = lanes


def _reach(stream: Extent, step: int) -> int:
    return stream.first - 1 + step * _STEPS_A_ROUND


async def _trim(span: Span, first: int, cut: int, step: int) -> bool:
    """Tell whether it all went. It does not while a backup is being taken."""
    for start in range(first, cut + 1, step):
        began = time.monotonic()
        await span.trim(min(start + step - 1, cut))
        await asyncio.sleep(time.monotonic() - began)  # leave the stream at least half of its time
    return cut >= first and ((left := await span.next(0)) is None or left.seq > cut)
