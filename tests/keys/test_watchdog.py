"""How the watchdog judges a program with many keys, from samples that the test makes up."""

import pytest

from baton.executor.profile import Profile
from baton.executor.watchdog import Watchdog
from tests.fleet.user import counting
from tests.protocol.world import Feed, run


@pytest.mark.parametrize(
    ("keys", "seconds_apart", "is_set_apart"),
    [({"each": "host"}, 0, True), ({"each": "host"}, 0.0002, False), ({}, 0, False)],
)
def test_a_burst_of_short_ticks_sets_only_a_keyed_program_apart(keys, seconds_apart, is_set_apart):
    feed, watchdog = Feed(), Watchdog(Profile())
    feed.submit(counting("p", "x") | keys)
    copy = run(feed)
    hosted = copy.hosted("p")
    for _ in range(6):  # a tick takes 0.1 ms
        for host in range(200):
            feed.wait(seconds_apart)
            feed.tick("x", {"host": host, "value": 1})
        copy.read()
        entry = feed.entry(len(feed.messages))
        watchdog._judge(copy.lane, hosted, entry, watchdog._charge(hosted, entry, 0.02))
    assert (hosted.steps_aside, hosted.next_halt) == (is_set_apart, None)
