"""Reads the fleet's history for a rehearsal."""

from collections.abc import Collection, Iterable

from baton.executor.loading import restore_programs
from baton.executor.pacing import Pace
from baton.protocol.catalogue import Command
from baton.protocol.entries import Entry, Seed
from baton.protocol.lane import Lane
from baton.protocol.records import CheckpointRef
from baton.protocol.subjects import OUTPUTS
from baton.store import Store
from baton.store.errors import DamagedError
from baton.store.tape import Tape


class StoredHistory:
    """The `Archive` that the streams make."""

    def __init__(self, store: Store) -> None:
        self.missing: set[str] = set()  # the ids of checkpoints that it could not read
        self._store, self._pace = store, Pace(gentle=True)
        self._feed = Tape(store.feed.reader, str)
        self._outputs = Tape(
            lambda after, subject: store.journal.outputs(subject or f"{OUTPUTS}>", after),
            lambda subject: f"{subject.rpartition('.')[0]}.*",
        )

    async def checkpoint(self, lane: int, ref: CheckpointRef) -> list[bytes] | None:
        try:
            return await self._store.checkpoints.get(lane, ref)
        except DamagedError:
            self.missing.add(ref.id)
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
