"""`BATON_CHECKPOINTS`: immutable chunks, which count only once a journal record names them."""

import zlib
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Final

import msgpack

from baton.protocol import subjects
from baton.protocol.records import CheckpointRef
from baton.store.connection import Connection
from baton.store.errors import StoreError

_CHUNK_BYTES: Final = 256 * 2**10


class Checkpoints:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection

    async def put(self, lane: int, parts: Sequence[bytes]) -> CheckpointRef:
        """The parts become one msgpack stream. It is never joined, as a large copy would stop the loop."""
        positions, checksum = [], 0
        for chunk in _chunks(parts):
            positions.append(await self._connection.append(subjects.checkpoint(lane), chunk))
            checksum = zlib.crc32(chunk, checksum)
        return CheckpointRef(positions, checksum)

    async def get(self, reference: CheckpointRef) -> list[bytes]:
        parts: list[bytes] = []
        stream, checksum = msgpack.Unpacker(max_buffer_size=0), 0
        with suppress(ValueError, msgpack.UnpackException):  # the checksum tells
            for position in reference.chunks:
                if chunk := await self._connection.get(subjects.CHECKPOINT_STREAM, seq=position):
                    checksum = zlib.crc32(chunk.data, checksum)
                    stream.feed(chunk.data)
                    parts += stream
        if checksum != reference.checksum:
            raise StoreError(f"the checkpoint at {reference.chunks[0]} is damaged or gone")
        return parts

    async def drop_before(self, lane: int, kept: CheckpointRef) -> None:
        """Safe even for a stale owner, if the journal has named `kept`: later ones lie after it."""
        await self._connection.call(
            f"STREAM.PURGE.{subjects.CHECKPOINT_STREAM}", filter=subjects.checkpoint(lane), seq=kept.chunks[0]
        )


def _chunks(parts: Sequence[bytes]) -> Iterator[bytes]:
    rest = bytearray()
    for part in parts:
        rest += msgpack.packb(part)
        while len(rest) > _CHUNK_BYTES:
            yield bytes(rest[:_CHUNK_BYTES])
            del rest[:_CHUNK_BYTES]
    yield bytes(rest)
