import json

from msgspec.structs import replace

from baton.cli.local.variants import Add, Replace, alter, make_variant
from tests.gateway.fleet import numbers, program, values
from tests.gateway.members import announced, differing, member
from tests.local.conftest import start_up
from tests.support import baton, eventually

__all__ = ["start_up"]

SMOOTH = {
    "x": {"type": "feed", "subject": "x"},
    "average": {"type": "ema", "x": "$x", "n": 3, "partial": True},
    "out": {"type": "output", "x": "$average"},
}


def test_an_altered_release_from_held_back_to_accepted(fleet, cli, client, tmp_path):
    old = fleet.executor("--release", "v1")
    code = make_variant(tmp_path / "code", Replace("nodes/ema.py", "2.0 / (n + 1)", "1.0 / (n + 1)"))
    client.submit([program("smooth", SMOOTH)])
    client.push("x", numbers([0, 8]))
    eventually(lambda: client.get("smooth").emitted == 2)
    assert "no release is held back" in cli("rollout", "accept", exits=1).stderr

    fleet.executor("--release", "v2", code=code)
    eventually(
        lambda: any(
            each.rehearsal.done and each.rehearsal.against for each in client.fleet_status().executors
        )
    )
    shown = cli("rollout", "status").stdout
    for part in ("held back", "program smooth, node ", "cycle 2", "4.0", "2.0", "`baton rollout accept v2`"):
        assert part in shown
    assert cli("rollout", "accept").stdout.startswith("Accepted: v2 (build ")

    old.terminate()
    eventually(
        lambda: [(each.release, each.programs) for each in client.fleet_status().executors] == [("v2", 1)]
    )
    client.push("x", numbers([8]))
    assert values(client.watch("smooth", after=0, follow=False)) == [0, 4, 5]
    assert cli("rollout", "finalize").stdout.startswith("Nothing to finalize")


def test_status_says_what_is_in_the_way_and_lets_no_escape_through(nats_url, cli, client):
    escape = "\x1b[2J\x9b\r"
    members = [
        member("a", troubles={3: f"its journal is gone{escape}"}),
        member("b", f"v2{escape}", rehearsal=differing("v1", stored=f'"{escape}"')),
        member("c", "v0", misfit=f"the fleet has format 2{escape}"),
    ]
    with announced(nats_url, client, *members):
        shown = cli("rollout", "status").stdout
        standing = json.loads(cli("rollout", "status", "--json").stdout)
        refused = cli("rollout", "accept", escape, exits=2).stderr
        accepted = cli("rollout", "accept").stdout
    assert (shown + refused + accepted).replace("\n", "").isprintable()
    for part in (
        "4 programs, 50 cycles; 1 with no history left",
        "  program smooth, node average, value, cycle 7 (replayed cycles 3 to 9)\n",
        "    computed  2.5\n  and 2 more programs\n",
        "Executor a cannot load lane 3: its journal is gone",
        "Executor c does not fit: the fleet has format 2",
        "a release is held back",
    ):
        assert part in shown
    assert [each["state"] for each in standing["executors"]] == ["up", "held_back", "misfit"]
    assert standing["executors"][1]["rehearsal"]["differences"][0]["stored"] == f'"{escape}"'
    assert (standing["settled"], standing["finalize_open"]) == (False, False)


def test_status_shows_cordons_and_loads(nats_url, cli, client):
    busy = member("a", host="pod-a", cordoned=True, lanes={1: 1, 2: 1}, loads={1: 0.25, 2: 0.1})
    with announced(nats_url, client, busy, member("b")):
        _, first, second, *_ = cli("rollout", "status").stdout.splitlines()
        shown, _ = json.loads(cli("rollout", "status", "--json").stdout)["executors"]
    assert first.split()[2:8] == ["a", "up,", "cordoned", "2", "0", "35%"]
    assert second.split()[2:7] == ["b", "up", "0", "0", "-"]
    assert (shown["host"], shown["cordoned"], shown["loads"]) == ("pod-a", True, {"1": 0.25, "2": 0.1})


async def test_finalize_says_what_it_opened(nats_url, cli, client, store):
    await store.accord.change(lambda accord: replace(accord, vocabulary=accord.vocabulary[:-1]))
    assert "no executor is up" in cli("rollout", "finalize", exits=1).stderr
    with announced(nats_url, client, member("a")):
        assert "A finalize is open, so run `baton rollout finalize`" in cli("rollout", "status").stdout
        done = cli("rollout", "finalize").stdout
    assert f"Programs may now use {(await store.accord.read()).vocabulary[-1]}." in done


def test_finalize_brings_a_local_fleets_gateway_up_to_the_installed_code(start_up, tmp_path):
    installed = make_variant(tmp_path / "installed")
    start_up(tmp_path / "fleet", env={"PYTHONPATH": str(installed)})
    new_kind = "from baton.nodes.ema import Ema, node\n@node\nclass Smooth(Ema):\n    name = 'smooth'\n"
    alter(installed, Add("nodes/smooth.py", new_kind))
    assert baton("rollout").returncode == 0
    done = baton("rollout", "finalize", "--json")
    assert done.returncode == 0, done.stderr
    assert "the node type 'smooth'" in json.loads(done.stdout)["new_words"]
