"""A lane's programs, driven by the feed. Its state is a function of a checkpoint and the entries after it."""

import heapq
import logging
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from typing import Final

import msgspec

from baton.graph import limits
from baton.graph.bulk import is_larger
from baton.graph.halts import OverLimitError
from baton.graph.times import NEVER
from baton.graph.wildcards import is_pattern
from baton.protocol import codec, subjects
from baton.protocol.catalogue import Command
from baton.protocol.checkpoints import Checkpoint, Order, SavedProgram
from baton.protocol.convoy import NOWHERE, Front
from baton.protocol.entries import Entry
from baton.protocol.halts import Halts
from baton.protocol.hosted import Host, Hosted
from baton.protocol.links import Link, Receipt
from baton.protocol.passing import Stage
from baton.protocol.records import Frontier, Halt, Outgoing
from baton.protocol.revisions import Revisions
from baton.protocol.routes import routes
from baton.protocol.staged import FirstStage, class_of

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
        self.halts = Halts()
        # Programs failed in the middle of a step. The lane must be loaded again, with these halts planned.
        self.torn: list[Halt] = []
        self.revisions = Revisions()
        self.cycles = 0
        self.faults: Counter[str] = Counter()  # `node_errors` and `unreadable_ticks`, until they are taken
        self.bytes_read = 0
        # Entries that it did not pass over, until they are taken: by subject, or if apart by uid.
        self.reads: defaultdict[str, int] = defaultdict(int)
        self.removed: dict[str, int] = {}  # uid -> where it was created, while checkpoints may hold it
        self.news = 0  # rises when a timer is set or a program may have fallen behind
        self._host = Host(emit, self.revisions, self.halts, self.faults)
        self._as_found: dict[str, bytes] = {}  # restored programs by uid, until they have been saved
        self._commands, self._receipts = subjects.command(id), subjects.receipts(id)
        self._readers: dict[str, list[Hosted]] = {}
        self._patterns: set[str] = set()  # the subjects of `_readers` that have a wildcard
        self._routes = routes(self._readers, ())
        self._indexed: dict[str, tuple[str, ...]] = {}  # team.name -> its subjects in `_readers`
        self._subjects: frozenset[str] | None = None  # once they have been asked for
        self._timers: list[tuple[int, str]] = []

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
        if self._subjects is None and not self._patterns:
            self._subjects = frozenset((*self._readers, subjects.CLOCK, self._commands, self._receipts))
        return self._subjects

    def follow(self, front: Front) -> None:
        self._position, self._stamp, self._front = self.position, self.stamp, front

    def restore(self, saved: bytes) -> None:
        program = codec.decode(saved, SavedProgram)
        hosted = class_of(program.standing.link).restored(program, self.position, self._host)
        self._as_found[hosted.standing.uid] = saved
        self._file(hosted)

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
                else:  # the next copy stops it at once, in the state of the checkpoint that it starts from
                    halt = self._halt_of(hosted, _AT_ONCE, 0, _reason(error, "it cannot be saved:"))
                    self.torn.append(msgspec.structs.replace(halt, number=halt.number - bool(standing.halt)))

    def _saved(self, hosted: Hosted, format: int) -> bytes:
        hosted.note_ticks(self.position)
        saved = hosted.save()
        # Before it is written out, where a text that many nodes share would be repeated.
        if is_larger(saved.state, limits.STATE_BYTES):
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
            first = hosted.next_halt = self.halts.next_for(standing)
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
            passes = entry.subject not in self._routes
        else:
            passes = entry.subject == subjects.CLOCK and not self._has_timer_before(entry.stamp)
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
        if readers := self._routes.get(entry.subject):
            self.bytes_read += len(entry.data)
            for hosted in readers:
                if hosted.standing.position is None:
                    self._feed(hosted, entry)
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
        asked = set()  # once each: a program with many keys does a share of its search at each call
        while self._timers:
            due, key = self._timers[0]
            hosted = self.programs.get(key)
            if hosted and hosted.queued_due == due:
                if key not in asked:
                    asked.add(key)
                    hosted.instance.due = hosted.instance.next_due()
                if hosted.due == due:
                    return due
            self._pop_timer()
            if hosted:
                self._queue_timer(hosted)
        return NEVER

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
            self._queue_timer(hosted)

    def _tear(self, hosted: Hosted, entry: Entry, cycle: int, error: Exception) -> None:
        halt = self._halt_of(hosted, entry.seq, cycle, _reason(error, "it raised"))
        traced = not isinstance(error, OverLimitError)
        _log.error("%s stops at message %d: %s", _key(hosted), entry.seq, halt.reason, exc_info=traced)
        self.torn.append(halt)
        hosted.standing.position = entry.seq - 1
        hosted.standing.halt = msgspec.structs.replace(halt, decided_at=NEVER)

    def _has_timer_before(self, time: int) -> bool:
        return bool(self._timers) and self._timers[0][0] < time

    def _fire_timers(self, mark: Entry) -> None:
        while self._has_timer_before(mark.stamp):
            if (hosted := self._pop_timer()) and hosted.standing.position is None:
                self._feed(hosted, mark)

    def _queue_timer(self, hosted: Hosted) -> None:
        if hosted.due < hosted.queued_due:
            self.news += 1
            hosted.queued_due = hosted.due
            heapq.heappush(self._timers, (hosted.due, _key(hosted)))

    def _pop_timer(self) -> Hosted | None:
        """An entry is left in place when its timer moves, and told apart here."""
        due, key = heapq.heappop(self._timers)
        hosted = self.programs.get(key)
        if hosted is None or hosted.queued_due != due:
            return None
        hosted.queued_due = NEVER
        return hosted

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
        hosted = self.programs.get(key)
        if (hosted and hosted.standing.uid != command.uid) or command.action == "remove":
            self.remove(key)
            hosted = None
        if hosted is None and command.action == "submit":
            hosted = class_of(Link.of(command)).created(order, self._host)
        elif hosted and command.stages and not hosted.standing.link:
            self._unindex(key)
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
        key = _key(hosted)
        self.programs[key] = hosted
        self._note_behind(hosted)
        self._queue_timer(hosted)
        if (wanted := tuple(hosted.feeds)) != self._indexed.get(key):
            self._unindex(key)
            self._indexed[key] = wanted
            for subject in wanted:
                self._readers.setdefault(subject, []).append(hosted)
            self._route(self._patterns.union(filter(is_pattern, wanted)))

    def _route(self, patterns: set[str]) -> None:
        self._subjects, self._front.rerouted = None, True
        if patterns != self._patterns:
            self._patterns, self._routes = patterns, routes(self._readers, patterns)

    def _note_behind(self, hosted: Hosted) -> None:
        key = _key(hosted)
        for group, belongs in ((self.behind, hosted.catching_up), (self.halted, hosted.standing.halt)):
            if belongs:
                self.news += key not in group
                group[key] = hosted
            else:
                group.pop(key, None)

    def remove(self, key: str) -> None:
        self._unindex(key)
        if hosted := self.programs.pop(key, None):
            self.removed[hosted.standing.uid] = hosted.standing.created_at
        self.behind.pop(key, None)
        self.halted.pop(key, None)

    def _unindex(self, key: str) -> None:
        for subject in self._indexed.pop(key, ()):
            self._readers[subject].remove(self.programs[key])
            if not self._readers[subject]:
                del self._readers[subject]
        self._route({each for each in self._patterns if each in self._readers})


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


def _key(hosted: Hosted) -> str:
    return f"{hosted.standing.team}.{hosted.standing.name}"
