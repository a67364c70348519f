"""A program in a lane: it reads its messages, obeys its commands, and keeps its own place when it must.

What it emits depends on the feed alone, whether it moves with its lane or catches up apart.
"""

from collections import Counter
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Final, NamedTuple

import msgspec

from baton.compiler import Compiled, compile_program
from baton.graph.times import NEVER
from baton.graph.types import Value
from baton.protocol.checkpoints import Order, Pause, SavedProgram, Standing
from baton.protocol.entries import Entry
from baton.protocol.halts import Halts
from baton.protocol.links import Link
from baton.protocol.listening import Listener
from baton.protocol.records import Halt, Outgoing
from baton.protocol.revisions import Revisions
from baton.protocol.seeds import seeds_for
from baton.protocol.sinks import note_edit
from baton.protocol.warming import Warmed, ends_wait, warmed_for, with_wait
from baton.runtime import running
from baton.runtime.errors import PausedError
from baton.runtime.instance import UNSTARTED
from baton.runtime.running import Running

# A program with more timers than this due at once falls behind, so that it holds up no other.
TIMERS_AT_ONCE: Final = 256
_STAND_IN: Final = {"name": "damaged", "nodes": {"nothing": {"type": "constant", "value": 0}}}


class Host(NamedTuple):
    """What a lane lends its programs."""

    emit: Callable[[Outgoing], None]
    revisions: Revisions
    halts: Halts
    faults: Counter[str]


class Hosted(Listener):
    __slots__ = (
        *("__weakref__", "_host", "_settled", "damaged"),
        *("key_steps", "next_halt", "queued_due", "steps_aside"),
    )
    takes_ticks = True  # of a pipeline, only the first stage does

    def __init__(self, standing: Standing, instance: Running, host: Host) -> None:
        self.queued_due = NEVER  # for its lane: the time under which it stands among the timers
        self.next_halt = host.halts.next_for(standing)
        self.steps_aside = False  # it is to stop at the next chance, and catch up apart from its lane
        self.damaged: SavedProgram | None = None  # kept as it was found, while `instance` is a stand-in
        self.key_steps = 0  # with `each`: keys' timers, expiries, edits and shared ticks
        self._host = host
        super().__init__(standing, instance, host.faults)

    @classmethod
    def created(cls, order: Order, host: Host) -> "Hosted":
        """It starts when it obeys the same order."""
        command = order.command
        standing = Standing(
            command.team, command.name, command.uid, command.revision, order.seq, (order.seq, 0)
        )
        standing.link = Link.of(command)
        try:
            compiled = host.revisions.take(command)
            seeds = seeds_for(compiled, order, order.seq)
            return cls(standing, cls._started(standing, compiled, None, seeds), host)
        except Exception as error:
            return cls._shelved(SavedProgram(standing, command.definition, None), order.seq - 1, error, host)

    @classmethod
    def restored(cls, saved: SavedProgram, position: int, host: Host) -> "Hosted":
        try:
            instance = cls._started(saved.standing, compile_program(saved.definition), saved.state, {})
            hosted = cls(saved.standing, instance, host)
        except Exception as error:
            return cls._shelved(saved, position, error, host)
        hosted._obey_standing_still()  # orders that came while it could not be loaded
        return hosted

    @classmethod
    def _shelved(cls, saved: SavedProgram, position: int, error: Exception, host: Host) -> "Hosted":
        standing = saved.standing
        hosted = cls(standing, running.start(compile_program(_STAND_IN)), host)
        hosted.damaged = saved
        if standing.halt is None:
            halt = Halt(standing.uid, standing.halts + 1, 0, 0, position, f"it cannot be loaded: {error!r}")
            hosted.halt_at(halt, standing.place(position))
        return hosted

    @staticmethod
    def _started(standing: Standing, compiled: Compiled, saved: Value, seeds: Mapping[str, Value]) -> Running:
        return running.start(compiled, saved, seeds)

    def _edited(self, compiled: Compiled, seeds: Mapping[str, Value]) -> Running:
        return running.edit(self.instance, compiled, seeds)

    @property
    def gives_outputs(self) -> bool:
        """Of a pipeline, only the last stage does."""
        return True

    def has_stored(self, cycle: int) -> bool:
        """Whether the outputs of that cycle are this lane's."""
        return True

    def save(self) -> SavedProgram:
        instance = self.instance
        return self.damaged or SavedProgram(
            self.standing, instance.compiled.program.definition, instance.save()
        )

    def note_ticks(self, position: int) -> None:
        """Before a checkpoint at `position`, so that no tick pays for it."""
        before = self.standing.ticked
        self.standing.ticked = {
            id: before[id] if id in before and before[id][0] == time else (time, position)
            for id, time in self.instance.ticked().items()
        }

    def _adopt(self, instance: Running) -> None:
        super()._adopt(instance)
        self._settled = False  # nodes that an edit added may be waiting to start

    @property
    def catching_up(self) -> bool:
        standing = self.standing
        if standing.position is None or standing.pause or standing.halt:
            return False
        return not (standing.backlog and self.awaits_warm_up)

    @property
    def awaits_warm_up(self) -> bool:
        """It has come as far as it can, and nothing else has stopped it."""
        standing, order = self.standing, self.standing.waiting
        return bool(order and standing.place(-1) + 1 >= order.seq and not (standing.pause or standing.halt))

    @property
    def only_ticks(self) -> bool:
        """It moves with its lane, and nothing but ticks and timers lies ahead of it."""
        standing = self.standing
        return standing.position is None and not (standing.backlog or self.next_halt or self.steps_aside)

    @property
    def due(self) -> int:
        """No clock mark before this time can matter to it."""
        return self.instance.due if self._wall and self.standing.position is None else NEVER

    def receive(self, order: Order) -> None:
        """Take a command. It is obeyed when the program gets that far, or at once where it stands still."""
        standing, is_held = self.standing, self.awaits_warm_up
        if (waiting := standing.waiting) and ends_wait(waiting, order) and is_held:
            standing.mark = max(standing.mark, (order.seq, 0))
        if order.command.action != "warm":
            standing.backlog.append(with_wait(order))
        self._obey_standing_still()

    def _obey_standing_still(self) -> None:
        self._obey_while_halted()
        self._obey_while_paused()

    def apply(self, entry: Entry) -> None:
        """Take the next entry. If its own position is then still before it, it needs the same entry again.

        After an exception its state is torn, and this copy of it must not be used again.
        """
        standing = self.standing
        if (self.next_halt or self.steps_aside) and self._stops_before(entry):
            return
        if standing.backlog and not self._is_warmed_for(entry):
            standing.position = entry.seq - 1
            return
        try:
            done = self._apply(entry)
        except PausedError as paused:
            done, standing.pause = False, Pause(str(paused.error), paused.table)
        if self.instance.emitted or self.instance.errors:
            self.drain(entry)
        if not done:
            standing.position = entry.seq - 1
        elif standing.position is not None or standing.pause:
            standing.position = entry.seq
        if standing.pause:
            self._obey_while_paused()

    def _stops_before(self, entry: Entry) -> bool:
        standing, halt, instance = self.standing, self.next_halt, self.instance
        aside, self.steps_aside = self.steps_aside and standing.position is None, False
        if halt and (standing.resumed_at, entry.seq, instance.cycle, running.step_of(instance)) >= halt.place:
            self.halt_at(halt, entry.seq - 1)
            return True
        if aside:
            standing.position = entry.seq - 1
        return aside

    def _is_warmed_for(self, entry: Entry) -> bool:
        """Asked before any step for the entry, since a copy that is behind does not wait here."""
        standing = self.standing
        for order in standing.backlog:
            if order.wait and order.seq <= entry.seq:
                if order.waits:
                    return False
                # Its lane has passed on meanwhile, so its outputs count as those of the wait's end.
                standing.mark = max(standing.mark, (order.wait.ended_at, 0))
                if self.instance.cycle < 0 and order.seq == standing.created_at and standing.revision == 1:
                    self._begin_warm(order)
        return True

    def _begin_warm(self, order: Order) -> None:
        self._adopt(self._warmed(self.instance, order, order.seq))

    def _warmed(self, cold: Running, order: Order, position: int) -> Running:
        if warmed := warmed_for(order, position, cold.cycle):
            return self._onto(cold, warmed)
        if order.wait:
            self.standing.cold_revision = order.command.revision
        return cold

    def _onto(self, cold: Running, warmed: Warmed) -> Running:
        return warmed.onto(cold)

    def halt_at(self, halt: Halt, position: int) -> None:
        """Stop as it stands, having read as far as `position`."""
        standing, halts = self.standing, self._host.halts
        place = {"position": position + 1, "cycle": self.instance.cycle, "resumed_at": standing.resumed_at}
        standing.position, standing.halts = position, halt.number
        standing.halt = halts.meet(
            msgspec.structs.replace(halt, **place, step=running.step_of(self.instance))
        )
        self.next_halt = halts.next_for(standing)
        self._obey_while_halted()

    def _apply(self, entry: Entry) -> bool:
        instance, backlog = self.instance, self.standing.backlog
        if not self._settled:
            self._settle(instance.clock)
        while backlog and (order := backlog[0]).seq <= entry.seq:
            if not self._obey(order, entry):
                return False
            if self.standing.pause:
                return order.seq == entry.seq
        return self._take_for_keys(entry) if self._keying else self._take(entry)

    def _advance(self, time: int) -> bool:
        if self.next_halt and self._keying:
            # Copies tidy their timers at different times, so another may have halted after the last step.
            step = running.step_of(self.instance)
            return self.instance.advance(time, 1) and running.step_of(self.instance) == step
        for _ in range(TIMERS_AT_ONCE):
            if self.instance.advance(time, 1):
                return True
            self.key_steps += self._keying is not None
            if self.next_halt or self.steps_aside:
                break
        return False

    def _obey(self, order: Order, entry: Entry) -> bool:
        instance, standing = self.instance, self.standing
        if self._wall or (instance.clock == UNSTARTED and not self.feeds):
            if not self._advance(order.stamp):
                return False
            instance.tick(order.stamp, ())
        self.drain(entry)
        del standing.backlog[0]
        if order.command.action == "pause":
            standing.pause = Pause()
        elif order.command.revision > standing.revision and order.command.definition:
            self._edit(order, order.seq)
            self._settle(order.stamp if self._wall else self.instance.clock)
        return True

    def _obey_while_paused(self) -> None:
        standing = self.standing
        for order in list(standing.backlog) if standing.pause and not standing.halt else ():
            if order.resumes and order.seq > standing.resumed_at:
                standing.pause, self._settled = None, False
                # Its lane has passed the ticks that it missed, so their outputs count as this order's.
                standing.mark, standing.resumed_at = max(standing.mark, (order.seq, 0)), order.seq
                self._set_silence(order)
                return  # the order stays, to bring the clock up to its time
            if not order.waits and self._edit_in_place(order):
                standing.backlog.remove(order)

    def _obey_while_halted(self) -> None:
        """The orders all stay, since a copy that was not halted has obeyed them in their places."""
        standing, halt = self.standing, self.standing.halt
        for order in standing.backlog if halt and not self.damaged else ():
            if halt and order.resumes and order.seq > halt.decided_at:
                standing.halt = None
                self._set_silence(order)
                return
            if not order.waits:
                self._edit_in_place(order)

    def _set_silence(self, order: Order) -> None:
        if self.standing.silent_through <= order.seq:
            self.standing.silent_through = order.seq if order.command.action == "resume_silently" else 0

    def _edit_in_place(self, order: Order) -> bool:
        """False if that fails. The order then halts the program in its place, unless replaced by then."""
        with suppress(Exception):
            if order.command.revision > self.standing.revision and order.command.definition:
                self._edit(order, self.standing.position or 0)
            return True
        return False

    def _edit(self, order: Order, position: int) -> None:
        compiled = self._host.revisions.take(order.command)
        before = self.instance
        cold = self._edited(compiled, seeds_for(compiled, order, position))
        self._adopt(self._warmed(cold, order, position))
        note_edit(
            self.standing.sink_edits, self.standing.parted_sinks, before.compiled, compiled, before.cycle
        )
        self.standing.revision = order.command.revision

    def _settle(self, time: int) -> None:
        self._settled = True
        if time != UNSTARTED:
            self.instance.start(time)

    def drain(self, entry: Entry) -> None:
        instance, standing = self.instance, self.standing
        if instance.errors:
            standing.last_error = instance.errors[-1]
            self._host.faults["node_errors"] += len(instance.errors)
            instance.errors.clear()
        if entry.seq > standing.silent_through:
            cause, index = max(standing.mark, (entry.seq, 0))
            cycle, emit = None, self._host.emit
            for emitted in instance.emitted:
                caused_at = entry.stamp if emitted.cycle != cycle else None
                emit(Outgoing(standing.uid, (cause, index), standing.team, standing.name, emitted, caused_at))
                cycle, index = emitted.cycle, index + 1
            standing.mark = cause, index
        instance.emitted.clear()
