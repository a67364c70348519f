"""Copies a running fleet, one stream after another, so that the copies fit together.

With purges suspended, a later copy has all that an earlier one refers to. So the journals come first, then
their checkpoints, and the feed last. The catalogue is copied just before the feed, and then brought up to the
feed's end from the commands in between. Deliveries come before the outputs that they point into, and the
secrets once more at the end, for the programs that were submitted meanwhile. Waypoints come before the
journals, so that none lies past a halt that the copy lacks.
"""

import asyncio
import base64
from collections.abc import Awaitable, Callable
from typing import Final, TypeVar

import msgspec

from baton.protocol import archives, codec, subjects
from baton.protocol.backups import Chunk, Part, Row, Snapshot, Summary, opened_by, rolled_forward
from baton.protocol.catalogue import Listing
from baton.protocol.deliveries import IN_USE, SECRETS
from baton.protocol.entries import Entry
from baton.store import Store, streams
from baton.store.connection import Connection, translated
from baton.store.errors import StoreError, UnusableError
from baton.store.needs import need_of
from baton.store.reader import Reader
from baton.store.snapshots import PATIENCE_SECONDS, snapshot
from baton.store.span import Span
from baton.store.sparing import purges_suspended

_T = TypeVar("_T")
_MOST_CUTS: Final = 100
_LISTINGS: Final = subjects.listing("*", "*").removesuffix("*.*")


async def _in_time(reading: Awaitable[_T]) -> _T:
    with translated():
        return await asyncio.wait_for(reading, PATIENCE_SECONDS)


class Backup:
    """One attempt. After a StoreError, what was written is worthless, and a new one may succeed."""

    def __init__(self, connection: Connection, write: Callable[[Part], Awaitable[None]]) -> None:
        self._connection, self._write, self._store = connection, write, Store(connection)
        self._listings: dict[str, Listing] = {}  # by subject

    async def take(self) -> Summary:
        connection, store = self._connection, self._store
        for name in streams.STREAMS:
            if (info := await streams.describe(connection, name)) is None:
                raise UnusableError(f"there is no fleet to back up: the stream {name} does not exist")
            streams.refuse_half_restored(info)
        async with purges_suspended(connection):
            needed_from, removed = await self._feed_needed_from(), await self._removed()
            await self._copy_deliveries()
            await self._copy(subjects.WAYPOINT_STREAM)
            await self._copy(subjects.OUT_STREAM)
            await self._copy(subjects.CHECKPOINT_STREAM)
            if await self._removed() != removed:
                raise StoreError("journals or checkpoints were purged while they were being copied")
            before_catalogue = await store.feed.last_position()
            await self._copy_catalogue()
            taken_at = (await store.feed.extent()).now
            feed = (await self._copy(subjects.FEED_STREAM)).state
            await self._amend_catalogue(before_catalogue, feed["last_seq"])
            await self._copy_secrets()
            if (await store.feed.extent()).first > needed_from:
                raise StoreError("the feed was purged while it was being copied")
        programs = sum(not listing.removed for listing in self._listings.values())
        summary = Summary(programs, feed["messages"], taken_at)
        await self._write(summary)
        return summary

    async def _feed_needed_from(self) -> int:
        store = self._store
        feed, (directory, _) = await store.feed.extent(), await store.catalogue.directory()
        needs = [await need_of(store, lane, entry.opened_at) for lane, entry in directory.lanes.items()]
        return max(feed.first, min([feed.last, *(need.earliest for need in needs)]) + 1)

    async def _removed(self) -> int:
        spans = (Span(self._connection, name) for name in (subjects.OUT_STREAM, subjects.CHECKPOINT_STREAM))
        extents = [await span.extent() for span in spans]
        return sum(extent.last - extent.messages for extent in extents)

    async def _copy(self, stream: str) -> Snapshot:
        for _ in range(_MOST_CUTS):
            async with snapshot(self._connection, stream) as (heading, chunks):
                if stream != subjects.OUT_STREAM or await self._ends_a_commit(heading.state["last_seq"]):
                    await self._write(heading)
                    async for chunk in chunks:
                        await self._write(Chunk(chunk))
                    return heading
        raise StoreError("every snapshot of the journals ended in the middle of a commit")

    async def _ends_a_commit(self, position: int) -> bool:
        """A batch is stored message by message, and outputs without their record would be emitted again."""
        if not position:
            return True
        found = await self._connection.call(f"STREAM.MSG.GET.{subjects.OUT_STREAM}", seq=position)
        headers = base64.b64decode(found["message"].get("hdrs", ""))
        return b"Nats-Batch-Commit" in headers or b"Nats-Batch-Id" not in headers

    async def _copy_deliveries(self) -> None:
        """What is replaced while the first part is read lies past its end, and so is in the second."""
        connection, stream = self._connection, subjects.DELIVERY_STREAM
        end = await connection.last_position(stream)
        async with Reader(connection, stream, 0) as reader:
            batches = reader.read_through(end)
            while (entries := await _in_time(anext(batches, None))) is not None:
                await self._write_rows(entries)
        async with Reader(connection, stream, end) as reader:
            await self._write_rows(await _in_time(reader.read_to_end()))

    async def _copy_secrets(self) -> None:
        span = Span(self._connection, subjects.DELIVERY_STREAM)
        for subject in (f"{SECRETS}>", IN_USE):
            await self._write_rows([entry async for entry in span.each(0, subject)])

    async def _write_rows(self, entries: list[Entry]) -> None:
        for entry in entries:
            await self._write(Row(entry.subject, entry.data))

    async def _copy_catalogue(self) -> None:
        """Not by a snapshot, which would lack an entry that is replaced meanwhile."""
        copied, end = 0, await self._store.catalogue.last_position()
        async for entry in Span(self._connection, subjects.CATALOGUE_STREAM).each(0):
            copied = entry.seq
            await self._write(Row(entry.subject, entry.data))
            if entry.subject.startswith(_LISTINGS):
                self._listings[entry.subject] = codec.decode(entry.data, Listing)
        if copied < end:
            raise StoreError("the catalogue could not be read to its end")

    async def _amend_catalogue(self, after: int, through: int) -> None:
        store = self._store
        await self._write(Row(subjects.ACCORD, codec.encode(await store.accord.read())))
        directory = opened_by((await store.catalogue.directory()).value, through)
        await self._write(Row(subjects.DIRECTORY, codec.encode(directory, store.format)))
        lanes = {subjects.command(lane): lane for lane in directory.lanes}
        amended = {}
        async for entry, command in store.feed.commands(after):
            if entry.seq > through:
                break
            subject, lane = subjects.listing(command.team, command.name), lanes.get(entry.subject)
            if lane is not None and (listing := rolled_forward(self._listings.get(subject), command, lane)):
                self._listings[subject] = amended[subject] = listing
                if listing.removed:  # here, as its name may have been taken again
                    empty = codec.encode(archives.Archive(), store.format)
                    await self._write(Row(archives.subject(listing), empty))
        for subject, listing in amended.items():
            await self._write(Row(subject, codec.encode(await self._with_past(listing), store.format)))

    async def _with_past(self, listing: Listing) -> Listing:
        """Copies its earlier revisions and adds its origin, which no command carries, from the live fleet."""
        catalogue, subject = self._store.catalogue, archives.subject(listing)
        if listing.removed:
            return listing
        if (live := await catalogue.get(listing.team, listing.name)) and live.value.uid == listing.uid:
            archive = await catalogue.archive(live.value)
            if archive.uid == listing.uid and listing.revision > 1:  # or a removal would leave it behind
                await self._write(Row(subject, codec.encode(archive, self._store.format)))
            for revision in archive.revisions(live.value):
                if revision.number == listing.revision:
                    weights = live.value.weights if live.value.revision == listing.revision else []
                    return msgspec.structs.replace(listing, origin=revision.origin, weights=weights)
        return listing
