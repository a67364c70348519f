"""Edits, their previews and pauses on error, as a user has them."""

import json
import re

import pytest

from baton.sdk.async_client import AsyncClient
from baton.sdk.errors import InvalidInputError, NotFoundError
from baton.v1 import baton_pb2 as pb
from baton.v1.edits_pb2 import FATE_RESET
from tests.support import ROOT, baton, eventually


@pytest.fixture
def cli(user, tmp_path):
    def run(*args, exits=0):
        result = baton(
            *args, env={"BATON_SERVER": user.fleet.gateway, "BATON_TOKEN": user.fleet.token}, cwd=tmp_path
        )
        assert result.returncode == exits, result.stderr
        return result.stdout + result.stderr

    return run


def alarm(name, n=2, **outputs):
    nodes = {
        "cpu": {"type": "feed", "subject": name},
        "recent": {"type": "rolling", "x": "$cpu", "n": n},
        "high": {"type": "expr", "expr": "recent.mean > 90"},
        "level": {"type": "alert", "crit": "$high"},
    }
    outputs = {id: {"type": "output", "x": "$level"} | more for id, more in outputs.items()}
    return {"name": name, "each": "host", "nodes": nodes | outputs}


def files(definition):
    return [("p.yaml", json.dumps(definition).encode())]


def told(user, name, count):
    return [(each["output"], each["key"], each["seq"], each["value"]) for each in user.outputs(name, count)]


def fire(user, name):
    user.send(name, *[{"host": host, "value": value} for host, value in (("a", 99), ("b", 10))] * 2)


def test_the_manuals_preview_is_what_the_edit_then_does(user, cli, tmp_path):
    page = (ROOT / "docs" / "edits.md").read_text()
    text, shown = re.search(
        r"```yaml\n(.*?)```.*?\$ baton diff busy.yaml\n(.*?)```", page, re.DOTALL
    ).groups()
    user.client.submit([("busy.yaml", text.encode())])
    user.send("hosts.cpu", *[{"host": "web1", "value": 99}, {"host": "web2", "value": 1}] * 5)
    (tmp_path / "busy.yaml").write_text(text.replace("n: 5", "n: 3").replace("page", "pager"))
    assert cli("diff", "busy.yaml") == shown
    (preview,) = json.loads(cli("diff", "busy.yaml", "--json"))["previews"]
    assert user.client.submit([("busy.yaml", (tmp_path / "busy.yaml").read_bytes())]).changes[0].revision == 2
    foreseen = [(each["output"], each["key"], each["value"]) for each in preview["notices"]]
    assert [(output, key, value) for output, key, _, value in told(user, "busy", 3)[1:]] == foreseen
    assert "warms up from history" in cli("diff", "busy", "--rollback", "1")
    user.client.rollback("busy")
    user.send("hosts.cpu", {"host": "web1", "value": 0})
    assert told(user, "busy", 6)[3:] == [
        ("pager", "web1", 2, "ok"),
        ("page", "web1", 3, "crit"),
        ("page", "web1", 4, "ok"),
    ]


async def test_a_preview_of_each_outcome_and_of_a_refusal(user):
    user.submit(alarm("calm", page={}))
    user.submit(alarm("calm", 5, page={}))
    async with AsyncClient(user.fleet.gateway, user.fleet.token) as client:
        response = await client.diff([*files(alarm("calm", 5, page={})), *files(alarm("unborn", page={}))])
        assert [each.outcome for each in response.previews] == [pb.OUTCOME_UNCHANGED, pb.OUTCOME_CREATED]
        (past,) = (await client.diff(files(alarm("calm", 5, page={})), against=1)).previews
        assert [each.why.partition(";")[0] for each in past.nodes if each.why] == ["n: 2 -> 5"]
        rewired = alarm("calm", 5, page={})
        rewired["nodes"]["recent"]["x"] = "$cpu.last"
        (preview,) = (await client.diff(files(rewired))).previews
        reset = [each.id for each in preview.nodes if each.fate == FATE_RESET]
        assert reset == (await client.submit(files(rewired))).changes[0].reset == ["recent"]
        with pytest.raises(NotFoundError, match="has no revision 9"):
            await client.diff(files(alarm("calm", page={})), against=9)
        with pytest.raises(InvalidInputError, match=r"p\.yaml:1:\d+: .*from 1 to"):
            await client.diff(files(alarm("calm", 0, page={})))
        with pytest.raises(NotFoundError):
            await client.get("unborn")


def test_a_webhook_that_is_removed_in_a_pause_delivers_its_all_clear_on_resuming(user, receiver):
    old, new = ({"type": "webhook", "url": f"{receiver.url}/{path}"} for path in ("old", "new"))
    user.submit(alarm("hooked", page=old))
    fire(user, "hooked")
    assert receiver.values("old", 1) == ["crit"]
    user.client.pause("hooked")
    user.submit(alarm("hooked", pager=new))
    assert len(told(user, "hooked", 1)) == 1
    user.client.resume("hooked")
    assert (receiver.values("old", 2), receiver.values("new", 1)) == (["crit", "ok"], ["crit"])
    assert user.dead("hooked") == []


def test_an_all_clear_has_its_own_idempotency_key_though_its_id_goes_to_another_node(user, receiver):
    user.submit(definition := alarm("ousted", page={"type": "webhook", "url": f"{receiver.url}/ousted"}))
    fire(user, "ousted")
    assert receiver.values("ousted", 1) == ["crit"]
    definition["nodes"]["page"] = {"type": "constant", "value": 1}
    user.submit(definition)
    assert receiver.values("ousted", 2) == ["crit", "ok"]
    uid = user.client.get("ousted").uid
    keys = [each.headers["Idempotency-Key"] for each in receiver.taken["ousted"]]
    assert keys == [f"{uid}-page-1", f"{uid}-page-2"]


def test_diff_submit_and_rm_name_an_alert_that_stays_open(user, receiver, cli, tmp_path):
    old, new = ({"type": "webhook", "url": f"{receiver.url}/{path}"} for path in ("here", "there"))
    user.submit(alarm("moved", page=old))
    fire(user, "moved")
    assert receiver.values("here", 1) == ["crit"]
    (tmp_path / "p.yaml").write_text(json.dumps(alarm("moved", page=new)))
    stays = "the alert 'level' stays open for the key 'a' at"
    assert f"  warning: {stays} the old address of 'page': " in cli("diff", "p.yaml")
    assert f"moved: warning: {stays} the old address of 'page': " in cli("submit", "p.yaml")
    assert f"moved: {stays} 'page': a removed program sends no all-clear" in cli("rm", "moved")


@pytest.mark.parametrize("stage", ["high", "level"])
def test_webhooks_come_and_go_in_a_pipeline_as_the_previews_say(user, receiver, stage):
    name, paths = f"piped-{stage}", [f"{stage}-old", f"{stage}-new"]
    old, new = ({"type": "webhook", "url": f"{receiver.url}/{path}"} for path in paths)

    def cut(**outputs):
        definition = alarm(name, 3, **outputs)
        for id in (*outputs, *(["level"] if stage == "level" else [])):
            definition["nodes"][id]["stage"] = "late"
        return definition

    user.submit(alarm(name, page=old))
    fire(user, name)
    for count, definition, expected in [
        (1, cut(pager=new), [("page", "a", "ok"), ("pager", "a", "crit")]),
        (3, cut(page=old), [("pager", "a", "ok"), ("page", "a", "crit")]),
    ]:
        user.outputs(name, count)
        (preview,) = user.client.diff(files(definition)).previews
        assert [(each.output, each.key, json.loads(each.value_json)) for each in preview.notices] == expected
        user.submit(definition)
        assert [
            (output, key, value) for output, key, _, value in told(user, name, count + 2)[count:]
        ] == expected
        assert receiver.values(paths[0], 2)[:2] == ["crit", "ok"]
    assert (receiver.values(paths[0], 3), receiver.values(paths[1], 2)) == (
        ["crit", "ok", "crit"],
        ["crit", "ok"],
    )
    assert user.dead(name) == []


@pytest.mark.parametrize(("name", "keys"), [("unkeyed", {}), ("rekeyed", {"each": "value"})])
def test_a_change_of_each_sends_the_all_clear_through_a_warm_up(user, name, keys):
    user.submit(definition := alarm(name, page={}))
    fire(user, name)
    user.submit({"name": name, "nodes": definition["nodes"], **keys})
    assert told(user, name, 2)[:2] == [("page", "a", 1, "crit"), ("page", "a", 2, "ok")]


def test_a_program_that_paused_on_an_error_is_mended_and_loses_no_tick(user, cli):
    def program(divisor):
        nodes = {
            "x": {"type": "feed", "subject": "ratios"},
            "sum": {"type": "total", "x": "$x"},
            "ratio": {"type": "expr", "expr": f"sum / {divisor}"},
            "out": {"type": "output", "x": {"sum": "$sum", "ratio": "$ratio"}},
            "quiet": {"type": "debounce", "x": "$sum", "for": "5s"},
            "last": {"type": "output", "x": "$quiet"},
        }
        return {"name": "ratios", "each": "host", "clock": "data", "on_error": "pause", "nodes": nodes}

    user.submit(program("x"))
    ticks = [("a", 4, 1), ("b", 2, 2), ("a", 0, 3), ("b", 1, 4), ("a", 4, 20)]
    user.send("ratios", *({"host": host, "value": x, "time": time} for host, x, time in ticks))
    eventually(lambda: user.client.get("ratios").state == pb.STATE_FAILED)
    status = cli("status", "ratios")
    assert "node 'ratio' of the key 'a' failed in cycle 5" in status
    assert "sum: value 4.0, count 2" in status
    assert "then `baton resume ratios`" in status
    user.submit(program("max(x, 1)"))
    table, first = user.client.get("ratios").details.table_json, user.fleet.executors[0]
    user.fleet.add_executor(first.release)
    user.fleet.stop_executor(first)
    eventually(lambda: user.client.get("ratios").details.table_json == table)
    assert len(user.outputs("ratios")) == 2
    rebuilt = json.loads(cli("table", "ratios", "--json"))
    assert (rebuilt["cycle"], rebuilt["nodes"]["sum"]) == (5, json.loads(table)["sum"])
    user.client.resume("ratios")
    assert [(each["key"], each["value"]) for each in user.outputs("ratios", 7)] == [
        ("a", {"sum": 4, "ratio": 1}),
        ("b", {"sum": 2, "ratio": 1}),
        ("a", {"sum": 4, "ratio": 4}),
        ("b", {"sum": 3, "ratio": 3}),
        ("a", 4),
        ("b", 3),
        ("a", {"sum": 8, "ratio": 2}),
    ]
