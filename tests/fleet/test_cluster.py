"""A fleet on three NATS servers."""

import asyncio
import json

import pytest

from baton.cli.local.fleet import LocalFleet
from baton.cli.local.nats_server import NatsServer
from baton.cli.local.ports import HOST
from baton.protocol import subjects
from baton.store import Store
from baton.store.connection import Connection
from baton.store.errors import StoreError
from tests.fleet.user import counted, counting
from tests.support import PATIENCE_SECONDS, eventually, free_port

SUBJECTS = [f"s{number}" for number in range(4)]


class Peer(NatsServer):
    def __init__(self, directory, route_port, route_ports):
        super().__init__(directory, sync_always=False)
        routes = [f"nats://{HOST}:{port}" for port in route_ports]
        self._cluster = {"name": "test", "listen": f"{HOST}:{route_port}", "routes": routes}

    def _write_config(self):
        path = super()._write_config()
        settings = json.loads(path.read_text())
        path.write_text(json.dumps(settings | {"server_name": self.directory.name, "cluster": self._cluster}))
        return path


class Cluster:
    """Stands in for a fleet's one server."""

    def __init__(self, directory):
        ports = set()
        while len(ports) < 3:
            ports.add(free_port())
        self.peers = {f"nats-{port}": Peer(directory / f"nats-{port}", port, ports) for port in ports}

    @property
    def url(self):
        return ",".join(peer.url for peer in self.peers.values())

    def start(self):
        async def create_streams():  # which waits for the first election
            store = await Store.open(self.url, "test", patience=PATIENCE_SECONDS)
            await store.close()

        for peer in self.peers.values():
            peer.start()
        asyncio.run(create_streams())

    def stop(self):
        for peer in self.peers.values():
            peer.kill()

    def call(self, operation):
        """JetStream's answer, or None while it cannot give one."""

        async def ask():
            connection = Connection()
            await connection.open(self.url, "test")
            try:
                return await connection.call(operation)
            except StoreError:
                return None
            finally:
                await connection.close()

        return asyncio.run(ask())


@pytest.fixture
def fleet(tmp_path):
    fleet = LocalFleet(tmp_path, executors=2, release="old")
    fleet.nats = Cluster(tmp_path)
    with fleet:
        yield fleet
    for log in fleet.logs.glob("*.log"):
        assert "Traceback" not in log.read_text(), log.read_text()


def test_a_release_and_a_change_of_leader_on_three_servers_miss_no_tick(fleet, user):
    for stream in (
        subjects.FEED_STREAM,
        subjects.OUT_STREAM,
        subjects.CATALOGUE_STREAM,
        subjects.CHECKPOINT_STREAM,
    ):
        assert eventually(lambda s=stream: fleet.nats.call(f"STREAM.INFO.{s}"))["config"]["num_replicas"] == 3
    user.submit(*(counting(f"on-{subject}", subject) for subject in SUBJECTS))

    with user.ticking(SUBJECTS) as rounds:
        fleet.rollout("new")
        eventually(lambda: fleet.nats.call(f"STREAM.LEADER.STEPDOWN.{subjects.OUT_STREAM}"))
        enough = len(rounds) + 20
        eventually(lambda: len(rounds) > enough)

    for subject in SUBJECTS:
        assert user.values(f"on-{subject}", len(rounds)) == counted(len(rounds))
    eventually(lambda: user.lanes_by_release().keys() == {"new"})
