"""`BATON_WAYPOINTS`: each program's saved states, in the order of its life. Losing one only costs time."""

import asyncio
import zlib
from collections.abc import Callable
from typing import Final

from msgspec.structs import replace

from baton.protocol import codec, subjects
from baton.protocol.waypoints import StoredWaypoint, Waypoint
from baton.store.connection import Connection
from baton.store.errors import DamagedError
from baton.store.span import Span

_STREAM: Final = subjects.WAYPOINT_STREAM
_HEAD_BYTES: Final = 16 * 2**10
_CHUNK_BYTES: Final = 256 * 2**10
_QUICK_BYTES: Final = 64 * 2**10  # more are compressed in a thread


class Waypoints:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self.span = Span(connection, _STREAM)

    async def put(self, uid: str, stage: int, waypoint: Waypoint) -> None:
        connection, subject = self._connection, subjects.waypoints(uid, stage)
        packed = await _through(lambda data: zlib.compress(data, zlib.Z_BEST_SPEED), waypoint.program)
        rest = [
            await connection.append(f"{subject}.rest", packed[start : start + _CHUNK_BYTES])
            for start in range(_HEAD_BYTES, len(packed), _CHUNK_BYTES)
        ]
        stored = StoredWaypoint(replace(waypoint, program=packed[:_HEAD_BYTES]), rest)
        await connection.append(subject, codec.encode(stored, connection.format))

    async def around(
        self, uid: str, stage: int, test: Callable[[Waypoint], bool]
    ) -> tuple[StoredWaypoint | None, StoredWaypoint | None]:
        """The last that passes a test and the first that fails it, if it passes all up to some point."""
        subject, before, after = subjects.waypoints(uid, stage), None, None
        entry = await self._connection.get(_STREAM, last_by_subj=subject)
        low, high, asked = 1, entry.seq + 1 if entry else 0, entry.seq if entry else 0
        while low < high:  # those from `low` up to `high` are yet to be told
            is_hit = entry is not None and entry.seq < high
            if not (entry and is_hit):
                high = asked
            elif test((stored := codec.decode(entry.data, StoredWaypoint)).waypoint):
                before, low = stored, entry.seq + 1
            else:
                after, high = stored, asked
            # Other programs' lie between, so after a miss the next one often ends the search.
            asked = (low + high) // 2 if is_hit else low
            entry = await self.span.next(asked - 1, subject) if low < high else None
        return before, after

    async def whole(self, stored: StoredWaypoint) -> Waypoint:
        """Raises DamagedError."""
        chunks = [await self._connection.get(_STREAM, seq=position) for position in stored.rest]
        packed = b"".join([stored.waypoint.program, *(chunk.data for chunk in chunks if chunk)])
        try:
            return replace(stored.waypoint, program=await _through(zlib.decompress, packed))
        except zlib.error:
            raise DamagedError("a waypoint is damaged or gone") from None

    async def remove(self, uid: str) -> None:
        subject = f"{subjects.WAYPOINTS}{uid}.>"
        if last := await self._connection.get(_STREAM, last_by_subj=subject):
            await self._connection.purge(_STREAM, subject, last.seq + 1)

    async def uids(self) -> set[str]:
        found = await self._connection.subjects(_STREAM, f"{subjects.WAYPOINTS}>")
        return {each.removeprefix(subjects.WAYPOINTS).partition(".")[0] for each in found}


async def _through(convert: Callable[[bytes], bytes], data: bytes) -> bytes:
    return convert(data) if len(data) <= _QUICK_BYTES else await asyncio.to_thread(convert, data)
