"""A lane's journal records, and the outputs that are committed with them."""

from typing import NamedTuple

import msgspec

from baton.graph.types import INT_MIN
from baton.protocol.accord import Release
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
    after: int = 0  # the `seq` that its node had reached in the lane of an earlier stage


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
    id: str  # empty for the lane's opening, which has no state to store
    size: int
    checksum: int
    position: int  # in the feed
    stamp: int  # when that position was stored
    journal_position: int  # the outputs of later cycles lie after here
    release: Release  # that took it
    needs: int  # the feed after here is still to be read by the lane, or by a program that is catching up
    paused_at: int | None  # the same for its paused programs


class Halt(msgspec.Struct, frozen=True):
    """A program is stopped by its owner, before it takes the entry at `position` and after `cycle`."""

    uid: str
    number: int  # counts the program's halts from 1
    position: int
    cycle: int
    decided_at: int  # only a `resume` after this position lifts it
    reason: str
    resumed_at: int = 0  # the program's: a failed cycle is tried at the same place before and after a resume
    step: int = INT_MIN  # as `running.step_of` gives it: not every step is a cycle

    @property
    def place(self) -> tuple[int, int, int, int]:
        """In the order in which a program comes to them."""
        return self.resumed_at, self.position, self.cycle, self.step


class Record(msgspec.Struct, frozen=True):
    """One whose `owner` is not its `writer` is a baton."""

    number: int  # counts the lane's records from 1
    epoch: int  # rises whenever the owner changes
    owner: str | None
    writer: str
    release: Release  # the writer's
    frontier: Frontier
    named_at: int = 0  # the position of the last record before it that has a `series`
    seqs: Seqs = {}  # that this commit's outputs reach
    halts: list[Halt] = []  # that no earlier record has
    # The lane's checkpoints, oldest first, if it names a new one. It then has all `seqs` and `halts` too,
    # so that no earlier record is needed.
    series: list[CheckpointRef] = []


class Commit(NamedTuple):
    """One lane's part of an atomic batch."""

    lane: int
    after: int  # the stream position of the record that must still be the journal's last
    record: Record
    messages: list[tuple[str, bytes]]  # the outputs' subjects and payloads
    caused_at: list[int]
