import grpc
import pytest

from baton.cli.local.discovery import LocalAccess, advertised
from baton.sdk.channel import open_channel
from tests.gateway.fleet import TOKEN
from tests.support import baton, free_port
from tests.support.certificates import certificate as make_certificate


def test_an_unreachable_gateway_is_named():
    server = f"127.0.0.1:{free_port()}"
    for command in (["ls"], ["watch", "echo"]):
        result = baton(*command, "--server", server, "--token", TOKEN)
        assert result.returncode == 1
        assert result.stderr.startswith(f"cannot reach the gateway at {server} (Connection refused")


def test_a_wrong_token_is_named_and_not_shown(gateway):
    result = baton("ls", "--server", gateway.address, "--token", "guess")
    advice = "refused the token; check --token or BATON_TOKEN"
    assert (result.returncode, result.stderr) == (1, f"the gateway at {gateway.address} {advice}\n")


@pytest.mark.parametrize(
    ("server", "token"), [("127.0.0.1", "t"), ("http://127.0.0.1:1", "t"), ("127.0.0.1:1", "té")]
)
def test_a_malformed_server_or_token_exits_2(server, token):
    result = baton("ls", "--server", server, "--token", token)
    assert (result.returncode, len(result.stderr.splitlines())) == (2, 1)


def test_the_local_fleet_is_found_and_its_token_goes_nowhere_else(fleet, gateway):
    assert "baton up" in baton("ls").stderr
    with advertised(LocalAccess(gateway.address, TOKEN, "unused")):
        assert baton("ls", "--json").stdout == "[]\n"
        other = baton("ls", "--server", fleet.gateway().address)  # it would accept that token
    assert (other.returncode, other.stderr.startswith("there is no token for")) == (2, True)


def test_loopback_goes_through_no_proxy(access):
    proxy = f"http://127.0.0.1:{free_port()}"
    env = {"grpc_proxy": proxy, "https_proxy": proxy, "no_proxy": "", "no_grpc_proxy": ""}
    assert baton("ls", "--json", env=access | env).stdout == "[]\n"


@pytest.mark.parametrize(
    ("server", "insecure", "uses_tls"),
    [
        ("127.0.0.1:1", False, False),
        ("[::1]:1", False, False),
        ("localhost:1", False, False),
        ("localhost.invalid:1", False, True),
        ("127.0.0.1.invalid:1", False, True),
        ("192.0.2.1:1", False, True),
        ("192.0.2.1:1", True, False),
    ],
)
def test_plain_text_stays_on_this_machine_unless_allowed(monkeypatch, server, insecure, uses_tls):
    monkeypatch.setattr(grpc, "secure_channel", lambda *_: "tls")
    monkeypatch.setattr(grpc, "insecure_channel", lambda *_: "plain")
    assert open_channel(server, None, insecure) == ("tls" if uses_tls else "plain", uses_tls)


def test_tls(fleet, tmp_path):
    certificate, key = make_certificate(tmp_path)
    trust = grpc.ssl_channel_credentials(certificate.read_bytes())
    gateway = fleet.gateway("--tls-cert", certificate, "--tls-key", key, credentials=trust)
    ls = ("ls", "--json", "--server", gateway.address, "--token", TOKEN)
    assert baton(*ls, "--ca", certificate).stdout == "[]\n"
    assert "needs --ca" in baton(*ls).stderr
    assert baton(*ls, "--ca", key).returncode == 2

    serve = ("gateway", "--nats", fleet.nats_url, "--listen", "127.0.0.1:0", "--tls-cert", key)
    assert "go together" in baton(*serve, env={"BATON_ADMIN_TOKEN": TOKEN}).stderr
    assert "not a PEM certificate" in baton(*serve, "--tls-key", key, env={"BATON_ADMIN_TOKEN": TOKEN}).stderr
