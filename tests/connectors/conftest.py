import asyncio
import os
import shutil
from pathlib import Path

import pytest

from baton.cli.local.fleet import LocalFleet, Settings
from baton.protocol import codec, subjects
from baton.protocol.sources import Arrival
from baton.sdk.client import Client
from baton.store import Store
from tests.connectors.broker import Device, Mosquitto
from tests.connectors.site import Site
from tests.fleet.user import User


def _with_gauges(folder):
    shutil.copy(Path(__file__).with_name("gauges.py"), folder)
    (about := folder / "gauges-1.dist-info").mkdir()
    (about / "METADATA").write_text("Name: gauges\nVersion: 1\n")
    (about / "entry_points.txt").write_text("[baton.nodes]\ngauges = gauges\n")
    return str(folder)


@pytest.fixture(scope="module")
def fleet(tmp_path_factory):
    """Of the private addresses, its programs may reach 127.0.0.1 alone."""
    directory, settings = tmp_path_factory.mktemp("fleet"), Settings(ingest_port=0)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("BATON_EGRESS_ALLOW", "127.0.0.1")
        patch.setenv("PYTHONPATH", _with_gauges(tmp_path_factory.mktemp("packages")), prepend=os.pathsep)
        with LocalFleet(
            directory, executors=1, sync_always=False, release="v1", settings=settings
        ) as started:
            yield started
    for log in started.logs.glob("*.log"):
        assert "Traceback" not in log.read_text(), log.read_text()


class ConnectingUser(User):
    def __init__(self, client, fleet):
        super().__init__(client)
        self._fleet = fleet

    def echo(self, name, **producer):
        return self.submit({"name": name, "nodes": {"it": producer, "out": {"type": "output", "x": "$it"}}})

    def failure(self, name):
        """Why its source is failing now."""
        return next(
            (it.last_failure for it in self.client.get(name).sources if it.HasField("failing_since")), ""
        )

    def in_store(self, work):
        async def run():
            store = await Store.open(self._fleet.nats_url, "test")
            try:
                return await work(store)
            finally:
                await store.close()

        return asyncio.run(run())

    def arrivals(self, name):
        """All that executors have stored for a program's sources, copies too."""
        subject = subjects.source(self.client.get(name).uid, "*")

        async def read(store):
            async with store.feed.reader(0, subject) as reader:
                return await reader.read_to_end()

        return [codec.decode(entry.data, Arrival) for entry in self.in_store(read)]

    def set_secret(self, name, value):
        self.in_store(lambda store: store.secrets.put("default", name, value))


@pytest.fixture
def user(fleet):
    with Client(fleet.gateway, fleet.token) as client:
        yield ConnectingUser(client, fleet)
        for program in client.list():
            client.remove(program.name)


@pytest.fixture(scope="module")
def site():
    with Site() as started:
        yield started


@pytest.fixture
def forbidden_url():
    """Of a server that the fleet must not reach."""
    with Site("127.0.0.2") as inner:
        yield inner.page("/", lambda _: (200, "1"))
    assert not inner.asked


@pytest.fixture(scope="module")
def broker(tmp_path_factory):
    started = Mosquitto(tmp_path_factory.mktemp("mosquitto"))
    started.start()
    yield started
    started.stop()


@pytest.fixture
def device(broker):
    with Device(broker) as connected:
        yield connected
