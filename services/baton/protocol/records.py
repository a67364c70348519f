"""A lane's journal records, and the outputs that are committed with them."""

from typing import NamedTuple

import msgspec

from baton.runtime.outputs import Emitted

# An output's place in its program's history: the feed position that caused it, and how many came before it
# for that position. Every executor that replays the feed works out the same places.
Mark = tuple[int, int]
Seqs = dict[str, dict[str, int]]  # uid -> output node -> its last `seq`


class Outgoing(NamedTuple):
    """An output that is not stored yet, and so has no `seq`."""

    uid: str
    mark: Mark
    team: str
    program: str
    emitted: Emitted
    caused_at: int | None  # when its tick was stored; given once for each cycle


class Frontier(msgspec.Struct, frozen=True):
    """Which outputs are stored: all caused by the feed up to `position`, but for programs `behind`."""

    position: int
    behind: dict[str, Mark] = {}  # uid -> the first that is not stored

    def next_mark(self, uid: str) -> Mark:
        return self.behind.get(uid) or (self.position + 1, 0)

    def covers(self, output: Outgoing) -> bool:
        return output.mark < self.next_mark(output.uid)

    def joined(self, other: "Frontier") -> "Frontier":
        """What either has stored."""
        position = max(self.position, other.position)
        marks = {uid: max(self.next_mark(uid), other.next_mark(uid)) for uid in self.behind | other.behind}
        return Frontier(position, {uid: mark for uid, mark in marks.items() if mark[0] <= position})


class CheckpointRef(msgspec.Struct, frozen=True):
    chunks: list[int]  # positions in the checkpoint stream
    checksum: int


class Record(msgspec.Struct, frozen=True):
    """One whose `owner` is not its `writer` is a baton."""

    number: int  # counts the lane's records from 1
    epoch: int  # rises whenever the owner changes
    owner: str | None
    writer: str
    release: str  # the writer's
    frontier: Frontier
    checkpoint: CheckpointRef | None
    seqs: Seqs = {}  # of the outputs in this commit alone


class Commit(NamedTuple):
    """One lane's part of an atomic batch."""

    lane: int
    after: int  # the stream position of the record that must still be the journal's last
    record: Record
    messages: list[tuple[str, bytes]]  # the outputs' subjects and payloads
    caused_at: list[int]
