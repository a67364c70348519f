"""Webhooks on a fleet that stays up."""

import asyncio
import json
import time
from email.utils import formatdate
from itertools import pairwise

import pytest

from baton.protocol import subjects
from baton.sdk import errors
from tests.delivery.conftest import hook
from tests.delivery.receiver import Receiver
from tests.fleet.user import metrics
from tests.store.support import opened
from tests.support import ROOT, baton, eventually, free_port

TOKEN = "s3cr3t-t0ken"


@pytest.fixture
def cli(user):
    def run(*args, exits=0, **options):
        access = {"BATON_SERVER": user.fleet.gateway, "BATON_TOKEN": user.fleet.token}
        result = baton(*args, env=access, **options)
        assert result.returncode == exits, result.stderr
        return result.stdout + result.stderr

    return run


def stored_subjects(user, word):
    async def read():
        async with opened(user.fleet.nats_url) as store:
            return await store._connection.subjects(subjects.DELIVERY_STREAM, ">")

    return [each for each in asyncio.run(read()) if word in each.split(".")]


def test_it_posts_each_output_object_in_order(user, receiver):
    user.submit(hook("plain", f"{receiver.url}/plain"))
    user.send("plain", *range(200))
    assert receiver.values("plain", 200) == list(range(200))
    heard = receiver.heard["plain"]
    assert [each.json for each in heard] == user.outputs("plain", 200)
    assert {(each.method, each.headers["Content-Type"]) for each in heard} == {("POST", "application/json")}
    assert len({each.key for each in heard}) == 200
    eventually(lambda: user.delivery("plain").delivered == 200)
    assert user.delivery("plain").backlog == 0


def test_waits_grow_and_the_key_stays(user, receiver):
    receiver.in_turn("flaky", 500, 408, 503)
    user.submit(hook("flaky", f"{receiver.url}/flaky"))
    user.send("flaky", 1, 2)
    assert receiver.values("flaky", 2) == [1, 2]
    *tries, following = receiver.heard["flaky"]
    assert len({(each.key, each.body) for each in tries}) == 1
    assert following.key != tries[0].key
    waits = [later.at - earlier.at for earlier, later in pairwise(tries)]
    assert all(wait >= least for wait, least in zip(waits, (0.18, 0.37, 0.74), strict=True))
    eventually(lambda: not user.delivery("flaky").HasField("next_try"))
    assert user.delivery("flaky").last_failure.cause == "HTTP 503 Service Unavailable"


def test_retry_after_is_obeyed_in_seconds_and_as_a_date(user, receiver):
    def with_date(_):
        receiver.answers["date"] = 200
        return 503, {"Retry-After": formatdate(time.time() + 2.1, usegmt=True)}

    receiver.in_turn("seconds", (429, {"Retry-After": "1"}))
    receiver.answers["date"] = with_date
    user.submit(*(hook(name, f"{receiver.url}/{name}") for name in ("seconds", "date")))
    for name in ("seconds", "date"):
        user.send(name, 1)
    for name in ("seconds", "date"):
        assert receiver.values(name, 1) == [1]
        first, second = receiver.heard[name]
        assert second.at - first.at >= 1


def test_an_outage_shows_in_status_and_loses_nothing(user, cli):
    port = free_port()
    user.submit(hook("outage", f"http://127.0.0.1:{port}/outage"))
    user.send("outage", 1, 2, 3)
    eventually(lambda: (found := user.delivery("outage")) and found.backlog == 3 and found.last_failure.tries)
    status = cli("status", "outage")
    assert "out: 0 delivered, 3 waiting" in status
    assert "connection refused (seq 1" in status

    def gauges():
        return {each.name: each.value for each in metrics(user.fleet.executors[0])}

    eventually(lambda: gauges()["baton_delivery_backlog"] == 3 and gauges()["baton_delivery_lag_seconds"] > 0)
    with Receiver(port=port) as late:
        assert late.values("outage", 3) == [1, 2, 3]


def test_receivers_that_hang_delay_no_other_even_on_their_server(user, receiver):
    receiver.answers["hangs"] = receiver.hang
    stuck = hook("stuck", f"{receiver.url}/alive")
    hanging = {"type": "webhook", "x": "$x", "url": f"{receiver.url}/hangs", "timeout": "5m"}
    stuck["nodes"] |= {f"dead{number}": hanging for number in range(150)}
    user.submit(stuck)
    user.send("stuck", 1)
    eventually(lambda: len(receiver.heard["hangs"]) == 150)
    user.send("stuck", 2, 3)
    assert receiver.values("alive", 3) == [1, 2, 3]
    assert len(receiver.heard["hangs"]) == 150
    user.client.remove("stuck")


def test_a_time_out_is_retried(user, receiver):
    receiver.answers["slow"] = receiver.hang
    user.submit(hook("slow", f"{receiver.url}/slow", timeout="100ms"))
    user.send("slow", 1)
    eventually(lambda: len(receiver.heard["slow"]) > 1)
    assert user.delivery("slow").last_failure.cause == "no answer within 0.1s"
    receiver.answers["slow"] = 200
    assert receiver.values("slow", 1)[0] == 1


def test_dead_letters_are_listed_retried_and_dropped(user, receiver, cli):
    receiver.answers["picky"] = lambda heard: (400, {}, b"odd\n\x1b[2J") if heard.json["value"] % 2 else 200
    user.submit(hook("picky", f"{receiver.url}/picky"))
    user.send("picky", 1, 2, 3, 4, 5, 6)
    assert receiver.values("picky", 3) == [2, 4, 6]
    letters = json.loads(cli("dead-letters", "ls", "--json"))
    assert [each["object"] for each in letters] == user.outputs("picky")[::2]
    assert letters[0]["failure"]["cause"] == "HTTP 400 Bad Request: odd \\x1b[2J"
    assert "HTTP 400" in cli("dead-letters", "ls", "picky")
    assert "picky.out: output 1 was not delivered: HTTP 400 Bad Request\n" in user.logs()
    assert user.client.drop_dead_letters("picky", seqs=[]) == 0
    assert cli("dead-letters", "drop", "picky", "--seq", 3) == "picky: 1 dead letter dropped\n"

    assert user.client.retry_dead_letters("picky", seqs=[1]) == 1
    eventually(lambda: len(receiver.heard["picky"]) == 7 and user.dead("picky") == [1, 5])
    receiver.answers["picky"] = 200
    assert cli("dead-letters", "retry", "picky") == "picky: 2 dead letters queued\n"
    assert receiver.values("picky", 5) == [2, 4, 6, 1, 5]
    assert len({each.key for each in receiver.heard["picky"]}) == 6
    eventually(lambda: user.delivery("picky").delivered == 5)
    assert (user.dead("picky"), user.delivery("picky").backlog) == ([], 0)
    with pytest.raises(errors.NotFoundError, match="did you mean 'out'"):
        user.client.retry_dead_letters("picky", output="outt")


def test_retry_for_gives_up_and_a_removal_leaves_nothing_and_says_so(user, receiver, cli):
    receiver.answers["brief"] = 500
    user.submit(hook("brief", f"{receiver.url}/brief", retry_for="300ms"))
    user.send("brief", 1, 2)
    eventually(lambda: user.dead("brief") == [1, 2])
    assert stored_subjects(user, "brief")
    user.submit(hook("brief", f"{receiver.url}/brief"))
    user.send("brief", 3)
    eventually(lambda: user.delivery("brief").backlog)
    assert "brief: dropped 1 undelivered output and 2 dead letters of 'out'\n" in cli("rm", "brief")
    eventually(lambda: not stored_subjects(user, "brief"))

    user.submit(hook("brief", f"{receiver.url}/again"))
    user.send("brief", 3)
    assert receiver.values("again", 1) == [3]
    assert receiver.heard["again"][0].key != receiver.heard["brief"][0].key


def test_an_edit_ends_a_wait_and_takes_the_backlog_along_even_when_paused(user, receiver):
    receiver.answers["typo"] = 503, {"Retry-After": "3600"}
    user.submit(hook("mended", f"{receiver.url}/typo"))
    user.send("mended", 1, 2)
    eventually(lambda: receiver.heard["typo"])
    user.client.pause("mended")
    user.send("mended", 3)
    user.submit(hook("mended", f"{receiver.url}/mended"))
    assert receiver.values("mended", 2) == [1, 2]
    user.client.resume("mended")
    assert receiver.values("mended", 3) == [1, 2, 3]


def test_only_what_a_node_emitted_as_a_webhook_is_sent(user, receiver):
    sending, quiet = hook("turns", f"{receiver.url}/turns"), hook("turns", "")
    quiet["nodes"]["out"] = {"type": "output", "x": "$x"}
    for number, program in enumerate([quiet, sending, quiet, sending]):
        user.submit(program)
        user.send("turns", 2 * number, 2 * number + 1)
        if number == 1:
            receiver.values("turns", 2)
    assert receiver.values("turns", 4) == [2, 3, 6, 7]
    assert (user.delivery("turns").lost, user.dead("turns")) == (0, [])


def test_the_backlog_of_a_removed_node_becomes_dead_letters(user, receiver):
    receiver.answers["renamed"] = 503
    user.submit(program := hook("renamed", f"{receiver.url}/renamed"))
    user.send("renamed", 1, 2)
    eventually(lambda: receiver.heard["renamed"])
    program["nodes"]["other"] = program["nodes"].pop("out")
    user.submit(program)
    eventually(lambda: user.dead("renamed") == [1, 2])
    assert "an edit has removed its node" in user.client.dead_letters("renamed")[0].failure.cause


def test_so_does_that_of_a_node_which_is_removed_as_a_cut_is_made(user, receiver):
    receiver.answers["recut"] = 503
    user.submit(program := hook("recut", f"{receiver.url}/recut"))
    user.send("recut", 1, 2)
    eventually(lambda: receiver.heard["recut"])
    program["nodes"]["x"]["stage"] = "reading"
    program["nodes"]["out"] = {"type": "output", "x": "$x", "stage": "showing"}
    user.submit(program)
    eventually(lambda: user.dead("recut") == [1, 2])


def test_keys_and_a_cut_into_stages_keep_the_order(user, receiver):
    receiver.answers["staged"] = 503
    program = hook("staged", f"{receiver.url}/staged/{{key}}") | {"each": "host"}
    ticks = [{"host": f"h/{number % 2}", "value": number} for number in range(9)]
    user.submit(program)
    user.send("staged", *ticks[:3])
    eventually(lambda: receiver.heard["staged"])
    program["nodes"]["x"]["stage"], program["nodes"]["out"]["stage"] = "reading", "sending"
    user.submit(program)
    user.send("staged", *ticks[3:])
    receiver.answers["staged"] = 200
    assert receiver.values("staged", 9) == list(range(9))
    assert [each.target for each in receiver.taken["staged"][:2]] == ["/staged/h%2F0", "/staged/h%2F1"]
    assert user.dead("staged") == []


def test_a_submit_refuses_other_addresses_and_missing_secrets(user):
    with Receiver("127.0.0.2") as other:
        user.client.set_secret("inner", other.url)
        user.client.set_secret("no-url", TOKEN)
        for url, cause in {
            other.url: "its host is a loopback address, which BATON_EGRESS_ALLOW does not name",
            "{secret.inner}/x": "its host is a loopback address",
            "{secret.no-url}": "a URL here starts with https:// or http://",
            "{secret.iner}": "there is no secret 'iner'; set it with .*; did you mean 'inner'",
        }.items():
            with pytest.raises(errors.InvalidInputError, match=rf"^test.yaml:1:\d+: .*{cause}") as caught:
                user.submit(hook("refused", url))
            assert TOKEN not in str(caught.value)
            assert "127.0.0.2" not in str(caught.value)
    assert "refused" not in [each.name for each in user.client.list()]


def test_the_executor_refuses_an_address_that_a_secret_is_later_changed_to(user, receiver):
    with Receiver("127.0.0.2") as other:
        user.client.set_secret("moving", f"{receiver.url}/moving")
        user.submit(hook("moving", "{secret.moving}"))
        user.client.set_secret("moving", f"{other.url}/moving")
        user.send("moving", 1)
        eventually(lambda: (found := user.delivery("moving")) and "loopback" in found.last_failure.cause)
        user.client.set_secret("moving", "mistyped")
        eventually(lambda: "'moving' cannot start a URL" in user.delivery("moving").last_failure.cause)
        user.client.set_secret("moving", f"{receiver.url}/moving")
        assert receiver.values("moving", 1) == [1]
        assert not other.heard


def test_a_secret_is_sent_and_never_shown(user, receiver, cli, tmp_path):
    receiver.answers["echo"] = lambda heard: (403, {}, f"{heard.target} {heard.headers}".encode())
    shown = cli("secret", "set", "token", input=f"{TOKEN}\r\n")
    shown += cli("secret", "set", "token", TOKEN, exits=2)
    headers = {"Authorization": "Bearer {secret.token}"}
    user.submit(hook("echo", f"{receiver.url}/echo/{{secret.token}}", headers=headers))
    user.send("echo", 1)
    eventually(lambda: user.dead("echo"))
    (heard,) = receiver.heard["echo"]
    assert (heard.target, heard.headers["Authorization"]) == (f"/echo/{TOKEN}", f"Bearer {TOKEN}")

    client = user.client
    with pytest.raises(errors.RefusedError, match="'token' is named by echo"):
        client.remove_secret("token")
    assert [each.programs for each in client.secrets() if each.name == "token"] == [["echo"]]
    shown += cli("secret", "ls") + cli("secret", "rm", "token", "--force")
    answers = [client.get("echo"), client.deliveries("echo"), client.dead_letters(), user.outputs("echo")]
    assert "HTTP 403" in repr(answers)
    assert TOKEN not in f"{shown}{answers}{user.logs()}{metrics(user.fleet.executors[0])}"

    def is_missed():
        client.retry_dead_letters("echo")
        return "there is no secret 'token'" in user.delivery("echo").last_failure.cause

    eventually(is_missed)
    receiver.answers["echo"] = 200
    (tmp_path / "new").write_text("changed\r\n", encoding="utf-16")
    cli("secret", "set", "token", "--file", tmp_path / "new")
    assert receiver.values("echo", 1) == [1]
    assert receiver.taken["echo"][0].target == "/echo/changed"


def test_a_secret_that_a_parameter_chooses_counts_as_named(user, receiver):
    user.client.set_secret("chosen", TOKEN)
    params = {"which": {"type": "text", "default": "chosen"}}
    user.submit(hook("chooser", f"{receiver.url}/{{secret.${{which}}}}") | {"params": params})
    with pytest.raises(errors.RefusedError, match="'chosen' is named by chooser"):
        user.client.remove_secret("chosen")


def test_a_receiver_that_was_sent_a_login_is_not_quoted(user, receiver):
    receiver.answers["login"] = lambda heard: (401, {}, heard.headers["Authorization"].encode())
    user.submit(
        hook("in-url", f"{receiver.url}/login".replace("//", f"//{TOKEN}@")),
        hook("in-header", f"{receiver.url}/login", headers={"authorization": TOKEN}),
    )
    for name in ("in-url", "in-header"):
        user.send(name, 1)
        (letter,) = eventually(lambda name=name: user.client.dead_letters(name))
        assert letter.failure.cause == "HTTP 401 Unauthorized"


def test_the_example_opens_and_resolves_an_incident(user, receiver, tmp_path):
    text = (ROOT / "examples" / "page-on-call.yaml").read_text()
    text = text.replace("https://events.pagerduty.com", f"{receiver.url}/pagerduty") + "clock: data\n"
    user.client.set_secret("pagerduty", "routing-key")
    user.client.set_secret("slack", f"{receiver.url}/slack/T0/B0")
    user.client.submit([("example.yaml", text.encode())])
    rows = [(0, 50), (60, 95), (400, 96), (500, 85), (600, 70)]
    user.send("hosts.db.disk_percent", *({"time": time, "value": value} for time, value in rows))
    eventually(lambda: len(receiver.taken["pagerduty"]) == len(receiver.taken["slack"]) == 2)
    opening, closing = (each.json for each in receiver.taken["pagerduty"])
    assert opening == {
        "routing_key": "routing-key",
        "event_action": "trigger",
        "dedup_key": "page-on-call",
        "payload": {
            "summary": "The database's disk is 95% full",
            "source": "db",
            "severity": "critical",
            "timestamp": "1970-01-01T00:06:00Z",
        },
    }
    assert closing["event_action"] == "resolve"
    assert receiver.taken["slack"][1].json == {"text": "The database's disk is 70% full (ok)"}

    (tmp_path / "program.yaml").write_text(text)
    lines = "".join(f"1970-01-01T00:{time // 60:02}:{time % 60:02}Z,{value}\n" for time, value in rows)
    (tmp_path / "used.csv").write_text(f"time,value\n{lines}")
    printed = baton("run", "program.yaml", "--input", "used=used.csv", cwd=tmp_path).stdout.splitlines()
    offline = [json.loads(line) | {"uid": ""} for line in printed]
    assert offline == [each | {"uid": ""} for each in user.outputs("page-on-call", 4)]
    assert len(receiver.heard["pagerduty"]) == 2
