"""A program in a lane: it reads its messages, obeys its commands, and keeps its own place when it must.

What it emits depends on the feed alone, whether it moves with its lane or catches up apart.
"""

import logging
from collections.abc import Callable
from typing import Final

from baton.compiler import Compiled, compile_program
from baton.graph.times import NEVER
from baton.graph.types import Value
from baton.graph.values import UnreadableError
from baton.protocol import subjects
from baton.protocol.checkpoints import Order, Pause, SavedProgram, Standing
from baton.protocol.entries import Entry
from baton.protocol.records import Outgoing
from baton.protocol.revisions import Revisions
from baton.runtime.edits import edited
from baton.runtime.errors import PausedError
from baton.runtime.instance import UNSTARTED, Instance
from baton.runtime.messages import read_time

# A program with more timers than this due at once falls behind, so that it holds up no other.
TIMERS_AT_ONCE: Final = 256

_log: Final = logging.getLogger(__name__)

Emit = Callable[[Outgoing], None]
Readers = list[tuple[str, tuple[str | None, str]]]  # feed nodes, each with its field and type


class Hosted:
    __slots__ = ("_emit", "_revisions", "_settled", "_wall", "feeds", "instance", "queued_due", "standing")

    def __init__(self, standing: Standing, instance: Instance, emit: Emit, revisions: Revisions) -> None:
        self.standing = standing
        self.queued_due = NEVER  # for its lane: the time under which it stands among the timers
        self._emit, self._revisions = emit, revisions
        self._adopt(instance)

    @classmethod
    def created(cls, order: Order, emit: Emit, revisions: Revisions) -> "Hosted":
        """It starts when it obeys the same order."""
        command = order.command
        standing = Standing(command.team, command.name, command.uid, command.revision, (order.seq, 0))
        compiled = revisions.take(command)
        return cls(standing, Instance(compiled, None, _seeds(compiled, order, order.seq)), emit, revisions)

    @classmethod
    def restored(cls, saved: SavedProgram, emit: Emit, revisions: Revisions) -> "Hosted":
        return cls(saved.standing, Instance(compile_program(saved.definition), saved.state), emit, revisions)

    def save(self) -> SavedProgram:
        return SavedProgram(self.standing, self.instance.compiled.program.definition, self.instance.save())

    def _adopt(self, instance: Instance) -> None:
        self.instance = instance
        self._wall = instance.compiled.program.clock == "wall"
        self._settled = False  # nodes that an edit added may be waiting to start
        self.feeds: dict[str, Readers] = {}
        for feed in instance.compiled.feeds:
            readers = self.feeds.setdefault(subjects.feed(self.standing.team, feed.subject), [])
            readers.append((feed.node, (feed.field, feed.of.name)))

    @property
    def catching_up(self) -> bool:
        return self.standing.position is not None and self.standing.pause is None

    @property
    def due(self) -> int:
        """No clock mark before this time can matter to it."""
        return self.instance.due if self._wall and self.standing.position is None else NEVER

    def receive(self, order: Order) -> None:
        """Take a command. It is obeyed when the program gets that far, or at once where it is paused."""
        self.standing.backlog.append(order)
        self._obey_while_paused()

    def apply(self, entry: Entry) -> None:
        """Take the next entry. If its own position is then still before it, it needs the same entry again."""
        standing = self.standing
        try:
            done = self._apply(entry)
        except PausedError as paused:
            done, standing.pause = False, Pause(str(paused.error), paused.table)
        except Exception as error:
            _log.exception("the program %s is paused by a fault in Baton", standing.name)
            done, standing.pause = False, Pause(f"a fault in Baton: {error!r}")
        if self.instance.emitted or self.instance.errors:
            self._drain(entry)
        if not done:
            standing.position = entry.seq - 1
        elif standing.position is not None or standing.pause:
            standing.position = entry.seq
        if standing.pause:
            self._obey_while_paused()

    def _apply(self, entry: Entry) -> bool:
        instance, backlog = self.instance, self.standing.backlog
        if not self._settled:
            self._settle(instance.clock)
        while backlog and (order := backlog[0]).seq <= entry.seq:
            if not self._obey(order, entry):
                return False
            if self.standing.pause:
                return order.seq == entry.seq
        if readers := self.feeds.get(entry.subject):
            return self._tick(entry, readers)
        if entry.subject == subjects.CLOCK and self._wall:
            return self.instance.advance(entry.stamp, TIMERS_AT_ONCE)
        return True

    def _tick(self, entry: Entry, readers: Readers) -> bool:
        instance, time = self.instance, entry.stamp
        if not self._wall:
            try:
                time = read_time(entry.message(), entry.stamp)
            except UnreadableError as error:
                self._count_bad(entry, error)
                return True
        ticks, bad = [], None
        for node, reading in readers:
            value = entry.read(reading)
            if type(value) is UnreadableError:
                bad = value
            elif value is not None:
                ticks.append((node, value))
        if ticks or not bad:
            if instance.due < time and not instance.advance(time, TIMERS_AT_ONCE):
                return False
            instance.tick(time, ticks)
        if bad:
            self._count_bad(entry, bad)
        return True

    def _count_bad(self, entry: Entry, error: UnreadableError) -> None:
        self.standing.bad_messages += 1
        self.standing.last_bad_message = f"message {entry.seq} on {entry.subject}: {error}"

    def _obey(self, order: Order, entry: Entry) -> bool:
        instance, standing = self.instance, self.standing
        if self._wall or (instance.clock == UNSTARTED and not self.feeds):
            if not instance.advance(order.stamp, TIMERS_AT_ONCE):
                return False
            instance.tick(order.stamp, ())
        self._drain(entry)
        del standing.backlog[0]
        if order.command.action == "pause":
            standing.pause = Pause()
        elif order.command.revision > standing.revision:
            self._edit(order, order.seq)
            self._settle(order.stamp if self._wall else self.instance.clock)
        return True

    def _obey_while_paused(self) -> None:
        standing = self.standing
        while standing.pause and standing.backlog:
            order = standing.backlog[0]
            action = order.command.action
            if action in ("resume", "resume_silently") and order.seq > standing.resumed_at:
                standing.pause, self._settled = None, False
                # Its lane has passed the ticks that it missed, so their outputs count as this order's.
                standing.mark = max(standing.mark, (order.seq, 0))
                standing.resumed_at, standing.silently = order.seq, action == "resume_silently"
                return  # the order stays, to bring the clock up to its time
            del standing.backlog[0]
            if order.command.revision > standing.revision:
                self._edit(order, standing.position or 0)

    def _edit(self, order: Order, position: int) -> None:
        compiled = self._revisions.take(order.command)
        self.standing.revision = order.command.revision
        self._adopt(edited(self.instance, compiled, _seeds(compiled, order, position)))

    def _settle(self, time: int) -> None:
        self._settled = True
        if time != UNSTARTED:
            self.instance.start(time)

    def _drain(self, entry: Entry) -> None:
        instance, standing = self.instance, self.standing
        if instance.errors:
            standing.last_error = instance.errors[-1]
            instance.errors.clear()
        if not (standing.silently and entry.seq <= standing.resumed_at):
            cause, index = max(standing.mark, (entry.seq, 0))
            cycle = None
            for emitted in instance.emitted:
                caused_at = entry.stamp if emitted.cycle != cycle else None
                self._emit(
                    Outgoing(standing.uid, (cause, index), standing.team, standing.name, emitted, caused_at)
                )
                cycle, index = emitted.cycle, index + 1
            standing.mark = cause, index
        instance.emitted.clear()


def _seeds(compiled: Compiled, order: Order, position: int) -> dict[str, Value]:
    """Values for `start: last`. A message after the program's position is left to come as a tick."""
    found = {}
    for feed in compiled.feeds:
        seed = order.seeds.get(subjects.feed(order.command.team, feed.subject))
        if feed.starts_from_last and seed and seed.seq <= position:
            value = Entry(seed.seq, 0, "", seed.data).read((feed.field, feed.of.name))
            if value is not None and type(value) is not UnreadableError:
                found[feed.node] = value
    return found
