"""`why` and `trace` on a real fleet, through the SDK and the commands."""

import json
import re
import shlex

import pytest

from baton.history import whys
from baton.protocol.checkpoints import Pause, Standing
from baton.protocol.records import Halt
from baton.sdk import errors
from baton.sdk.async_client import AsyncClient
from baton.sdk.client import Client
from baton.sdk.plain import plain
from tests.delivery.conftest import running
from tests.delivery.receiver import Receiver
from tests.explain.test_why import X, fed, now
from tests.fleet.user import User
from tests.support import ROOT, baton, eventually

OVERHEAT = """
name: {name}
clock: data
{keys}
nodes:
  cpu:      {{type: feed, subject: {name}.cpu}}
  hot:      {{type: expr, expr: "cpu > 90"}}
  cool:     {{type: expr, expr: "100 / cpu > 1.25"}}
  overheat: {{type: alert, crit: $hot, crit_clear: $cool, for: 5m}}
  page:     {{type: output, x: $overheat}}
"""


@pytest.fixture(scope="module")
def fleet(tmp_path_factory):
    with running(tmp_path_factory.mktemp("explain")) as user:
        yield user.fleet


@pytest.fixture(scope="module")
def client(fleet):
    with Client(fleet.gateway, fleet.token) as opened:
        yield opened


@pytest.fixture
def cli(fleet):
    def run(*args, exits=0):
        result = baton(*args, env={"BATON_SERVER": fleet.gateway, "BATON_TOKEN": fleet.token})
        assert result.returncode == exits, result.stderr
        return result.stdout or result.stderr

    return run


class Overheating:
    def __init__(self, client, name, keys=""):
        self.user, self.name = User(client), name
        client.submit([("p.yaml", OVERHEAT.format(name=name, keys=keys).encode())])

    def send(self, *readings, stored=0, **fields):
        """Each is a minute and a value."""
        messages = [
            {"time": f"2024-03-01T14:{at:02}:00Z", "value": value, **fields} for at, value in readings
        ]
        self.user.send(f"{self.name}.cpu", *messages)
        self.user.outputs(self.name, stored)
        return self


def test_an_alert_from_its_hold_to_its_all_clear(client, cli):
    program = Overheating(client, "one")
    assert client.why("one").cause.code == "not_started"
    program.send((0, 50), (1, 95), (3, 97))
    holding = plain(client.why("one", "page"))
    assert (holding["fired"], holding["cycle"], holding["last_firing"]) == (False, 3, None)
    assert holding["cause"]["facts"]["until"] == holding["timers"][0]["due"] == "2024-03-01T14:06:00Z"

    program.send((7, 85), stored=1)
    assert client.why("one").last_firing.cycle == client.why("one", last=True).cycle == 4

    program.send((8, 70), stored=2)
    assert client.why("one").verdict.startswith("page fired in the latest cycle, 6: overheat fell to ok")
    by_seq = json.loads(cli("why", "one", "overheat", "--seq", "1", "--json"))
    assert (by_seq["cycle"], by_seq["fired"], by_seq["cause"]["code"]) == (4, True, "raised")
    assert client.why("one", at="2024-03-01T14:06:30Z").firing.seq == 1
    with pytest.raises(errors.NotFoundError, match="no seq 3; its latest is 2"):
        client.why("one", seq=3)
    assert "did you mean 'page'" in cli("why", "one", "paeg", exits=2)

    assert [step.node for step in client.trace("one", step="cpu").steps] == ["cpu"]
    with pytest.raises(errors.InvalidInputError, match="has only 5 steps"):
        client.trace("one", step=6)


def test_a_pause_a_silent_resume_and_unreadable_messages(client):
    program = Overheating(client, "two").send((0, "lots"))
    assert client.why("two").verdict.endswith("1 message could not be read")
    assert "'lots' is not a number" in client.why("two").dropped[0].text
    program.send((0, 95))
    client.pause("two")
    program.send((6, 95))
    assert client.why("two").verdict.startswith(
        "page is not firing: the program is paused; `baton resume two`"
    )
    client.resume("two", silently=True)
    silenced = client.why("two", cycle=2)
    assert (silenced.fired, silenced.cause.code, client.trace("two", cycle=2).silent) == (
        False,
        "silent",
        True,
    )
    assert [note.code for note in client.why("two").notes] == ["silent"]


def test_a_program_that_paused_on_an_error(client, cli):
    Overheating(client, "three", "on_error: pause").send((0, 50), (1, 0))
    told = cli("why", "three")
    assert told.startswith("page is not firing: the program is paused, as node 'cool' failed in cycle 2")
    assert "cool failed: division by zero in 100 / cpu (cpu = 0)" in told
    results = {step["node"]: step["result"] for step in plain(client.trace("three"))["steps"]}
    assert (results["cool"], results["page"]) == ("failed", "unreached")


async def test_keys(fleet, client, cli):
    program = Overheating(client, "four", "each: host")
    assert "no key at present" in client.why("four").verdict
    program.send((0, 95), host="web-1").send((1, 95), host="\x1b[31m").send((9, 50), host="db", stored=2)
    async with AsyncClient(fleet.gateway, fleet.token) as awaited:
        assert (await awaited.why("four")).key == "db"
        assert (await awaited.why("four", key="web-1", last=True)).firing.seq == 1
        assert (await awaited.trace("four", key="web-1")).started_by == "the timer of overheat"
    assert 'there is no key "web1" (did you mean "web-1"?)' in client.why("four", key="web1").verdict
    unnamed = client.why("four")
    assert unnamed.verdict.startswith('for the key "db", page is not firing')
    assert json.loads(unnamed.notes[0].facts_json)["keys"] == ["web-1", "\x1b[31m"]
    assert "\x1b" not in cli("why", "four")
    assert not client.why("four", key="db").HasField("last_firing")
    assert "\x1b" not in cli("why", "four", "--last")


def test_an_edit_is_explained_as_it_stands_and_a_past_cycle_as_it_ran(client):
    Overheating(client, "five").send((0, 85))
    client.submit([("p.yaml", OVERHEAT.format(name="five", keys="").replace("> 90", "> 88").encode())])
    assert client.why("five").verdict.endswith("cpu is 85, not above 88")
    assert client.why("five", cycle=1).verdict.endswith("cpu is 85, not above 90")
    client.submit([("p.yaml", OVERHEAT.format(name="five", keys="").replace("> 90", "> 80").encode())])
    assert client.why("five").verdict.startswith(
        "page is not firing: overheat stays at ok until it next runs"
    )


def test_an_all_clear_that_an_edit_sent_is_not_put_down_to_a_cycle(client):
    program = Overheating(client, "seven").send((0, 95), (6, 95), stored=1)
    nodes = {"cpu": {"type": "feed", "subject": "seven.cpu"}, "page": {"type": "output", "x": "$cpu"}}
    program.user.submit({"name": "seven", "clock": "data", "nodes": nodes})
    assert program.user.values("seven", 2) == ["crit", "ok"]
    assert client.why("seven", last=True).verdict.startswith(
        'page fired outside any cycle: an edit sent "ok"'
    )
    assert client.why("seven", seq=1).cause.code == "raised"


def test_a_webhook_in_a_later_stage_whose_receiver_fails(client):
    with Receiver() as receiver:
        receiver.answers["down"] = 503
        nodes = {
            "x": {"type": "feed", "subject": "six", "max_age": "1h", "stage": "read"},
            "mean": {"type": "rolling", "x": "$x", "n": 2, "stage": "send"},
            "hook": {"type": "webhook", "x": "$mean.mean", "url": f"{receiver.url}/down", "stage": "send"},
        }
        (user := User(client)).submit({"name": "six", "nodes": nodes})
        user.send("six", 1)
        filling = client.why("six")
        assert filling.verdict == "hook is not firing: mean is still filling: 1 of 2 values"
        assert [timer.text for timer in filling.timers] == ["x goes stale (max_age 1h)"]
        user.send("six", 2)
        eventually(lambda: [note.code for note in client.why("six").notes] == ["undelivered"])
        assert client.why("six").firing.seq == 1
        client.remove("six")


def test_a_source_that_fails_and_an_output_that_is_given_up(client):
    with Receiver() as receiver:
        receiver.answers |= {"hush-in": 503, "hush-out": 400}
        client.set_secret("in", f"{receiver.url}/hush-in")
        client.set_secret("out", f"{receiver.url}/hush-out")
        nodes = {
            "polled": {"type": "poll", "url": "{secret.in}", "every": "1s"},
            "idle": {"type": "output", "x": "$polled"},
            "hook": {"type": "webhook", "x": 1, "url": "{secret.out}"},
        }
        User(client).submit({"name": "eight", "nodes": nodes})
        eventually(lambda: [note.code for note in client.why("eight", "idle").notes] == ["source"])
        eventually(lambda: [note.code for note in client.why("eight", "hook").notes] == ["dead_letters"])
        told = "".join(str(client.why("eight", node)) for node in nodes) + str(client.trace("eight"))
        assert "the source polled is failing: HTTP 503" in told
        assert "hush" not in told
        client.remove("eight")


def test_a_key_that_was_refused(client):
    program = Overheating(client, "nine", "each: {field: host, max_keys: 1}")
    program.send((0, 1), host="a").send((1, 1), host="b")
    answer = client.why("nine", key="b")
    assert answer.verdict.endswith('no key "b": it was refused, as max_keys is 1')
    assert [(each.code, each.count) for each in answer.dropped] == [("refused", 1)]


def test_an_output_that_no_executor_has_stored(fleet, client):
    nodes = {"x": {"type": "feed", "subject": "ten"}, "out": {"type": "output", "x": "$x"}}
    (user := User(client)).submit({"name": "ten", "nodes": nodes})
    executor = fleet.executors[0]
    fleet.stop_executor(executor)
    try:
        user.send("ten", 1)
        for answer in (client.why("ten"), client.why("ten", cycle=1)):
            assert answer.verdict.endswith("x ticked with 1; but that output is not stored")
    finally:
        fleet.add_executor(executor.release)
    user.outputs("ten", 1)
    assert not client.why("ten").notes


def test_lost_messages_are_counted():
    answer = now(fed(X + "out: {type: output, x: $x}", 1.0))
    whys._add_unread(answer, Standing("default", "p", "uid", 1, 1, (1, 0), lost_messages=3))
    assert [(each.code, each.count) for each in answer.dropped] == [("lost", 3)]


def test_a_halt_comes_before_a_pause():
    halt = Halt("uid", 1, 5, 3, 9, "a cycle took over a second")
    standing = Standing("default", "p", "uid", 1, 1, (1, 0), pause=Pause(), halt=halt)
    assert list(whys._stops(standing)) == [
        ("halted", "the program is halted: a cycle took over a second; mend it, then `baton resume p`")
    ]


def test_the_manual_shows_what_is_printed(client, cli):
    page = (ROOT / "docs/why.md").read_text()
    blocks = re.findall(r"```(\w+)\n(.*?)```", page, re.DOTALL)
    client.submit([("why.md", dict(blocks)["yaml"].encode())])
    readings = {"00": 50, "01": 95, "03": 97, "07": 85}
    (user := User(client)).send(
        "cpu", *({"time": f"2024-03-01T14:{at}:00Z", "value": x} for at, x in readings.items())
    )
    user.outputs("overheat", 1)
    for command, shown in (text.split("\n", 1) for kind, text in blocks if kind == "console"):
        assert cli(*shlex.split(command)[2:]) == shown
    exec(dict(blocks)["python"], {"client": client, "json": json})
