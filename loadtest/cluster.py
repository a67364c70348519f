"""Three nats-servers as one cluster."""

import asyncio
import secrets
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from baton.cli.local.nats_server import Credentials, NatsServer
from baton.store import Store
from loadtest.hosts import Host

SERVER_NAMES = ("nats-1", "nats-2", "nats-3")
_ELECTION_SECONDS = 60
_OPERATOR = Credentials("operator", secrets.token_hex(24))


class Peer(NatsServer):
    def __init__(self, directory: Path, place: Host, routes: dict[Host, str], sync_always: bool) -> None:
        super().__init__(directory / place.name, port=place.port(4222), sync_always=sync_always)
        self.name, self.host, self.place = place.name, place.address, place
        self._routes = routes

    def start(self) -> None:
        with self.place.entered():
            super().start()

    def _settings(self) -> dict[str, Any]:
        cluster = {
            "name": "baton",
            "listen": self._routes[self.place],
            "routes": [f"nats://{route}" for route in self._routes.values()],
            "no_advertise": True,  # so that a client which is given one server stays with it
        }
        accounts = {"$SYS": {"users": [_OPERATOR._asdict()]}}  # other clients need no password
        return super()._settings() | {"server_name": self.name, "cluster": cluster, "accounts": accounts}


class Cluster:
    """Can stand in for the one server of a `LocalFleet`."""

    def __init__(
        self,
        directory: Path,
        hosts: Sequence[Host] = tuple(map(Host, SERVER_NAMES)),
        sync_always: bool = True,
    ) -> None:
        routes = {host: f"{host.address}:{host.port(6222)}" for host in hosts}
        self.peers = [Peer(directory, host, routes, sync_always) for host in hosts]

    @property
    def url(self) -> str:
        return ",".join(peer.url for peer in self.peers)

    @property
    def operator_url(self) -> str:
        """For the system account, which alone may move the meta leader."""
        return self.url.replace("//", f"//{_OPERATOR.user}:{_OPERATOR.password}@")

    def start(self) -> None:
        """Return once the streams exist, and so after the first election."""

        async def create_streams() -> None:
            store = await Store.open(self.url, "cluster", patience=_ELECTION_SECONDS)
            await store.close()

        for peer in self.peers:
            peer.start()
        asyncio.run(create_streams())

    def stop(self) -> None:
        for peer in self.peers:
            peer.kill()
