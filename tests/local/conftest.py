import json
import subprocess

import pytest

from tests.local.processes import Up
from tests.support import BATON, PATIENCE_SECONDS, baton_environment


@pytest.fixture(autouse=True)
def state_folder(tmp_path_factory, monkeypatch):
    """So that no test finds the developer's own fleet, or is found by their commands."""
    folder = tmp_path_factory.mktemp("state")
    monkeypatch.setenv("XDG_STATE_HOME", str(folder))
    return folder


@pytest.fixture
def start_up(tmp_path):
    """Starts `baton up --json` in a process group of its own, and waits until it is ready."""
    started = []

    def start(directory, *flags, executors=1, env=None):
        log = tmp_path / f"up-{len(started)}.log"
        with log.open("w") as stderr:
            process = subprocess.Popen(
                [*BATON, "up", "--json", "--dir", directory, f"--executors={executors}", *map(str, flags)],
                env=baton_environment(**(env or {})),
                stdout=subprocess.PIPE,
                stderr=stderr,
                text=True,
                process_group=0,
            )
        started.append(process)
        line = process.stdout.readline()
        assert line, log.read_text()
        return Up(process, json.loads(line), log)

    yield start
    for process in started:
        process.kill()
        process.communicate(timeout=PATIENCE_SECONDS)
