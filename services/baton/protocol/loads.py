"""Each lane's load: the share of a core that it costs its owner, smoothed."""

from collections.abc import Mapping
from typing import Final, NamedTuple

from baton.protocol.members import Member

FIRST_SECONDS: Final = 5.0  # of readings, before a lane has a measure
SMOOTHING_SECONDS: Final = 20.0
# A heartbeat that differs wakes every executor, so a measure changes only by more than both of these.
_STEP: Final = 0.1  # of itself
_LEAST_STEP: Final = 0.0005  # of a core


class _Mean(NamedTuple):
    load: float
    seconds: float


class Loads:
    def __init__(self) -> None:
        # As last published, by whichever owner. So a lane keeps its measure when it moves.
        self.known: dict[int, float] = {}
        self._means: dict[int, _Mean] = {}  # of its own lanes

    def hear(self, owner_of: Mapping[int, Member], me: str) -> None:
        self.known |= published(owner_of)
        own = {lane for lane, owner in owner_of.items() if owner.id == me}
        self._means = {lane: mean for lane, mean in self._means.items() if lane in own}

    def add(self, lane: int, spent: float, seconds: float) -> None:
        """One of its own lanes has `spent` so much CPU time within so many seconds."""
        known = self.known.get(lane)
        mean = self._means.get(lane) or (_Mean(0, 0) if known is None else _Mean(known, SMOOTHING_SECONDS))
        kept = min(mean.seconds, SMOOTHING_SECONDS)
        mean = self._means[lane] = _Mean((mean.load * kept + spent) / (kept + seconds), kept + seconds)
        is_news = known is None or abs(mean.load - known) > max(_STEP * known, _LEAST_STEP)
        if is_news and mean.seconds >= FIRST_SECONDS:
            self.known[lane] = round(mean.load, 4)


def published(owner_of: Mapping[int, Member]) -> dict[int, float]:
    return {lane: owner.loads[lane] for lane, owner in owner_of.items() if lane in owner.loads}
