"""Short runs of `python -m loadtest.chaos`."""

import json
import os
import subprocess
import sys

import pytest

from loadtest.chaos import sandbox
from loadtest.chaos.faults import KINDS
from tests.local.processes import children, survivors
from tests.support import ROOT, baton_environment


def chaos(folder, *arguments):
    command = [sys.executable, "-m", "loadtest.chaos", "--json", *arguments]
    streams = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    return subprocess.Popen(command, cwd=ROOT, env=baton_environment(TMPDIR=str(folder)), **streams)


def passed(run):
    try:
        out, log = run.communicate()
    finally:
        run.terminate()
    assert run.returncode == 0, log + out
    figures = json.loads(out)
    assert figures["outputs"]["stored"] == figures["outputs"]["expected"] > 0
    return figures


@pytest.mark.timeout(600)
def test_every_kind_of_fault_leaves_every_output_intact(tmp_path):
    kinds = [kind.name for kind in KINDS if not (kind.needs_sandbox and sandbox.obstacle())]
    figures = passed(chaos(tmp_path, f"--faults={len(kinds)}"))
    assert figures["faults_by_kind"] == dict.fromkeys(kinds, 1)
    assert not list(tmp_path.glob("baton-chaos-*"))


@pytest.mark.parametrize("arguments", [[], ["--loopback"]], ids=["as allowed", "loopback"])
def test_sigterm_leaves_no_process_file_or_network_behind(tmp_path, arguments):
    devices = os.listdir("/sys/class/net")
    with chaos(tmp_path, "--only=executor frozen long", *arguments) as run:
        try:
            first_line = run.stderr.readline()
            assert "1 of 500" in run.stderr.readline()
            started = children(run)
        finally:
            run.terminate()
        run.communicate()
    assert run.returncode == 1
    assert ("no partitions and no full disk" in first_line) == bool(arguments or sandbox.obstacle())
    assert len(started) >= 8
    assert not [started[pid] for pid in survivors(started)]
    assert not list(tmp_path.glob("baton-chaos-*"))
    assert os.listdir("/sys/class/net") == devices
