import random
from collections import Counter

import pytest

from baton.protocol.balancing import EVEN
from baton.protocol.members import Member
from baton.protocol.placement import View, mend, place

SEEDS = pytest.mark.parametrize("seed", range(100))


def member(id, joined=0, release="test", **fields):
    return Member(id, release, joined, **fields)


def settled(view):
    return mend(view._replace(held=place(view)), EVEN)


def some_view(seed, load_of):
    chance = random.Random(seed)
    members = [
        member(f"e{k}", chance.randrange(3), draining=k > 0 and chance.random() < 0.3) for k in range(5)
    ]
    weights = {lane: chance.randrange(1, 100) for lane in range(chance.randrange(1, 40))}
    held = {lane: f"e{chance.randrange(7)}" for lane in weights}
    loads = {lane: load for lane in weights if (load := load_of(chance, weights[lane])) is not None}
    return View(members, weights, loads, held)


def any_load(chance, _):
    return chance.choice([None, 0, chance.random(), chance.random() / 100])


def sums(view, placed, sizes):
    """Of each member that takes lanes, and of the largest lane, in fair shares."""
    able = [each.id for each in view.members if each.takes_lanes]
    share = sum(sizes.values()) / len(able)
    totals = [sum(sizes[lane] for lane in placed if placed[lane] == id) / share for id in able]
    return totals, max(sizes.values()) / share


@SEEDS
def test_a_placement_stays_put_and_is_the_same_in_any_order(seed):
    view = some_view(seed, any_load)
    placed = settled(view)
    assert placed.keys() == view.weights.keys()
    assert settled(view._replace(held=placed)) == placed
    assert settled(View(view.members[::-1], *(dict(reversed(each.items())) for each in view[1:]))) == placed


@SEEDS
def test_placing_moves_only_the_lanes_that_must_move(seed):
    view = some_view(seed, any_load)
    able = {each.id for each in view.members if each.takes_lanes}
    assert all(id == view.held[lane] or view.held[lane] not in able for lane, id in place(view).items())
    assert set(place(view).values()) <= able


@SEEDS
@pytest.mark.parametrize(
    "load_of",
    [lambda *_: None, lambda *_: 0, lambda chance, weight: chance.choice([None, weight / 100])],
    ids=["unmeasured", "idle", "half measured"],
)
def test_lanes_go_by_weight_when_load_tells_nothing(seed, load_of):
    view = some_view(seed, load_of)
    weights, largest = sums(view, settled(view), view.weights)
    assert max(weights) - min(weights) <= largest + EVEN + 1e-9


@SEEDS
def test_load_is_even_and_memory_does_not_pile_up(seed):
    view = some_view(seed, lambda chance, _: 0.25 + 100 * chance.random() ** chance.choice([1, 8]))
    placed = settled(view)
    loads, busiest = sums(view, placed, view.loads)
    weights, largest = sums(view, placed, view.weights)
    assert max(loads) <= 1 + busiest + EVEN
    assert max(weights) <= 1.5 + largest


def test_busy_lanes_and_idle_ones_are_each_shared_out():
    weights, loads = dict.fromkeys(range(16), 100), {lane: 0.2 * (lane < 4) for lane in range(16)}
    held = {lane: "ab"[lane // 8] for lane in weights}
    placed = settled(View([member("a"), member("b")], weights, loads, held))
    assert Counter((id, lane < 4) for lane, id in placed.items()) == {
        **{(id, True): 2 for id in "ab"},
        **{(id, False): 6 for id in "ab"},
    }
    assert sum(placed[lane] != held[lane] for lane in held) == 4


def test_a_newcomer_gets_its_share_and_nothing_else_moves():
    weights, held = dict.fromkeys(range(12), 1), {lane: "ab"[lane % 2] for lane in range(12)}
    placed = settled(View([member("a"), member("b"), member("new", 1)], weights, {}, held))
    assert Counter(placed.values()) == {"a": 4, "b": 4, "new": 4}
    assert all(id in ("new", held[lane]) for lane, id in placed.items())


def test_a_tie_goes_to_the_one_that_joined_last():
    members = [member("old", draining=True), member("also-old", 1), member("new", 2)]
    assert place(View(members, {0: 5}, {}, {0: "old"})) == {0: "new"}


def test_a_leaver_s_lanes_go_to_the_newest_release_but_do_not_swamp_it():
    weights = dict.fromkeys(range(24), 1)
    members = [member("leaver", draining=True), member("old", 1), member("new", 2, "next")]
    held = {lane: "leaver" if lane < 4 else "old" if lane < 14 else "new" for lane in weights}
    assert Counter(place(View(members, weights, {}, held)).values()) == {"old": 10, "new": 14}
    assert Counter(place(View(members, weights, {}, {})).values()) == {"old": 9, "new": 15}


@pytest.mark.parametrize(
    ("other", "keeper"),
    [({}, "b"), ({"cordoned": True}, "a"), ({"draining": True}, "a"), ({"misfit": "too old"}, "a")],
)
def test_a_cordoned_member_gives_up_its_lanes_only_to_one_that_is_free(other, keeper):
    weights, held = dict.fromkeys(range(4), 1), dict.fromkeys(range(4), "a")
    placed = settled(View([member("a", cordoned=True), member("b", **other)], weights, {}, held))
    assert set(placed.values()) == {keeper}


def test_cordoned_members_share_the_lanes_of_the_dead():
    members = [member(id, cordoned=True) for id in "ab"]
    assert Counter(settled(View(members, dict.fromkeys(range(4), 1), {}, {})).values()) == {"a": 2, "b": 2}
