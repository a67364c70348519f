"""What passes between two stages, and how each envelope is taken once and in order.

Anyone who runs a stage gives an envelope the same number, which is its place in the feed, like an output's.
So envelopes need no commit: the next stage ignores a number that it has passed.
"""

from bisect import bisect_right
from collections.abc import Iterator
from operator import itemgetter
from typing import Final, NamedTuple

import msgspec

from baton.protocol.catalogue import Command

WINDOW: Final = 16_384  # a stage stops when so much load has no receipt, and goes on at half
_BYTES_A_LOAD: Final = 512

# The revision, and then a cycle's mark; the edits that begin a revision are at position 0.
Number = tuple[int, int, int]
Numbered = tuple[Number, bytes]
NONE: Final[Number] = (0, 0, 0)
_number: Final = itemgetter(0)


class Part(NamedTuple):
    """Of an envelope that is too large for one parcel."""

    checksum: int  # of the whole, since two releases may make it differently
    number: int
    last: int


class Parcel(msgspec.Struct, frozen=True):
    envelopes: list[Numbered]
    after: Number | None = None  # None if the sender has no earlier one left
    halts: int = 0  # that the sender has met
    part: Part | None = None
    # From a stage that was the last: the `seq`s that it reached, and up to where it has stored outputs.
    seqs: dict[str, int] = {}
    stored: Number = NONE  # of revision 0, with the first mark that is not stored


class Receipt(msgspec.Struct, frozen=True):
    team: str
    name: str
    uid: str
    taken: Number
    halts: int = 0  # it takes nothing more from a sender that has met fewer
    misses: bool = False  # all that has no receipt is to be sent again


class Link(msgspec.Struct):
    """A stage's place in its pipeline."""

    stage: int
    upstream: int | None = None  # the lane of the stage before
    # From the stage before.
    taken: Number = NONE
    intake: int = 0  # the load of all that it has taken
    upstream_halts: int = 0
    begun: list[bytes] = []  # the parts of an envelope whose last is still to come
    checksum: int = 0
    gaps: int = 0
    is_at_gap: bool = False
    # For the next.
    format: int = 1  # in which it seals envelopes: that of its revision's command
    made: Number = NONE
    confirmed: Number = NONE
    unconfirmed: list[Numbered] = []
    load: int = 0  # of those
    waits: bool = False  # it has stopped for the next stage
    misses: int = 0  # receipts that told of one
    reached: dict[int, Number] = {}  # by halt: how far the next stage had come when it heard of that
    put_off: dict[int, Number] = {}  # by revision: how far it runs before an edit made while it stood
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
        return self.load >= WINDOW

    def add(self, number: Number, envelope: bytes) -> None:
        self.made = number
        if number > self.confirmed:  # in a replay, its receipt may have been read already
            self.unconfirmed.append((number, envelope))
            self.load += load_of(envelope)

    def confirm(self, receipt: Receipt) -> None:
        self.confirmed = max(self.confirmed, receipt.taken)
        count = count_through(self.unconfirmed, receipt.taken)
        self.load -= sum(load_of(envelope) for _, envelope in self.unconfirmed[:count])
        del self.unconfirmed[:count]
        self.waits &= self.load > WINDOW // 2
        self.misses += receipt.misses
        if receipt.halts > max(self.reached, default=0):
            self.reached[receipt.halts] = self.confirmed

    def reached_at(self, halt: int) -> Number | None:
        """None until the next stage has heard of that halt."""
        return next((number for each, number in sorted(self.reached.items()) if each >= halt), None)

    def open(self, parcel: Parcel) -> Iterator[bytes]:
        """The envelopes that are new. Each counts as taken once it is given."""
        if parcel.halts < self.upstream_halts:  # from an owner that has been replaced, and does not know
            return
        self.upstream_halts, self.taken = parcel.halts, max(self.taken, parcel.stored)
        for number, envelope in parcel.envelopes[count_through(parcel.envelopes, self.taken) :]:
            if parcel.after and parcel.after > self.taken:
                self._note_gap()
                return
            if whole := self._joined(parcel.part, envelope) if parcel.part else envelope:
                self.seqs = self.seqs if self.intake else parcel.seqs
                self.taken, self.begun, self.is_at_gap = number, [], False
                self.intake += load_of(whole)
                yield whole

    def _joined(self, part: Part, data: bytes) -> bytes | None:
        if part.number == 0 and part.checksum != self.checksum:
            self.checksum, self.begun = part.checksum, []
        if part.checksum != self.checksum or part.number > len(self.begun):
            self._note_gap()
        elif part.number == len(self.begun):
            self.begun.append(data)
            self.is_at_gap = False
            if part.number == part.last:
                return b"".join(self.begun)
        return None

    def _note_gap(self) -> None:
        """Once, however many parcels lie beyond it."""
        self.gaps, self.is_at_gap = self.gaps + (not self.is_at_gap), True


def load_of(envelope: bytes) -> int:
    """So that one measure bounds both count and size."""
    return 1 + len(envelope) // _BYTES_A_LOAD


def count_through(envelopes: list[Numbered], number: Number) -> int:
    return bisect_right(envelopes, number, key=_number)
