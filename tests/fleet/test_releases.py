"""Executors come and go, on real processes."""

import signal

from baton.graph.times import SECOND, format_time, parse_time
from baton.sdk.errors import UnavailableError
from baton.v1 import baton_pb2 as pb
from tests.fleet.user import counted, counting, metrics
from tests.support import eventually

SUBJECTS = [f"s{number}" for number in range(8)]


def submit_all(user):
    user.submit(*(counting(f"on-{subject}", subject) for subject in SUBJECTS))


def assert_all_counted(user, ticks):
    for subject in SUBJECTS:
        assert user.values(f"on-{subject}", ticks) == counted(ticks)


def test_a_release_under_traffic_misses_no_tick_and_accepts_programs_throughout(fleet, user):
    submit_all(user)
    late = []

    def submit_another(_):
        late.append(name := f"late-{len(late)}")
        user.submit(counting(name, name))
        user.send(name, 1, 2, 3)

    with user.ticking(SUBJECTS) as rounds:
        fleet.add_executor("old")
        fleet.rollout("new", submit_another)
    assert_all_counted(user, len(rounds))
    for name in late:
        assert user.values(name, 3) == counted(3)
    eventually(lambda: user.lanes_by_release().keys() == {"new"})


def test_a_new_executor_gets_its_share_and_measures_its_pauses(fleet, user):
    submit_all(user)
    lanes = user.client.fleet_status().lanes
    eventually(lambda: user.lanes_by_release() == {"old": lanes})
    new = fleet.add_executor("new")
    eventually(
        lambda: (
            user.lanes_by_release() in ({"old": lanes - k, "new": k} for k in (lanes // 2, -(-lanes // 2)))
        )
    )
    for subject in SUBJECTS:
        user.send(subject, 1)
    assert_all_counted(user, 1)
    samples = metrics(new)
    found = {sample.name: sample.value for sample in samples}
    assert found["baton_handover_pause_seconds_count"] == found["baton_lanes"]
    assert found["baton_cycle_latency_seconds_count"] == found["baton_programs"]
    assert found["baton_cycle_duration_seconds_count"] == found["baton_programs"]
    assert {each.labels["baton_release"] for each in samples if each.name.startswith("baton")} == {"new"}


def test_windows_flags_levels_timers_and_pauses_all_move(fleet, user):
    start = parse_time("2024-03-01T00:00:00Z")

    def send(subject, seconds, value):
        user.send(subject, {"time": format_time(start + seconds * SECOND), "value": value})

    nodes = {
        "a": {"type": "feed", "subject": "a", "window": 3},
        "b": {"type": "feed", "subject": "b"},
        "mean": {"type": "rolling", "x": "$a", "n": 2},
        "warm": {"type": "expr", "expr": "a + b > 10"},
        "hot": {"type": "expr", "expr": "a + b > 100"},
        "level": {"type": "alert", "warn": "$warm", "crit": "$hot", "for": "10s"},
        "notice": {
            "type": "output",
            "x": {"level": "$level", "mean": "$mean.mean", "a": "$a.window"},
            "when": "$moved",
        },
        "moved": {"type": "changed", "x": "$level.level", "first": False},
    }
    user.submit({"name": "all", "trigger": "all", "clock": "data", "nodes": nodes}, counting("resting", "r"))
    for subject, seconds, value in [("a", 0, 20), ("b", 0, 0), ("a", 20, 200), ("b", 20, 0), ("a", 21, 300)]:
        send(subject, seconds, value)
    user.client.pause("resting")
    user.send("r", 1, 2)
    assert user.values("all", 1) == [{"level": "warn", "mean": None, "a": [20]}]

    fleet.rollout("new")
    assert list(user.client.get("all").waiting_for) == ["b"]
    assert user.client.get("resting").state == pb.STATE_PAUSED
    send("b", 22, 0)
    send("b", 40, 0)
    _, crit = user.outputs("all", 2)
    assert crit["value"] == {"level": "crit", "mean": 250, "a": [20, 200, 300]}
    assert crit["time"] == format_time(start + 30 * SECOND)
    assert user.values("resting") == []
    user.client.resume("resting")
    assert user.values("resting", 2) == counted(2)


def test_a_timer_loses_and_doubles_no_tick_through_a_release_and_a_full_stop(fleet, user):
    nodes = {"t": {"type": "timer", "every": "20ms"}, "out": {"type": "output", "x": "$t"}}
    user.submit({"name": "beat", "nodes": nodes})
    user.outputs("beat", 3)
    fleet.rollout("new")
    fleet.stop_executors()
    fleet.add_executor("newer")
    outputs = user.outputs("beat", len(user.outputs("beat")) + 100)
    first = parse_time(outputs[0]["time"])
    assert [(each["value"], parse_time(each["time"])) for each in outputs] == [
        (count + 1, first + count * 20_000) for count in range(len(outputs))
    ]


def test_after_a_full_stop_the_next_executor_catches_up(fleet, user):
    submit_all(user)
    for subject in SUBJECTS:
        user.send(subject, 1)
    assert_all_counted(user, 1)
    assert fleet.stop_executor(fleet.executors[0]) == 0
    user.submit(counting("meanwhile", "s0"))
    for subject in SUBJECTS:
        user.send(subject, *range(2, 3001))
    fleet.add_executor("new")
    assert_all_counted(user, 3000)
    assert user.values("meanwhile", 2999)[-1] == [3000, counted(3000)[-1][1] - 1]


def test_an_outage_of_the_executors_raises_no_false_stale(fleet, user):
    nodes = {
        "x": {"type": "feed", "subject": "x", "max_age": "3s"},
        "out": {"type": "output", "x": "$x.time", "when": "$x.stale"},
    }
    user.submit({"name": "watchdog", "nodes": nodes})
    with user.ticking(["x"]):
        fleet.stop_executors()
        stopped = user.client.get("watchdog")
        beat = {"t": {"type": "timer", "every": "4s"}, "out": {"type": "output", "x": "$t"}}
        user.submit({"name": "beat", "nodes": beat})
        fleet.add_executor("new")
        user.outputs("beat", 1)
        assert user.values("watchdog") == []
    assert stopped.state == pb.STATE_NO_EXECUTOR
    assert len(user.values("watchdog", 1)) == 1


def test_the_lanes_of_a_killed_executor_are_claimed(fleet, user):
    submit_all(user)
    with user.ticking(SUBJECTS) as rounds:
        user.outputs("on-s0", 5)
        fleet.add_executor("new")
        fleet.executors[0].process.kill()
        eventually(lambda: user.lanes_by_release().keys() == {"new"})
    assert_all_counted(user, len(rounds))


def test_an_executor_that_was_frozen_stores_nothing_twice(fleet, user):
    submit_all(user)
    frozen = fleet.executors[0].process
    with user.ticking(SUBJECTS) as rounds:
        user.outputs("on-s0", 5)
        frozen.send_signal(signal.SIGSTOP)
        try:
            fleet.add_executor("new")
            eventually(lambda: user.lanes_by_release() == {"new": user.client.fleet_status().lanes})
        finally:
            frozen.send_signal(signal.SIGCONT)
        eventually(lambda: 0 < user.lanes_by_release().get("old", 0) < user.client.fleet_status().lanes)
    assert_all_counted(user, len(rounds))


def test_the_fleet_goes_on_after_nats_restarts(fleet, user):
    user.submit(counting("p", "x"))
    user.send("x", *range(1, 2001))
    fleet.nats.restart()

    def is_back():
        try:
            return user.client.get("p").emitted == 2000
        except UnavailableError:
            return False

    eventually(is_back)
    user.send("x", 2001)
    assert user.values("p", 2001) == counted(2001)
