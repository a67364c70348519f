"""Warm-up on a real fleet, through the SDK, the command line and the controller."""

import asyncio
import json
import re
import subprocess
from itertools import pairwise
from pathlib import Path

import pytest

from baton.cli.local.children import BATON
from baton.controller.changes import Changes
from baton.controller.steps import Step
from baton.gateway import changes as gateway_changes
from baton.gateway import warm_jobs
from baton.gateway.listings import Listings
from baton.history import lookback
from baton.history.warm_up import WarmUp
from baton.sdk.client import Client
from baton.v1 import baton_pb2
from baton.v1 import warm_up_pb2 as pb
from tests.controller.resources import case, resource
from tests.fleet.conftest import fleet_without_tracebacks
from tests.fleet.user import User
from tests.retention.test_backup import succeed
from tests.store.support import opened
from tests.support import baton, eventually


@pytest.fixture(scope="module")
def fleet(tmp_path_factory):
    with fleet_without_tracebacks(tmp_path_factory.mktemp("fleet")) as started:
        yield started


@pytest.fixture
def user(fleet):
    with Client(fleet.gateway, fleet.token) as client:
        yield User(client)


@pytest.fixture
async def store(fleet):
    async with opened(fleet.nats_url) as store:
        yield store


@pytest.fixture
def gateway(store):
    """A second one, in this process."""
    return gateway_changes.Changes(store, Listings(store, "default"))


def request(*definitions, **fields):
    files = [baton_pb2.File(name=each["name"], content=json.dumps(each).encode()) for each in definitions]
    return baton_pb2.SubmitRequest(files=files, **fields)


def windowed(name, n, **keys):
    """It emits each tick and the running total. With `n`, also the last so many totals."""
    nodes = {
        "x": {"type": "feed", "subject": name},
        "sum": {"type": "total", "x": "$x"},
        "out": {"type": "output", "x": {"x": "$x", "sum": "$sum"}},
    }
    if n:
        nodes["w"] = {"type": "rolling", "x": "$sum", "n": n}
        nodes["out"]["x"]["w"] = "$w"
    return {"name": name, **keys, "nodes": nodes}


def summing(name, n):
    window = {"type": "rolling", "x": "$x", "n": n}
    nodes = {"x": {"type": "feed", "subject": name}, "w": window, "out": {"type": "output", "x": "$w.sum"}}
    return {"name": name, "nodes": nodes}


def as_files(definition):
    return [("test.yaml", json.dumps(definition).encode())]


def warmth(change):
    return {node.id: node.warmth for node in change.warm_up.nodes}


def assert_exact(values, ticks):
    """For the ticks 1, 2, 3 and so on. Gives the lengths that the window has had."""
    assert [each["x"] for each in values] == list(range(1, ticks + 1))
    for each in values:
        last, window = int(each["x"]), each.get("w", [])
        assert window == [n * (n + 1) / 2 for n in range(last - len(window) + 1, last + 1)]
    lengths = [len(each.get("w", [])) for each in values]
    return [lengths[0], *(now for before, now in pairwise(lengths) if now != before)]


def test_no_tick_is_missed_or_doubled_through_edits_a_hand_over_and_a_kill(fleet, user):
    def edit(n):
        (change,) = user.submit(windowed("flow", n)).changes
        assert warmth(change) == {"w": pb.WARMTH_WARM}, change

    def flow(count):
        goal = len(rounds) + count
        eventually(lambda: len(rounds) >= goal)

    user.submit(windowed("flow", 0))
    with user.ticking(["flow"]) as rounds:
        first, second = fleet.executors[0], fleet.add_executor("old")
        flow(30)
        edit(10)
        assert fleet.stop_executor(first) == 0
        flow(5)
        edit(30)
        second.process.kill()
        fleet.executors.remove(second)
        fleet.add_executor("new")  # it rehearses both edits
        flow(5)
    assert assert_exact(user.values("flow", len(rounds)), len(rounds)) == [0, 10, 30]


def test_a_rollback_warms_up_and_the_past_shows_it(user):
    user.submit(windowed("back", 3))
    user.send("back", 1, 2, 3)
    user.submit(windowed("back", 0))
    user.send("back", 4, 5)
    change = user.client.rollback("back").change
    user.send("back", 6)
    assert warmth(change) == {"w": pb.WARMTH_WARM}
    assert user.values("back", 6)[-1]["w"] == [10, 15, 21]
    assert user.client.table("back").nodes["w"]["value"] == [10, 15, 21]


def test_an_edit_can_start_cold_and_a_threshold_says_nothing(user):
    user.submit(summing("cold", 1))
    user.send("cold", 1, 2)
    assert not user.client.submit(as_files(summing("cold", 3)), warm_up=False).changes[0].HasField("warm_up")
    user.send("cold", 4, 8)
    assert user.values("cold", 3) == [1, 2, 14]
    assert not user.submit(summing("cold", 2)).changes[0].HasField("warm_up")


def test_the_command_tells_what_its_page_shows(fleet, user, tmp_path):
    page = (Path(__file__).parents[2] / "docs" / "warm-up.md").read_text()
    text, session = re.findall(r"```\w*\n(.*?)```", page, re.DOTALL)
    (file := tmp_path / "load.yaml").write_text(text)
    user.send("cpu", 1, 2, 3)
    command = [*BATON, "submit", file, "--warm-up", "--server", fleet.gateway, "--token", fleet.token]
    told = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    assert re.sub(r"since \S+Z", "since 2024-03-01T09:00:00Z", told).splitlines() == session.splitlines()[1:]
    user.send("cpu", 4)
    assert user.values("load", 1) == [{"recent": 3, "usual": None, "used": 4}]


def test_a_resource_asks_for_a_warm_up(user):
    user.send("one", 1, 2)
    asking = case(resource(json.dumps(summing("one", 3)), warm_up=True), None)
    asyncio.run(Changes(user.client, lambda _: None).take([(Step.SUBMIT, asking)]))
    user.send("one", 4)
    assert user.values("one", 1) == [7]


def test_keys_and_stages_warm_up(user):
    def cut(n):
        definition = summing("cut", n)
        definition["nodes"]["w"]["stage"] = "last"
        return definition

    user.submit(cut(1), summing("keyed", 1) | {"each": "host"})
    user.send("cut", 1, 2)
    user.send("keyed", *({"host": host, "value": n} for n in (1, 2) for host in "ab"))
    changes = user.submit(cut(3), summing("keyed", 3) | {"each": "host"}).changes
    user.send("cut", 4)
    user.send("keyed", {"host": "b", "value": 4})
    assert list(map(warmth, changes)) == [{"w": pb.WARMTH_SHORT}] * 2
    assert (user.values("cut", 3)[2:], user.values("keyed", 5)[4:]) == ([7], [7])


async def test_status_tells_of_a_warm_up_that_never_comes(fleet, user, gateway, monkeypatch):
    async def die(*_):
        raise InterruptedError

    def status():
        return baton("status", "left", env={"BATON_SERVER": fleet.gateway, "BATON_TOKEN": fleet.token}).stdout

    user.submit(summing("left", 1))
    user.send("left", 1, 2)
    monkeypatch.setattr(warm_jobs.Together, "follow", die)
    with pytest.raises(InterruptedError):
        await gateway.submit(request(summing("left", 2)))
    eventually(lambda: user.client.get("left").details.awaits_warm_up)
    assert user.client.why("left", "out").cause.code == "warming"
    user.client.resume("left")  # sooner than its owner, this ends the wait
    user.send("left", 4)
    assert user.values("left", 3) == [1, 2, 6]
    assert "none reached revision 2, so its new nodes started cold" in status()
    user.submit(summing("left", 3))
    eventually(lambda: user.client.get("left").running_revision == 3)
    assert not user.client.get("left").details.missed_warm_up


@pytest.mark.parametrize(("name", "later", "last"), [("alone", None, 7), ("overruled", 2, 6)])
async def test_an_abandoned_submit_goes_on_but_undoes_no_later_one(
    user, gateway, monkeypatch, name, later, last
):
    async def slowly(*arguments):
        await prepare(*arguments)
        call.cancel()
        await asyncio.wait([call])
        if later:
            user.submit(summing(name, later))

    user.submit(summing(name, 1))
    user.send(name, 1, 2)
    prepare = WarmUp.prepare
    monkeypatch.setattr(WarmUp, "prepare", slowly)
    call = asyncio.create_task(gateway.submit(request(summing(name, 3))))
    await asyncio.wait([call])
    await asyncio.gather(*gateway.under_way)
    user.send(name, 4)
    assert (user.client.get(name).revision, user.values(name, 3)[-1]) == (2, last)


async def test_programs_that_are_edited_together_have_little_to_wait_for(user, store, gateway, monkeypatch):
    async def slowly(warm_up, deadline):
        await prepare(warm_up, deadline)
        prepared.append(warm_up)
        if len(prepared) == len(names):  # the others have long been ready
            user.send("crowd", 4)

    async def finishing(warm_up, *arguments):
        replayed.append(warm_up.understudy.messages)
        return await finish(warm_up, *arguments)

    async def counted(*arguments):
        async for entry, command in commands(*arguments):
            read.append(entry.seq)
            yield entry, command

    names, prepared, replayed, read = [f"crowd-{number}" for number in range(10)], [], [], []
    made = user.submit(*(summing("crowd", 1) | {"name": name} for name in names)).changes
    user.send("crowd", 1, 2)
    prepare, finish, commands = WarmUp.prepare, WarmUp.finish, store.feed.commands
    monkeypatch.setattr(WarmUp, "prepare", slowly)
    monkeypatch.setattr(WarmUp, "finish", finishing)
    monkeypatch.setattr(store.feed, "commands", counted)
    bases = [baton_pb2.Base(name=each.name, revision=1) for each in made]
    await gateway.submit(request(*(summing("crowd", 4) | {"name": name} for name in names), bases=bases))
    user.send("crowd", 8)
    assert (replayed, len(read)) == ([3] * len(names), len(set(read)))
    assert [user.values(name, 4)[-1] for name in names] == [15] * len(names)


@pytest.mark.parametrize(
    ("name", "patch", "reason"),
    [
        ("outrun", (warm_jobs, "_FAR_SECONDS", -1), "cannot keep up"),
        ("foreign", (lookback, "build_digest", str), "different releases"),
    ],
)
async def test_an_edit_is_cold_rather_than_late_or_wrong(user, gateway, monkeypatch, name, patch, reason):
    user.submit(summing(name, 1) | {"each": "host"})
    user.send(name, {"host": "a", "value": 1})
    assert user.values(name, 1) == [1]
    monkeypatch.setattr(*patch)
    (change,) = (await gateway.submit(request(summing(name, 2) | {"each": "host"}))).changes
    assert [(each.warmth, reason in each.reason) for each in change.warm_up.nodes] == [(pb.WARMTH_COLD, True)]


def test_new_nodes_see_what_an_earlier_warm_up_gave_a_kept_one(user):
    user.submit(summing("twice", 1))
    user.send("twice", 1, 2)
    user.submit(second := summing("twice", 3))
    user.send("twice", 4, 8)
    second["nodes"] |= {"sums": {"type": "rolling", "x": "$w.sum", "n": 9, "partial": True}}
    second["nodes"]["out"]["x"] = "$sums"
    user.submit(second)
    user.send("twice", 16)
    assert user.values("twice", 5)[-1] == [7, 14, 28]


def test_a_backup_holds_a_warm_up_that_no_executor_has_seen(tmp_path):
    with fleet_without_tracebacks(tmp_path / "old", 0) as old, Client(old.gateway, old.token) as client:
        User(client).send("saved", 1, 2)
        client.submit(as_files(summing("saved", 3)), warm_up=True)
        succeed("backup", tmp_path / "backup", "--nats", old.nats_url)
    succeed("restore", tmp_path / "backup", "--dir", tmp_path / "new")
    with fleet_without_tracebacks(tmp_path / "new") as new, Client(new.gateway, new.token) as client:
        User(client).send("saved", 4)
        assert User(client).values("saved", 1) == [7]
