"""`BATON_CHECKPOINTS`: immutable chunks, which count only once a journal record names them."""

import secrets
import zlib
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Final

import msgpack
import msgspec

from baton.protocol import subjects
from baton.protocol.records import CheckpointRef
from baton.store.connection import Connection
from baton.store.errors import DamagedError, StoreError

_CHUNK_BYTES: Final = 256 * 2**10
# A lane's programs share feeds and templates, so the quickest level spares NATS most of the bytes.
_COMPRESSION: Final = zlib.Z_BEST_SPEED
_STREAM: Final = subjects.CHECKPOINT_STREAM


class Checkpoints:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self.written_through = 0  # the position of the last chunk that was put here

    async def put(self, lane: int, ref: CheckpointRef, parts: Sequence[bytes]) -> CheckpointRef:
        """The parts become one msgpack stream. It is never joined, as a large copy would stop the loop."""
        id, size, checksum = secrets.token_hex(6), 0, 0
        subject = subjects.checkpoint(lane, id)
        try:
            for chunk in _chunks(parts):
                packed = zlib.compress(chunk, _COMPRESSION)
                self.written_through = await self._connection.append(subject, packed)
                size, checksum = size + len(chunk), zlib.crc32(chunk, checksum)
        except StoreError:
            if size:  # or on a full disk, the tries would take all room that is made
                await self._connection.purge(_STREAM, subject, self.written_through + 1)
            raise
        return msgspec.structs.replace(ref, id=id, size=size, checksum=checksum)

    async def get(self, lane: int, ref: CheckpointRef) -> list[bytes]:
        """Raises DamagedError. A lane's opening has no parts."""
        parts: list[bytes] = []
        stream, subject = msgpack.Unpacker(max_buffer_size=0), subjects.checkpoint(lane, ref.id)
        position = size = checksum = 0
        with suppress(ValueError, msgpack.UnpackException, zlib.error):  # the checksum tells
            while size < ref.size and (
                stored := await self._connection.get(_STREAM, seq=position + 1, next_by_subj=subject)
            ):
                chunk = zlib.decompress(stored.data)
                position, size, checksum = stored.seq, size + len(chunk), zlib.crc32(chunk, checksum)
                stream.feed(chunk)
                parts += stream
        if (size, checksum) != (ref.size, ref.checksum):
            raise DamagedError(f"the checkpoint {subject} is damaged or gone")
        return parts

    async def keep_only(self, lane: int, series: Sequence[CheckpointRef], through: int) -> None:
        """Safe even for a stale owner, if the journal named `series` after `through` was written."""
        stored = await self._connection.subjects(_STREAM, subjects.checkpoint(lane, "*"))
        for subject in set(stored) - {subjects.checkpoint(lane, each.id) for each in series}:
            await self._connection.purge(_STREAM, subject, through + 1)


def _chunks(parts: Sequence[bytes]) -> Iterator[bytes]:
    rest = bytearray()
    for part in parts:
        rest += msgpack.packb(part)
        while len(rest) > _CHUNK_BYTES:
            yield bytes(rest[:_CHUNK_BYTES])
            del rest[:_CHUNK_BYTES]
    yield bytes(rest)
