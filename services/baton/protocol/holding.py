"""An executor's copy of a lane, as shadow or as owner.

The journal alone says which: the owner is whoever its last record names. The caller shows it each record
(`observe`) and stores what it proposes, by compare-and-set.
"""

from enum import Enum, auto
from typing import Final, NamedTuple

from baton.protocol import codec
from baton.protocol.checkpoints import Checkpoint
from baton.protocol.lane import Lane
from baton.protocol.outbox import Outbox
from baton.protocol.records import CheckpointRef, Commit, Frontier, Record


class Role(Enum):
    LOADING = auto()  # reading the journal up to its end; an old record may name this executor
    SHADOW = auto()
    CLAIMING = auto()
    ARRIVING = auto()  # named by a baton, and yet to commit
    OWNER = auto()
    PASSING = auto()
    GONE = auto()


class Event(Enum):
    LOADED = auto()
    CLAIM = auto()
    PASS = auto()
    NAMED = auto()  # a record by another names this executor
    CONFIRMED = auto()  # a record by this executor names it
    OTHER_NAMED = auto()
    OUTRANKED = auto()  # a member owns the lane in a later epoch


MOVES: Final = {
    (Role.LOADING, Event.LOADED): Role.SHADOW,
    (Role.SHADOW, Event.OTHER_NAMED): Role.SHADOW,
    (Role.SHADOW, Event.NAMED): Role.ARRIVING,
    (Role.SHADOW, Event.CONFIRMED): Role.OWNER,  # it owned the lane, dropped its copy and loaded it again
    (Role.SHADOW, Event.CLAIM): Role.CLAIMING,
    (Role.CLAIMING, Event.CONFIRMED): Role.OWNER,
    (Role.CLAIMING, Event.NAMED): Role.ARRIVING,
    (Role.CLAIMING, Event.OTHER_NAMED): Role.SHADOW,
    (Role.ARRIVING, Event.CONFIRMED): Role.OWNER,
    (Role.OWNER, Event.CONFIRMED): Role.OWNER,
    (Role.OWNER, Event.PASS): Role.PASSING,
    (Role.PASSING, Event.CONFIRMED): Role.PASSING,  # a commit that was already in flight
    **{
        (role, event): Role.GONE
        for role in (Role.ARRIVING, Role.OWNER, Role.PASSING)
        for event in (Event.OTHER_NAMED, Event.OUTRANKED, Event.NAMED)
    },
}
_OWNING: Final = (Role.ARRIVING, Role.OWNER, Role.PASSING)


class Identity(NamedTuple):
    id: str
    release: str


class JournalGapError(Exception):
    """A record was not seen, so the `seq`s reached are not known."""


class Snapshot(NamedTuple):
    parts: list[bytes]
    outputs: int  # how many the outbox had been given
    wanted: bool


class Holding:
    def __init__(self, lane: int, me: Identity, checkpoint: Checkpoint) -> None:
        """The caller restores the checkpoint's programs into `lane`."""
        self.role = Role.LOADING
        self.outbox = Outbox(Frontier(0), checkpoint.seqs)
        self.lane = Lane(lane, checkpoint.position, checkpoint.passed, self.outbox.add)
        self.record = Record(checkpoint.journal_number, 0, None, "", "", Frontier(0), None)
        self.journal_position = checkpoint.journal_position
        self.checkpoint_wanted = False  # until one taken from now on is named in the journal
        self._me = me
        self._heir: str | None = None
        self._unnamed: tuple[CheckpointRef, Snapshot] | None = None

    @property
    def owned(self) -> bool:
        return self.role in _OWNING

    def move(self, event: Event) -> None:
        self.role = MOVES[self.role, event]

    def observe(self, record: Record, position: int) -> None:
        if position <= self.journal_position or self.role is Role.GONE:
            return
        if record.number != self.record.number + 1:
            raise JournalGapError(f"lane {self.lane.id} has no journal record {self.record.number + 1}")
        self.record, self.journal_position = record, position
        self.outbox.observe(record)
        if self._unnamed and self._unnamed[0] == record.checkpoint:
            self.checkpoint_wanted &= not self._unnamed[1].wanted
            self._unnamed = None
        if self.role is not Role.LOADING:
            self._heed(record)

    def observe_last(self, record: Record, position: int) -> None:
        """The journal's end, read back after a failed commit. A shadow gets there by following it."""
        if (record.number, position) == (self.record.number, self.journal_position):
            return
        if record.number == self.record.number + 1 and position > self.journal_position:
            self.observe(record, position)
        elif self.owned:  # others have written since, or the server has lost what it had acknowledged
            self.move(Event.OUTRANKED)

    def abandon(self) -> None:
        """Commit nothing more from this copy."""
        self.role = Role.GONE

    def loaded(self) -> None:
        self.move(Event.LOADED)
        self._heed(self.record)

    def _heed(self, record: Record) -> None:
        if record.owner != self._me.id:
            self.move(Event.OTHER_NAMED)
        else:
            self.move(Event.CONFIRMED if record.writer == self._me.id else Event.NAMED)

    def pass_to(self, heir: str | None) -> None:
        """Make the next record a baton. With no heir, anyone may claim the lane."""
        self._heir = heir
        self.move(Event.PASS)

    def snapshot(self, programs: list[bytes]) -> Snapshot:
        """`programs` are what the lane saved; none of them has run since."""
        lane, outbox = self.lane, self.outbox
        if lane.position >= outbox.stored.position:  # else the journal may count programs not met yet
            outbox.forget_all_but({hosted.standing.uid for hosted in lane.programs.values()})
        checkpoint = Checkpoint(
            lane.position, lane.passed, self.journal_position, self.record.number, outbox.seqs
        )
        return Snapshot([codec.encode(checkpoint), *programs], outbox.added, self.checkpoint_wanted)

    def name_checkpoint(self, snapshot: Snapshot, stored_as: CheckpointRef) -> None:
        """It is named once every output emitted before it is stored, as it cannot make those again."""
        self._unnamed = stored_as, snapshot._replace(parts=[])

    @property
    def awaits_naming(self) -> bool:
        return self._unnamed is not None

    @property
    def wants_commit(self) -> bool:
        if self.role is Role.OWNER:
            return bool(self.outbox.waiting or self._unnamed)
        return self.role in (Role.CLAIMING, Role.ARRIVING, Role.PASSING)

    def propose(self, most: int, most_bytes: int) -> Commit:
        """The next commit, with at most so many outputs. Nothing changes until its record is observed."""
        outbox, last = self.outbox, self.record
        messages, seqs = outbox.number(most, most_bytes)
        checkpoint = last.checkpoint
        if self._unnamed and outbox.added - len(outbox.waiting) + len(messages) >= self._unnamed[1].outputs:
            checkpoint = self._unnamed[0]
        owner = self._heir if self.role is Role.PASSING else self._me.id
        frontier = outbox.frontier_after(len(messages), self.lane.progress())
        epoch = last.epoch + (owner != last.owner)
        record = Record(
            last.number + 1, epoch, owner, self._me.id, self._me.release, frontier, checkpoint, seqs
        )
        caused_at = [each.caused_at for each in outbox.waiting[: len(messages)] if each.caused_at is not None]
        return Commit(self.lane.id, self.journal_position, record, messages, caused_at)
