"""The teams' secrets, in `BATON_DELIVERY`."""

from baton.protocol import codec
from baton.protocol.deliveries import Secret, secret_subject
from baton.protocol.subjects import DELIVERY_STREAM as STREAM
from baton.store.connection import Connection


class StoredSecrets:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection

    async def get(self, team: str, name: str) -> str | None:
        entry = await self._connection.get(STREAM, last_by_subj=secret_subject(team, name))
        return codec.decode(entry.data, Secret).value if entry else None

    async def set_at(self, team: str, name: str) -> int | None:
        entry = await self._connection.get(STREAM, last_by_subj=secret_subject(team, name))
        return entry.stamp if entry else None

    async def names(self, team: str) -> list[str]:
        found = await self._connection.subjects(STREAM, secret_subject(team, "*"))
        return sorted(subject.rpartition(".")[2] for subject in found)

    async def put(self, team: str, name: str, value: str) -> None:
        data = codec.encode(Secret(value), self._connection.format)
        await self._connection.append(secret_subject(team, name), data)

    async def remove(self, team: str, name: str) -> None:
        await self._connection.call(f"STREAM.PURGE.{STREAM}", filter=secret_subject(team, name))
