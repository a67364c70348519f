"""The log as JSON, which holds no secret."""

import json
import socket
import subprocess
import sys
from datetime import datetime

import grpc
import pytest

from baton.cli.local.nats_server import Credentials, NatsServer
from baton.sdk.client import Client
from baton.sdk.errors import TokenError
from tests.gateway.fleet import TOKEN, echo
from tests.support import baton, eventually, free_port
from tests.support.certificates import certificate

PASSWORD = "hunter2"
JSON = {"BATON_LOG_FORMAT": "json", "BATON_RELEASE": 'v2 "%s"\n'}
LOGIN = {"BATON_NATS_USER": "me", "BATON_NATS_PASSWORD": PASSWORD}


@pytest.fixture
def nats_server(tmp_path):
    with NatsServer(tmp_path, credentials=Credentials("me", PASSWORD)) as server:
        yield server


@pytest.fixture
def nats_url(nats_server):
    return f"127.0.0.1:{nats_server.port}"


def lines(text, role):
    assert PASSWORD not in text
    assert TOKEN not in text
    parsed = [json.loads(line) for line in text.splitlines()]
    for line in parsed:
        assert (line["role"], line["release"]) == (role, JSON["BATON_RELEASE"])
        assert datetime.fromisoformat(line["time"]).tzinfo
        assert {"level", "message", "id"} < line.keys()
    return parsed


def test_every_line_from_start_to_end_is_an_object(fleet, nats_server):
    executor, log = fleet.spawn("executor", env=JSON | LOGIN)
    gateway = fleet.gateway(env=JSON | LOGIN)
    fleet.client(gateway).submit([echo()])
    with Client(gateway.address, f"{TOKEN}x") as stranger, pytest.raises(TokenError):
        stranger.list()
    eventually(lambda: "lanes taken" in log.read_text())
    nats_server.restart()
    for process, path, role in ((executor, log, "executor"), (gateway.process, gateway.log, "gateway")):
        eventually(lambda path=path: "connected to NATS again" in path.read_text())
        process.terminate()
        assert process.wait() == 0
        assert {"INFO", "WARNING"} <= {line["level"] for line in lines(path.read_text(), role)}


def test_a_failed_handshake_adds_no_other_kind_of_line(fleet, tmp_path):
    chain, key = certificate(tmp_path)
    trust = grpc.ssl_channel_credentials(chain.read_bytes())
    gateway = fleet.gateway("--tls-cert", chain, "--tls-key", key, credentials=trust, env=JSON | LOGIN)
    with socket.create_connection(("127.0.0.1", gateway.port)) as plain:
        plain.sendall(b"GET / HTTP/1.1\r\n\r\n")
        plain.recv(1)
    gateway.process.terminate()
    assert gateway.process.wait() == 0
    assert lines(gateway.log.read_text(), "gateway")


@pytest.mark.parametrize(
    ("url", "env", "status", "complaint"),
    [
        ("{live}", LOGIN | {"BATON_NATS_PASSWORD": f"{PASSWORD}x"}, 1, "refused the credentials"),
        (f"nats://me:{PASSWORD}@{{dead}}", {"BATON_NATS_WAIT": "0s"}, 1, "cannot reach NATS"),
        ("{live}", LOGIN | {"BATON_ADMIN_TOKEN": f"{TOKEN}é"}, 2, "printable ASCII"),
    ],
)
def test_a_fatal_error_is_one_too(nats_url, url, env, status, complaint):
    url = url.format(live=nats_url, dead=f"127.0.0.1:{free_port()}")
    env = {"BATON_NATS": url, "BATON_ADMIN_TOKEN": TOKEN} | JSON | env
    result = baton("gateway", "--listen", "127.0.0.1:0", env=env)
    (line,) = lines(result.stderr, "gateway")
    assert (result.returncode, line["level"], complaint in line["message"]) == (status, "CRITICAL", True)


def test_fields_warnings_and_uncaught_errors_are_too():
    script = """if True:
        import logging, threading, warnings
        from baton.cli.logs import start_log
        start_log("json", {"role": "test"})
        logging.info("%s", '"}\\n{%d', extra={"lane": 3})
        warnings.warn("beware")
        thread = threading.Thread(target=lambda: 1 / 0)
        thread.start()
        thread.join()
        raise KeyError
    """
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    text, warning, in_thread, fatal = map(json.loads, result.stderr.splitlines())
    assert (text["message"], text["lane"]) == ('"}\n{%d', 3)
    assert "beware" in warning["message"]
    assert "ZeroDivisionError" in in_thread["exception"]
    assert (fatal["level"], fatal["exception"].splitlines()[-1], result.returncode) == (
        "CRITICAL",
        "KeyError",
        1,
    )
