"""All that a fleet has stored: stream -> its messages, each as position, subject and bytes."""

import asyncio
import zlib
from collections import defaultdict
from contextlib import aclosing

import msgpack

from baton.protocol import subjects
from baton.protocol.accord import Accord
from baton.protocol.archives import ARCHIVES, Archive, Revision
from baton.protocol.catalogue import Command, Listing
from baton.protocol.checkpoints import Checkpoint, SavedProgram
from baton.protocol.deliveries import IN_USE, SECRETS, Letter, Progress, Secret
from baton.protocol.directory import Directory
from baton.protocol.entries import ClockMark
from baton.protocol.links import Parcel, Receipt
from baton.protocol.records import Record
from baton.protocol.sessions import SESSIONS, BrokerSession
from baton.protocol.sources import Arrival
from baton.protocol.waypoints import StoredWaypoint
from baton.store.connection import Connection
from baton.store.reader import Reader
from baton.store.streams import STREAMS, ensure_streams

_WITHOUT_FORMAT = (subjects.TICKS, "baton.out.", "baton.begun.", IN_USE, "baton.delivery.news.")
_CHECKPOINTS = "baton.checkpoint."
_TYPES = {
    subjects.CLOCK: ClockMark,
    subjects.COMMANDS: Command,
    subjects.ACCORD: Accord,
    subjects.DIRECTORY: Directory,
    "baton.catalogue.program.": Listing,
    "baton.journal.": Record,
    ARCHIVES: Archive,
    subjects.PARCELS: Parcel,
    subjects.RECEIPTS: Receipt,
    subjects.SOURCES: Arrival,
    SESSIONS: BrokerSession,
    "baton.delivery.progress.": Progress,
    "baton.delivery.dead.": Letter,
    "baton.delivery.queued.": Letter,
    SECRETS: Secret,
    subjects.WAYPOINTS: StoredWaypoint,
}
STORED_TYPES = {*_TYPES.values(), Checkpoint, SavedProgram, Revision}


def _connected(url, work):
    async def run():
        connection = Connection()
        await connection.open(url, "formats")
        try:
            return await asyncio.wait_for(work(connection), 60)
        finally:
            await connection.close()

    return asyncio.run(run())


def dump(url):
    async def read(connection):
        found = {}
        for stream in STREAMS:
            found[stream], last = [], await connection.last_position(stream)
            async with (
                Reader(connection, stream, 0) as reader,
                aclosing(reader.read_through(last)) as batches,
            ):
                async for entries in batches:
                    found[stream] += [(each.seq, each.subject, each.data) for each in entries]
        return found

    return _connected(url, read)


def fill(url, streams):
    """Into an empty NATS. Only positions in the feed and in the journals are ever referred to."""

    async def write(connection):
        await ensure_streams(connection, None)
        for stream, stored in streams.items():
            for position, subject, data in stored:
                sent_to = subjects.committed_as(subject) if stream == subjects.OUT_STREAM else subject
                found = await connection.append(sent_to, data)
                assert found == position or stream not in (subjects.FEED_STREAM, subjects.OUT_STREAM)

    _connected(url, write)


def checkpoints(streams):
    """Subject -> parts, in the order of their storing."""
    found = defaultdict(msgpack.Unpacker)
    for _, subject, chunk in streams.get(subjects.CHECKPOINT_STREAM, ()):
        found[subject].feed(zlib.decompress(chunk))
    return {subject: list(parts) for subject, parts in found.items()}


def messages(streams):
    """Each that has a format, as its type and its bytes."""
    for _, subject, data in (each for stored in streams.values() for each in stored):
        if not subject.startswith((*_WITHOUT_FORMAT, _CHECKPOINTS)):
            types = [of for prefix, of in _TYPES.items() if subject.startswith(prefix)]
            assert types, f"{__name__} does not know what is stored on {subject}"
            yield types[0], data
            if types[0] is Archive and (packed := plain(data)["packed"]):
                yield from ((Revision, part) for _, part in plain(zlib.decompress(packed)))
    for parts in checkpoints(streams).values():
        for number, part in enumerate(parts):
            yield SavedProgram if number else Checkpoint, part


def plain(data):
    return msgpack.unpackb(data, strict_map_key=False)


def latest_programs(streams):
    """By name, as the latest checkpoint of each lane has them, and in its format."""
    saved = [plain(data) for of, data in messages(streams) if of is SavedProgram]
    return {each["definition"]["name"]: each for each in saved}
