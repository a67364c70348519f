"""Ways into NATS, and what is said of wrong ones."""

import base64
import json
import secrets

import nkeys
import pytest
from click.testing import CliRunner

from baton.cli.backup import backup
from baton.cli.local.nats_server import NatsServer
from baton.store import Store
from baton.store.access import Access, without_credentials
from baton.store.errors import StoreError, UnusableError
from tests.support import baton
from tests.support.certificates import certificate


@pytest.mark.parametrize("password", ["hunter2", "hun/ter2", "hun,ter2", "hun@ter2", "hun#ter2", "hun\nter2"])
async def test_no_password_in_a_url_is_shown(password):
    url = f"nats://me:{password}@127.0.0.1:port"
    assert without_credentials(f"{url},{url}") == "nats://127.0.0.1:port,nats://127.0.0.1:port"
    with pytest.raises(StoreError) as raised:
        await Store.open(url, "test", patience=0)
    assert not any(part in f"{raised.value} {Access(url, 'me', password)!r}" for part in ("hun", "ter2"))


@pytest.mark.parametrize(
    ("variables", "complaint"),
    [
        ({"USER": "me"}, "go together"),
        ({"PASSWORD": "hunter2"}, "go together"),
        ({"USER": "me", "PASSWORD": "hunter2", "CREDS": __file__}, "only one of"),
        ({"CREDS": __file__}, "not a NATS credentials file"),
        ({"CA": __file__}, "not a file of PEM certificates"),
        ({"CA": "absent.pem"}, "does not exist"),
        ({"WAIT": "5"}, "a duration is a number and a unit"),
    ],
)
def test_bad_settings_are_refused_at_once(nats_url, tmp_path, variables, complaint):
    env = {f"BATON_NATS_{name}": value for name, value in variables.items()}
    result = CliRunner().invoke(backup, [str(tmp_path / "backup"), "--nats", nats_url], env=env)
    assert (result.exit_code, complaint in result.stderr, "hunter2" in result.output) == (2, True, False)


async def test_with_an_authority_a_server_without_tls_is_refused(nats_url, tmp_path):
    with pytest.raises(StoreError, match="cannot speak TLS"):
        await Store.open(Access(nats_url, ca=certificate(tmp_path).chain), "test", patience=0)


def new_key(kind):
    seed = nkeys.encode_seed(secrets.token_bytes(32), kind)
    return nkeys.from_seed(seed)


def jwt(issuer, subject, **claims):
    def encoded(data):
        return base64.urlsafe_b64encode(data).rstrip(b"=")

    body = {
        "iss": issuer.public_key.decode(),
        "sub": subject.public_key.decode(),
        "nats": claims | {"version": 2},
    }
    signed = b".".join(
        encoded(json.dumps(each).encode()) for each in ({"typ": "JWT", "alg": "ed25519-nkey"}, body)
    )
    return (signed + b"." + encoded(issuer.sign(signed))).decode()


async def test_a_credentials_file_lets_it_in(tmp_path, monkeypatch):
    operator, user = new_key(nkeys.PREFIX_BYTE_OPERATOR), new_key(nkeys.PREFIX_BYTE_USER)
    system, account = (new_key(nkeys.PREFIX_BYTE_ACCOUNT) for _ in range(2))
    unlimited = dict.fromkeys(["subs", "data", "payload"], -1)
    limits = unlimited | dict.fromkeys(["conn", "mem_storage", "disk_storage", "streams", "consumer"], -1)
    (creds := tmp_path / "user.creds").write_text(
        f"-----BEGIN NATS USER JWT-----\n{jwt(account, user, type='user', **unlimited)}\n"
        "------END NATS USER JWT------\n"
        f"-----BEGIN USER NKEY SEED-----\n{user.seed.decode()}\n------END USER NKEY SEED------\n"
    )
    server = NatsServer(tmp_path)
    settings = server._settings() | {
        "operator": jwt(operator, operator, type="operator"),
        "system_account": system.public_key.decode(),
        "resolver": "MEMORY",
        "resolver_preload": {
            system.public_key.decode(): jwt(operator, system, type="account"),
            account.public_key.decode(): jwt(operator, account, type="account", limits=limits),
        },
    }
    monkeypatch.setattr(server, "_settings", lambda: settings)
    with server:
        with pytest.raises(UnusableError, match="refused the credentials"):
            await Store.open(server.url, "test")
        await (await Store.open(Access(server.url, creds=creds), "test")).close()
        result = baton(
            "backup", tmp_path / "backup", "--nats", server.url, env={"BATON_NATS_CREDS": str(creds)}
        )
    assert result.returncode == 0, result.stderr
