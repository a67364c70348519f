"""A lane's programs, driven by the feed. Its state is a function of a checkpoint and the entries after it."""

import logging
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator
from contextlib import suppress
from typing import Final

import msgspec

from baton.graph import limits
from baton.graph.bulk import is_larger
from baton.graph.halts import OverLimitError
from baton.graph.times import NEVER
from baton.protocol import codec, subjects
from baton.protocol.catalogue import Command
from baton.protocol.checkpoints import Checkpoint, Order, SavedProgram
from baton.protocol.convoy import NOWHERE, Front
from baton.protocol.entries import Entry
from baton.protocol.halts import Halts
from baton.protocol.hosted import Host, Hosted
from baton.protocol.links import Link, Receipt
from baton.protocol.passing import Stage
from baton.protocol.readership import Readership
from baton.protocol.records import Frontier, Halt, Outgoing
from baton.protocol.revisions import Revisions
from baton.protocol.staged import FirstStage, class_of
from baton.protocol.timers import Timers, key_of
from baton.protocol.troops import Troop, is_small, likeness, may_enlist, note_cycles
from baton.runtime.native import Code, Member

_AT_ONCE: Final = 0  # as the position of a halt
_REASON_LENGTH: Final = 500
_log: Final = logging.getLogger(__name__)


class Lane:
    def __init__(self, id: int, checkpoint: Checkpoint, emit: Callable[[Outgoing], None]) -> None:
        self.id = id
        self._position, self._stamp, self._front = checkpoint.position, 0, NOWHERE
        self.passed = checkpoint.passed
        self.programs: dict[str, Hosted] = {}  # by team.name
        self.behind: dict[str, Hosted] = {}  # those that are catching up; the caller feeds them apart
        self.halted: dict[str, Hosted] = {}
        self.warming: dict[str, Order] = {}  # the orders that wait for their warm-up
        self.halts = Halts()
        # Programs failed in the middle of a step. The lane must be loaded again, with these halts planned.
        self.torn: list[Halt] = []
        self.revisions = Revisions()
        self.cycles = self._troop_cycles = 0
        self.faults: Counter[str] = Counter()  # `node_errors` and `unreadable_ticks`, until they are taken
        self.bytes_read = 0
        # Entries that it did not pass over, until they are taken: by subject, or if apart by uid.
        self.reads: defaultdict[str, int] = defaultdict(int)
        self.removed: dict[str, int] = {}  # uid -> where it was created, while checkpoints may hold it
        self._fallen = 0  # times that a program has fallen behind or halted
        self._host = Host(emit, self.revisions, self.halts, self.faults)
        self._as_found: dict[str, bytes] = {}  # restored programs by uid, until they have been saved
        self._commands, self._receipts = subjects.command(id), subjects.receipts(id)
        self._readership = Readership[Hosted | Troop](subjects.CLOCK, self._commands, self._receipts)
        self._troops: dict[Hashable, Troop] = {}
        self._timers = Timers(self.programs)

    @property
    def position(self) -> int:
        own, shared = self._position, self._front.position
        return own if own > shared else shared

    @property
    def stamp(self) -> int:
        """Of the last entry that it passed."""
        return self._front.stamp if self._front.position > self._position else self._stamp

    @property
    def subjects(self) -> frozenset[str] | None:
        return self._readership.subjects

    @property
    def news(self) -> int:
        """Rises when a timer is set or a program may have fallen behind."""
        return self._timers.queued + self._fallen

    def follow(self, front: Front) -> None:
        self._position, self._stamp, self._front = self.position, self.stamp, front

    def restore(self, saved: bytes) -> None:
        program = codec.decode(saved, SavedProgram)
        hosted = class_of(program.standing.link).restored(program, self.position, self._host)
        self._as_found[hosted.standing.uid] = saved
        self._file(hosted)

    @property
    def native_programs(self) -> int:
        return sum(len(troop.programs) for troop in self._troops.values())

    @property
    def python_cycles(self) -> int:
        return self.cycles - self._troop_cycles

    @property
    def key_count(self) -> int:
        return sum(each.instance.key_count for each in self.programs.values())

    def pack(self) -> Iterator[None]:
        """Do ahead, in short steps, what would make `save` long. The lane may run between them."""
        for hosted in list(self.programs.values()):
            instance = hosted.instance
            with suppress(Exception):  # `save` meets it again
                for _ in instance.pack():
                    yield
                    if hosted.instance is not instance:
                        break

    def save(self, format: int) -> Iterator[bytes]:
        """What it gives counts only if the lane is not torn afterwards."""
        found, self._as_found = self._as_found, {}
        for hosted in self.programs.values():
            standing = hosted.standing
            try:
                yield self._saved(hosted, format)
            except Exception as error:
                if standing.halt and (unchanged := _unchanged(hosted, found.get(standing.uid))):
                    yield (part := codec.encode(unchanged, format))
                    self._as_found[standing.uid] = part
                else:
                    self._tear_unsaved(hosted, error)

    def _tear_unsaved(self, hosted: Hosted, error: Exception) -> None:
        """The next copy stops it at once, in the state of the checkpoint that it starts from."""
        halt = self._halt_of(hosted, _AT_ONCE, 0, _reason(error, "it cannot be saved:"))
        self.torn.append(msgspec.structs.replace(halt, number=halt.number - bool(hosted.standing.halt)))

    def _saved(self, hosted: Hosted, format: int) -> bytes:
        hosted.note_ticks(self.position)
        note_cycles(hosted)
        saved = hosted.save()
        # Before it is written out, where a text that many nodes share would be repeated.
        if not is_small(hosted) and is_larger(saved.state, limits.STATE_BYTES):
            raise OverLimitError(f"its state has grown past the limit of {limits.STATE_BYTES:,} bytes")
        return codec.encode(saved, format)

    def progress(self) -> Frontier:
        """Which outputs it has emitted."""
        apart = (self.behind | self.halted).values()
        return Frontier(self.position, {each.standing.uid: each.standing.mark for each in apart})

    def halt(self, hosted: Hosted, reason: str) -> None:
        """Stop a program before its next step."""
        if not (hosted.next_halt or hosted.standing.halt):
            self.halts.plan(self._halt_of(hosted, _AT_ONCE, 0, reason))
            hosted.next_halt = self.halts.next_for(hosted.standing)

    def plan_halts(self, own: Iterable[Halt]) -> list[Halt]:
        """Before it runs: heed the journal's halts, and those of torn copies, giving the ones still ahead."""
        standings = {each.standing.uid: each.standing for each in self.programs.values()}
        ahead = []
        for halt in own:
            standing = standings.get(halt.uid)
            position = standing.place(self.position) if standing else self.position
            is_met = standing is not None and standing.halts >= halt.number
            if not is_met and (halt.position == _AT_ONCE or halt.position > position):
                self.halts.plan(halt)
                ahead.append(halt)
        for hosted in list(self.programs.values()):
            standing = hosted.standing
            if first := self.halts.next_for(standing):
                self.discharge(hosted)
            hosted.next_halt = first
            if first and first.position == _AT_ONCE and not standing.halt:  # it may have no next step
                hosted.halt_at(first, standing.place(self.position))
                self._file(hosted)
        return ahead

    def _halt_of(self, hosted: Hosted, position: int, cycle: int, reason: str) -> Halt:
        standing, reason = hosted.standing, reason[:_REASON_LENGTH]
        resumed_at = 0 if position == _AT_ONCE else standing.resumed_at
        return Halt(standing.uid, standing.halts + 1, position, cycle, self.position, reason, resumed_at)

    def pass_over(self, entry: Entry) -> bool:
        """A short cut for `apply`: move past the next entry if it concerns no program."""
        if entry.is_tick:
            passes = entry.subject not in self._readership.routes
        else:
            passes = entry.subject == subjects.CLOCK and not self._timers.any_before(entry.stamp)
        if passes := passes and entry.seq == self.position + 1:
            self._position, self._stamp = entry.seq, entry.stamp
            if not entry.is_tick:  # a replay reads every mark
                self.reads[subjects.CLOCK] += 1
        return passes

    def pass_over_apart(self, hosted: Hosted, entry: Entry) -> bool:
        """The same for `apply_apart`."""
        next_short_of_lane = hosted.standing.position == entry.seq - 1 and entry.seq < self.position
        if next_short_of_lane and entry.is_tick and entry.subject not in hosted.routes:
            hosted.standing.position = entry.seq
            return True
        return False

    def apply(self, entry: Entry) -> None:
        """Take the next entry of the feed."""
        if (lost := entry.seq - self.position - 1) > 0:
            for hosted in self.programs.values():
                if hosted.standing.position is None:
                    hosted.standing.lost_messages += lost
        self._position, self._stamp = entry.seq, entry.stamp
        self.reads[entry.subject] += 1
        if readers := self._readership.routes.get(entry.subject):
            self.bytes_read += len(entry.data)
            for reader in readers:
                if isinstance(reader, Troop):
                    self._feed_troop(reader, entry)
                elif reader.standing.position is None:
                    self._feed(reader, entry)
        elif entry.subject == subjects.CLOCK:
            self._fire_timers(entry)
        elif entry.subject == self._commands and (command := entry.command()):
            self._command(command, entry)
        elif entry.subject == self._receipts:
            with suppress(codec.MalformedError):
                self._confirm(codec.decode(entry.data, Receipt))

    def apply_apart(self, hosted: Hosted, entry: Entry) -> None:
        """Give the next entry to a program that is catching up. It joins the lane on reaching it."""
        standing = hosted.standing
        assert standing.position is not None
        standing.lost_messages += min(entry.seq - 1, self.position) - standing.position
        if entry.seq <= self.position:
            self.reads[standing.uid] += 1
            self._feed(hosted, entry)
        if hosted.catching_up and (standing.position == self.position or entry.seq > self.position):
            self.rejoin(hosted)
        else:
            self._file(hosted)

    def rejoin(self, hosted: Hosted) -> None:
        hosted.standing.position = None
        self._file(hosted)

    def next_due(self) -> int:
        """When a clock mark is next needed."""
        return self._timers.next_due()

    def enlist(self, hosted: Hosted, code: Code) -> None:
        """Move one of its programs to the native tier, if it can run there as it stands."""
        if self.programs.get(key_of(hosted)) is hosted and may_enlist(hosted):
            troop = self._troops.get(like := likeness(hosted)) or Troop(code, hosted)
            if troop.enlist(hosted):
                self._troops[like] = troop
                self._route(troop, troop.feeds)
                self._route(hosted, ())

    def discharge(self, hosted: Hosted) -> None:
        """Back to the Python tier."""
        if self.torn or not isinstance(hosted.instance, Member):
            return
        troop = self._troops[like := likeness(hosted)]
        try:
            troop.discharge(hosted)
        except Exception as error:
            self._tear_unsaved(hosted, error)
            return
        self._route(hosted, hosted.feeds)
        if not troop.programs:
            self._route(self._troops.pop(like), ())

    def _feed_troop(self, troop: Troop, entry: Entry) -> None:
        before = troop.cohort.cycles
        news, left = troop.tick(entry)
        self.cycles += (cycles := troop.cohort.cycles - before)
        self._troop_cycles += cycles
        for member in news:
            (hosted := troop.programs[member]).drain(entry)
            self._timers.queue(hosted)
        for member in left:
            self._feed(troop.programs[member], entry)
        while troop.suspects:
            if not (hosted := troop.suspects.pop()).only_ticks:
                self.discharge(hosted)

    def _feed(self, hosted: Hosted, entry: Entry) -> None:
        before = hosted.instance.cycle
        try:
            hosted.apply(entry)
        except Exception as error:
            self._tear(hosted, entry, before, error)
        if cycles := hosted.instance.cycle - before:
            self.cycles += cycles
            hosted.standing.cycled_at = entry.seq
        if hosted.standing.position is not None:
            self._note_behind(hosted)
        elif hosted.instance.due < hosted.queued_due:
            self._timers.queue(hosted)
        if isinstance(hosted.instance, Member) and not hosted.only_ticks:
            self.discharge(hosted)

    def _tear(self, hosted: Hosted, entry: Entry, cycle: int, error: Exception) -> None:
        halt = self._halt_of(hosted, entry.seq, cycle, _reason(error, "it raised"))
        traced = not isinstance(error, OverLimitError)
        _log.error("%s stops at message %d: %s", key_of(hosted), entry.seq, halt.reason, exc_info=traced)
        self.torn.append(halt)
        hosted.standing.position = entry.seq - 1
        hosted.standing.halt = msgspec.structs.replace(halt, decided_at=NEVER)

    def _fire_timers(self, mark: Entry) -> None:
        while self._timers.any_before(mark.stamp):
            if (hosted := self._timers.pop()) and hosted.standing.position is None:
                self._feed(hosted, mark)

    def _command(self, command: Command, entry: Entry) -> None:
        key = f"{command.team}.{command.name}"
        if command.action == "warm":  # it has the number of the command that it completes
            if (waiting := self.programs.get(key)) and waiting.standing.uid == command.uid:
                waiting.receive(Order(entry.seq, entry.stamp, command))
                self._file(waiting)
            return
        if command.number <= self.passed.get(key, 0):
            return
        self.passed[key] = command.number
        order = Order(entry.seq, entry.stamp, command, entry.seeds or {}, codec.format_of(entry.data))
        if hosted := self.programs.get(key):
            self.discharge(hosted)
        if (hosted and hosted.standing.uid != command.uid) or command.action == "remove":
            self.remove(key)
            hosted = None
        if hosted is None and command.action == "submit":
            hosted = class_of(Link.of(command)).created(order, self._host)
        elif hosted and command.stages and not hosted.standing.link:
            self._route(hosted, ())
            hosted = FirstStage.of(hosted, self._host)
        if hosted:
            hosted.receive(order)
            if hosted.standing.position is None:
                self._feed(hosted, entry)
            self._file(hosted)

    def _confirm(self, receipt: Receipt) -> None:
        """Like a command, it reaches a program that is behind: one may be waiting for it."""
        hosted = self.programs.get(f"{receipt.team}.{receipt.name}")
        if isinstance(hosted, Stage) and hosted.standing.uid == receipt.uid:
            hosted.confirm(receipt)
            self._file(hosted)

    def _file(self, hosted: Hosted) -> None:
        """Bring the indexes up to date for a program that is new, or may have changed."""
        key = key_of(hosted)
        self.programs[key] = hosted
        if order := hosted.standing.waiting:
            self.warming[key] = order
        else:
            self.warming.pop(key, None)
        self._note_behind(hosted)
        self._timers.queue(hosted)
        if not isinstance(hosted.instance, Member):
            self._route(hosted, hosted.feeds)

    def _route(self, reader: Hosted | Troop, subjects: Iterable[str]) -> None:
        if self._readership.file(reader, subjects):
            self._front.rerouted = True

    def _note_behind(self, hosted: Hosted) -> None:
        key = key_of(hosted)
        for group, belongs in ((self.behind, hosted.catching_up), (self.halted, hosted.standing.halt)):
            if belongs:
                self._fallen += key not in group
                group[key] = hosted
            else:
                group.pop(key, None)

    def remove(self, key: str) -> None:
        if hosted := self.programs.pop(key, None):
            self.discharge(hosted)
            self._route(hosted, ())
            self.removed[hosted.standing.uid] = hosted.standing.created_at
        for index in (self.behind, self.halted, self.warming):
            index.pop(key, None)


def _reason(error: Exception, what: str) -> str:
    return str(error) if isinstance(error, OverLimitError) else f"{what} {error!r}"


def _unchanged(hosted: Hosted, found: bytes | None) -> SavedProgram | None:
    """A program as it was restored or created, if it has not run or been edited since."""
    instance, standing = hosted.instance, hosted.standing
    if instance.cycle < 0:
        return hosted.damaged or SavedProgram(standing, instance.compiled.program.definition, None)
    saved = codec.decode(found, SavedProgram) if found else None
    if saved and (saved.state["cycle"], saved.standing.revision) == (instance.cycle, standing.revision):
        return msgspec.structs.replace(saved, standing=standing)
    return None
