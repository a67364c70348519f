"""Reads the fleet's history for a rehearsal."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable
from contextlib import suppress
from typing import Final

from baton.executor.loading import restore_programs
from baton.executor.pacing import Pace
from baton.protocol.catalogue import Command
from baton.protocol.entries import Entry, Seed
from baton.protocol.lane import Lane
from baton.protocol.records import CheckpointRef
from baton.store import Store
from baton.store.errors import DamagedError
from baton.store.reader import Reader

_WHOLE_MESSAGES: Final = 100_000  # the latest are read whole, once for all lanes; older ones by subject
_MOST_BYTES: Final = 256 * 2**20
_ENTRY_BYTES: Final = 400  # in memory, besides its payload


class _TooMuchError(Exception):
    pass


class _Tape:
    """A stream up to `end`. `filed_under` gives the subject, with any wildcard, that asks for a message."""

    def __init__(
        self, reader: Callable[[int, str | None], Reader], end: int, filed_under: Callable[[str], str]
    ) -> None:
        self._reader, self._filed_under = reader, filed_under
        self._after, self._earliest = end, end - _WHOLE_MESSAGES
        self._held: dict[str, list[Entry]] = {}
        self._room = _MOST_BYTES

    async def between(self, after: int, through: int, subjects: Collection[str]) -> list[Entry] | None:
        if subjects and self._earliest <= after < self._after:
            await self._reach_back(after)
        found: list[Entry] = []
        room = _MOST_BYTES
        for subject in subjects:
            if after >= self._after:
                held = self._held.get(subject, [])
                start, stop = (bisect_right(held, at, key=_position) for at in (after, through))
                found += held[start:stop]
            else:
                try:
                    room = await self._read(after, through, subject, found, room)
                except _TooMuchError:
                    return None
        return sorted(found, key=_position)

    async def _reach_back(self, after: int) -> None:
        entries: list[Entry] = []
        try:
            self._room = await self._read(after, self._after, None, entries, self._room)
        except _TooMuchError:
            self._earliest = self._after
            return
        earlier = defaultdict(list)
        for entry in entries:
            earlier[self._filed_under(entry.subject)].append(entry)
        self._held |= {subject: each + self._held.get(subject, []) for subject, each in earlier.items()}
        self._after = after

    async def _read(self, after: int, through: int, subject: str | None, into: list[Entry], room: int) -> int:
        async with self._reader(after, subject) as reader:
            async for entries in reader.read_through(through):
                into += entries
                if (room := room - sum(_ENTRY_BYTES + len(entry.data) for entry in entries)) < 0:
                    raise _TooMuchError
        return room


class StoredHistory:
    """The `Archive` of the streams, as far as they had come at `feed_end` and `outputs_end`."""

    def __init__(self, store: Store, feed_end: int, outputs_end: int) -> None:
        self._store, self._pace = store, Pace()
        self._feed = _Tape(store.feed.reader, feed_end, str)
        self._outputs = _Tape(
            lambda after, subject: store.journal.outputs(subject or "baton.out.>", after),
            outputs_end,
            lambda subject: f"{subject.rpartition('.')[0]}.*",
        )

    async def checkpoint(self, lane: int, ref: CheckpointRef) -> list[bytes] | None:
        with suppress(DamagedError):
            return await self._store.checkpoints.get(lane, ref)
        return None

    async def feed(self, after: int, through: int, subjects: Collection[str]) -> list[Entry] | None:
        entries = await self._feed.between(after, through, subjects)
        return entries if await self._store.feed.first_position() <= after + 1 else None

    async def outputs(self, after: int, through: int, subjects: Collection[str]) -> list[Entry] | None:
        return await self._outputs.between(after, through, subjects)

    async def first_output(self, subject: str) -> Entry | None:
        return await self._store.outputs.next(subject, 0)

    async def seeds(self, command: Command, before: int) -> dict[str, Seed]:
        return await self._store.feed.seeds(command, before)

    async def restore(self, lane: Lane, programs: Iterable[bytes]) -> None:
        await restore_programs(lane, programs, self._pace)

    async def breathe(self) -> None:
        if self._pace.is_due():
            await self._pace.rest()


def _position(entry: Entry) -> int:
    return entry.seq
