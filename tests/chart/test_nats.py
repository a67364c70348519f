"""The chart's NATS: its configuration, also as a real server reads it."""

import asyncio
import base64
import contextlib
import re
import ssl
import subprocess

import pytest

from baton.cli.local.nats_binary import ensure_nats_server
from baton.protocol.accord import Retention
from baton.store import Store
from baton.store.access import Access
from tests.chart.helm import CHART, container, environment, pods, render
from tests.support import ROOT, eventually_async, free_port, needs_program

pytestmark = needs_program("helm")


def configuration(objects):
    return objects["ConfigMap", "baton-nats"]["data"]["nats.conf"]


def setting(objects, name):
    (value,) = re.findall(rf'^\s*{name}: "?([^"\n]*)', configuration(objects), re.MULTILINE)
    return value


def file_store_bytes(objects):
    return int(setting(objects, "max_file_store").removesuffix("MB")) * 2**20


def test_three_servers_sync_every_write_and_admit_only_each_other():
    objects = render()
    servers = objects["StatefulSet", "baton-nats"]["spec"]
    routes = [f"baton-nats-{number}.{servers['serviceName']}" for number in range(servers["replicas"])]
    assert re.findall(r"tls://(.*):6222", configuration(objects)) == routes
    assert len(routes) == 3
    assert objects["Service", servers["serviceName"]]["spec"]["publishNotReadyAddresses"]
    assert setting(objects, "sync_interval") == "always"
    assert setting(objects, "verify_cert_and_check_known_urls") == "true"
    assert setting(objects, "http") == "127.0.0.1:8222"


def test_a_server_leaves_as_a_lame_duck_and_counts_again_once_it_has_caught_up():
    objects = render()
    pod = pods(objects)["nats"]
    assert container(pod)["lifecycle"]["preStop"]["exec"]["command"] == ["nats-server", "--signal", "ldm=1"]
    assert pod["spec"]["terminationGracePeriodSeconds"] > int(setting(objects, "lame_duck_duration")[:-1])
    assert container(pod)["startupProbe"]["exec"]["command"][-1].endswith("/healthz")


def test_the_default_volume_holds_the_default_retention_with_a_margin():
    retention = Retention()
    assert file_store_bytes(render()) > 1.25 * (retention.feed_bytes + retention.output_bytes)


@pytest.mark.parametrize(("size", "volume"), [("1Gi", 2**30), ("2Ti", 2**41)])
def test_nats_stops_short_of_filling_its_volume(size, volume):
    objects = render(nats={"storage": {"size": size, "storageClassName": "fast"}})
    (claim,) = objects["StatefulSet", "baton-nats"]["spec"]["volumeClaimTemplates"]
    assert (claim["spec"]["resources"]["requests"]["storage"], claim["spec"]["storageClassName"]) == (
        size,
        "fast",
    )
    assert file_store_bytes(objects) == pytest.approx(0.9 * volume, rel=0.001)


def test_its_users_are_those_of_the_sample_configuration():
    users = (CHART / "files/nats/users.conf").read_text()
    assert users in configuration(render())
    assert users in (ROOT / "ops/nats.conf").read_text()


@contextlib.asynccontextmanager
async def serving(folder, adapt, password="secret"):
    """A server on loopback, with the pod's files and variables, and `adapt` applied to its configuration."""
    objects, port = render(existingSecrets={}), free_port()
    for secret in ("baton-nats-tls", "baton-tls"):
        (folder / secret).mkdir()
        for key, value in objects["Secret", secret]["data"].items():
            (folder / secret / key).write_bytes(base64.b64decode(value))
    variables = {}
    for name, value in environment(pods(objects)["nats"]).items():
        text = password if isinstance(value, tuple) else value
        variables[name] = re.sub(
            r"\$\((\w+)\)", lambda match: variables[match[1]], text
        )  # as the kubelet does
    text = re.sub("/etc/nats/tls|/data", str(folder / "baton-nats-tls"), configuration(objects))
    (folder / "nats.conf").write_text(adapt(re.sub("(?m)^http:.*", "", text)))
    arguments = ["--config", folder / "nats.conf", "--addr", "127.0.0.1", "--port", str(port)]
    server = await asyncio.create_subprocess_exec(
        ensure_nats_server(), *arguments, env=variables, stderr=subprocess.DEVNULL
    )
    try:
        yield port
    finally:
        server.terminate()
        await server.wait()


@pytest.mark.parametrize("password", ["12k", 'true, "a" \\n $HOME # }'])
async def test_a_real_server_takes_any_password_as_text(password, tmp_path):
    async with serving(tmp_path, lambda text: re.sub(r"(?ms)^cluster \{.*?^\}", "", text), password) as port:
        access = Access(f"localhost:{port}", "baton", password, tmp_path / "baton-tls/ca.crt")
        store = await Store.open(access, "test", patience=30)
        assert await store.feed.last_position() == 0
        await store.close()


async def test_the_gateways_certificate_opens_no_route(tmp_path):
    port = free_port()

    def on_loopback(text):
        return re.sub(r"(?<=tls://).*:6222", f"127.0.0.1:{port}", text).replace(
            "port: 6222", f"listen: 127.0.0.1:{port}"
        )

    async with serving(tmp_path, on_loopback):
        tls = ssl.create_default_context(cafile=tmp_path / "baton-tls/ca.crt")
        tls.load_cert_chain(tmp_path / "baton-tls/tls.crt", tmp_path / "baton-tls/tls.key")

        async def connect():
            with contextlib.suppress(ConnectionRefusedError):
                return await asyncio.open_connection("127.0.0.1", port, ssl=tls)

        reader, writer = await eventually_async(connect)
        assert (await reader.readline()).startswith(b"INFO")
        writer.write(b'CONNECT {"name": "peer", "cluster": "baton-nats"}\r\nPING\r\n')
        assert b"Authorization Violation" in await reader.readline()
        writer.close()
