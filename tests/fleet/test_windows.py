"""Nodes that keep time, on the wall clock of a real fleet."""

from itertools import pairwise

from baton.graph.times import parse_time
from tests.support import eventually

PROGRAM = {
    "name": "windows",
    "nodes": {
        "x": {"type": "feed", "subject": "x"},
        "later": {"type": "defer", "x": "$x", "by": "300ms"},
        "both": {"type": "merge", "from": ["$x", "$x", "$later"]},
        "window": {"type": "tumbling", "x": "$both", "every": "200ms"},
        "out": {"type": "output", "x": "$window"},
    },
}


def test_windows_close_with_no_tick_and_lose_nothing_in_a_hand_over(fleet, user):
    user.submit(PROGRAM)
    assert user.values("windows", 2)[:2] == [[], []]
    old = fleet.executors[0]
    fleet.add_executor("new")
    user.send("x", *range(20))
    old.process.terminate()
    user.send("x", *range(20, 40))
    eventually(lambda: list(user.lanes_by_release()) == ["new"])
    user.send("x", *range(40, 60))

    def taken():
        return sorted(x for window in user.values("windows") for x in window)

    eventually(lambda: len(taken()) >= 180)
    assert taken() == sorted([*range(60)] * 3)
    closes = [parse_time(each["time"]) for each in user.outputs("windows")]
    assert {(later - earlier, earlier % 200_000) for earlier, later in pairwise(closes)} == {(200_000, 0)}
