"""Stores several messages of one stream, all or none, for one round trip."""

import asyncio
import secrets
from collections.abc import Sequence
from typing import Any, Final, NamedTuple

from baton.store.connection import EXPECT_LAST, TIMEOUT_SECONDS, Connection, answer, translated
from baton.store.journal import ENDS_BATCH, batch_headers

_OPEN_BATCHES: Final = 8  # a stream takes 50 from all writers together
_BYTES_A_SECOND: Final = 2**20  # that even a slow server stores


class Write(NamedTuple):
    subject: str
    data: bytes
    after: int | None = None  # if given, this must still be the position of the subject's last message

    @property
    def condition(self) -> dict[str, str]:
        return {} if self.after is None else {EXPECT_LAST: str(self.after)}


class Batches:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._open = asyncio.Semaphore(_OPEN_BATCHES)

    async def append(self, writes: Sequence[Write]) -> range:
        """Gives their positions. Raises ConflictError if any `after` does not hold."""
        last = (await self.acknowledged(writes, {}))["seq"]
        return range(last + 1 - len(writes), last + 1)

    async def acknowledged(self, writes: Sequence[Write], headers: dict[str, str]) -> dict[str, Any]:
        """Gives the server's answer to the last, which also carries the `headers`."""
        connection, (*first, last) = self._connection, writes
        if not first:
            return answer(await connection.request(last.subject, last.data, headers | last.condition or None))
        id = secrets.token_hex(8)
        headers = headers | last.condition | batch_headers(id, len(writes)) | ENDS_BATCH
        seconds = TIMEOUT_SECONDS + sum(len(each.data) for each in writes) / _BYTES_A_SECOND
        async with self._open:
            with translated():
                for number, each in enumerate(first, 1):
                    its = batch_headers(id, number) | each.condition
                    await connection.client.publish(each.subject, each.data, headers=its)
            return answer(await connection.request(last.subject, last.data, headers, seconds))
