"""JetStream. The only code that imports nats."""

import asyncio
import logging
import time
from typing import Final

from baton.store.accord import StoredAccord
from baton.store.catalogue import Catalogue
from baton.store.checkpoints import Checkpoints
from baton.store.connection import Connection
from baton.store.errors import StoreError, UnusableError
from baton.store.feed import Feed
from baton.store.fleet import Fleet
from baton.store.journal import Journal
from baton.store.outputs import Outputs
from baton.store.sparing import SparingConnection
from baton.store.streams import ensure_streams

PATIENCE_SECONDS: Final = 5.0
_ELECTION_SECONDS: Final = 30.0  # a cluster that answers may still be choosing its leaders

_log: Final = logging.getLogger(__name__)


class Store:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self.feed = Feed(connection)
        self.journal = Journal(connection)
        self.outputs = Outputs(connection)
        self.checkpoints = Checkpoints(connection)
        self.catalogue = Catalogue(connection)
        self.fleet = Fleet(connection)
        self.accord = StoredAccord(connection)

    @classmethod
    async def open(
        cls, url: str, name: str, *, replicas: int | None = None, patience: float = PATIENCE_SECONDS
    ) -> "Store":
        """Connect and make sure of the streams, waiting a little for a NATS that is still starting."""
        began = time.monotonic()
        deadline = began + patience
        while True:
            connection = SparingConnection()
            try:
                await connection.open(url, name)
                deadline = max(deadline, began + _ELECTION_SECONDS)
                await ensure_streams(connection, replicas)
                store = cls(connection)
                await store.accord.read()
                return store
            except StoreError as error:
                await connection.close()
                if isinstance(error, UnusableError) or time.monotonic() > deadline:
                    raise
                _log.debug("%s", error)
                await asyncio.sleep(0.25)

    @property
    def format(self) -> int:
        """The one in which to write."""
        return self._connection.format

    @property
    def connected(self) -> bool:
        return self._connection.client.is_connected

    async def close(self) -> None:
        await self._connection.close()
