"""An executor's copy of a lane, as shadow or as owner.

The journal alone says which: the owner is whoever its last record names. The caller shows it each record
(`observe`) and stores what it proposes, by compare-and-set.
"""

from collections.abc import Iterable
from enum import Enum, auto
from typing import Final, NamedTuple

from baton.protocol import codec, series
from baton.protocol.accord import Release
from baton.protocol.checkpoints import Checkpoint, Standing
from baton.protocol.lane import Lane
from baton.protocol.outbox import Outbox
from baton.protocol.records import CheckpointRef, Commit, Frontier, Halt, Record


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
    release: Release
    host: str = ""  # by which it can be cordoned


class JournalGapError(Exception):
    """A record was not seen, so the `seq`s reached are not known."""


class Snapshot(NamedTuple):
    parts: list[bytes]
    ref: CheckpointRef  # but for how it is stored
    removed: dict[str, int]  # programs that earlier checkpoints may hold -> where they were created
    landmarks: set[int]
    outputs: int  # how many the outbox had been given
    wanted: bool


class Holding:
    def __init__(self, lane: int, me: Identity, checkpoint: Checkpoint) -> None:
        """The caller restores the programs into `lane`, shows it the journal, and calls `loaded`.

        Any checkpoint of the series will do, and the journal from the last record that has a `series`.
        """
        self.role = Role.LOADING
        self.outbox = Outbox()
        self.lane = Lane(lane, checkpoint, self.outbox.add)
        self.record = Record(0, 0, None, "", me.release, Frontier(0))
        self.journal_position = 0
        self.series = [series.opening(checkpoint.position)]
        self.checkpoint_wanted = False  # until one taken from now on is named in the journal
        self.record_wanted = False  # to show how far it has come, though it has no output
        self._me = me
        self._named_at = 0
        self._heir: str | None = None
        self._unnamed: tuple[list[CheckpointRef], Snapshot] | None = None
        self._missed_a_halt = False

    @property
    def spoiled(self) -> bool:
        """A program has run past its halt. The caller loads the lane again, planning `lane.torn`."""
        return self._missed_a_halt or bool(self.lane.torn)

    @property
    def owned(self) -> bool:
        return self.role in _OWNING

    def seqs_of(self, standing: Standing) -> dict[str, int]:
        """What a program's outputs have reached, here or before a cut made this lane's stage the last."""
        seqs = self.outbox.seqs.get(standing.uid, {})
        return standing.link.seqs | seqs if standing.link else seqs

    def move(self, event: Event) -> None:
        self.role = MOVES[self.role, event]

    def observe(self, record: Record, position: int) -> None:
        if position <= self.journal_position or self.role is Role.GONE:
            return
        if record.number != self.record.number + 1 and not (record.series and self.role is Role.LOADING):
            raise JournalGapError(f"lane {self.lane.id} has no journal record {self.record.number + 1}")
        self.record, self.journal_position = record, position
        self.outbox.observe(record)
        self.record_wanted = False
        if record.halts and not self.lane.halts.learn(record.halts) and self.role is not Role.LOADING:
            self._missed_a_halt = True
        if record.series:
            self._note_series(record.series, position)
        if self.role is not Role.LOADING:
            self._heed(record)

    def _note_series(self, named: list[CheckpointRef], position: int) -> None:
        self.series, self._named_at = named, position
        if self._unnamed and self._unnamed[0] == named:
            snapshot, self._unnamed = self._unnamed[1], None
            self.checkpoint_wanted &= not snapshot.wanted
            for uid in snapshot.removed:
                self.lane.removed.pop(uid, None)

    def observe_last(self, record: Record | None, position: int) -> None:
        """The journal's end, read back after a failed commit. A shadow gets there by following it."""
        number = record.number if record else 0
        if (number, position) == (self.record.number, self.journal_position):
            return
        if record and number == self.record.number + 1 and position > self.journal_position:
            self.observe(record, position)
        elif self.owned or position <= self.journal_position:
            # Others have written since, or the server has lost what it had acknowledged.
            self.abandon()

    def abandon(self) -> None:
        """Commit nothing more from this copy."""
        self.role = Role.GONE

    def loaded(self, torn: Iterable[Halt] = ()) -> list[Halt]:
        """`torn` are from this executor's earlier copies. Gives those to remember for the next."""
        self.move(Event.LOADED)
        self._heed(self.record)
        return self.lane.plan_halts(torn)

    def _heed(self, record: Record) -> None:
        if record.owner != self._me.id:
            self.move(Event.OTHER_NAMED)
        else:
            self.move(Event.CONFIRMED if record.writer == self._me.id else Event.NAMED)

    def pass_to(self, heir: str | None) -> None:
        """Make the next record a baton. With no heir, anyone may claim the lane."""
        self._heir = heir
        self.move(Event.PASS)

    @property
    def can_checkpoint(self) -> bool:
        """Not while it replays what is stored, as the journal may count programs that it has yet to meet."""
        return self.owned and not self.spoiled and self.lane.position >= self.outbox.stored.position

    def snapshot(self, programs: list[bytes], format: int) -> Snapshot:
        """`programs` are what the lane saved while `can_checkpoint`; none of them has run since."""
        lane = self.lane
        hosted = lane.programs.values()
        header = Checkpoint(lane.position, lane.passed, [each.standing.uid for each in hosted])
        places = [
            (each.catching_up or each.awaits_warm_up, at)
            for each in hosted
            if (at := each.standing.position) is not None
        ]
        ref = CheckpointRef(
            *("", 0, 0, lane.position, max(lane.stamp, self.series[-1].stamp)),
            journal_position=self.journal_position,
            release=self._me.release,
            needs=min([lane.position, *(at for running, at in places if running)]),
            paused_at=min((at for running, at in places if not running), default=None),
        )
        parts = [codec.encode(header, format), *programs]
        landmarks = {position for each in hosted for position in each.standing.landmarks}
        return Snapshot(parts, ref, dict(lane.removed), landmarks, self.outbox.added, self.checkpoint_wanted)

    def name_checkpoint(self, snapshot: Snapshot, ending: list[CheckpointRef]) -> None:
        """`ending` is the series that ends with it, all stored, and with no `snapshot.removed` in it.

        It is named once every output emitted before it is stored, as it cannot make those again.
        """
        self._unnamed = ending, snapshot._replace(parts=[])

    @property
    def awaits_naming(self) -> bool:
        return self._unnamed is not None

    @property
    def wants_commit(self) -> bool:
        if self.spoiled:
            return False
        if self.role is Role.OWNER:
            return bool(
                self.outbox.waiting or self._unnamed or self.lane.halts.unrecorded or self.record_wanted
            )
        return self.role in (Role.CLAIMING, Role.ARRIVING, Role.PASSING)

    def propose(self, most: int, most_bytes: int) -> Commit:
        """The next commit, with at most so many outputs. Nothing changes until its record is observed."""
        outbox, last, lane, me = self.outbox, self.record, self.lane, self._me
        messages, seqs = outbox.number(most, most_bytes)
        halts, named = list(lane.halts.unrecorded), []
        if self._unnamed and outbox.added - len(outbox.waiting) + len(messages) >= self._unnamed[1].outputs:
            uids = {hosted.standing.uid for hosted in lane.programs.values()}
            lane.halts.forget_all_but(uids)
            named, seqs, halts = self._unnamed[0], outbox.all_seqs(uids, seqs), lane.halts.all()
        owner = self._heir if self.role is Role.PASSING else me.id
        frontier = outbox.frontier_after(len(messages), lane.progress())
        number, epoch = last.number + 1, last.epoch + (owner != last.owner)
        record = Record(number, epoch, owner, me.id, me.release, frontier, self._named_at, seqs, halts, named)
        caused_at = [each.caused_at for each in outbox.waiting[: len(messages)] if each.caused_at is not None]
        return Commit(self.lane.id, self.journal_position, record, messages, caused_at)
