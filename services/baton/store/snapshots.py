"""JetStream's snapshots of single streams, which keep each message's position and stamp."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any, Final

from nats.aio.msg import Msg

from baton.protocol.backups import Snapshot
from baton.store.access import Access
from baton.store.connection import Connection, answer, translated
from baton.store.errors import StoreError, UnheardError
from baton.store.s2 import SmallBlocks

PATIENCE_SECONDS: Final = 120.0  # a server may have to write or remove gigabytes before it answers
_SILENCE_SECONDS: Final = 30.0
_COMPLETE: Final = "204"


class PatientConnection(Connection):
    """For a backup or a restore, which keeps a server busy for long and causes elections itself."""

    async def open(self, access: Access | str, name: str) -> None:
        await super().open(access, name)
        options = self.client.options
        options["max_outstanding_pings"] = PATIENCE_SECONDS / options["ping_interval"]

    async def _note_election(self, advisory: Msg) -> None:
        pass


@asynccontextmanager
async def snapshot(
    connection: Connection, stream: str
) -> AsyncIterator[tuple[Snapshot, AsyncIterator[bytes]]]:
    """It ends where the stream does now. The server sends only a few megabytes ahead of its reader."""
    inbox, arrived = connection.client.new_inbox(), asyncio.Queue[Msg]()

    async def receive() -> Msg:
        with translated():
            return await asyncio.wait_for(arrived.get(), _SILENCE_SECONDS)

    async def chunks() -> AsyncIterator[bytes]:
        # Full chunks are numbered in their reply subjects. Then come a short one and an empty one.
        number, reconnections = 1, connection.reconnections
        while (message := await receive()).reply.endswith(f".{number}"):
            yield message.data
            await connection.send(message.reply)
            number += 1
        if is_last := bool(message.data) and not message.reply:
            yield message.data
            message = await receive()
        status = message.headers or {}
        complete = is_last and not message.data and status.get("Status", _COMPLETE) == _COMPLETE
        if not complete or reconnections != connection.reconnections:
            raise StoreError(
                f"the snapshot of {stream} broke off: {status.get('Description', 'a part was lost')}"
            )

    stop = await connection.listen(inbox, arrived.put)
    try:
        begun = await connection.call_once(
            f"STREAM.SNAPSHOT.{stream}", PATIENCE_SECONDS, {"deliver_subject": inbox, "no_consumers": True}
        )
        yield Snapshot(stream, begun["state"]), chunks()
    finally:
        await stop()


class StalledError(StoreError):
    """A server gives up a restore if it takes 5 s over one block, as it may if it syncs every message."""


class Upload:
    """Makes a stream from a snapshot."""

    def __init__(self, connection: Connection, subject: str, small_blocks: bool) -> None:
        self._connection, self._subject = connection, subject
        self._blocks = SmallBlocks() if small_blocks else None

    @classmethod
    async def begin(
        cls, connection: Connection, of: Snapshot, config: dict[str, Any], small_blocks: bool
    ) -> "Upload":
        request = {"config": config, "state": of.state}
        begun = await connection.call_once(f"STREAM.RESTORE.{of.stream}", PATIENCE_SECONDS, request)
        return cls(connection, begun["deliver_subject"], small_blocks)

    async def send(self, chunk: bytes) -> None:
        for piece in self._blocks.of(chunk) if self._blocks else [chunk]:
            await self._request(piece)

    async def finish(self) -> None:
        await self._request(b"")

    async def _request(self, data: bytes) -> None:
        try:
            reply = await self._connection.request(self._subject, data, timeout=PATIENCE_SECONDS)
        except UnheardError:
            raise StalledError("NATS has given up the restore") from None
        if b"closed pipe" in reply or b"stalled" in reply:
            raise StalledError("NATS has given up the restore, as it went too slowly")
        if reply.startswith(b"{"):
            answer(reply)
        elif reply:
            raise StoreError(f"JetStream: {reply.decode(errors='replace')}")
