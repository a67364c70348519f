"""A program's earlier revisions. They are one message, which is replaced together with its listing."""

import zlib
from typing import Any, Final

import msgspec

from baton.protocol import codec
from baton.protocol.catalogue import Listing, Origin

ARCHIVES: Final = "baton.catalogue.revisions."
MOST_REVISIONS: Final = 50  # with the latest, which is in the listing
_PLAIN_BYTES: Final = 8 * 2**20
_PACKED_BYTES: Final = 1_000_000  # the largest definition and text fit, however badly they compress

_Parts = list[tuple[int, bytes]]  # by number, oldest first; an edit need not decode them


class Revision(msgspec.Struct, frozen=True):
    number: int
    definition: Any
    origin: Origin


class Archive(msgspec.Struct, frozen=True):
    uid: str = ""
    packed: bytes = b""

    def parts(self, listing: Listing) -> _Parts:
        """Those before the listing's own. It may have been read just before or after another change."""
        if self.uid != listing.uid:
            return []
        try:
            parts = msgspec.msgpack.decode(zlib.decompress(self.packed), type=_Parts)
        except (zlib.error, msgspec.DecodeError):  # damage costs the past, and stands in the way of no edit
            return []
        return [each for each in parts if each[0] < listing.revision]

    def revisions(self, listing: Listing) -> list[Revision]:
        """Oldest first, up to the listing's own."""
        return [*(codec.decode(part, Revision) for _, part in self.parts(listing)), _latest(listing)]

    def with_latest(self, listing: Listing, format: int) -> "Archive":
        """For when an edit replaces this listing. The oldest make room."""
        parts = [*self.parts(listing), (listing.revision, codec.encode(_latest(listing), format))]
        parts = parts[1 - MOST_REVISIONS :]
        while sum(len(part) for _, part in parts) > _PLAIN_BYTES:
            del parts[0]
        while len(packed := zlib.compress(msgspec.msgpack.encode(parts), 1)) > _PACKED_BYTES:
            del parts[: max(1, len(parts) - len(parts) * _PACKED_BYTES // len(packed) - 1)]
        return Archive(listing.uid, packed)


def subject(listing: Listing) -> str:
    return f"{ARCHIVES}{listing.team}.{listing.name}"


def _latest(listing: Listing) -> Revision:
    return Revision(listing.revision, listing.definition, listing.origin)
