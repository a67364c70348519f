"""A halt amid steps that are no cycles is met at the same step by every copy."""

import random

import pytest

from baton.protocol import hosted
from tests.keys.test_lanes import eventful_feed
from tests.protocol.test_halts import finish, owner
from tests.protocol.world import Copy, Feed, Journal

HOSTS = "abcd"


def keyed(factor=1, expire="10s", max_age="10s"):
    nodes = {
        "x": {"type": "feed", "subject": "x", "max_age": max_age},
        "offset": {"type": "feed", "subject": "offset", "shared": True, "passive": True, "initial": factor},
        "seen": {"type": "rolling", "x": "$x", "n": 9, "partial": True},
        "out": {"type": "output", "x": ["$seen.count", "$offset"]},
    }
    return {"name": "p", "each": {"field": "host", "expire": expire}, "nodes": nodes}


def counting_time(every):
    nodes = {
        "x": {"type": "feed", "subject": "x"},
        "beats": {"type": "timer", "every": every, "passive": True},
        "out": {"type": "output", "x": ["$x", "$beats"]},
    }
    return {"name": "p", "nodes": nodes}


def tick_all(feed):
    for host in HOSTS:
        feed.tick("x", {"host": host, "value": 1})


def tick_later(feed):
    feed.wait(9.5)
    feed.tick("x", {"host": "a", "value": 1})
    feed.wait(9)
    feed.tick("x", {"host": "e", "value": 1})


def edit_later(feed):
    feed.wait(3)
    feed.submit(keyed(max_age="9s"))


CASES = {
    "expiry": (keyed(), tick_later, keyed(expire="1h")),
    "timers that were put off": (keyed(expire="1h"), tick_later, keyed(2, "1h")),
    "a passive shared tick": (keyed(), lambda feed: feed.tick("offset", 5), keyed(2)),
    "an edit": (keyed(), edit_later, keyed(2, max_age="9s")),
    "a passive timer": (counting_time("4s"), tick_later, counting_time("1s")),
}


def replayed(first):
    """The program in an heir that starts from the beginning."""
    heir = Copy("heir", first.feed, first.journal)
    for _ in first.feed.messages:
        heir.read(1)
        heir.lane.next_due()  # as in an executor; it puts the keys' timers in order
    return finish(heir.claim()).hosted("p")


@pytest.mark.parametrize("case", CASES)
def test_an_edit_at_a_halt_leaves_the_same_state_after_a_failover(case, monkeypatch):
    before, event, after = CASES[case]
    monkeypatch.setattr(hosted, "TIMERS_AT_ONCE", 1)
    for steps in range(10):
        feed = Feed()
        feed.submit(before)
        tick_all(feed)
        first = owner(feed)
        event(feed)
        feed.mark()
        first.read()
        first.catch_up(steps)
        first.lane.halt(first.hosted("p"), "too slow")
        tick_all(feed)
        finish(first)
        feed.submit(after)
        feed.resume("p")
        tick_all(feed)
        assert finish(first).hosted("p").standing.halts == 1
        assert replayed(first).instance.save() == first.hosted("p").instance.save(), steps


@pytest.mark.parametrize("seed", range(25, 45))
def test_halts_at_any_step_are_met_there_again(seed, monkeypatch):
    feed, chance = eventful_feed(seed), random.Random(seed)
    monkeypatch.setattr(hosted, "TIMERS_AT_ONCE", 1)
    first = Copy("owner", feed, Journal()).claim()
    while first.lane.position < len(feed.messages):
        first.read(1)
        first.catch_up(chance.randrange(9))
        if chance.random() < 0.3:
            first.lane.next_due()
        if first.lane.behind and chance.random() < 0.2:
            first.lane.halt(first.hosted("p"), "too slow")
    assert replayed(finish(first)).instance.save() == first.hosted("p").instance.save()
