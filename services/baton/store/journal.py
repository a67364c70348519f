"""`BATON_OUT`: journal records and outputs, written together or not at all."""

import secrets
from collections.abc import Sequence
from typing import Final

from baton.protocol import codec, subjects
from baton.protocol.entries import Entry
from baton.protocol.records import Commit
from baton.store.connection import EXPECT_LAST, Connection, answer, translated
from baton.store.reader import Reader

BATCH_MESSAGES: Final = 1000  # the server's limit
BATCH_BYTES: Final = 4 * 2**20
_COMMIT_SECONDS: Final = 2.0


class Journal:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection

    def records(self, lane: int, after: int) -> Reader:
        return Reader(self._connection, subjects.OUT_STREAM, after, subjects.journal(lane))

    def outputs(self, subject: str, after: int) -> Reader:
        """`subject` may hold wildcards."""
        return Reader(self._connection, subjects.OUT_STREAM, after, subject)

    async def last_record(self, lane: int) -> Entry | None:
        return await self._connection.get(subjects.OUT_STREAM, last_by_subj=subjects.journal(lane))

    async def last_position(self) -> int:
        return await self._connection.last_position(subjects.OUT_STREAM)

    async def commit(self, commits: Sequence[Commit]) -> list[int]:
        """Store one atomic batch and give each record's position. After any error, read the journals back."""
        batch: list[tuple[str, bytes, dict[str, str]]] = []
        offsets = []
        for commit in commits:
            offsets.append(len(batch))
            fence = {EXPECT_LAST: str(commit.after)}
            batch.append((subjects.journal(commit.lane), codec.encode(commit.record), fence))
            batch += [(subject, payload, {}) for subject, payload in commit.messages]
        if len(batch) > 1:
            id = secrets.token_hex(8)
            for number, (_, _, headers) in enumerate(batch, 1):
                headers |= {"Nats-Batch-Id": id, "Nats-Batch-Sequence": str(number)}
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
        first = answer(ack)["seq"] - len(batch) + 1
        return [first + offset for offset in offsets]
