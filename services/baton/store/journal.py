"""`BATON_OUT`: journal records and outputs, written together or not at all."""

import secrets
from collections.abc import Sequence
from typing import Final, NamedTuple

from baton.protocol import codec, subjects
from baton.protocol.records import Commit, Record
from baton.store.connection import EXPECT_LAST, Connection, answer, translated
from baton.store.errors import DamagedError
from baton.store.reader import Reader

BATCH_MESSAGES: Final = 1000  # the server's limit
BATCH_BYTES: Final = 4 * 2**20
_COMMIT_SECONDS: Final = 2.0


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
            return None
        if last.record.series or not last.record.named_at:
            return Ends(last, last if last.record.series else None)
        if (naming := await self._record(seq=last.record.named_at)) is None:
            raise DamagedError(f"the journal record that names the checkpoints of lane {lane} is gone")
        return Ends(last, naming)

    async def _record(self, **which: object) -> Stored | None:
        entry = await self._connection.get(subjects.OUT_STREAM, **which)
        return Stored(codec.decode(entry.data, Record), entry.seq) if entry else None

    async def trim(self, lane: int, before: int) -> None:
        """`before` is the position of one of its records, so the last one, the fence, always stays."""
        await self._connection.purge(subjects.OUT_STREAM, subjects.journal(lane), before)

    async def last_position(self) -> int:
        return await self._connection.last_position(subjects.OUT_STREAM)

    async def open_batch(self, subject: str, payload: bytes) -> Opened:
        """Send a batch's first output ahead. Nothing is stored unless a commit with its record follows.

        A lone server spends most of a batch's time on opening it, and what gathers meanwhile can still join.
        """
        opened = Opened(secrets.token_hex(8), (subject, payload))
        headers = _batch_headers(opened.id, 1)
        if refusal := await self._connection.request(
            subjects.committed_as(subject), payload, headers, _COMMIT_SECONDS
        ):
            answer(refusal)
        return opened

    async def commit(self, commits: Sequence[Commit], opened: Opened | None = None) -> list[int]:
        """Store one atomic batch and give each record's position. After any error, read the journals back."""
        outputs = [message for commit in commits for message in commit.messages]
        if opened and opened.first in outputs:
            outputs.remove(opened.first)
            id, sent = opened.id, 1
        else:  # the server forgets a batch that is left open
            id, sent = secrets.token_hex(8), 0
        batch: list[tuple[str, bytes, dict[str, str]]] = [(*message, {}) for message in outputs]
        for commit in commits:
            fence = {EXPECT_LAST: str(commit.after)}
            batch.append(
                (subjects.journal(commit.lane), codec.encode(commit.record, self._connection.format), fence)
            )
        if sent + len(batch) > 1:
            for number, (_, _, headers) in enumerate(batch, sent + 1):
                headers |= _batch_headers(id, number)
            batch[-1][2]["Nats-Batch-Commit"] = "1"
        with translated():
            for subject, payload, headers in batch[:-1]:
                await self._connection.client.publish(
                    subjects.committed_as(subject), payload, headers=headers
                )
        subject, payload, headers = batch[-1]
        ack = await self._connection.request(
            subjects.committed_as(subject), payload, headers, _COMMIT_SECONDS
        )
        last = answer(ack)["seq"]
        return list(range(last - len(commits) + 1, last + 1))


def _batch_headers(id: str, number: int) -> dict[str, str]:
    return {"Nats-Batch-Id": id, "Nats-Batch-Sequence": str(number)}
