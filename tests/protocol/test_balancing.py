"""Executors that each balance alone, over minutes of readings, with hand-overs that take a moment."""

import random
from collections import Counter

import pytest
from msgspec.structs import replace

from baton.protocol.balancing import PATIENCE_SECONDS, Balancer
from baton.protocol.directory import HOMES, LANE_WEIGHT
from baton.protocol.loads import FIRST_SECONDS, SMOOTHING_SECONDS, Loads
from baton.protocol.members import Member
from baton.protocol.placement import View

SEEDS = pytest.mark.parametrize("seed", range(30))


class Fleet:
    """1,000 programs on 10 feeds, some of which share a home."""

    def __init__(self, seed, executors):
        self.chance, self.now, self.moves = random.Random(seed), 0, Counter()
        homes = Counter(self.chance.randrange(HOMES) for _ in range(10))
        programs = [min(left, 130) for feeds in homes.values() for left in range(100 * feeds, 0, -130)]
        self.weights = {lane: each * LANE_WEIGHT // 130 for lane, each in enumerate(programs)}
        self.costs = {lane: each * 0.0004 for lane, each in enumerate(programs)}
        self.members, self.balancers, self.loads = {}, {}, Loads()
        self.held = dict.fromkeys(self.weights, self.add())
        for _ in range(executors - 1):
            self.add()
        self.run(60)

    def add(self, release="old"):
        id = f"e{len(self.balancers)}"
        self.members[id], self.balancers[id] = Member(id, release, len(self.balancers)), Balancer()
        return id

    def drain(self, *ids):
        for id in ids:
            self.members[id] = replace(self.members[id], draining=True)

    def run(self, seconds):
        """Gives the moves. Each second's readings are off by up to 50%, and each machine's by 30% more."""
        self.moves = Counter()
        for _ in range(seconds):
            self.now += 1
            speeds = {id: self.chance.uniform(0.7, 1.3) for id in self.members}
            for lane, id in self.held.items():
                self.loads.add(lane, self.costs[lane] * speeds[id] * self.chance.uniform(0.5, 1.5), 1)
            for _ in range(3):
                self._hand_over()
        return self.moves

    def _hand_over(self):
        """All at once, so that none knows of the others' moves."""
        view = View(list(self.members.values()), self.weights, dict(self.loads.known), dict(self.held))
        for id in list(self.members):
            plan = self.balancers[id].plan(view, self.now)
            own = [lane for lane in view.held if view.held[lane] == id]
            if moving := [lane for lane in own if plan[lane] != id]:
                self.held[moving[0]] = plan[moving[0]]
                self.moves[moving[0]] += 1
            elif self.members[id].draining and not own:
                del self.members[id]

    def assert_even(self):
        loads = [sum(self.costs[lane] for lane in self.held if self.held[lane] == id) for id in self.members]
        assert max(loads) - min(loads) <= max(self.costs.values()) + 0.35 * sum(loads) / len(loads)


@SEEDS
def test_noise_moves_nothing(seed):
    assert not Fleet(seed, 2 + seed % 3).run(300)


@SEEDS
def test_scaling_out_and_in_moves_little_more_than_it_must(seed):
    fleet = Fleet(seed, 2)
    added = fleet.add(), fleet.add()
    moves = fleet.run(3)
    fleet.assert_even()
    theirs = [lane for lane, id in fleet.held.items() if id in added]
    assert moves.total() <= len(theirs) + 1
    assert not fleet.run(60)
    fleet.drain(*added)
    assert fleet.run(60) == Counter(theirs)
    fleet.assert_even()


@SEEDS
def test_a_lasting_imbalance_is_mended_and_a_burst_is_not(seed):
    fleet = Fleet(seed, 2)
    calm, hot = fleet.costs, [lane for lane, id in fleet.held.items() if id == "e0"]
    busy = {lane: cost * (4 if lane in hot else 1) for lane, cost in calm.items()}
    fleet.costs = busy
    assert not fleet.run(2)
    fleet.costs = calm
    assert not fleet.run(60)
    fleet.costs = busy
    moves = fleet.run(60)
    assert moves
    moves += fleet.run(240)
    fleet.assert_even()
    assert moves.total() == len(moves) <= 5


@SEEDS
@pytest.mark.parametrize("overlap", [False, True])
def test_a_rolling_upgrade_moves_nearly_every_lane_once(seed, overlap):
    fleet, moves = Fleet(seed, 2 + seed % 3), Counter()
    for old in list(fleet.members):
        fleet.add("new")
        moves += fleet.run(0 if overlap else 3)
        fleet.drain(old)
        moves += fleet.run(1 if overlap else 20)
    moves += fleet.run(60)
    assert moves.keys() == fleet.held.keys()
    assert moves.total() <= len(moves) + 2
    fleet.assert_even()


@SEEDS
def test_a_release_that_stalls_is_balanced_and_so_is_its_rollback(seed):
    fleet = Fleet(seed, 2)
    new = fleet.add("new")
    assert not fleet.run(int(PATIENCE_SECONDS))
    assert fleet.run(5)
    fleet.assert_even()
    fleet.drain(new)
    fleet.run(60)
    fleet.assert_even()


def test_a_measure_is_seldom_news():
    chance, loads, told = random.Random(0), Loads(), []
    for _ in range(600):
        loads.add(0, 0.1 * chance.uniform(0.7, 1.3), 1)
        told.append(loads.known.get(0))
    assert told.count(None) == FIRST_SECONDS - 1
    assert len(set(told)) < 10
    assert told[-1] == pytest.approx(0.1, rel=0.15)


def test_a_lane_keeps_its_measure_when_it_moves():
    loads = Loads()
    loads.hear({0: Member("giver", "test", 0, loads={0: 0.3})}, "me")
    loads.hear({0: Member("me", "test", 0)}, "me")
    loads.add(0, 0, 1)
    assert loads.known == {0: 0.3}
    for _ in range(5 * int(SMOOTHING_SECONDS)):
        loads.add(0, 0.1, 1)
    assert loads.known[0] == pytest.approx(0.1, rel=0.15)
