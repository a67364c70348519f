import random
from collections import Counter

import pytest

from baton.protocol.members import SILENCE_SECONDS, Member, Roster
from baton.protocol.placement import place


def member(id, joined=0, **fields):
    return Member(id, "test", joined, **fields)


@pytest.mark.parametrize("seed", range(100))
def test_shares_are_fair_and_stay_put(seed):
    chance = random.Random(seed)
    members = [
        member(f"e{k}", chance.randrange(3), draining=k > 0 and chance.random() < 0.3) for k in range(5)
    ]
    weights = {lane: chance.randrange(1, 100) for lane in range(chance.randrange(1, 40))}
    held = {lane: f"e{chance.randrange(7)}" for lane in weights}
    placed = place(members, weights, held)
    loads = {each.id: 0 for each in members if not each.draining}
    for lane, weight in weights.items():
        loads[placed[lane]] += weight
    share = sum(weights.values()) / len(loads)
    assert max(loads.values()) - min(loads.values()) <= max(*weights.values(), share / 10)
    assert place(members, weights, placed) == placed
    assert place(members[::-1], dict(reversed(weights.items())), held) == placed


def test_a_newcomer_gets_its_share_and_nothing_else_moves():
    weights, held = dict.fromkeys(range(12), 1), {lane: "ab"[lane % 2] for lane in range(12)}
    placed = place([member("a"), member("b"), member("new", 1)], weights, held)
    assert Counter(placed.values()) == {"a": 4, "b": 4, "new": 4}
    assert all(id in ("new", held[lane]) for lane, id in placed.items())


def test_a_tie_goes_to_the_one_that_joined_last():
    members = [member("old", draining=True), member("also-old", 1), member("new", 2)]
    assert place(members, {0: 5}, {0: "old"}) == {0: "new"}


def beat(roster, start, end):
    for tenth in range(round(start * 10), round(end * 10) + 1):
        roster.hear(member("me"), tenth / 10)


def test_a_silent_peer_is_given_up():
    roster = Roster("me")
    roster.hear(member("peer"), 0)
    beat(roster, 0, SILENCE_SECONDS / 2)
    assert not roster.is_gone("peer")
    assert not roster.is_gone("not heard yet")
    beat(roster, SILENCE_SECONDS / 2, SILENCE_SECONDS * 2)
    assert roster.is_gone("peer")


def test_an_executor_that_was_deaf_accuses_no_one():
    roster = Roster("me")
    beat(roster, 0, 5)
    roster.hear(member("peer"), 5)
    beat(roster, 60, 60 + SILENCE_SECONDS / 2)
    assert not roster.is_gone("peer")
