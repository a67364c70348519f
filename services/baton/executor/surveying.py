"""Looks over an executor's own lanes for the gauges, and warns before unread ticks are trimmed."""

import logging
import time
from collections import Counter
from collections.abc import Iterable
from typing import Final

from baton.executor.metrics import Metrics, Survey
from baton.graph.times import SECOND
from baton.protocol.lane import Lane
from baton.protocol.members import owners
from baton.protocol.retention import Risk
from baton.protocol.steward import Steward
from baton.store import Store

_NAMES_SHOWN: Final = 10
_WARNINGS: Final = {
    Risk.NEAR: "unread ticks of %s will soon be trimmed; resume, or raise the bounds with `baton retention`",
    Risk.GONE: "unread ticks of %s are gone from the feed",
}

_log: Final = logging.getLogger(__name__)


class Surveyor:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._risks: dict[str, Risk] = {}  # by program, as last found

    async def refresh(self, metrics: Metrics, steward: Steward) -> None:
        lanes = [holding.lane for holding in steward.holdings.values() if holding.owned]
        members = [steward.heartbeat(), *steward.roster.peers().values()]
        metrics.unowned_lanes = len(steward.directory.lanes.keys() - owners(members).keys())
        metrics.profile.rank(hosted for lane in lanes for hosted in lane.programs.values())
        metrics.survey = await self.survey(lanes)
        metrics.surveyed_at = time.monotonic()

    async def survey(self, lanes: list[Lane]) -> Survey:
        if not lanes:
            return Survey()
        feed = await self._store.feed.extent()
        slowest = min(feed.last, *(lane.position for lane in lanes))
        standings = [hosted.standing for lane in lanes for hosted in lane.programs.values()]
        places = {
            key: lane.position if hosted.standing.position is None else hosted.standing.position
            for lane in lanes
            for key, hosted in lane.programs.items()
        }
        unread = await self._store.feed.span.next(slowest) if slowest < feed.last else None
        by_place = await self._store.feed.risks(set(places.values()), self._store.accord.current.retention)
        self._warn({key: by_place[place] for key, place in places.items()})
        counts = Counter(self._risks.values())
        return Survey(
            feed_lag_seconds=max(feed.now - unread.stamp, 0) / SECOND if unread else 0,
            feed_lag_messages=feed.last - slowest,
            halted_programs=sum(bool(each.halt or (each.pause and each.pause.error)) for each in standings),
            native_programs=sum(lane.native_programs for lane in lanes),
            lost_messages=sum(each.lost_messages for each in standings),
            programs_near_loss=counts[Risk.NEAR],
            programs_past_loss=counts[Risk.GONE],
        )

    def _warn(self, risks: dict[str, Risk]) -> None:
        for risk, warning in _WARNINGS.items():
            if new := [key for key in risks if risks[key] is risk and self._risks.get(key) is not risk]:
                _log.warning(warning, _listed(new))
        self._risks = risks


def _listed(programs: Iterable[str]) -> str:
    names = sorted(programs)
    more = len(names) - _NAMES_SHOWN
    return ", ".join(names[:_NAMES_SHOWN]) + (f" and {more:,} more" if more > 0 else "")
