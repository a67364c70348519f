"""Stores several messages of one stream, all or none, for one round trip."""

import asyncio
import secrets
from collections.abc import Sequence
from typing import Final, NamedTuple

from baton.store.connection import EXPECT_LAST, TIMEOUT_SECONDS, Connection, answer, translated
from baton.store.journal import ENDS_BATCH, batch_headers

_OPEN_BATCHES: Final = 8  # a stream takes 50 from all writers together
_BYTES_A_SECOND: Final = 2**20  # that even a slow server stores


class Write(NamedTuple):
    subject: str
    data: bytes
    after: int | None = None  # if given, this must still be the position of the subject's last message


class Batches:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._open = asyncio.Semaphore(_OPEN_BATCHES)

    async def append(self, writes: Sequence[Write]) -> range:
        """Gives their positions. Raises ConflictError if any `after` does not hold."""
        connection, id = self._connection, secrets.token_hex(8)
        if len(writes) == 1:
            last = await connection.append(writes[0].subject, writes[0].data, after=writes[0].after)
            return range(last, last + 1)
        *first, (subject, data, headers) = (
            (subject, data, batch_headers(id, number) | ({} if after is None else {EXPECT_LAST: str(after)}))
            for number, (subject, data, after) in enumerate(writes, 1)
        )
        seconds = TIMEOUT_SECONDS + sum(len(each.data) for each in writes) / _BYTES_A_SECOND
        async with self._open:
            with translated():
                for each in first:
                    await connection.client.publish(each[0], each[1], headers=each[2])
            last = answer(await connection.request(subject, data, headers | ENDS_BATCH, seconds))["seq"]
        return range(last - len(first), last + 1)
