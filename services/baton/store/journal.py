"""`BATON_OUT`: journal records and outputs, written together or not at all."""

import secrets
import time
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, suppress
from typing import Final, NamedTuple

from baton.protocol import codec, subjects
from baton.protocol.records import Commit, Record
from baton.store.connection import EXPECT_LAST, Connection, answer, translated
from baton.store.errors import DamagedError, StoreError, UnansweredError
from baton.store.reader import Reader

BATCH_MESSAGES: Final = 1000  # the server's limit
BATCH_BYTES: Final = 4 * 2**20
_COMMIT_SECONDS: Final = 2.0
_LONGEST_COMMIT_SECONDS: Final = 30.0
ENDS_BATCH: Final = {"Nats-Batch-Commit": "1"}

_Message = tuple[str, bytes, dict[str, str]]


class Opened(NamedTuple):
    id: str
    first: tuple[str, bytes]


class Stored(NamedTuple):
    record: Record
    position: int


class Ends(NamedTuple):
    last: Stored
    naming: Stored | None  # the last record that has a `series`


class Journal:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._seconds = _COMMIT_SECONDS  # more while NATS is slow, or tries would pile up in its queue

    def records(self, lane: int, after: int) -> Reader:
        return Reader(self._connection, subjects.OUT_STREAM, after, subjects.journal(lane))

    def outputs(self, subject: str, after: int) -> Reader:
        """`subject` may hold wildcards."""
        return Reader(self._connection, subjects.OUT_STREAM, after, subject)

    async def last_record(self, lane: int) -> Stored | None:
        return await self._record(last_by_subj=subjects.journal(lane))

    async def ends(self, lane: int) -> Ends | None:
        """None if the lane has never had an owner."""
        if (last := await self.last_record(lane)) is None:
            if not await self._has_begun(lane):
                return None
            if (last := await self.last_record(lane)) is None:  # its first may have come just now
                raise DamagedError("its journal has been purged, so nothing tells which outputs are stored")
        if last.record.series or not last.record.named_at:
            return Ends(last, last if last.record.series else None)
        if (naming := await self._record(seq=last.record.named_at)) is None:
            raise DamagedError(f"the journal record that names the checkpoints of lane {lane} is gone")
        return Ends(last, naming)

    async def _has_begun(self, lane: int) -> bool:
        """Its checkpoints still tell after a purge of the whole stream."""
        return bool(
            await self._connection.get(subjects.OUT_STREAM, last_by_subj=_begun(lane))
            or await self._connection.subjects(subjects.CHECKPOINT_STREAM, subjects.checkpoint(lane, "*"))
        )

    async def _record(self, **which: object) -> Stored | None:
        entry = await self._connection.get(subjects.OUT_STREAM, **which)
        return Stored(codec.decode(entry.data, Record), entry.seq) if entry else None

    async def trim(self, lane: int, before: int) -> None:
        """`before` is the position of one of its records, so the last one, the fence, always stays."""
        await self._connection.purge(subjects.OUT_STREAM, subjects.journal(lane), before)

    async def last_position(self) -> int:
        return await self._connection.last_position(subjects.OUT_STREAM)

    @property
    def opens_slowly(self) -> bool:
        """A lone server spends most of a batch's time on opening it. A cluster spends next to none."""
        return not self._connection.is_clustered

    async def open_batch(self, subject: str, payload: bytes) -> Opened:
        """Send a batch's first output ahead, so that what gathers meanwhile can still join.

        Nothing is stored unless a commit with its record follows.
        """
        opened = Opened(_batch_id(), (subject, payload))
        async with self._abandoned_on_error(opened.id):
            if refusal := await self._request((subject, payload, batch_headers(opened.id, 1))):
                answer(refusal)
        return opened

    async def abandon(self, batch: str) -> None:
        """A stream takes 50 open batches from all executors, and keeps each for 10 s unless it has a gap."""
        with suppress(StoreError):
            await self._send(("baton.abandoned", b"", batch_headers(batch, BATCH_MESSAGES)))

    def takes(self, commit: Commit) -> bool:
        """Whether its record fits in a message."""
        _, payload, fence = self._fenced(commit)
        return self._connection.client.takes(
            payload, fence | batch_headers(_batch_id(), BATCH_MESSAGES) | ENDS_BATCH
        )

    async def commit(self, commits: Sequence[Commit], opened: Opened | None = None) -> list[int]:
        """Store one atomic batch and give each record's position. After any error, read the journals back."""
        outputs = [message for commit in commits for message in commit.messages]
        id, sent = _batch_id(), 0
        if opened and opened.first in outputs:
            outputs.remove(opened.first)
            id, sent = opened.id, 1
        elif opened:
            await self.abandon(opened.id)
        batch: list[_Message] = [(*message, {}) for message in outputs]
        batch += [(_begun(each.lane), b"", {EXPECT_LAST: "0"}) for each in commits if not each.after]
        batch += map(self._fenced, commits)
        if sent + len(batch) > 1:
            for number, (_, _, headers) in enumerate(batch, sent + 1):
                headers |= batch_headers(id, number)
            batch[-1][2].update(ENDS_BATCH)
        began = time.monotonic()
        async with self._abandoned_on_error(id):
            await self._send(*batch[:-1])
            last = answer(await self._request(batch[-1]))["seq"]
        self._allow(4 * (time.monotonic() - began))
        return list(range(last - len(commits) + 1, last + 1))

    def _fenced(self, commit: Commit) -> _Message:
        record = codec.encode(commit.record, self._connection.format)
        return subjects.journal(commit.lane), record, {EXPECT_LAST: str(commit.after)}

    async def _send(self, *messages: _Message) -> None:
        with translated():
            for subject, payload, headers in messages:
                await self._connection.client.publish(
                    subjects.committed_as(subject), payload, headers=headers
                )

    async def _request(self, message: _Message) -> bytes:
        subject, payload, headers = message
        try:
            return await self._connection.request(
                subjects.committed_as(subject), payload, headers, self._seconds
            )
        except UnansweredError:
            self._allow(2 * self._seconds)
            raise

    def _allow(self, seconds: float) -> None:
        self._seconds = min(max(seconds, _COMMIT_SECONDS), _LONGEST_COMMIT_SECONDS)

    @asynccontextmanager
    async def _abandoned_on_error(self, batch: str) -> AsyncIterator[None]:
        try:
            yield
        except StoreError:
            await self.abandon(batch)
            raise


def own_messages(after: int) -> int:
    """How many of a batch a lane needs beside its outputs, when its journal ends at `after`."""
    return 1 if after else 2


def _begun(lane: int) -> str:
    """Written with a lane's first record. A purged journal looks new, and this stops a second start."""
    return f"baton.begun.{lane}"


def _batch_id() -> str:
    return secrets.token_hex(8)


def batch_headers(id: str, number: int) -> dict[str, str]:
    return {"Nats-Batch-Id": id, "Nats-Batch-Sequence": str(number)}
