"""What passes between two stages, and how each piece is taken once and in order.

Anyone who runs a stage works out the same pieces with the same numbers. So they need no fence: its owner
sends them into the feed until a receipt comes, and the next stage ignores a number that it has passed.
"""

from bisect import bisect_right
from collections.abc import Iterator
from operator import itemgetter
from typing import Final

import msgspec

from baton.protocol.catalogue import Command

# A piece takes one number, and one more for so many bytes; so numbers bound both count and size.
_BYTES_A_NUMBER: Final = 512
WINDOW: Final = 16_384  # a stage stops when it is so many numbers ahead of the next, and goes on at half
_PIECE_BYTES: Final = 256 * 1024
_PARCEL_NUMBERS: Final = 256

Piece = tuple[int, bool, bytes]  # its number, whether it ends an envelope, and its part of that
_number: Final = itemgetter(0)


class Parcel(msgspec.Struct, frozen=True):
    pieces: list[Piece]
    seqs: dict[str, int] = {}  # until a receipt: what the outputs had reached before the cut was made


class Receipt(msgspec.Struct, frozen=True):
    team: str
    name: str
    uid: str
    taken: int


class Link(msgspec.Struct):
    """A stage's place in its pipeline."""

    stage: int
    upstream: int | None = None  # the lane of the stage before
    taken: int = 0  # the number of the last piece from there
    begun: list[bytes] = []  # the pieces of an envelope whose last is still to come
    made: int = 0  # the number of the last piece for the next stage
    confirmed: int = 0
    unconfirmed: list[Piece] = []
    resumes: int = 0  # after each it sends them again, as a halt may have outlasted the feed's retention
    waits: bool = False  # it has stopped for the next stage
    # The last stage stores all outputs, and a new cut makes another the last.
    seqs: dict[str, int] = {}
    last_after: int = -1  # cycles
    last_through: int = -1

    @classmethod
    def of(cls, command: Command) -> "Link | None":
        """For a program that the command creates in a lane."""
        return cls(command.stage, [None, *command.stages.values()][command.stage]) if command.stages else None

    @property
    def is_full(self) -> bool:
        return self.made - self.confirmed >= WINDOW

    def add(self, envelope: bytes) -> None:
        for start in range(0, len(envelope), _PIECE_BYTES):
            part = envelope[start : start + _PIECE_BYTES]
            self.made += _numbers(part)
            if self.made > self.confirmed:  # in a replay, its receipt may have been read already
                self.unconfirmed.append((self.made, start + _PIECE_BYTES >= len(envelope), part))

    def confirm(self, taken: int) -> None:
        self.confirmed = max(self.confirmed, taken)
        del self.unconfirmed[: bisect_right(self.unconfirmed, taken, key=_number)]
        self.waits &= self.made - self.confirmed > WINDOW // 2

    def to_send(self, sent: int) -> list[Piece]:
        """One parcel's worth, or nothing, of what comes after the number `sent`."""
        pieces = self.unconfirmed
        start = bisect_right(pieces, sent, key=_number)
        end = bisect_right(pieces, max(sent, self.confirmed) + _PARCEL_NUMBERS, key=_number)
        return pieces[start : max(end, start + 1)]

    def open(self, parcel: Parcel) -> Iterator[bytes]:
        """The envelopes that are new. Each counts as taken once it is given."""
        if not self.taken:
            self.seqs = parcel.seqs
        for number, ends, part in parcel.pieces[bisect_right(parcel.pieces, self.taken, key=_number) :]:
            if number - _numbers(part) > self.taken:  # those before have left the feed, and come again
                return
            self.taken = number
            if not ends:
                self.begun.append(part)
            elif self.begun:
                whole, self.begun = b"".join([*self.begun, part]), []
                yield whole
            else:
                yield part


def _numbers(part: bytes) -> int:
    return 1 + len(part) // _BYTES_A_NUMBER
