"""`BATON_CATALOGUE`: the latest listing of each name, its earlier revisions, and the directory of lanes."""

import asyncio
from collections.abc import Iterable, Sequence
from typing import Final, Generic, NamedTuple, TypeVar

from baton.protocol import archives, codec, subjects
from baton.protocol.archives import Archive
from baton.protocol.catalogue import Command, Listing
from baton.protocol.directory import Directory
from baton.store.batches import Batches, Write
from baton.store.connection import TIMEOUT_SECONDS, Connection, translated
from baton.store.journal import BATCH_MESSAGES
from baton.store.reader import Reader
from baton.store.span import Span

_T = TypeVar("_T")
_COMMAND_BYTES: Final = 2**20


class Versioned(NamedTuple, Generic[_T]):
    value: _T
    version: int  # what a write must name to replace it; 0 if there is none yet


class Replacement(NamedTuple):
    listing: Listing
    after: int
    archive: Archive | None = None  # if that changes with it


class Catalogue:
    """Writes are compare-and-set: they raise ConflictError unless `after` is still the version."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._batches = Batches(connection)

    async def get(self, team: str, name: str) -> Versioned[Listing] | None:
        entry = await self._connection.get(
            subjects.CATALOGUE_STREAM, last_by_subj=subjects.listing(team, name)
        )
        return Versioned(codec.decode(entry.data, Listing), entry.seq) if entry else None

    async def put(self, listing: Listing, after: int) -> int:
        return (await self.put_all([Replacement(listing, after)]))[0].version

    async def put_all(self, replacements: Sequence[Replacement]) -> list[Versioned[Listing]]:
        """All or none. The archives come first, so that whoever has seen a listing finds its past."""
        format = self._connection.format
        writes = [
            Write(archives.subject(listing), codec.encode(archive, format))
            for listing, _, archive in replacements
            if archive
        ]
        writes += [
            Write(subjects.listing(listing.team, listing.name), codec.encode(listing, format), after)
            for listing, after, _ in replacements
        ]
        versions = (await self._batches.append(writes))[-len(replacements) :]
        return [
            Versioned(each.listing, version) for each, version in zip(replacements, versions, strict=True)
        ]

    async def send(self, commands: Iterable[tuple[int, Command]]) -> None:
        """Into the feed, in order, each for its lane. Ticks wait behind a batch, so none is large."""
        batch, size = list[Write](), 0
        for lane, command in commands:
            batch.append(Write(subjects.command(lane), codec.encode(command, self._connection.format)))
            size += len(batch[-1].data)
            if len(batch) == BATCH_MESSAGES or size >= _COMMAND_BYTES:
                await self._batches.append(batch)
                batch, size = [], 0
        if batch:
            await self._batches.append(batch)

    async def archive(self, listing: Listing) -> Archive:
        if listing.revision == 1:
            return Archive()
        entry = await self._connection.get(subjects.CATALOGUE_STREAM, last_by_subj=archives.subject(listing))
        return codec.decode(entry.data, Archive) if entry else Archive()

    async def now(self) -> int:
        """By the clock of NATS, which also stamps the ticks."""
        return (await Span(self._connection, subjects.CATALOGUE_STREAM).extent()).now

    async def listings(self, team: str = "*", after: int = 0) -> list[Versioned[Listing]]:
        """Those stored after a position; removed ones too."""
        async with Reader(
            self._connection, subjects.CATALOGUE_STREAM, after, subjects.listing(team, "*")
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
