"""SIGTERM ends an executor with status 0, whenever and however often it comes."""

import signal
import socket
import subprocess
from pathlib import Path

import pytest

from tests.fleet.user import counting
from tests.support import BATON, eventually

pytestmark = pytest.mark.skipif(not Path("/proc/self/status").exists(), reason="reads signal masks in /proc")


def handles_sigterm(process):
    status = dict(line.split(":", 1) for line in Path(f"/proc/{process.pid}/status").read_text().splitlines())
    return int(status["SigCgt"], 16) >> (signal.SIGTERM - 1) & 1


def status_after_many_sigterms(process):
    eventually(lambda: process.terminate() or process.poll() is not None)
    return process.returncode


def test_while_it_is_being_imported(nats_url):
    with subprocess.Popen([*BATON, "executor", "--nats", nats_url]) as process:
        eventually(lambda: handles_sigterm(process))
        assert status_after_many_sigterms(process) == 0


def test_while_it_waits_for_nats():
    with socket.create_server(("127.0.0.1", 0)) as silent:
        url = f"nats://127.0.0.1:{silent.getsockname()[1]}"
        with subprocess.Popen([*BATON, "executor", "--nats", url]) as process, silent.accept()[0]:
            assert status_after_many_sigterms(process) == 0


def test_while_it_drains(fleet, user):
    user.submit(counting("p", "x"))
    user.send("x", 1)
    user.outputs("p", 1)
    assert status_after_many_sigterms(fleet.executors[0].process) == 0
