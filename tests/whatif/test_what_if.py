"""Going on from a past cycle with another value or program."""

import json
from functools import partial

import pytest

from baton import AsyncClient, Client
from baton.compiler import compile_program
from baton.graph.values import UnreadableError
from baton.runtime.assignments import read_assignment
from baton.sdk import errors
from tests.fleet.user import User
from tests.whatif.support import edited, file, limit, listed, same, settled, ticks


@pytest.fixture(scope="module")
def name(fleet):
    """Its cycles 1 to 6 have the ticks 1, 2, 3, 9, 3 and 3."""
    with Client(fleet.gateway, fleet.token) as client:
        User(client).submit(limit("spike"))
        User(client).send("spike", *ticks(1, 2, 3, 9, 3, 3))
        settled(client, "spike")
    return "spike"


def test_another_tick_goes_through_the_windows_and_leaves_the_program_alone(client, name):
    before = client.get(name)
    found = client.what_if(name, {"x": 3}, cycle=4)
    means = [("mean", 14 / 3, 8 / 3), ("out", 9, None), ("mean", 5, 3), ("mean", 5, 3)]
    assert sorted(listed(found.comparison), key=str) == sorted(means, key=str)
    assert json.loads(found.table.nodes_json)["high"] == {"value": True}
    assert json.loads(found.trial_json)["high"] == {"value": False}
    assert json.loads(found.trial_end_json)["recent"] == {"mean": 3}
    after = client.get(name)
    assert (after.cycle, after.emitted, after.revision) == (before.cycle, before.emitted, 1)


def test_it_ends_after_so_many_cycles_or_at_a_time(client, name):
    for end in ({"cycles": 1}, {"until": "2023-11-14T22:13:25Z"}):
        found = client.what_if(name, {"x": 6}, cycle=4, **end)
        assert [each.real.cycle for each in found.comparison.differences] == [4, 4, 5]
        assert json.loads(found.trial_end_json)["recent"] == {"mean": 4}


def test_a_port_changes_what_follows_and_no_state(client, name):
    found = client.what_if(name, {"recent.mean": 7, "high": True}, cycle=3)
    assert sorted(listed(found.comparison)) == [("mean", 2, 7), ("out", None, 3)]
    assert listed(client.what_if(name, {"x": None}, cycle=6).comparison) == [("mean", 5, None)]


def test_a_value_for_a_feed_that_does_not_tick_is_pointed_out(client, name):
    (note,) = client.what_if(name, {"x": 9}, cycle=0).comparison.notes
    assert note.startswith("cycle 0 has no tick of x")
    assert not client.what_if(name, {"x": 9}, cycle=1).comparison.notes


def test_the_nodes_up_to_a_step_stay_as_they_ran(client, name):
    found = client.what_if(name, {"x": 0}, cycle=4, step="high", cycles=0)
    assert ("out", 9, 0) in listed(found.comparison)
    stricter = file(limit(name, above=10))
    assert listed(client.what_if(name, program=stricter, cycle=4).comparison) == [("out", 9, None)]
    assert same(client.what_if(name, program=stricter, cycle=4, step="high").comparison) == 4


def test_another_program_with_another_value(client, name):
    other = edited(limit(name), hello={"type": "output", "x": "hello"})  # its start takes a cycle
    found = client.what_if(name, {"x": 6}, program=file(other), cycle=6)
    assert sorted(listed(found.comparison)) == [("hello", None, "hello"), ("mean", 5, 6), ("out", None, 6)]


def test_one_key_changes(user, client):
    user.submit(limit("hosts", each="host"))
    user.send(
        "hosts", *ticks(1, 2, 3, host="a"), *ticks(1, 2, 3, first=4, host="b"), *ticks(4, first=7, host="a")
    )
    found = client.what_if("hosts", {"x": 6}, key="a", cycle=5)
    assert {(each.key, each.output) for each in found.comparison.differences} == {("a", "mean"), ("a", "out")}
    assert json.loads(found.trial_end_json)["recent"] == {"mean": 4}


def test_a_failed_cycle_with_a_value_or_a_program_that_mends_it(user, client):
    nodes = {"inverse": {"type": "expr", "expr": "1 / x"}, "out": {"type": "output", "x": "$inverse"}}
    user.submit(failing := edited(limit("failing", on_error="pause"), **nodes))
    user.send("failing", *ticks(1, 0, 2))
    settled(client, "failing")
    assert same(client.what_if("failing").comparison) == 0
    found = client.what_if("failing", {"x": 4}).comparison
    assert [each for each in listed(found) if each[0] == "out"] == [("out", None, 0.25), ("out", None, 0.5)]
    mended = file(edited(failing, inverse={"type": "expr", "expr": "1 / x if x != 0 else 0"}))
    for found in (client.what_if("failing", program=mended).comparison, client.backtest(mended)):
        assert [each for each in listed(found) if each[0] == "out"] == [("out", None, 0), ("out", None, 0.5)]
    assert "division by zero" in client.what_if("failing", {"x": 0}, cycle=1).comparison.stopped


def test_a_changed_tick_outlasts_a_failure_and_an_edit(user, client):
    alerting = {"level": {"type": "alert", "warn": "$high"}, "page": {"type": "output", "x": "$level"}}
    live = edited(
        limit("outlasting", on_error="pause"), inverse={"type": "expr", "expr": "1 / x"}, **alerting
    )
    user.submit(live)
    user.send("outlasting", *ticks(1, 7, 0))
    user.submit(limit("outlasting", on_error="pause"))
    client.resume("outlasting")
    assert listed(client.what_if("outlasting", {"x": 4}, cycle=1).comparison) == [("mean", 8 / 3, 11 / 3)]


@pytest.mark.parametrize(
    ("values", "given", "cause"),
    [
        ({"x": "warm"}, {}, "x.value is a number, and 'warm' is not a number"),
        ({"high": 7}, {}, "high.value is a bool"),
        ({"x": float("nan")}, {}, "not one that JSON can hold"),
        ({"hihg": True}, {}, "no node 'hihg'; did you mean 'high'"),
        ({"recent.max": 1}, {}, "'recent' has no port 'max' in its table"),
        ({"out": 1}, {}, "set a node that it reads"),
        ({"x": 1, "x.value": 2}, {}, "x.value is set twice"),
        ({}, {"step": 99}, "has only 5 steps"),
        ({}, {"until": "2001-01-01"}, "would end before it begins"),
        ({}, {"cycles": -1}, "whole, from 0"),
        ({}, {"program": file(limit("other"))}, "there is no program 'spike'"),
        ({"x": 1}, {"program": file(limit("elsewhere") | {"name": "spike"})}, "has no cycle where 6 ran"),
    ],
)
def test_a_bad_request_names_its_cause(client, name, values, given, cause):
    with pytest.raises(errors.InvalidInputError, match=cause):
        client.what_if(name, values, **given)


@pytest.mark.parametrize(
    ("node", "given", "read"),
    [
        ("code", "1.10", "1.10"),
        ("code", '"007"', "007"),
        ("pair", "[1, 2]", [1.0, 2.0]),
        ("pair", "3", [3.0]),
        ("fields", '{"at": "1970-01-01T00:00:01Z"}', {"at": 10**6, "x": None}),
        ("fields", '{"y": 1}', None),
        ("pair", "[1, null]", None),
    ],
)
def test_a_value_is_read_in_its_ports_type(node, given, read):
    nodes = {"pair": "[x, x]", "fields": '{"at": x.time, "x": x}', "code": '"a"'}
    definition = edited(limit("typed"), **{id: {"type": "expr", "expr": each} for id, each in nodes.items()})
    reading = partial(read_assignment, compile_program(definition), node, "value", given)
    if read is None:
        with pytest.raises(UnreadableError, match=f"{node}.value is a"):
            reading()
    else:
        assert reading() == read


async def test_with_asyncio(fleet, name):
    async with AsyncClient(fleet.gateway, fleet.token) as client:
        assert (await client.what_if(name, {"x": 8})).comparison.differs
        assert same(await client.backtest(file(limit(name)))) == 5


def test_the_command(cli, name):
    shown = cli("what-if", name, "--cycle", 4, "--set", "x=3", "--exit-code", exits=3).stdout
    lines = [line.split() for line in shown.splitlines()]
    assert ["high", "true", "false"] in lines
    assert ["gone", "out", "4", "2023-11-14T22:13:24Z", "9.0", "-"] in lines
    found = json.loads(cli("what-if", name, "--set", "high=on", "--json").stdout)
    assert (found["table"]["cycle"], found["trial"]["high"]) == (6, {"value": True})
