"""Ticks that `start: last` may ask for after they have left the feed. They are in `BATON_CATALOGUE`."""

import hashlib
from typing import Final

import msgspec

from baton.protocol import codec, subjects
from baton.protocol.entries import Seed
from baton.store.connection import Connection
from baton.store.span import Span

_LARGEST_TICK: Final = 512 * 2**10
_CATALOGUE_BYTES: Final = 256 * 2**20  # then no further subject is taken in
_STREAM: Final = subjects.CATALOGUE_STREAM


class _Kept(msgspec.Struct, frozen=True):
    seed: Seed


class KeptTicks:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection

    async def get(self, subject: str) -> Seed | None:
        entry = await self._connection.get(_STREAM, last_by_subj=_key(subject))
        return codec.decode(entry.data, _Kept).seed if entry else None

    async def put(self, subject: str, seed: Seed) -> None:
        """Unless a later one is there. Raises ConflictError if another writer comes between."""
        connection = self._connection
        if entry := await connection.get(_STREAM, last_by_subj=_key(subject)):
            if codec.decode(entry.data, _Kept).seed.seq >= seed.seq:
                return
        elif (await Span(connection, _STREAM).extent()).size > _CATALOGUE_BYTES:
            return
        # One that is too large still displaces the one before, which is not the last any more.
        kept = _Kept(seed if len(seed.data) <= _LARGEST_TICK else seed._replace(data=b""))
        await connection.append(
            _key(subject), codec.encode(kept, connection.format), after=entry.seq if entry else 0
        )


def _key(subject: str) -> str:
    """A publisher's subject may be too long to take a prefix."""
    return f"baton.catalogue.kept.{hashlib.sha256(subject.encode()).hexdigest()[:32]}"
