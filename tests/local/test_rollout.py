import json

import pytest

from baton.cli.rollout import standing_of
from baton.v1 import baton_pb2 as pb
from tests.local.processes import children
from tests.local.total import submit_total, total_after
from tests.support import baton, eventually


def settled_releases():
    standing = json.loads(baton("rollout", "status", "--json").stdout)
    return standing["settled"] and standing["releases"]


async def test_replaces_every_executor_and_programs_keep_their_state(start_up, tmp_path):
    up = start_up(tmp_path / ("too-long-for-a-socket-" * 6), executors=2)
    submit_total(tmp_path)
    assert await total_after(up, 5, seq=1) == 5
    before = children(up.process, "baton executor")

    rolled = baton("rollout", "--release", "v2", cwd="/")
    assert rolled.returncode == 0, rolled.stderr
    steps = [line.split(maxsplit=2) for line in rolled.stdout.splitlines() if "rehearsing" not in line][:4]
    assert [(name, step) for name, _, step in steps] == [
        ("executor-3", "is starting"),
        ("executor-3", "is ready"),
        ("executor-1", "is handing its lanes over"),
        ("executor-1", "has left (1 of 2 replaced)"),
    ]
    assert not before.keys() & children(up.process).keys()
    assert eventually(settled_releases) == {"v2": 2}
    assert await total_after(up, 2, seq=2) == 7
    shown = baton("rollout", "status").stdout.splitlines()
    assert [line.split()[0] for line in shown] == ["RELEASE", "v2", "v2", "Settled:"]


def test_finds_the_fleet_by_its_server_or_its_directory(start_up, tmp_path):
    wanted, newer = start_up(tmp_path / "wanted"), start_up(tmp_path / "newer")
    untouched = children(newer.process)
    access = {"BATON_SERVER": wanted.ready["gateway"], "BATON_TOKEN": wanted.ready["token"]}
    for flags, env in (([], access), (["--dir", tmp_path / "wanted"], {})):
        before = children(wanted.process, "baton executor")
        result = json.loads(baton("rollout", "--json", *flags, env=env).stdout)
        (command,) = children(wanted.process, "baton executor").values()
        assert result["replaced"] == 1
        assert result["release"] in command
        assert not before.keys() & children(wanted.process).keys()
    assert children(newer.process) == untouched


async def test_a_release_that_cannot_start_leaves_the_old_one_serving(start_up, tmp_path):
    (installed := tmp_path / "installed").mkdir()
    up = start_up(tmp_path / "fleet", env={"PYTHONPATH": str(installed)})
    submit_total(tmp_path)
    before = children(up.process)

    (installed / "uvloop.py").write_text("raise ImportError('a broken release')")
    rolled = baton("rollout")
    assert rolled.returncode == 1
    assert "ImportError: a broken release" in rolled.stderr
    assert "0 of 1 executors were replaced" in rolled.stderr
    assert children(up.process) == before
    assert await total_after(up, 5, seq=1) == 5

    (installed / "uvloop.py").unlink()
    assert baton("rollout").returncode == 0


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        ([], 1, "No fleet is running here"),
        (["--server", "elsewhere.invalid:7400"], 1, "is not one that `baton up` is running here"),
        (["--dir", "."], 1, "Is `baton up` running there?"),
        (["--release", "two words"], 2, "--release: a name is"),
        (["--json", "status"], 2, "give the options after 'status'"),
    ],
)
def test_says_why_it_cannot(tmp_path, arguments, status, message):
    refused = baton("rollout", *arguments, cwd=tmp_path)
    assert refused.returncode == status
    assert message in refused.stderr


def test_status_names_all_that_keeps_a_fleet_from_being_settled():
    old = pb.Executor(id="a", release="v1", draining=True, lanes=[1, 2], offered_lanes=[2])
    new = pb.Executor(id="b", release="v2", shadowed_lanes=[2, 3])
    standing = standing_of(pb.GetFleetStatusResponse(executors=[old, new], lanes=3, unowned_lanes=[3]))
    assert not standing["settled"]
    assert standing["unsettled_because"] == [
        "several releases are running",
        "an executor is draining",
        "lanes on the move: 2 3",
        "lanes with no owner: 3",
    ]
    assert standing_of(pb.GetFleetStatusResponse())["unsettled_because"] == ["no executor is up"]
