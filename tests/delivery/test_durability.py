"""Deliveries through hand-overs, kills, restarts, retention, and a backup."""

import asyncio
import threading
import time

from baton.cli.local.fleet import LocalFleet
from baton.protocol import subjects
from baton.store.outputs import Outputs
from tests.delivery.conftest import hook, running
from tests.store.support import opened
from tests.support import baton, eventually


def with_outputs(user, work):
    async def run():
        async with opened(user.fleet.nats_url) as store:
            return await work(store.outputs)

    return asyncio.run(run())


def test_a_hand_over_sends_nothing_twice_and_waits_for_a_try_under_way(user, receiver):
    fleet, names, answer = user.fleet, ["busy-a", "busy-b", "busy-c"], threading.Event()
    receiver.answers |= {"held": lambda _: answer.wait() and 200, "limited": (429, {"Retry-After": "3600"})}
    user.submit(*(hook(name, f"{receiver.url}/{name}", timeout="1m") for name in [*names, "held", "limited"]))
    user.send("held", 1, 2)
    user.send("limited", 1)
    eventually(lambda: receiver.heard["held"] and receiver.heard["limited"])
    (old,) = fleet.executors
    with user.ticking(names) as rounds:
        new = fleet.add_executor("new")
        old.ask_to_stop()
        eventually(
            lambda: sum(map(bool, user.lanes_by_release().values())) == 1 and user.lanes_by_release()["new"]
        )
        sent = len(rounds)
        for name in names:
            receiver.values(name, sent + 5)
        assert len(receiver.heard["held"]) == 1
        assert old.process.poll() is None
        answer.set()
        assert fleet.stop_executor(old) == 0
    assert fleet.executors == [new]
    assert receiver.values("held", 2) == [1, 2]
    for name in names:
        assert receiver.values(name, len(rounds)) == list(range(1, len(rounds) + 1))
    assert len(receiver.heard["limited"]) == 1


def test_a_kill_repeats_only_the_try_under_way(user, receiver):
    fleet = user.fleet
    receiver.answers["killed"] = lambda heard: receiver.hang(heard) if heard.json["value"] == 20 else 200
    user.submit(hook("killed", f"{receiver.url}/killed", timeout="5m"))
    user.send("killed", *range(40))
    eventually(lambda: len(receiver.heard["killed"]) == 21)
    (victim,) = fleet.executors
    victim.process.kill()
    fleet.stop_executor(victim)
    receiver.answers["killed"] = 200
    fleet.add_executor("new")
    assert receiver.values("killed", 40) == list(range(40))
    heard = receiver.heard["killed"]
    assert len(heard) == 41
    assert heard[20].key == heard[21].key


def test_an_answer_that_comes_while_nats_is_down_is_not_asked_for_again(user, receiver):
    answer = threading.Event()
    receiver.answers["blind"] = lambda _: answer.wait() and 200
    user.submit(hook("blind", f"{receiver.url}/blind", timeout="1m"))
    user.send("blind", 1, 2, 3)
    eventually(lambda: receiver.heard["blind"])
    user.fleet.nats.stop()
    answer.set()
    receiver.values("blind", 1)
    user.fleet.nats.start()
    assert receiver.values("blind", 3) == [1, 2, 3]


def test_outputs_that_are_purged_by_hand_are_counted_as_lost(user, receiver):
    receiver.answers["purged"] = 503, {"Retry-After": "3600"}
    user.submit(hook("purged", f"{receiver.url}/purged"))
    user.send("purged", 1, 2)
    user.outputs("purged", 2)
    eventually(lambda: receiver.heard["purged"])
    subject = subjects.output("default", "purged", "out")
    with_outputs(user, lambda outputs: outputs._connection.purge(subjects.OUT_STREAM, subject, 2**60))
    user.send("purged", 3)
    user.submit(hook("purged", f"{receiver.url}/after-purge"))
    assert receiver.values("after-purge", 1) == [3]
    assert user.delivery("purged").lost == 2


def test_a_backlog_outlasts_retention_a_restart_and_a_restore(user, receiver, tmp_path):
    receiver.answers["down"] = lambda heard: {1: 200, 2: 400}.get(
        heard.json["value"], (503, {"Retry-After": "3600"})
    )
    user.client.set_secret("path", "kept")
    user.submit(hook("down", f"{receiver.url}/down/{{secret.path}}"))
    user.send("down", *range(1, 21))
    user.outputs("down", 20)
    user.client.set_retention(output_seconds=3)
    eventually(lambda: time.sleep(0.2) or not with_outputs(user, Outputs.extent).messages)
    user.client.set_retention(output_seconds=3600)
    user.send("down", 21, 22)
    eventually(lambda: user.delivery("down").backlog == 20)
    user.fleet.stop_executors()
    assert (user.delivery("down").backlog, user.dead("down")) == (20, [2])

    file = tmp_path / "backup"
    assert baton("backup", file, "--nats", user.fleet.nats_url).returncode == 0
    restored = LocalFleet(tmp_path / "restored", sync_always=False)
    with restored.nats:
        result = baton("restore", file, "--nats", restored.nats_url)
    assert result.returncode == 0, result.stderr
    with running(tmp_path / "restored") as again:
        assert again.dead("down") == [2]
        again.submit(hook("down", f"{receiver.url}/up/{{secret.path}}"))
        assert receiver.values("up", 20) == list(range(3, 23))
        assert receiver.heard["up"][0].key == receiver.heard["down"][-1].key
        assert receiver.heard["up"][0].target == "/up/kept"
        assert again.delivery("down").lost == 0
