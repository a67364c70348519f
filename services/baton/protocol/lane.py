"""A lane's programs, driven by the feed. Its state is a function of a checkpoint and the entries after it."""

import heapq
from collections.abc import Callable, Iterator

from baton.graph.times import NEVER
from baton.protocol import codec, subjects
from baton.protocol.catalogue import Command
from baton.protocol.checkpoints import Order, SavedProgram
from baton.protocol.entries import Entry
from baton.protocol.hosted import Hosted
from baton.protocol.records import Frontier, Outgoing
from baton.protocol.revisions import Revisions


class Lane:
    def __init__(
        self, id: int, position: int, passed: dict[str, int], emit: Callable[[Outgoing], None]
    ) -> None:
        self.id = id
        self.position = position
        self.passed = passed
        self.programs: dict[str, Hosted] = {}  # by team.name
        self.behind: dict[str, Hosted] = {}  # those that are catching up; the caller feeds them apart
        self.revisions = Revisions()
        self.cycles = 0
        self.removals = 0
        self.news = 0  # rises when a timer is set or a program may have fallen behind
        self._emit = emit
        self._commands = subjects.command(id)
        self._readers: dict[str, list[Hosted]] = {}
        self._indexed: dict[str, tuple[str, ...]] = {}  # team.name -> its subjects in `_readers`
        self._timers: list[tuple[int, str]] = []

    def restore(self, saved: bytes) -> None:
        self._file(Hosted.restored(codec.decode(saved, SavedProgram), self._emit, self.revisions))

    def save(self) -> Iterator[bytes]:
        return (codec.encode(hosted.save()) for hosted in self.programs.values())

    def progress(self) -> Frontier:
        """Which outputs it has emitted."""
        return Frontier(
            self.position, {each.standing.uid: each.standing.mark for each in self.behind.values()}
        )

    def pass_over(self, entry: Entry) -> bool:
        """A short cut for `apply`: move past the next entry if it is a tick that no program reads."""
        if entry.seq == self.position + 1 and entry.is_tick and entry.subject not in self._readers:
            self.position = entry.seq
            return True
        return False

    def pass_over_apart(self, hosted: Hosted, entry: Entry) -> bool:
        """The same for `apply_apart`."""
        next_short_of_lane = hosted.standing.position == entry.seq - 1 and entry.seq < self.position
        if next_short_of_lane and entry.is_tick and entry.subject not in hosted.feeds:
            hosted.standing.position = entry.seq
            return True
        return False

    def apply(self, entry: Entry) -> None:
        """Take the next entry of the feed."""
        if entry.seq > self.position + 1:
            for hosted in self.programs.values():
                if hosted.standing.position is None:
                    hosted.standing.lost_messages += entry.seq - self.position - 1
        self.position = entry.seq
        if readers := self._readers.get(entry.subject):
            for hosted in readers:
                if hosted.standing.position is None:
                    self._feed(hosted, entry)
        elif entry.subject == subjects.CLOCK:
            self._fire_timers(entry)
        elif entry.subject == self._commands and (command := entry.command()):
            self._command(command, entry)

    def apply_apart(self, hosted: Hosted, entry: Entry) -> None:
        """Give the next entry to a program that is catching up. It joins the lane on reaching it."""
        standing = hosted.standing
        assert standing.position is not None
        standing.lost_messages += min(entry.seq - 1, self.position) - standing.position
        if entry.seq <= self.position:
            self._feed(hosted, entry)
        if standing.pause is None and (standing.position == self.position or entry.seq > self.position):
            standing.position = None
        self._file(hosted)

    def next_due(self) -> int:
        """When a clock mark is next needed."""
        while self._timers:
            due, key = self._timers[0]
            hosted = self.programs.get(key)
            if hosted and hosted.queued_due == due:
                hosted.instance.due = hosted.instance.next_due()
                if hosted.due == due:
                    return due
            self._pop_timer()
            if hosted:
                self._queue_timer(hosted)
        return NEVER

    def _feed(self, hosted: Hosted, entry: Entry) -> None:
        before = hosted.instance.cycle
        hosted.apply(entry)
        self.cycles += hosted.instance.cycle - before
        if hosted.standing.position is not None:
            self._note_behind(hosted)
        elif hosted.instance.due < hosted.queued_due:
            self._queue_timer(hosted)

    def _fire_timers(self, mark: Entry) -> None:
        while self._timers and self._timers[0][0] < mark.stamp:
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
        if command.number <= self.passed.get(key, 0):
            return
        self.passed[key] = command.number
        order = Order(entry.seq, entry.stamp, command, entry.seeds or {})
        hosted = self.programs.get(key)
        if (hosted and hosted.standing.uid != command.uid) or command.action == "remove":
            self._remove(key)
            hosted = None
        if hosted is None and command.action == "submit":
            hosted = Hosted.created(order, self._emit, self.revisions)
        if hosted:
            hosted.receive(order)
            if hosted.standing.position is None:
                self._feed(hosted, entry)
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

    def _note_behind(self, hosted: Hosted) -> None:
        if hosted.catching_up:
            self.news += _key(hosted) not in self.behind
            self.behind[_key(hosted)] = hosted
        else:
            self.behind.pop(_key(hosted), None)

    def _remove(self, key: str) -> None:
        self.removals += 1
        self._unindex(key)
        self.programs.pop(key, None)
        self.behind.pop(key, None)

    def _unindex(self, key: str) -> None:
        for subject in self._indexed.pop(key, ()):
            self._readers[subject].remove(self.programs[key])
            if not self._readers[subject]:
                del self._readers[subject]


def _key(hosted: Hosted) -> str:
    return f"{hosted.standing.team}.{hosted.standing.name}"
