"""Lanes follow measured load, and leave cordoned hosts, on real processes."""

import asyncio
import threading
from contextlib import contextmanager

import pytest

from tests.fleet.test_releases import SUBJECTS, assert_all_counted, submit_all
from tests.store.support import opened
from tests.support import eventually

PROGRAMS_ON_A_FEED = 60


def executors(user):
    return user.client.fleet_status().executors


def lane_counts(user):
    """By host, once no lane is on the move."""
    status = user.client.fleet_status()
    if status.unowned_lanes or any(each.offered_lanes or each.shadowed_lanes for each in status.executors):
        return {}
    return {each.host: len(each.lanes) for each in status.executors}


def averaging(name, subject):
    nodes = {
        "x": {"type": "feed", "subject": subject},
        "mean": {"type": "ema", "x": "$x", "n": 9},
        "never": {"type": "expr", "expr": "mean < 0"},
        "out": {"type": "output", "x": "$mean", "when": "$never"},
    }
    return {"name": name, "nodes": nodes}


@pytest.mark.timeout(240)
def test_lanes_of_equal_weight_are_spread_by_their_traffic(fleet, user):
    fleet.add_executor("old")
    subjects = {}
    for subject in SUBJECTS:
        before = {lane for each in executors(user) for lane in each.lanes}
        user.submit(*(averaging(f"{subject}-{k}", subject) for k in range(PROGRAMS_ON_A_FEED)))
        (lane,) = eventually(
            lambda known=before: {at for each in executors(user) for at in each.lanes} - known
        )
        subjects[lane] = subject
    first, second = ({*each.lanes} for each in executors(user))
    assert len(first) == len(second) == 4

    def is_spread():
        shares = [(len(first & {*each.lanes}), len(each.lanes)) for each in executors(user)]
        return shares == [(2, 4), (2, 4)]

    def busy_lanes_weigh_more():
        loads = {lane: load for each in executors(user) for lane, load in each.loads.items()}
        busy, idle = ([loads.get(lane, 0) for lane in lanes] for lanes in (first, second))
        return min(busy) > 5 * max(idle)

    with user.ticking([subjects[lane] for lane in first]):
        eventually(is_spread, 120)
        assert eventually(busy_lanes_weigh_more)


@contextmanager
def cordoned(fleet, *hosts):
    """As the controller does it."""

    async def repeat():
        async with opened(fleet.nats_url) as store:
            while not stop.wait(0.2):
                await store.fleet.cordon(hosts)
                await store.feed.last_position()  # flushes

    stop = threading.Event()
    thread = threading.Thread(target=lambda: asyncio.run(repeat()))
    thread.start()
    try:
        yield
    finally:
        stop.set()
        thread.join()


def test_a_cordon_moves_lanes_if_it_can_and_stops_no_program(fleet, user, monkeypatch):
    def start(host):
        monkeypatch.setenv("BATON_HOST", host)
        return fleet.add_executor("old")

    fleet.stop_executors()
    a, b = start("a"), start("b")
    submit_all(user)
    with user.ticking(SUBJECTS) as rounds:
        with cordoned(fleet, "a"):
            eventually(lambda: lane_counts(user) == {"a": 0, "b": 8})
            assert {each.host for each in executors(user) if each.cordoned} == {"a"}
            assert eventually(a.check_start)
        with cordoned(fleet):
            eventually(lambda: lane_counts(user).get("a") in (3, 4, 5))  # by measured load, which is noisy
        with cordoned(fleet, "a", "b"):
            eventually(lambda: all(each.cordoned for each in executors(user)))
            assert fleet.stop_executor(b) == 0
            eventually(lambda: lane_counts(user) == {"a": 8})
            c = start("c")
            eventually(lambda: lane_counts(user) == {"a": 0, "c": 8})
            c.process.kill()
            eventually(lambda: lane_counts(user) == {"a": 8})
    assert_all_counted(user, len(rounds))
