"""`BATON_CHECKPOINTS`: immutable chunks, which count only once a journal record names them."""

import zlib
from typing import Final

from baton.protocol import subjects
from baton.protocol.records import CheckpointRef
from baton.store.connection import Connection
from baton.store.errors import StoreError

_CHUNK_BYTES: Final = 256 * 2**10


class Checkpoints:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection

    async def put(self, lane: int, data: bytes) -> CheckpointRef:
        chunks = [
            await self._connection.append(subjects.checkpoint(lane), data[start : start + _CHUNK_BYTES])
            for start in range(0, len(data), _CHUNK_BYTES)
        ]
        return CheckpointRef(chunks, zlib.crc32(data))

    async def get(self, reference: CheckpointRef) -> bytes:
        chunks = [
            await self._connection.get(subjects.CHECKPOINT_STREAM, seq=each) for each in reference.chunks
        ]
        data = b"".join(chunk.data for chunk in chunks if chunk)
        if zlib.crc32(data) != reference.checksum:
            raise StoreError(f"the checkpoint at {reference.chunks[0]} is damaged or gone")
        return data

    async def drop_before(self, lane: int, kept: CheckpointRef) -> None:
        """Safe even for a stale owner, if the journal has named `kept`: later ones lie after it."""
        await self._connection.call(
            f"STREAM.PURGE.{subjects.CHECKPOINT_STREAM}", filter=subjects.checkpoint(lane), seq=kept.chunks[0]
        )
