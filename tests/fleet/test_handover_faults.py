"""Either side of a hand-over dies or freezes at each of its steps, on real processes.

A newcomer is given one of two lanes. A proxy stops one side's traffic at the message that marks the step.
"""

import signal
from itertools import pairwise

import pytest

from baton.protocol import subjects
from tests.fleet.proxied import answer_to, heartbeat_in, proxied_fleet, record_in
from tests.support import eventually


def sent(is_wanted):
    return lambda frame: frame.to_server and is_wanted(frame)


def received(is_wanted):
    return lambda frame: not frame.to_server and is_wanted(frame)


def following(is_first, is_wanted):
    firsts = []

    def test(frame):
        if is_first(frame):
            firsts.append(frame)
        return firsts and is_wanted(frame)

    return test


def is_ready_newcomer(frame):
    return (member := heartbeat_in(frame)) and member.takes_lanes and not member.lanes


def names_a_checkpoint(frame):
    return (record := record_in(frame)) and record.series


def is_offer(frame):
    return (member := heartbeat_in(frame)) and member.offers


def fetches_a_checkpoint(frame):
    return frame.subject.endswith(f"MSG.GET.{subjects.CHECKPOINT_STREAM}")


def has_caught_up(frame):
    return (member := heartbeat_in(frame)) and any(member.shadows.values())


def is_baton(frame):
    return (record := record_in(frame)) and record.owner != record.writer


def marks(step, victim):
    """Whose traffic is stopped, and at which frame."""
    return {
        "unnamed": ("giver", following(received(is_ready_newcomer), sent(names_a_checkpoint))),
        "offered": ("heir", received(is_offer)),
        "loading": ("heir", following(received(is_offer), answer_to(fetches_a_checkpoint))),
        "caught up": ("giver", received(has_caught_up)),
        "baton sent": ("giver", sent(is_baton)),
        "baton stored": (
            victim,
            answer_to(is_baton) if victim == "giver" else following(sent(has_caught_up), received(is_baton)),
        ),
        "first commit": ("heir", sent(record_in)),
    }[step]


@pytest.fixture(scope="module")
def fleet(tmp_path_factory):
    with proxied_fleet(tmp_path_factory.mktemp("fleet")) as fleet:
        yield fleet


@pytest.fixture(
    params=["unnamed", "offered", "loading", "caught up", "baton sent", "baton stored", "first commit"]
)
def step(request):
    return request.param


@pytest.fixture(params=["giver", "heir"])
def side(request):
    return request.param


def hand_over_until(step, side, giver, heir):
    """Give the victim, the survivor, the traffic that is held, and whether that is the victim's."""
    sides, (stopped, mark) = {"giver": giver, "heir": heir}, marks(step, side)
    held = sides[stopped].proxy.stall(mark)
    heir.launch()
    eventually(lambda: held.frames)
    return sides.pop(side), *sides.values(), held, stopped == side


def assert_one_writer_at_a_time(fleet):
    for records in fleet.journals().values():
        for before, record in pairwise(records):
            assert record.number == before.number + 1
            assert record.epoch == before.epoch + (record.owner != before.owner)
            assert record.writer in (before.owner, record.owner)


def test_a_death_loses_and_doubles_nothing(fleet, step, side):
    with fleet.counting() as giver:
        victim, survivor, held, _ = hand_over_until(step, side, giver, fleet.new_executor())
        victim.kill()
        held.deliver()  # its last words still arrive
        eventually(lambda: survivor.keeps(2))
    assert_one_writer_at_a_time(fleet)


def test_one_that_was_frozen_stores_nothing_until_it_is_given_a_lane(fleet, step, side):
    with fleet.counting() as giver:
        victim, survivor, held, is_victims = hand_over_until(step, side, giver, fleet.new_executor())
        victim.process.send_signal(signal.SIGSTOP)
        if not is_victims:
            held.deliver()
        eventually(lambda: len(fleet.user.client.fleet_status().executors) == 1 and survivor.keeps(2))
        fleet.wait_for_outputs()
        epochs = {subjects.journal(lane): epoch for lane, epoch in survivor.standing.lanes.items()}
        before = fleet.journals()

        held.deliver()
        victim.process.send_signal(signal.SIGCONT)
        eventually(lambda: survivor.keeps(1) and victim.keeps(1) and not same_lanes(victim, survivor))
        fleet.wait_for_outputs()
        assert victim.stop() == 0
    for journal, records in fleet.journals().items():
        woken = [each for each in records if each.writer == victim.standing.id]
        since = before[journal][-1].number
        assert all(each.epoch > epochs[journal] for each in woken if each.number > since)
    assert_one_writer_at_a_time(fleet)


def same_lanes(one, other):
    return one.standing.lanes.keys() & other.standing.lanes.keys()
