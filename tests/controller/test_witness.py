import pytest

from baton.controller.notices import moved
from baton.controller.witness import Witness
from baton.protocol.accord import Release
from baton.protocol.differences import Difference, Findings
from baton.protocol.members import Member


def member(host, lanes=None, **fields):
    return Member(f"{host}-id", "v1", 1, lanes=lanes or {}, host=host, **fields)


def told(*heartbeats):
    witness, notices = Witness(), []
    for now, heartbeat in enumerate(heartbeats):
        witness.hear(heartbeat, now / 10)
        notices += witness.collect(now / 10)
    return notices + witness.collect(60) + witness.collect(61)


OWNS, OFFERS, TAKEN = member("a", {3: 1}), member("a", {3: 1}, offers={3: "b-id"}), member("b", {3: 2})
STORIES = {
    "a first owner": ([TAKEN, TAKEN], []),
    "a hand-over": ([OFFERS, member("a"), TAKEN, TAKEN], ["HandedOver"]),
    "the heir is heard first": ([OFFERS, TAKEN, OFFERS, TAKEN, member("a")], ["HandedOver"]),
    "the offer is not in the last heartbeat": ([OFFERS, OWNS, TAKEN, member("a")], ["HandedOver"]),
    "left for the next": (
        [member("a", {3: 1}, draining=True), member("a", left=True), TAKEN],
        ["HandedOver"],
    ),
    "killed": ([OWNS, TAKEN], ["FailedOver"]),
    "killed after its offer": ([OFFERS, TAKEN], ["FailedOver"]),
    "frozen, and woken": ([OWNS, TAKEN, OWNS, member("a"), TAKEN], ["FailedOver"]),
    "loaded again": ([OWNS, member("a"), OWNS], []),
}


@pytest.mark.parametrize("name", STORIES)
def test_moves(name):
    heartbeats, reasons = STORIES[name]
    assert [(each.name, each.reason) for each in told(*heartbeats)] == [("b", each) for each in reasons]


def test_a_failed_rehearsal_is_told_once_when_it_is_done():
    difference = Difference("default", "smooth", "mean", "out", 7, "1.5", "1.75", 0, 9)
    found = {"differing": 2, "differences": [difference], "against": [Release("v0", "build")]}
    under_way, done = (member("b", rehearsal=Findings(done=each, **found)) for each in (False, True))
    assert told(under_way) == []
    (notice,) = told(under_way, done, done)
    assert (notice.type, notice.reason) == ("Warning", "RehearsalFailed")
    assert "program smooth, node mean, out, cycle 7: stored 1.5, computed 1.75" in notice.message


def test_moves_between_two_pods_add_up_and_none_counts_twice():
    old = member("a", cordoned=True)
    first, second, again = (
        moved(lane, old, member("b", {lane: epoch}), planned=True)
        for lane, epoch in [(10, 2), (9, 2), (10, 4)]
    )
    both = second.on_top_of(first.marks)
    assert first.event_name == second.event_name != first._replace(peer="c").event_name
    assert both.message == "Took lanes over from a (release v1), whose node is cordoned. Lanes: 9 and 10"
    assert [each.news_since(both.marks) for each in (first, second, again)] == [0, 0, 1]
