"""Which executor should have which lane: pure functions, so every executor works it out alone.

A lane has two sizes, its load and its weight, and both are evened out. Every move lowers the sum of the
squares of the executors' sizes, so no lane goes round in a circle. The stages of a pipeline are kept apart
before all else, as they are cut to run at once.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Final, NamedTuple

from baton.protocol.members import Member, takers

_IDLE_LOAD: Final = 0.02  # of a core for each executor; the further below it, the less load counts
_MEMORY: Final = 0.25  # how much uneven weight counts, beside uneven load
_OUTGOING: Final = 0.5  # of a fair share, added to an executor of an earlier release, which may go next
_TOGETHER: Final = 100.0  # what two lanes of a pipeline on one executor add to that sum; more than any size


class View(NamedTuple):
    members: Sequence[Member]
    weights: Mapping[int, int]  # of every lane, and above 0
    loads: Mapping[int, float]  # of those that have a measure
    held: Mapping[int, str]  # where each lane is, or is about to be
    pipelines: Mapping[int, int] = {}  # lanes with the same number here are kept apart


def place(view: View) -> dict[int, str]:
    """A place for each lane that is not with a member that may keep it. No other lane moves."""
    shares = _Shares(view)
    if not shares.members:
        return {}
    newest = shares.members[0]
    handicaps = {each.id: _OUTGOING * (not each.runs_as(newest)) for each in shares.members}
    for lane in sorted(view.weights.keys() - shares.placed.keys(), key=lambda at: (-shares.bulk(at), at)):
        burdens = {id: shares.burden(lane, id) + handicap for id, handicap in handicaps.items()}
        shares.put(lane, min(burdens, key=burdens.__getitem__))
    return shares.placed


def mend(view: View, tolerance: float) -> dict[int, str]:
    """Even out lanes that all have a place, with few moves.

    One moves only if its owner, even without it, has `tolerance` of a fair share more than its heir.
    """
    shares = _Shares(view)
    while move := shares.best_move(tolerance):
        shares.put(*move)
    return shares.placed


class _Size(NamedTuple):
    """In fair shares."""

    load: float
    weight: float


class _Shares:
    def __init__(self, view: View) -> None:
        # Ties go to the one that joined last.
        self.members = sorted(takers(view.members), key=lambda each: (-each.joined, each.id))
        self.placed: dict[int, str] = {}
        self._sizes = _sizes(view, len(self.members) or 1)
        self._sums = {each.id: _Size(0, 0) for each in self.members}
        self._heirs = [each.id for each in self.members if not each.cordoned]
        together = defaultdict(list)
        for lane, pipeline in view.pipelines.items():
            together[pipeline].append(lane)
        self._kin = {
            lane: [each for each in lanes if each != lane] for lanes in together.values() for lane in lanes
        }
        for lane in self._sizes:
            if view.held.get(lane) in self._sums:
                self.put(lane, view.held[lane])

    def put(self, lane: int, id: str) -> None:
        if lane in self.placed:
            self._sums[self.placed[lane]] = self._without(lane, self.placed[lane])
        size, before = self._sizes[lane], self._sums[id]
        self.placed[lane], self._sums[id] = id, _Size(before.load + size.load, before.weight + size.weight)

    def bulk(self, lane: int) -> float:
        return self._sizes[lane].load + _MEMORY * self._sizes[lane].weight

    def burden(self, lane: int, id: str) -> float:
        """What else a member has: its load for a busy lane, its weight for an idle one, or in between."""
        size, others = self._sizes[lane], self._without(lane, id)
        cost = size.load * others.load + _MEMORY * size.weight * others.weight
        for other in self._kin.get(lane, ()):
            cost += _TOGETHER * (self.placed.get(other) == id)
        return cost / self.bulk(lane)

    def best_move(self, tolerance: float) -> tuple[int, str] | None:
        best, most = None, 0.0
        for lane in self._sizes:
            here = self.burden(lane, self.placed[lane])
            for id in self._heirs:
                relief = here - self.burden(lane, id)
                if relief > tolerance and (gain := relief * self.bulk(lane)) > most:
                    best, most = (lane, id), gain
        return best

    def _without(self, lane: int, id: str) -> _Size:
        size, whole = self._sizes[lane], self._sums[id]
        is_there = self.placed.get(lane) == id
        return _Size(whole.load - size.load, whole.weight - size.weight) if is_there else whole


def _sizes(view: View, members: int) -> dict[int, _Size]:
    """In order, so that every executor rounds alike. With no measure, load follows weight."""
    weights = dict(sorted(view.weights.items()))
    measured = [lane for lane in weights if lane in view.loads]
    rate = sum(view.loads[lane] for lane in measured) / (sum(weights[lane] for lane in measured) or 1)
    loads = {lane: view.loads.get(lane, rate * weight) for lane, weight in weights.items()}
    fair_load, fair_weight = max(sum(loads.values()) / members, _IDLE_LOAD), sum(weights.values()) / members
    return {lane: _Size(loads[lane] / fair_load, weight / fair_weight) for lane, weight in weights.items()}
