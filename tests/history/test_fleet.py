"""On a real fleet: the rebuilt table is the one that was live, and every interface shows it."""

import asyncio
import copy
import json
import os
import pty
import random
import select
import subprocess
import termios
from datetime import datetime

import pytest

from baton.compiler import compile_program
from baton.sdk.async_client import AsyncClient
from baton.sdk.client import Client
from baton.sdk.errors import InvalidInputError, NotFoundError
from baton.store import Store
from tests.fleet.user import User, counting
from tests.support import BATON, baton, baton_environment, eventually

NODES = {
    "x": {"type": "feed", "subject": "story"},
    "limit": {"type": "feed", "subject": "limit", "passive": True, "start": "last", "shared": True},
    "beat": {"type": "timer", "every": "100ms"},
    "usual": {"type": "rolling", "x": "$x", "n": 30},
    "high": {"type": "expr", "expr": "x > usual.mean + limit"},
    "level": {"type": "alert", "warn": "$high", "clear_for": "20ms"},
    "smooth": {"type": "ema", "x": "$usual.stdev", "n": 2000},
    "before": {"type": "delay", "x": "$total", "initial": 0.0},
    "total": {"type": "add", "a": "$before", "b": "$x"},
    "sampled": {"type": "expr", "expr": "beat.ticked or x.ticked and x % 1 < 0.02"},
}


def telling(name, nodes, **keys):
    """It emits its own table, so the executors themselves record what was live."""
    definition = copy.deepcopy({"name": name, "trigger": "any", "nodes": nodes} | keys)
    if "each" not in keys:
        del definition["nodes"]["limit"]["shared"]
    if name == "cut":
        definition["nodes"]["smooth"]["stage"] = definition["nodes"]["total"]["stage"] = "late"
    ports = compile_program(definition).shape.layout.ports
    table = {id: {port: f"${id}.{port}" for port in ports[id] if port[0] != "_"} for id in ports}
    definition["nodes"]["told"] = {"type": "output", "x": table, "when": "$sampled"}
    return definition


def with_waypoints(fleet):
    async def read():
        store = await Store.open(fleet.nats_url, "test")
        try:
            return await store.waypoints.uids()
        finally:
            await store.close()

    return asyncio.run(read())


def test_rebuilt_tables_equal_the_live_ones_across_a_hand_over_and_an_edit(fleet, client):
    user, chance, kinds = User(client), random.Random(6), {"plain": {}, "keyed": {"each": "host"}, "cut": {}}

    def burst():
        user.send(
            "story", *({"value": chance.uniform(0, 99), "host": chance.choice("abc")} for _ in range(1500))
        )
        user.send("limit", chance.uniform(20, 40))

    user.send("limit", 30)
    user.submit(*(telling(name, NODES, **keys) for name, keys in kinds.items()))
    burst()
    eventually(lambda: all(client.get(name).emitted for name in kinds))
    heir = fleet.add_executor("old")
    burst()
    fleet.stop_executor(fleet.executors[0])
    handed_over = {name: client.table(name).cycle for name in kinds}
    client.pause("plain")
    burst()
    edited = NODES | {"usual": NODES["usual"] | {"n": 50}, "peak": {"type": "rolling", "x": "$x", "n": 9}}
    edited["spread"] = {"type": "expr", "expr": "peak.max - peak.min"}
    user.submit(*(telling(name, edited, **keys) for name, keys in kinds.items()))
    client.resume("plain")
    burst()
    assert fleet.executors == [heir]

    for name in kinds:
        client.pause(name)
    uids = {client.get(name).uid for name in kinds}
    eventually(lambda: with_waypoints(fleet) >= uids)
    for name in kinds:
        last = client.table(name).cycle
        eventually(lambda name=name, last=last: client.get(name).cycle == last)
        live = user.outputs(name)
        early = [each for each in live if each["cycle"] < handed_over[name]]
        revisions = set()
        for output in [*chance.sample(early, 3), *chance.sample(live[len(early) :], 4), live[-1]]:
            table = client.table(name, cycle=output["cycle"])
            told = output["value"].items()
            expected = {id: {port: at for port, at in ports.items() if at is not None} for id, ports in told}
            assert table.nodes == expected | {"told": {}}
            assert (table.time, table.key) == (datetime.fromisoformat(output["time"]), output.get("key"))
            assert not table.doubts
            revisions.add(table.revision)
        assert revisions == {1, 2}
        client.remove(name)
    client.push("unread", range(1100))  # a busy lane takes its next checkpoint sooner
    eventually(lambda: not with_waypoints(fleet) & uids)


@pytest.fixture(scope="module")
def summed(client):
    """The ticks 1 to 30, in the cycles of those numbers."""
    User(client).submit(counting("sum", "sum"))
    client.push("sum", range(1, 31))


@pytest.mark.usefixtures("summed")
def test_stepping_by_cycle_and_by_step(client):
    table = client.table("sum", cycle=4)
    assert (table["x"]["value"], table["total"]) == (4, {"value": 10})
    assert client.table("sum", at=table.time).cycle >= 4
    assert client.previous_cycle(client.next_cycle(table)) == table

    walked = []
    for _ in range(6):
        table = client.next_step(table)
        walked.append((table.cycle, table.step, table["x"]["value"], table["total"]["value"]))
    assert walked == [
        (5, 0, 4, 10),
        (5, 1, 4, 10),
        (5, 2, 5, 10),
        (5, 3, 5, 15),
        (5, 4, 5, 15),
        (6, 0, 5, 15),
    ]
    assert client.previous_step(client.previous_step(table)) == client.table("sum", cycle=5, step="total")

    with pytest.raises(NotFoundError, match="no cycle 31 yet; its latest is 30"):
        client.next_cycle(client.table("sum"))
    with pytest.raises(NotFoundError, match="cycle 0 is the first"):
        client.previous_cycle(client.table("sum", cycle=0))


@pytest.mark.usefixtures("summed")
@pytest.mark.parametrize(
    ("call", "arguments", "error", "words"),
    [
        (Client.table, {"at": "2001-01-01"}, NotFoundError, "had run no cycle by 2001-01-01T00:00:00Z"),
        (Client.table, {"at": "noon"}, InvalidInputError, "'noon' is no time"),
        (Client.table, {"cycle": -1}, InvalidInputError, "whole numbers"),
        (Client.table, {"cycle": 2**64 - 1}, NotFoundError, "its latest is 30"),
        (Client.table, {"cycle": 1, "at": "1m"}, InvalidInputError, "not by both"),
        (Client.table, {"step": "totl"}, InvalidInputError, "did you mean 'total'"),
        (Client.table, {"step": 5}, InvalidInputError, "only 4 steps"),
        (Client.table, {"key": "a"}, NotFoundError, "no 'each'"),
        (Client.history, {"where": "totl > 1"}, InvalidInputError, "did you mean 'total'"),
        (Client.history, {"where": "total"}, InvalidInputError, "must be true or false"),
        (Client.history, {"show": "x.vlue"}, InvalidInputError, "did you mean 'value'"),
        (Client.history, {"first": 5, "last": 4}, InvalidInputError, "ends before it begins"),
        (Client.history, {"limit": 10**6}, InvalidInputError, "1 to 10,000"),
    ],
)
def test_what_is_wrong_with_a_request_is_named(client, call, arguments, error, words):
    with pytest.raises(error, match=words):
        call(client, "sum", **arguments)


@pytest.mark.usefixtures("summed")
async def test_the_async_client(fleet):
    async with AsyncClient(fleet.gateway, fleet.token) as client:
        assert (await client.previous_cycle(await client.table("sum"))).cycle == 29
        cycles = await client.history("sum", first=0, where="x % 10 == 0")
        assert [each.cycle async for each in cycles] == [10, 20, 30]


def test_a_program_that_is_paused_on_an_error_shows_its_table_up_to_that_node(client):
    nodes = {
        "x": {"type": "feed", "subject": "risky"},
        "twice": {"type": "mul", "a": "$x", "b": 2},
        "inverse": {"type": "div", "a": 1, "b": "$twice"},
        "further": {"type": "add", "a": "$inverse", "b": 1},
    }
    User(client).submit({"name": "risky", "on_error": "pause", "nodes": nodes})
    client.push("risky", [1, 0, 5])
    table = client.table("risky")
    assert (table.cycle, list(table.nodes), table["twice"]) == (2, ["x", "twice", "inverse"], {"value": 0})
    assert "division by zero" in table.paused_by
    assert [(each.cycle, each.paused) for each in client.history("risky", limit=2)] == [(1, False), (2, True)]

    nodes["twice"] = {"type": "add", "a": "$x", "b": 2}
    User(client).submit({"name": "risky", "on_error": "pause", "nodes": nodes})
    client.resume("risky")
    table = client.table("risky", cycle=2)
    assert (table.revision, table.paused_by, table["further"]) == (2, None, {"value": 1.5})


@pytest.mark.usefixtures("summed")
def test_the_commands(access):
    shown = json.loads(baton("table", "sum", "--cycle", "3", "--json", env=access).stdout)
    assert list(shown)[:3] == ["cycle", "time", "nodes"]
    assert (shown["cycle"], shown["nodes"]["total"], shown["nodes"]["out"]) == (3, {"value": 6}, {})

    line = json.loads(baton("history", "sum", "-n", "1", "--json", env=access).stdout)
    assert (line["cycle"], line["causes"]) == (30, [{"kind": "tick", "node": "x", "value": 30}])

    listed = baton("history", "sum", "--where", "total > 400", "--show", "before", env=access).stdout
    rows = [line.split() for line in listed.splitlines()]
    assert rows[0] == ["CYCLE", "TIME", "REV", "CAUSE", "VALUES", "OUTPUTS"]
    assert [row[0] for row in rows[1:]] == ["28", "29", "30"]
    assert rows[1][2:] == ["1", "x=28", "before=378", "total=406", "out=[28,", "406]"]


@pytest.mark.usefixtures("summed")
def test_stepping_in_a_terminal(access):
    ours, theirs = pty.openpty()
    command, screen = [*BATON, "table", "sum", "-i"], bytearray()

    def shows(text):
        if select.select([ours], [], [], 0.05)[0]:
            screen.extend(os.read(ours, 2**16))
        return text in screen

    def press(key, expected):
        # What is typed before the terminal is in raw mode is dropped.
        eventually(lambda: not termios.tcgetattr(theirs)[3] & termios.ICANON)
        screen.clear()
        os.write(ours, key)
        eventually(lambda: shows(expected))

    with subprocess.Popen(command, stdin=theirs, stdout=theirs, env=baton_environment(**access)) as process:
        try:
            eventually(lambda: shows(b"cycle 30 of sum"))
            press(b"\x1b[C", b"no cycle 31 yet")
            press(b"\x1b[D", b"cycle 29 of sum")
            press(b"\x1b[A", b"after step 3 of 4, total")
            press(b"q", b"value=435")
            assert process.wait() == 0
        finally:
            process.kill()
            os.close(ours)
            os.close(theirs)
