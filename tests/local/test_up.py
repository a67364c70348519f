import json
import os
import signal
import socket
import stat

import pytest

from baton.cli.local.discovery import find_local_fleet
from baton.cli.local.supervisor import FIRST_WAIT_SECONDS, HEALTHY_SECONDS, LONGEST_WAIT_SECONDS, Backoff
from tests.local.processes import children, survivors
from tests.local.total import submit_total, total_after
from tests.support import PATIENCE_SECONDS, baton, eventually, eventually_async, free_port


@pytest.mark.parametrize(
    ("ending", "status"), [(signal.SIGINT, 0), (signal.SIGTERM, 0), (signal.SIGKILL, -signal.SIGKILL)]
)
async def test_keeps_its_data_ports_and_credentials_however_it_ends(start_up, tmp_path, ending, status):
    first = start_up(tmp_path / "fleet")
    submit_total(tmp_path)
    assert await total_after(first, 5, seq=1) == 5
    started = children(first.process)

    os.killpg(first.process.pid, ending)  # as a terminal sends it
    assert first.process.wait(PATIENCE_SECONDS) == status
    assert first.process.stdout.read() == ""
    await eventually_async(lambda: not survivors(started))
    assert find_local_fleet() is None
    if status == 0:
        assert "draining; lanes held: 1" in (tmp_path / "fleet/logs/executor-1.log").read_text()

    second = start_up(tmp_path / "fleet")
    assert second.ready == first.ready
    assert await total_after(second, 2, seq=2) == 7


async def test_is_private(start_up, tmp_path):
    up = start_up(tmp_path / "fleet")
    assert up.ready.keys() == {"gateway", "nats", "ingest", "console", "token"}
    assert up.ready["gateway"].startswith("127.0.0.1:")
    credentials, address = up.ready["nats"].split("@")
    assert address.startswith("127.0.0.1:")
    for path in (tmp_path / "fleet", *(tmp_path / "fleet").iterdir()):
        assert stat.S_IMODE(path.stat().st_mode) & 0o077 == 0, path
    visible = " ".join(children(up.process).values()) + up.log.read_text()
    assert up.ready["token"] not in visible
    assert credentials.rpartition(":")[2] not in visible
    assert "refused the credentials" in baton("executor", "--nats", address).stderr
    assert (
        json.loads((tmp_path / "fleet/nats/nats.conf").read_text())["jetstream"]["sync_interval"] == "always"
    )


def test_a_second_fleet_needs_a_directory_of_its_own_and_no_port_flags(start_up, tmp_path):
    first = start_up(tmp_path / "first")
    refused = baton("up", "--dir", tmp_path / "first")
    assert refused.returncode == 1
    assert f"already running in {tmp_path / 'first'} (process {first.process.pid})" in refused.stderr

    second = start_up(tmp_path / "second")
    assert find_local_fleet().gateway == second.ready["gateway"] != first.ready["gateway"]
    assert first.ready["gateway"] in second.log.read_text()
    assert baton("ls", "--server", first.ready["gateway"]).returncode == 0


@pytest.mark.parametrize("flag", ["--port", "--nats-port"])
def test_a_port_in_use_is_named(tmp_path, flag):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        refused = baton("up", "--dir", tmp_path, flag, port)
    assert refused.returncode == 1
    assert refused.stderr.startswith(f"{flag} {port}: the port is in use")


def test_gives_up_a_port_of_last_time_that_is_taken(start_up, tmp_path):
    port = free_port()
    first = start_up(tmp_path / "fleet", "--port", port)
    assert first.ready["gateway"] == f"127.0.0.1:{port}"
    first.process.terminate()
    first.process.wait(PATIENCE_SECONDS)
    with socket.create_server(("127.0.0.1", port)):
        second = start_up(tmp_path / "fleet")
    assert second.ready["gateway"] != first.ready["gateway"]
    assert f"port {port}" in second.log.read_text()


def test_damaged_settings_are_named_and_left_alone(tmp_path):
    (tmp_path / "fleet.json").write_text('{"token": ""}')
    refused = baton("up", "--dir", tmp_path)
    assert refused.returncode == 2
    assert refused.stderr.startswith(f"{tmp_path / 'fleet.json'}: ")
    assert (tmp_path / "fleet.json").read_text() == '{"token": ""}'


async def test_restarts_whatever_dies(start_up, tmp_path):
    up = start_up(tmp_path / "fleet")
    submit_total(tmp_path)
    for seq, command in enumerate(["baton executor", "nats-server", "baton gateway"], 1):
        (pid,) = children(up.process, command)
        os.kill(pid, signal.SIGKILL)
        eventually(lambda seq=seq: up.log.read_text().count("is running again") == seq)
        assert await total_after(up, 1, seq) == seq
    assert "total" in baton("ls").stdout


def test_waits_grow_while_a_process_keeps_dying_and_shrink_once_it_has_lasted():
    backoff, waits = Backoff(), []
    for now in range(10):
        waits.append(backoff.schedule(now))
        backoff.restarted(now)
    assert waits[:3] == [FIRST_WAIT_SECONDS, 2 * FIRST_WAIT_SECONDS, 4 * FIRST_WAIT_SECONDS]
    assert waits[-1] == LONGEST_WAIT_SECONDS
    assert backoff.schedule(10 + HEALTHY_SECONDS) == FIRST_WAIT_SECONDS
