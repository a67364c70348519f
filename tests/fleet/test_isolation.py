"""One bad program is stopped with its reason, and the rest of its lane goes on."""

import pytest

from baton.cli.local.fleet import LocalFleet
from baton.cli.local.variants import Replace, make_variant
from baton.sdk.client import Client
from baton.v1 import baton_pb2 as pb
from tests.fleet.user import User, counted, counting, metrics
from tests.support import eventually

X = {"type": "feed", "subject": "x", "of": "int"}
FAULTS = (
    Replace("nodes/ema.py", "    seen = ints[0]\n", "    while n == 13:\n        pass\n    seen = ints[0]\n"),
    Replace("nodes/ema.py", "    ints[0] = seen =", "    1 // int(x - 3)\n    ints[0] = seen ="),
    Replace(
        "runtime/synchroniser.py",
        "            self.due = self.kind.next_tick(self.settings, now)\n",
        "            self.due = self.kind.next_tick(self.settings, now) // (len(self._kept()) != 3)\n",
    ),
)


def heavy(name, steps, producer=X):
    """Each cycle takes `steps` passes over a spread of 5,000."""
    nodes = {"x": X, "by": producer, "n0": {"type": "add", "a": "$by", "b": list(range(5_000))}}
    nodes |= {f"n{step + 1}": {"type": "add", "a": f"$n{step}", "b": 1} for step in range(steps)}
    nodes |= {"least": {"type": "expr", "expr": f"min(n{steps}) - {steps}"}}
    return {"name": name, "nodes": nodes | {"out": {"type": "output", "x": "$least"}}}


def failure(user, name):
    eventually(lambda: user.client.get(name).state == pb.STATE_FAILED, timeout=120)
    return user.client.get(name).details.failure


@pytest.fixture
def faulty_fleet(tmp_path):
    code = make_variant(tmp_path / "code", *FAULTS)
    with (
        LocalFleet(tmp_path, executors=2, sync_always=False, release="faulty", code=code) as fleet,
        Client(fleet.gateway, fleet.token) as client,
    ):
        yield fleet, User(client)


def test_programs_that_throw_wait_for_a_mended_release_and_miss_nothing(faulty_fleet):
    fleet, user = faulty_fleet
    average = {"x": X, "e": {"type": "ema", "x": "$x", "n": 3, "partial": True}}
    timed = {
        "x": X,
        "t": {"type": "timer", "every": "20ms", "window": 9},
        "beat": {"type": "output", "x": "$t"},
    }
    user.submit(
        counting("good", "x"),
        {"name": "node", "nodes": average | {"out": {"type": "output", "x": "$e"}}},
        {"name": "producer", "nodes": timed | {"out": {"type": "output", "x": "$x"}}},
    )
    assert len({each.lane for each in user.client.list()}) == 1
    assert "ZeroDivisionError" in failure(user, "producer")
    user.send("x", 1, 2, 3, 4)
    assert "ZeroDivisionError" in failure(user, "node")
    assert user.values("good", 4) == counted(4)
    assert user.values("node") == [1, 1.5]
    assert dict(user.client.get("producer").details.seqs) == {
        "beat": 3
    }  # its feed has stopped with its timer

    fleet.rollout("mended")
    assert "ZeroDivisionError" in failure(user, "node")
    for name in ("node", "producer"):
        user.client.resume(name)
    assert user.values("node", 4) == [1, 1.5, 2.25, 3.125]
    eventually(lambda: user.client.get("producer").details.seqs.get("out") == 4)
    outputs = user.outputs("producer")
    assert [each["value"] for each in outputs if each["output"] == "out"] == [1, 2, 3, 4]
    beats = [each["value"] for each in outputs if each["output"] == "beat"]
    assert beats == list(range(1, len(beats) + 1))


def test_a_cycle_that_does_not_end_is_cut_off_and_an_edit_takes_its_tick(faulty_fleet):
    _, user = faulty_fleet
    out = {"type": "output", "x": "$e"}
    slow = {"name": "slow", "nodes": {"x": X, "e": {"type": "ema", "x": "$x", "n": 13}, "out": out}}
    user.submit(counting("good", "x"), slow)
    user.send("x", 1, 2, 3)
    assert failure(user, "slow") == "it is too slow: cycle 1 was cut off after 1 s"
    assert user.values("good", 3) == counted(3)

    user.submit({"name": "slow", "nodes": slow["nodes"] | {"e": {"type": "hold", "x": "$x"}}})
    user.client.resume("slow")
    assert user.values("slow", 3) == [1, 2, 3]


def test_a_program_that_cannot_keep_up_with_its_timer_is_stopped(user):
    user.submit(counting("good", "x"), heavy("slow", 5, {"type": "timer", "every": "1ms"}))
    with user.ticking(["x"]) as rounds:
        assert failure(user, "slow").startswith("it is too slow to keep up")
    assert user.values("good", len(rounds)) == counted(len(rounds))
    values = user.values("slow")
    assert values == list(range(1, len(values) + 1))


def test_a_wrong_date_that_asks_for_billions_of_timers_stops_its_program(user):
    nodes = {"x": X, "t": {"type": "timer", "every": "1s"}, "out": {"type": "output", "x": "$x"}}
    user.submit({"name": "p", "clock": "data", "nodes": nodes})
    user.send("x", {"time": "1970-01-01T00:00:00Z", "value": 1}, {"time": "2024-01-01T00:00:00Z", "value": 2})
    assert "over 1,000,000 timers ahead" in failure(user, "p")


def test_a_heavy_program_in_a_burst_falls_behind_alone_and_loses_nothing(user):
    user.submit(counting("good", "x"), heavy("heavy", 5))
    user.send("x", *range(1, 601))
    assert user.values("good", 600) == counted(600)
    assert user.values("heavy", 600) == list(range(1, 601))
    stored = [user.client.get(name).state for name in ("good", "heavy")]
    assert stored == [pb.STATE_RUNNING] * 2


def test_a_burst_takes_no_more_memory_than_its_backlog_allows(fleet, user):
    def resident():
        (executor,) = fleet.executors
        return next(each.value for each in metrics(executor) if each.name == "process_resident_memory_bytes")

    nodes = {"x": X | {"field": "n"}, "out": {"type": "output", "x": "$x"}}
    user.submit({"name": "p", "nodes": nodes})
    before = resident()
    fleet.stop_executors()
    for start in range(0, 4_000, 100):
        user.send("x", *({"n": n, "padding": "x" * 100_000} for n in range(start, start + 100)))
    fleet.add_executor("old")
    most = 0

    def is_done():
        nonlocal most
        most = max(most, resident())
        return user.client.get("p").emitted == 4_000

    eventually(is_done, timeout=120)
    assert user.values("p") == list(range(4_000))
    assert most - before < 200 * 2**20  # of 400 MB
