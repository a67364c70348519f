"""JetStream. The only code that imports nats."""

import asyncio
from typing import Final

from baton.store.access import Access
from baton.store.accord import StoredAccord
from baton.store.catalogue import Catalogue
from baton.store.checkpoints import Checkpoints
from baton.store.connection import Connection
from baton.store.deliveries import Deliveries
from baton.store.feed import Feed
from baton.store.fleet import Fleet
from baton.store.journal import Journal
from baton.store.opening import open_patiently
from baton.store.outputs import Outputs
from baton.store.roaming import stay_with_the_cluster
from baton.store.secrets import StoredSecrets
from baton.store.sparing import SparingConnection
from baton.store.streams import ensure_streams
from baton.store.waypoints import Waypoints

PATIENCE_SECONDS: Final = 5.0


class Store:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self.feed = Feed(connection)
        self.journal = Journal(connection)
        self.outputs = Outputs(connection)
        self.checkpoints = Checkpoints(connection)
        self.waypoints = Waypoints(connection)
        self.catalogue = Catalogue(connection)
        self.fleet = Fleet(connection)
        self.accord = StoredAccord(connection)
        self.deliveries = Deliveries(connection)
        self.secrets = StoredSecrets(connection)
        self._roaming: asyncio.Task[None] | None = None

    @classmethod
    async def open(
        cls,
        access: Access | str,
        name: str,
        *,
        replicas: int | None = None,
        patience: float = PATIENCE_SECONDS,
    ) -> "Store":
        """Connect and make sure of the streams, waiting for a NATS that is still starting."""

        async def prepare(connection: Connection) -> "Store":
            await ensure_streams(connection, replicas)
            store = cls(connection)
            await store.accord.read()
            store._roaming = asyncio.create_task(stay_with_the_cluster(connection))
            return store

        return await open_patiently(SparingConnection, access, name, patience, prepare)

    @property
    def format(self) -> int:
        """The one in which to write."""
        return self._connection.format

    @property
    def connected(self) -> bool:
        return self._connection.client.is_connected

    async def close(self) -> None:
        if self._roaming:
            self._roaming.cancel()
        await self._connection.close()
