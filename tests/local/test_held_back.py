"""`baton up` and `baton rollout` with installed code that the fleet will not let run."""

import json
import os
import signal

import pytest

from baton.cli.errors import Failure
from baton.cli.local import children as local_children
from baton.cli.local.fleet import LocalFleet
from baton.cli.local.variants import Replace, alter, make_variant
from tests.local.processes import children
from tests.local.total import submit_total, total_after
from tests.support import PATIENCE_SECONDS, baton, eventually

SLIP = Replace("nodes/ema.py", "2.0 / (n + 1)", "2.0 / n")
FIX = Replace(SLIP.file, SLIP.new, f"({SLIP.old})")
SMOOTH = "name: smooth\nnodes: {x: {type: feed, subject: x}, mean: {type: ema, x: $x, n: 4}}"


@pytest.fixture
def installed(tmp_path):
    return make_variant(tmp_path / "installed")


@pytest.fixture
def start(start_up, tmp_path, installed):
    return lambda executors: start_up(
        tmp_path / "fleet", executors=executors, env={"PYTHONPATH": str(installed)}
    )


async def make_history(up, folder):
    (folder / "smooth.yaml").write_text(SMOOTH)
    assert baton("submit", folder / "smooth.yaml").returncode == 0
    submit_total(folder)
    assert await total_after(up, 1, seq=1) == 1
    assert await total_after(up, 4, seq=2) == 5


def releases(up):
    commands = children(up.process, "baton executor").values()
    return sorted(command.partition("--release=")[2].split()[0] for command in commands)


def refused_rollout(release):
    rolled = baton("rollout", "--release", release)
    assert rolled.returncode == 1
    assert f"({release}) is held back, as " in rolled.stderr
    return rolled.stderr


def stop(up):
    up.process.terminate()
    assert up.process.wait(PATIENCE_SECONDS) == 0


async def test_a_rollout_that_computes_differently_waits_to_be_accepted(start, installed, tmp_path):
    up = start(executors=2)
    await make_history(up, tmp_path)
    old = children(up.process)

    alter(installed, SLIP)
    told = refused_rollout("v2")
    for words in (
        "smooth, node mean",
        "stored 2.2, computed 2.5",
        "go on serving",
        "accept`",
        "fix the code",
    ):
        assert words in told
    assert old.keys() < children(up.process).keys()
    assert await total_after(up, 2, seq=3) == 7
    assert "smooth" in baton("rollout", "status").stdout

    (held,) = children(up.process, "--release=v2")
    os.kill(held, signal.SIGKILL)
    eventually(lambda: up.log.read_text().count("(v2) is held back") == 2)

    assert baton("rollout", "accept").returncode == 0
    eventually(lambda: "(2 of 2 replaced)" in up.log.read_text())
    assert releases(up) == ["v2", "v2"]
    assert await total_after(up, 1, seq=4) == 8


async def test_a_new_rollout_replaces_the_executor_that_is_held_back(start, installed, tmp_path):
    up = start(executors=1)
    await make_history(up, tmp_path)
    alter(installed, SLIP)
    refused_rollout("v2")
    refused_rollout("v3")
    assert releases(up)[1:] == ["v3"]

    alter(installed, FIX)
    assert json.loads(baton("rollout", "--json", "--release=v4").stdout)["replaced"] == 1
    assert releases(up) == ["v4"]
    assert await total_after(up, 2, seq=3) == 7


async def test_comes_up_with_code_that_computes_differently_and_runs_once_accepted(
    start, installed, tmp_path
):
    await make_history(up := start(executors=1), tmp_path)
    stop(up)
    alter(installed, SLIP)
    up = start(executors=2)
    eventually(lambda: "No program is running: " in up.log.read_text())
    assert "it computes differently: program smooth" in up.log.read_text()
    executors = children(up.process, "baton executor")

    (gateway,) = children(up.process, "baton gateway")
    os.kill(gateway, signal.SIGKILL)
    eventually(lambda: "gateway is running again" in up.log.read_text())

    assert baton("rollout", "accept").returncode == 0
    assert await total_after(up, 2, seq=3) == 7
    assert children(up.process, "baton executor") == executors
    assert up.log.read_text().count("No program is running") == 1


async def test_comes_up_with_code_that_does_not_fit_and_a_rollout_mends_it(start, installed, tmp_path):
    await make_history(up := start(executors=1), tmp_path)
    stop(up)
    too_old = Replace("protocol/formats.py", "accord.writes > newest()", "accord.writes >= newest()")
    alter(installed, too_old)
    up = start(executors=1)
    eventually(lambda: "No program is running: " in up.log.read_text())
    told = refused_rollout("v2")
    assert "the fleet has format" in told
    assert "no program is running" in told
    assert "accept" not in told

    alter(installed, Replace(too_old.file, too_old.new, too_old.old))
    assert baton("rollout", "--release=v3").returncode == 0
    assert releases(up) == ["v3"]
    assert await total_after(up, 2, seq=3) == 7
    assert baton("ls").returncode == 0


def test_a_rehearsal_has_a_time_limit_of_its_own(tmp_path, monkeypatch):
    endless = Replace("protocol/differences.py", "return None if self.done else ", "return ")
    with LocalFleet(tmp_path, executors=0, sync_always=False) as fleet:
        executor = fleet.launch_executor("slow", make_variant(tmp_path / "slow", endless))
        reminders = []

        def remind():
            reminders.append(executor.process.poll())
            monkeypatch.setattr(
                local_children, "START_SECONDS" if len(reminders) < 3 else "REHEARSAL_SECONDS", 0
            )

        monkeypatch.setattr(local_children, "_REMINDER_SECONDS", 0)
        with pytest.raises(Failure, match="was not ready in 0 s"):
            executor.wait_until_ready(remind)
    assert reminders == [None] * 3
