"""`BATON_CATALOGUE`: the latest listing of each name, and the directory of lanes."""

import asyncio
from typing import Generic, NamedTuple, TypeVar

from baton.protocol import codec, subjects
from baton.protocol.catalogue import Listing
from baton.protocol.directory import Directory
from baton.store.connection import TIMEOUT_SECONDS, Connection, translated
from baton.store.reader import Reader

_T = TypeVar("_T")


class Versioned(NamedTuple, Generic[_T]):
    value: _T
    version: int  # what a write must name to replace it; 0 if there is none yet


class Catalogue:
    """Writes are compare-and-set: they raise ConflictError unless `after` is still the version."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection

    async def get(self, team: str, name: str) -> Versioned[Listing] | None:
        entry = await self._connection.get(
            subjects.CATALOGUE_STREAM, last_by_subj=subjects.listing(team, name)
        )
        return Versioned(codec.decode(entry.data, Listing), entry.seq) if entry else None

    async def put(self, listing: Listing, after: int) -> int:
        subject = subjects.listing(listing.team, listing.name)
        return await self._connection.append(
            subject, codec.encode(listing, self._connection.format), after=after
        )

    async def listings(self, team: str = "*") -> list[Versioned[Listing]]:
        """Removed ones too."""
        async with Reader(
            self._connection, subjects.CATALOGUE_STREAM, 0, subjects.listing(team, "*")
        ) as reader:
            with translated():
                entries = await asyncio.wait_for(reader.read_to_end(), 4 * TIMEOUT_SECONDS)
        latest = {entry.subject: entry for entry in entries}
        return [Versioned(codec.decode(entry.data, Listing), entry.seq) for entry in latest.values()]

    async def last_position(self) -> int:
        """It moves with every write."""
        return await self._connection.last_position(subjects.CATALOGUE_STREAM)

    async def directory(self) -> Versioned[Directory]:
        entry = await self._connection.get(subjects.CATALOGUE_STREAM, last_by_subj=subjects.DIRECTORY)
        return (
            Versioned(codec.decode(entry.data, Directory), entry.seq) if entry else Versioned(Directory(), 0)
        )

    async def put_directory(self, directory: Directory, after: int) -> int:
        return await self._connection.append(
            subjects.DIRECTORY, codec.encode(directory, self._connection.format), after=after
        )

    def directory_changes(self, after: int) -> Reader:
        return Reader(self._connection, subjects.CATALOGUE_STREAM, after, subjects.DIRECTORY)
