"""Keys and wildcards on real processes."""

import json

import pytest

from baton.sdk.client import Client
from baton.sdk.errors import BatonError
from tests.fleet.conftest import fleet_without_tracebacks
from tests.fleet.user import User, counting
from tests.keys.test_lanes import echo
from tests.keys.test_run import EXAMPLE, at
from tests.support import baton, eventually

KEYS = 1_000


@pytest.fixture(scope="module")
def fleet(tmp_path_factory):
    with fleet_without_tracebacks(tmp_path_factory.mktemp("fleet")) as started:
        yield started


@pytest.fixture
def user(fleet):
    with Client(fleet.gateway, fleet.token) as client:
        yield User(client)


@pytest.fixture
def cli(fleet, tmp_path):
    access = {"BATON_SERVER": fleet.gateway, "BATON_TOKEN": fleet.token}
    return lambda *args: baton(*args, env=access, cwd=tmp_path)


def test_every_key_goes_on_through_a_rehearsal_a_hand_over_and_an_edit(fleet, user):
    def program(max_keys):
        definition = counting("many", "load.*") | {"each": {"field": "host", "max_keys": max_keys}}
        definition["nodes"]["x"]["key_word"] = 2
        return definition

    def send(value):
        user.client.push(
            "load.*", [{"host": key, "value": value} for key in range(KEYS + 1)], key_field="host"
        )

    user.submit(program(KEYS), echo("overlapping", "load.*", "*.7", "load.7"))
    send(1)
    user.outputs("many", KEYS)
    fleet.rollout("new")
    send(2)
    user.submit(program(KEYS + 1))
    send(4)

    outputs = user.outputs("many", 3 * KEYS + 1)
    totals = [(str(key), [x, total]) for x, total in ((1, 1), (2, 3), (4, 7)) for key in range(KEYS)]
    assert [(each["key"], each["value"]) for each in outputs] == [*totals, (str(KEYS), [4, 4])]
    assert [each["seq"] for each in outputs] == list(range(1, len(outputs) + 1))
    assert next(iter(user.client.watch("many", after=7, follow=False))).key == "7"
    keys = user.client.get("many").keys
    assert (keys.count, keys.refused, keys.last_refused) == (KEYS + 1, 2, str(KEYS))
    (executor,) = user.client.fleet_status().executors
    assert (executor.rehearsal.programs, executor.rehearsal.differing) == (2, 0)
    assert executor.rehearsal.cycles >= 3 * KEYS


def test_a_wildcard_starts_from_the_last_message_of_any_subject(user):
    for subject, value in [("set.b", 1), ("set.a", 2), ("set.a.deeper", 3)]:
        user.send(subject, value)
    definition = echo("seeded", "set.*", start="last", passive=True) | {"trigger": "any"}
    definition["nodes"] |= {
        "go": {"type": "feed", "subject": "go"},
        "out0": {"type": "output", "x": ["$x0", "$go"]},
    }
    user.submit(definition)
    user.send("go", 0)
    assert user.values("seeded", 1) == [[2, 0]]


def test_a_key_that_cannot_be_a_word_of_a_subject_stores_nothing(user):
    user.submit(echo("words", "word.>"))
    for key in ("a.b", "a b", ">", None):
        with pytest.raises(BatonError, match="message 2: "):
            user.client.push("word.*", [{"k": "a", "value": 1}, {"k": key, "value": 2}], key_field="k")
    assert user.outputs("words") == []


def test_a_pushed_file_gives_what_run_gives_and_status_shows_the_keys(user, cli, tmp_path):
    text = EXAMPLE.replace("expire: 1d", "max_keys: 2, expire: 1d") + "clock: data\n"
    (tmp_path / "p.yaml").write_text(text)
    rows = [
        f"{at(minute)},{host},99"
        for minute in range(9)
        for host in ("7", "web", "extra")[: 1 + 2 * (minute < 1)]
    ]
    (tmp_path / "cpu.csv").write_text("\n".join(["time,Host,cpu", *rows, ""]))
    user.client.submit([("p.yaml", text.encode())])
    assert cli("push", "hosts.*.cpu", "cpu.csv").stdout == "Pushed 11 rows to hosts.*.cpu.\n"
    expected = list(map(json.loads, cli("run", "p.yaml", "--input", "cpu=cpu.csv").stdout.splitlines()))
    assert [each["key"] for each in expected] == ["7", "web", "web"]
    assert [each | {"uid": "run"} for each in user.outputs("busy-hosts", 3)] == expected

    eventually(lambda: not user.client.get("busy-hosts").unread)
    shown = " ".join(cli("status", "busy-hosts").stdout.split())
    for line in (
        "waiting for a tick of cpu (hosts.*.cpu), for any one host",
        "keys 2 by host, of at most 2",
        "refused 1 message of new keys, the last for 'extra'",
        "stale keys 'web'",
    ):
        assert line in shown
