"""Nothing is purged while a backup is taken: a snapshot lacks what is removed before it has been read.

The backup only has to answer a request, so one that dies holds nothing up.
"""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from typing import Final

from nats.aio.msg import Msg

from baton.store.connection import Connection, translated
from baton.store.errors import StoreError, UnansweredError, UnheardError

_SUBJECT: Final = "baton.fleet.backup"
_ANSWER_SECONDS: Final = 1.0


class SparingConnection(Connection):
    async def purge(self, stream: str, subject: str, before: int) -> None:
        """Does nothing during a backup. Every caller's next purge covers the same ground."""
        try:
            await self.request(_SUBJECT, b"", timeout=_ANSWER_SECONDS)
        except (UnheardError, UnansweredError):  # a backup that was too slow to answer will notice
            await super().purge(stream, subject, before)


@asynccontextmanager
async def purges_suspended(connection: Connection) -> AsyncIterator[None]:
    async def object_to_it(request: Msg) -> None:
        with suppress(StoreError):
            await connection.send(request.reply)

    stop = await connection.listen(_SUBJECT, object_to_it)
    try:
        with translated():
            await connection.client.flush()
        yield
    finally:
        await stop()
