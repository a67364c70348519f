import os
import socket
import stat

import nats
import pytest

from baton.cli.errors import Failure
from baton.cli.local.nats_server import Credentials, NatsServer
from tests.support import free_port


@pytest.mark.parametrize("end", [NatsServer.stop, NatsServer.kill])
async def test_data_and_port_outlive_the_process(nats_server, end):
    url = nats_server.url
    async with await nats.connect(url) as client:
        await client.jetstream().add_stream(name="KEPT", subjects=["kept"])
        await client.jetstream().publish("kept", b"tick")

    end(nats_server)
    nats_server.start()

    async with await nats.connect(url) as client:
        assert (await client.jetstream().get_msg("KEPT", 1)).data == b"tick"


def test_restart_replaces_the_process(nats_server):
    old, port = nats_server.process, nats_server.port
    nats_server.restart()
    assert old.poll() is not None
    assert nats_server.process.poll() is None
    assert nats_server.port == port


async def test_a_password_is_required_and_kept_private(tmp_path):
    with NatsServer(tmp_path, credentials=Credentials("baton", "open-sesame")) as server:
        async with await nats.connect(server.url) as client:
            assert client.is_connected
        with socket.create_connection(("127.0.0.1", server.port)) as stranger, stranger.makefile() as replies:
            stranger.sendall(b"CONNECT {}\r\n")
            assert "Authorization Violation" in replies.read()
        assert "open-sesame" not in f"{server.process.args} {server.log_path.read_text()}"
        assert stat.S_IMODE((tmp_path / "nats.conf").stat().st_mode) == 0o600


@pytest.mark.parametrize(("options", "syncs"), [({}, True), ({"sync_always": False}, False)])
def test_every_write_is_synced_unless_switched_off(tmp_path, options, syncs):
    with NatsServer(tmp_path, **options):
        assert ('"sync_interval": "always"' in (tmp_path / "nats.conf").read_text()) == syncs


def test_listens_on_the_given_port_of_loopback_in_any_directory(tmp_path):
    port, directory = free_port(), tmp_path / 'new "$dir" é'
    with NatsServer(directory, port=port) as server:
        assert f"Listening for client connections on 127.0.0.1:{port}" in server.log_path.read_text()
        assert (directory / "jetstream").is_dir()


def test_is_out_of_reach_of_the_terminal(nats_server):
    assert os.getpgid(nats_server.process.pid) != os.getpgid(0)


def test_a_port_in_use_is_named_even_if_nats_answers_there(nats_server, tmp_path):
    second = NatsServer(tmp_path, port=nats_server.port)
    with pytest.raises(Failure, match=f"Port {nats_server.port} is in use.*choose another"):
        second.start()
    assert second.process is None


def test_a_directory_in_use_is_refused(nats_server):
    with pytest.raises(Failure, match=rf"process {nats_server.process.pid}\) is already using"):
        NatsServer(nats_server.directory).start()


def test_a_file_in_place_of_the_directory_is_named(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(Failure, match=r"Cannot run nats-server in .*file: File exists"):
        NatsServer(tmp_path / "file").start()


def test_any_other_failure_quotes_the_log(tmp_path):
    (tmp_path / "jetstream").touch()
    with pytest.raises(Failure, match=r"(?s)stopped as it started: .*JetStream.*nats\.log"):
        NatsServer(tmp_path).start()
