"""Secrets, certificates, network policies, and the operator's own NATS."""

import base64
import contextlib
import ssl

import pytest

from tests.chart.helm import environment, pods, render, secret_files, selected
from tests.support import needs_program

pytestmark = needs_program("helm")


def generated():
    extra = {"extraNames": ["baton.example.com", "192.0.2.7", "2001:db8::7"]}
    return render(existingSecrets={}, gateway=extra)


def secrets(objects):
    return {
        name: {key: base64.b64decode(value).decode() for key, value in each["data"].items()}
        for (kind, name), each in objects.items()
        if kind == "Secret"
    }


def shake_hands(secret, authority, host, folder):
    (folder / "server.pem").write_text(secret["tls.crt"] + secret["tls.key"])
    serving = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    serving.load_cert_chain(folder / "server.pem")
    calling = ssl.create_default_context(cadata=authority)
    calling.verify_flags |= ssl.VERIFY_X509_STRICT  # the default from Python 3.13 on
    up, down = ssl.MemoryBIO(), ssl.MemoryBIO()
    client = calling.wrap_bio(down, up, server_hostname=host)
    for side in (client, serving.wrap_bio(up, down, server_side=True)):
        with contextlib.suppress(ssl.SSLWantReadError):
            side.do_handshake()
    client.do_handshake()
    return client.getpeercert()


@pytest.mark.parametrize(
    ("secret", "hosts"),
    [
        (
            "baton-tls",
            "baton-gateway baton-gateway.prod.svc localhost baton.example.com 192.0.2.7 2001:db8::7",
        ),
        ("baton-nats-tls", "baton-nats baton-nats.prod.svc.cluster.local 127.0.0.1"),
    ],
)
def test_one_authority_vouches_for_each_name_and_no_other(secret, hosts, tmp_path):
    found = secrets(generated())
    authority = found["baton-tls"]["ca.crt"]
    for host in hosts.split():
        assert shake_hands(found[secret], authority, host, tmp_path)
    with pytest.raises(ssl.SSLCertVerificationError):
        shake_hands(found[secret], authority, "example.com", tmp_path)


def test_only_the_certificate_of_nats_names_its_routes(tmp_path):
    found = secrets(generated())
    for secret, host in (("baton-nats-tls", "baton-nats"), ("baton-tls", "baton-gateway")):
        names = shake_hands(found[secret], found[secret]["ca.crt"], host, tmp_path)["subjectAltName"]
        assert (("DNS", "*.baton-nats-peers") in names) == (host == "baton-nats")


def test_credentials_are_long_and_all_different():
    credentials = secrets(generated())["baton-credentials"]
    assert credentials.keys() == {"admin-token", "nats-password", "nats-client-password"}
    assert len(set(credentials.values())) == 3
    assert min(map(len, credentials.values())) >= 40


def test_generated_secrets_belong_to_no_revision():
    hooks = [each["metadata"]["annotations"] for (kind, _), each in generated().items() if kind == "Secret"]
    assert [each["helm.sh/hook"] for each in hooks] == ["pre-install,pre-upgrade"] * 4


def test_every_secret_and_file_that_a_pod_names_exists():
    found = secrets(generated())
    for pod in pods(generated()).values():
        values, files = environment(pod).values(), secret_files(pod)
        for secret, key in [*files.values(), *(value for value in values if isinstance(value, tuple))]:
            assert key in found[secret]
            assert secret != "baton-ca"
        assert {value for value in values if str(value).startswith("/etc/")} <= files.keys()


def test_with_the_operators_secrets_none_is_generated():
    assert secrets(render()) == {}


@pytest.mark.parametrize(
    ("external", "expected"),
    [
        ({}, {}),
        (
            {"passwordSecret": "007", "caSecret": "ca"},
            {"USER": ("007", "username"), "PASSWORD": ("007", "password"), "CA": ("ca", "ca.crt")},
        ),
        ({"credsSecret": "me"}, {"CREDS": ("me", "nats.creds")}),
    ],
)
def test_the_operators_own_nats(external, expected):
    url = "tls://one.example.com:4222,nats://[2001:db8::7]:4222"
    objects = render(nats={"enabled": False}, externalNats={"url": url} | external)
    assert [name for _, name in objects if "nats" in name] == []
    for role in ("executor", "gateway"):
        variables, files = environment(pods(objects)[role]), secret_files(pods(objects)[role])
        assert variables["BATON_NATS"] == url
        access = {
            name.removeprefix("BATON_NATS_"): files.get(value, value)
            for name, value in variables.items()
            if name.startswith("BATON_NATS_")
        }
        assert access == expected | {"WAIT": "5m"}
        assert "my-nats-tls" not in {secret for secret, _ in files.values()}


def admitted(objects):
    """The peers of each (component, port) that a policy opens."""
    policies = [each["spec"] for (kind, _), each in objects.items() if kind == "NetworkPolicy"]
    return {
        (component, port["port"]): rule["from"]
        for policy in policies
        for component in selected(policy["podSelector"]["matchLabels"], objects)
        for rule in policy.get("ingress", [])
        for port in rule["ports"]
    }


def test_empty_lists_of_peers_admit_only_the_releases_own_pods():
    objects = render(networkPolicy={"gatewayFrom": [], "ingestFrom": [], "natsFrom": [], "metricsFrom": []})
    everyone = pods(objects).keys()
    closed = objects["NetworkPolicy", "baton-fleet"]["spec"]["podSelector"]["matchLabels"]
    assert selected(closed, objects) == everyone
    assert {
        door: selected(peer["podSelector"]["matchLabels"], objects)
        for door, (peer,) in admitted(objects).items()
    } == {
        ("gateway", 7400): everyone,
        ("gateway", 7401): everyone,
        ("nats", 4222): everyone,
        ("nats", 6222): {"nats"},
    }


def test_each_list_of_peers_opens_its_own_port():
    peers = {
        name: [{"ipBlock": {"cidr": f"192.0.2.{n}/32"}}]
        for n, name in enumerate(["gatewayFrom", "ingestFrom", "natsFrom", "metricsFrom"])
    }
    doors = admitted(render(networkPolicy=peers))
    assert doors["gateway", 7400][1:] == peers["gatewayFrom"]
    assert doors["gateway", 7401][1:] == peers["ingestFrom"]
    assert doors["nats", 4222][1:] == peers["natsFrom"]
    assert doors["executor", 8080] == doors["gateway", 8080] == peers["metricsFrom"]
    assert admitted(render(networkPolicy={"enabled": False})) == {}
