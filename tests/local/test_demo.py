import json
import signal
import subprocess

import pytest
from click.testing import CliRunner

from baton.cli.demo import demo, release, traffic
from baton.cli.local.discovery import find_local_fleet
from tests.local.processes import children, survivors
from tests.support import BATON, PATIENCE_SECONDS, SHARED_DATA, baton, baton_environment, needs_shared_data


def test_replaces_every_executor_and_leaves_nothing_behind(tmp_path):
    elsewhere = {"BATON_SERVER": "not-this-fleet", "BATON_TOKEN": "x", "BATON_REPLICAS": "3"}
    run = baton("demo", cwd=tmp_path, env={"TMPDIR": str(tmp_path)} | elsewhere)
    assert run.returncode == 0, run.stdout + run.stderr
    for told in (
        "green-2 joins",
        "blue-2 has left",
        " moves from ",
        "alert: ",
        "ticks sent",
        "Longest pause",
        "red is refused",
        ", computed ",
        "refused, 0 journal records written",
    ):
        assert told in run.stdout
    assert "10,000 sent, 0 lost, 0 doubled" in run.stdout
    assert "8 of 8 handed over" in run.stdout
    assert "\x1b" not in run.stdout
    assert list(tmp_path.iterdir()) == []


@needs_shared_data
def test_streams_a_real_series():
    run = baton("demo", "--json", "--input", SHARED_DATA / "machine_temperature_system_failure.csv")
    assert run.returncode == 0, run.stdout + run.stderr
    verdict = json.loads(run.stdout)
    assert verdict["ticks"]["sent"] > 22_695
    assert verdict["ticks"]["lost"] == verdict["ticks"]["doubled"] == 0
    assert verdict["outputs"]["stored"] == verdict["outputs"]["expected"] > verdict["ticks"]["sent"]
    assert "out of time order" in run.stderr


def test_refuses_the_bad_release_even_on_a_flat_series(tmp_path, monkeypatch):
    monkeypatch.setattr(traffic, "SECONDS", 3)
    monkeypatch.setattr("baton.cli.demo.interrupt_once", lambda: None)
    (path := tmp_path / "flat.csv").write_text("time,value\n2020-01-01,0")
    run = CliRunner().invoke(demo, ["--json", "--input", str(path)])
    assert run.exit_code == 0, run.output
    bad_release = json.loads(run.stdout)["bad_release"]
    assert (bad_release["caught"], bad_release["journal_records"]) == (True, 0)
    assert bad_release["difference"]["node"] == "coverage"
    assert bad_release["difference"]["stored"] != bad_release["difference"]["computed"]


def test_exits_1_if_outputs_differ_or_the_bad_release_gets_through(tmp_path, monkeypatch):
    monkeypatch.setattr(release, "SLIP", release.SLIP._replace(new=f"({release.SLIP.old})"))
    baton_run = release._baton_run
    monkeypatch.setattr(release, "_baton_run", lambda *given: baton_run(*given)[:-1])
    monkeypatch.setattr(traffic, "SECONDS", 3)
    monkeypatch.setattr("baton.cli.demo.interrupt_once", lambda: None)
    # Late rows, equal stamps, and a gap that timers fall into.
    rows = [f"{1_600_000_000 + 60 * minute},{minute % 7},x" for minute in (0, 1, 2, 2, 5, 3, 6, 7, 8, 40, 41)]
    (path := tmp_path / "odd.csv").write_text("\n".join(["time,load,note", *rows]))
    run = CliRunner().invoke(demo, ["--json", "--input", str(path), "--column", "load", "--file-order"])
    assert run.exit_code == 1
    *faults, written = json.loads(run.stdout)["faults"]
    assert faults == ["outputs wrong: 1", "the bad release was not caught"]
    assert written.startswith("journal records written by the bad release: ")


def test_cleans_up_when_it_is_interrupted_in_the_release(tmp_path):
    environment = baton_environment(TMPDIR=str(tmp_path))
    with subprocess.Popen(
        [*BATON, "demo"], env=environment, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
    ) as process:
        assert any("green-1 joins" in line for line in process.stdout)
        started = children(process)
        assert find_local_fleet() is None
        process.send_signal(signal.SIGINT)
        assert "Traceback" not in process.communicate(timeout=2 * PATIENCE_SECONDS)[0]
    assert process.returncode == 130
    assert not survivors(started)
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize(
    ("content", "flags", "cause"),
    [
        (None, [], "bad.csv: No such file"),
        ("time,value\n", [], "no values to stream"),
        ("time,value\n2024-01-01,1\n2024-01-02,high\n", [], "bad.csv:3: "),
        ("time,open,close\n2024-01-01,1,2\n", [], "--column"),
        ("time,open,close\n2024-01-01,1,2\n", ["--column", "clse"], "Did you mean 'close'?"),
    ],
)
def test_a_bad_file_fails_before_anything_starts(tmp_path, content, flags, cause):
    if content is not None:
        (tmp_path / "bad.csv").write_text(content)
    run = baton("demo", "--input", "bad.csv", *flags, cwd=tmp_path)
    assert (run.returncode, run.stdout) == (2, "")
    assert cause in run.stderr
