"""Runs one program again from a waypoint, by its lane's own logic. No I/O: the caller brings the entries."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from time import perf_counter, sleep
from typing import Final, NamedTuple

import msgspec

from baton.graph.halts import OverLimitError
from baton.history.errors import HistoryError
from baton.history.feeds import index_after
from baton.history.grafts import Graft, without_later_stages
from baton.protocol import codec, subjects
from baton.protocol.catalogue import Command
from baton.protocol.checkpoints import Order, SavedProgram, Standing
from baton.protocol.entries import Entry
from baton.protocol.halts import Halts
from baton.protocol.hosted import Host, Hosted
from baton.protocol.migrations import newest
from baton.protocol.records import Halt, Outgoing
from baton.protocol.revisions import Revisions
from baton.protocol.waypoints import Waypoint, waypoint_of
from baton.runtime.errors import NodeError, PausedError
from baton.runtime.instance import Ticks
from baton.runtime.running import Running
from baton.runtime.witnessed import Witnessed, WitnessedKeys, witnessed

_BREATH_SECONDS: Final = 0.002
_BOOKMARK_SECONDS: Final = 0.005
_TIMES_ITS_SAVING: Final = 10
_NEAR: Final = 400  # cycles
_SECONDS_A_BYTE: Final = 10**-7  # to save, until that has been timed


class Start(NamedTuple):
    waypoint: Waypoint  # of the first stage
    later: Sequence[Waypoint] = ()  # of the other stages, each no earlier than the one before
    doubts: tuple[str, ...] = ()

    @property
    def cycle(self) -> int:
        """A replay shows the cycles after this one."""
        return [self.waypoint, *self.later][-1].cycle

    @property
    def order(self) -> tuple[int, int]:
        """One entry may bring many cycles, and many entries none."""
        return self.waypoint.place, self.waypoint.cycle


class Sighting(NamedTuple):
    """A cycle that has just run. Its instance is as the cycle left it only until the observer returns."""

    number: int
    time: int
    instance: Witnessed
    ticks: Ticks | None
    standing: Standing
    position: int
    emitted_from: int  # where its outputs begin in `instance.emitted`
    errors_from: int
    paused: PausedError | None  # then the instance is back before it, and a resume runs that number again

    @property
    def silent(self) -> bool:
        return self.position <= self.standing.silent_through

    @property
    def errors(self) -> list[NodeError]:
        return [self.paused.error] if self.paused else self.instance.errors[self.errors_from :]


class Observer:
    done = False
    first = 0  # it need not see the cycles before this one

    def before(self, instance: Witnessed) -> None:
        """A step comes, which may be a cycle."""

    def see(self, cycle: Sighting) -> None:
        pass


class PutOffError(Exception):
    """Raised by a witness, so that the step is still to come."""


class Rehosted(Hosted):
    """It runs uncut, in Python, and apart from any lane."""

    replay: "Replay"

    def _adopt(self, instance: Running) -> None:
        super()._adopt(instance)
        if hasattr(self, "replay"):
            self.join(self.replay)

    def join(self, replay: "Replay") -> None:
        self.replay = replay
        self.instance = witnessed(self.instance.compiled, self.instance.save(), replay.witness)
        replay.turn += 1

    def _edit(self, order: Order, position: int) -> None:
        self.replay.graft()
        super()._edit(order, position)


class Replay:
    """It wants the entries of `subjects` after `place`, until its `turn` rises. Then ask again."""

    hosts: type[Rehosted] = Rehosted

    def __init__(self, lane: int, uid: str, start: Start, halts: Iterable[Halt], observer: Observer) -> None:
        """It may compile and load much. Raises HistoryError."""
        self.observer, self.doubts = observer, start.doubts
        self.turn = 0
        # It has no command up to here. The server might search far for its lane's next, so none is asked for.
        self.quiet_through = 0
        self.bookmarks: list[Start] | None = None  # given a list, it adds states from which to start again
        self._unmarked = 0.0  # seconds since the last
        self._saving = len(start.waypoint.program) * _SECONDS_A_BYTE
        self.torn: str | None = None  # why it cannot go on
        self._uid, self._commands, self._after = uid, subjects.command(lane), start.cycle
        self._heard, self._passed = start.waypoint.position, start.waypoint.passed
        self._grafts = [Graft(each) for each in start.later]
        self._host = Host(self.emit, Revisions(), Halts(), Counter())
        self._host.halts.learn(halts)
        self._hosted: Rehosted | None = None
        self._position = 0  # of the entry at hand
        if start.waypoint.program:
            saved = without_later_stages(codec.decode(start.waypoint.program, SavedProgram))
            saved.standing.position = start.waypoint.place
            self._host_it(self.hosts.restored(saved, start.waypoint.position, self._host))

    def emit(self, output: Outgoing) -> None:
        """Each output that the program's lane would store."""

    def _host_it(self, hosted: Hosted) -> None:
        assert isinstance(hosted, Rehosted)
        if hosted.damaged:
            halt = hosted.standing.halt
            raise HistoryError(f"this gateway cannot run '{hosted.standing.name}': {halt and halt.reason}")
        hosted.standing.link, self._hosted = None, hosted
        hosted.join(self)

    @property
    def hosted(self) -> Hosted | None:
        """None before its creation."""
        return self._hosted

    @property
    def instance(self) -> Witnessed | WitnessedKeys | None:
        instance = self._hosted and self._hosted.instance
        assert instance is None or isinstance(instance, Witnessed | WitnessedKeys)
        return instance

    @property
    def done(self) -> bool:
        return self.observer.done or self.torn is not None

    @property
    def _running(self) -> Hosted | None:
        """Otherwise only a command can move it."""
        hosted = self._hosted
        return hosted if hosted and hosted.catching_up else None

    @property
    def is_running(self) -> bool:
        return self._running is not None

    @property
    def place(self) -> int:
        return hosted.standing.place(self._heard) if (hosted := self._running) else self._heard

    @property
    def is_quiet(self) -> bool:
        hosted = self._running
        return bool(hosted and not hosted.standing.backlog and self.place < self.quiet_through)

    @property
    def subjects(self) -> frozenset[str]:
        wanted = set() if self.is_quiet else {self._commands}
        if hosted := self._running:
            wanted.update(hosted.feeds)
            if hosted.instance.has_timers and hosted.instance.compiled.program.clock == "wall":
                wanted.add(subjects.CLOCK)
        return frozenset(wanted)

    def command_in(self, entry: Entry) -> Command | None:
        """If it is one that the program has yet to receive. The caller fills in its `seeds`."""
        if entry.subject != self._commands or entry.seq <= self._heard:
            return None
        command = entry.command()
        if not command or command.uid != self._uid:
            return None
        return command if command.number > self._passed or command.action == "warm" else None

    def take(self, entries: list[Entry], seconds: float) -> bool:
        """Go on for about so long. False if it wants these entries again."""
        began, turn = perf_counter(), self.turn
        until = began + seconds
        index = index_after(entries, self.place)
        while index < len(entries) and self.turn == turn and not self.done:
            index += self._take(entries[index])
            if (now := perf_counter()) > began + _BREATH_SECONDS:
                self._bookmark(now - began)
                if now > until:
                    return False
                sleep(0)  # or the event loop would wait 5 ms for the interpreter after each system call
                began = perf_counter()
        self._bookmark(perf_counter() - began)
        return True

    def _bookmark(self, spent: float) -> None:
        hosted, self._unmarked = self._hosted, self._unmarked + spent
        # They lie closest just before the cycle to which the caller may return.
        is_near = hosted is not None and 0 < self.observer.first - hosted.instance.cycle <= _NEAR
        gap = self._saving if is_near else max(_BOOKMARK_SECONDS, self._saving * _TIMES_ITS_SAVING)
        is_due = self._unmarked > gap
        if is_due and hosted and self.bookmarks is not None and not (self._grafts or self.torn):
            began, standing, instance = perf_counter(), hosted.standing, hosted.instance
            position = max(self._heard, self.place)
            waypoint = waypoint_of(standing, instance.cycle, instance.clock, position, self._passed)
            with suppress(OverLimitError):
                program = codec.encode(hosted.save(), newest())
                self.bookmarks.append(
                    Start(msgspec.structs.replace(waypoint, program=program), (), self.doubts)
                )
            self._unmarked, self._saving = 0.0, perf_counter() - began

    def reach(self, end: int, *, goes_on: bool = False) -> None:
        """There are no more entries for it up to there."""
        while (hosted := self._running) and (halt := hosted.next_halt) and self.place < halt.position <= end:
            self._apply(hosted, Entry(halt.position, 0, "", b""))
            if self.done:
                return
        if goes_on and hosted:
            hosted.standing.position = end
            self.turn += 1

    def _take(self, entry: Entry) -> bool:
        """False if it needs the same entry again."""
        hosted: Hosted | None = self._hosted
        if hosted and entry.is_tick and not hosted.next_halt:  # one that stands still is given no ticks
            self._apply(hosted, entry)
            return hosted.standing.position == entry.seq
        hosted = self._running
        if hosted and (halt := hosted.next_halt) and self.place < halt.position < entry.seq:
            # Its lane halted it at a message on some other subject.
            self._apply(hosted, Entry(halt.position, entry.stamp, "", b""))
            return False
        if not entry.is_tick and (command := self.command_in(entry)):
            self._receive(command, entry)
            if hosted is None:
                self.turn += self._running is not None
                return True
        if hosted is None:
            self._heard = max(self._heard, entry.seq)
            return True
        self._apply(hosted, entry)
        return hosted.standing.position == entry.seq

    def _receive(self, command: Command, entry: Entry) -> None:
        self._heard, self._passed = entry.seq, max(self._passed, command.number)
        order = Order(entry.seq, entry.stamp, command, entry.seeds or {}, codec.format_of(entry.data))
        if any(seen and subject not in order.seeds for subject, seen in command.last_seen.items()):
            self.doubts += ("the tick that `start: last` took has left the feed",)
        if command.action == "remove":
            self.torn = "it has been removed"
        elif self._hosted is None and command.action == "submit":
            hosted = self.hosts.created(order, self._host)
            hosted.standing.position = entry.seq - 1
            self._host_it(hosted)
        if self._hosted and not self.torn:
            self._hosted.receive(order)

    def _apply(self, hosted: Hosted, entry: Entry) -> None:
        self._position = entry.seq
        try:
            hosted.apply(entry)
        except PutOffError:
            self.graft()
        except Exception as error:
            self.torn = f"it raised {error!r} at message {entry.seq:,} of the feed"
        if not hosted.catching_up:
            self._heard = max(self._heard, hosted.standing.place(0))
            self.turn += 1

    def graft(self) -> None:
        """Put in the state of each later stage that it has caught up with."""
        instance, hosted = self.instance, self._hosted
        while self._grafts and instance and hosted and self._grafts[0].cycle <= instance.cycle:
            graft = self._grafts.pop(0)
            if (graft.cycle, graft.revision) != (instance.cycle, hosted.standing.revision):
                self.doubts += ("its stages did not change revision at the same cycle",)
            else:
                instance.patch(graft.onto)
                instance.failures.update(graft.failures)

    def witness(self, instance: Witnessed, ticks: Ticks | None, take: Callable[[], object]) -> None:
        number, observer, paused = instance.cycle + 1, self.observer, None
        if self._grafts and self._grafts[0].cycle < number:
            raise PutOffError
        if number < observer.first or number <= self._after or observer.done:
            take()
            return
        observer.before(instance)
        emitted, errors = len(instance.emitted), len(instance.errors)
        try:
            take()
        except PausedError as error:
            paused = error
            raise
        finally:
            if (paused or instance.cycle == number) and self._hosted:
                time, standing = paused.error.time if paused else instance.clock, self._hosted.standing
                observer.see(
                    Sighting(number, time, instance, ticks, standing, self._position, emitted, errors, paused)
                )
