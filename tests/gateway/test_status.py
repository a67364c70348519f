import json

import pytest

from baton.sdk.errors import InvalidInputError, NotFoundError
from baton.sdk.plain import plain
from baton.v1 import baton_pb2 as pb
from tests.gateway.fleet import echo, numbers, program, values
from tests.support import eventually


def test_a_status_shows_every_tick_and_change_stored_before_it(executor, client):
    (change,) = client.submit([echo(factor=2)]).changes
    assert client.push("x", [b"1", b"nonsense", b"3"]) == 3

    found = client.get("echo")
    assert (found.state, found.uid, found.cycle) == (pb.STATE_RUNNING, change.uid, 2)
    assert (found.emitted, found.bad_messages, found.waiting_for) == (2, 1, ["x"])
    assert found.details.seqs == {"out": 2}
    assert "nonsense" in found.details.last_bad_message
    assert json.loads(found.details.definition_json) == json.loads(echo(factor=2)[1])
    assert values(client.watch("echo", after=0, follow=False)) == [2, 6]

    client.pause("echo")
    assert [(each.name, each.state, each.emitted) for each in client.list()] == [("echo", pb.STATE_PAUSED, 2)]


def test_with_no_executor_changes_wait_for_the_first(fleet, client):
    client.submit([echo("a"), echo("b", subject="y")])
    client.push("x", numbers([1, 2]))
    assert [each.state for each in client.list()] == [pb.STATE_NO_EXECUTOR] * 2
    status = client.fleet_status()
    assert (len(status.executors), status.programs, status.unowned_programs) == (0, 2, 2)
    assert len(status.unowned_lanes) == status.lanes == 2

    fleet.executor("--release", "v1")
    eventually(lambda: client.get("a").emitted == 2 and not client.fleet_status().unowned_lanes)
    (executor,) = client.fleet_status().executors
    assert (executor.release, len(executor.lanes), executor.programs) == ("v1", 2, 2)


def test_an_executor_that_falls_silent_is_forgotten(executor, client):
    client.submit([echo()])
    eventually(lambda: client.get("echo").state == pb.STATE_RUNNING)
    executor.kill()
    eventually(lambda: client.get("echo").state == pb.STATE_NO_EXECUTOR)
    assert not client.fleet_status().executors


def test_a_new_gateway_listens_before_it_says_that_there_is_no_executor(executor, fleet):
    assert len(fleet.client(fleet.gateway()).fleet_status().executors) == 1


def test_a_failed_program_shows_its_table_and_resumes(executor, client):
    nodes = {
        "x": {"type": "feed", "subject": "x"},
        "inverse": {"type": "div", "a": 1, "b": "$x"},
        "out": {"type": "output", "x": "$inverse"},
    }
    client.submit([program("invert", nodes, on_error="pause")])
    client.push("x", numbers([2, 0, 4]))
    failed = plain(client.get("invert"))
    assert (failed["state"], failed["pause_requested"]) == ("failed", False)
    assert "inverse" in failed["details"]["failure"]
    assert failed["details"]["table"]["x"]["value"] == 0

    client.submit([program("invert", nodes)])
    assert client.resume("invert").outcome == pb.OUTCOME_RESUMED
    eventually(lambda: client.get("invert").emitted == 2)


def test_a_name_that_is_no_program_is_not_found(client):
    client.submit([echo("breakout")])
    for call in (client.get, client.pause, client.resume, client.remove, client.watch):
        with pytest.raises(NotFoundError, match="no program 'brekout'; did you mean 'breakout'"):
            call("brekout")
        for name in ("*", ">", "", "a b\r\n", "breakout.x", "é" * 100_000):
            with pytest.raises(NotFoundError):
                call(name)
    assert [each.pause_requested for each in client.list()] == [False]


def test_readers_of_a_subject(client):
    nodes = {
        "a": {"type": "feed", "subject": "x", "field": "bid", "of": "int"},
        "b": {"type": "feed", "subject": "x.y", "passive": True},
    }
    client.submit([echo(), echo("other", subject="xx"), program("book", nodes, clock="data")])
    unkeyed = {"key_field": None}
    assert [plain(each) for each in client.readers("x")] == [
        {"name": "book", "clock": "data", "feeds": [{"node": "a", "field": "bid", "of": "int"}], **unkeyed},
        {"name": "echo", "clock": "wall", "feeds": [{"node": "x", "field": None, "of": "number"}], **unkeyed},
    ]
    assert client.readers("y") == []


async def test_a_bad_push_stores_nothing(client, store):
    for subject in ("", "a.*", "a.>", "a b", "a..b", "a\r\nPUB b", "s" * 256):
        with pytest.raises(InvalidInputError, match="is no subject"):
            client.push(subject, [b"1"])
    with pytest.raises(InvalidInputError, match="message 2 has 1,000,001 bytes"):
        client.push("x", [b"1", b"1" * 1_000_001])
    assert await store.feed.last_position() == 0
    assert client.push("x", [b"1" * 1_000_000] * 3) == 3
