"""The records of MQTT sessions, in `BATON_CATALOGUE`."""

from collections.abc import Container
from typing import Final

from baton.protocol import codec, subjects
from baton.protocol.sessions import SESSIONS, BrokerSession
from baton.store.connection import Connection

_STREAM: Final = subjects.CATALOGUE_STREAM


class Sessions:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection

    async def of(self, lanes: Container[int]) -> list[BrokerSession]:
        found = []
        for key in await self._connection.subjects(_STREAM, f"{SESSIONS}>"):
            is_asked = int(key.removeprefix(SESSIONS).partition(".")[0]) in lanes
            if is_asked and (entry := await self._connection.get(_STREAM, last_by_subj=key)):
                found.append(codec.decode(entry.data, BrokerSession))
        return found

    async def put(self, session: BrokerSession) -> None:
        await self._connection.append(session.key, codec.encode(session, self._connection.format))

    async def remove(self, session: BrokerSession) -> None:
        await self._connection.call(f"STREAM.PURGE.{_STREAM}", filter=session.key)
