"""Replays that end at a set place, and that may go another way than the program really went."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import msgspec

from baton.graph.times import NEVER
from baton.history.replay import PutOffError, Rehosted, Replay
from baton.protocol import subjects
from baton.protocol.catalogue import Command
from baton.protocol.checkpoints import Order
from baton.protocol.entries import Entry
from baton.protocol.hosted import Hosted
from baton.protocol.records import Outgoing
from baton.protocol.warming import Warmed
from baton.runtime import tracing
from baton.runtime.instance import Instance, Ticks
from baton.runtime.moments import Moment
from baton.runtime.outputs import Emitted
from baton.runtime.witnessed import Witnessed, WitnessedKeys


class End(NamedTuple):
    """No step lies past this position of the feed, or past this time on the program's clock."""

    position: int
    time: int = NEVER
    timers_before: int = NEVER  # with `clock: wall`, these fire though no message says so


class _Host(Rehosted):
    def apply(self, entry: Entry) -> None:
        try:
            super().apply(entry)
        except PutOffError:
            self.drain(entry)  # the timers that came before that step
            raise

    def take_edit(self, order: Order) -> None:
        """Where it stands, and instead of any that it has yet to obey. Like a resume, it ends a failure."""
        standing = self.standing
        standing.backlog = [
            msgspec.structs.replace(each, wait=None)
            for each in standing.backlog
            if not _is_edit(each.command) or each.seq == standing.created_at  # which starts its clock
        ]
        standing.halt = self.next_halt = None
        if standing.pause and standing.pause.error:
            standing.pause = None
        self._edit(order, order.seq - 1)
        self._obey_standing_still()

    def take_warmth(self, warmed: Warmed) -> None:
        self._adopt(warmed.onto(self.instance))


class Bounded(Replay):
    """It keeps the outputs of the cycles after `after`, for the caller to take."""

    hosts = _Host

    def bound(self, after: int, end: End) -> None:
        """Before it is played."""
        self.after, self.end = after, end
        self.outputs: list[Emitted] = []
        self.has_ended = False

    @property
    def done(self) -> bool:
        return self.has_ended or self.torn is not None

    def emit(self, output: Outgoing) -> None:
        if output.emitted.cycle > self.after:
            self.outputs.append(output.emitted)

    def witness(self, instance: Witnessed, ticks: Ticks | None, take: Callable[[], object]) -> None:
        if self.end.time < NEVER and _time_of(instance, ticks) > self.end.time:
            self.has_ended = True
            raise PutOffError
        if self._grafts:
            super().witness(instance, ticks, take)
        else:
            take()

    def fire_last_timers(self) -> bool:
        """Some of them, once it has been played. False while there are more."""
        hosted, end = self.hosted, self.end
        if self.done or not (hosted and hosted.catching_up):
            return True
        hosted.standing.ticked_by = 0  # the mark shares its position with a real entry
        self._apply(hosted, Entry(end.position, end.timers_before, subjects.CLOCK, b""))
        return hosted.standing.position == end.position

    @property
    def failure(self) -> str | None:
        """Why it has stopped by itself."""
        standing = self.hosted and self.hosted.standing
        if standing and standing.pause and standing.pause.error:
            return f"it pauses, as {standing.pause.error}"
        return f"it is halted: {standing.halt.reason}" if standing and standing.halt else self.torn

    def table(self, key: str | None) -> tracing.Table:
        """As it stands; empty for a key that it does not have."""
        self.graft()
        instance, pause = self.instance, self.hosted and self.hosted.standing.pause
        if pause and pause.error:
            return pause.table
        if isinstance(instance, WitnessedKeys):
            saved = instance.saved_key(key or "")
            return Instance(instance.compiled, saved, key=key).table() if saved else {}
        return instance.table() if instance else {}


class Interlude(Bounded):
    """It keeps only what edits emit between the cycle `after` and the next, under the former's number."""

    revision: int  # that ran that cycle

    @property
    def done(self) -> bool:
        return super().done or bool(self.hosted and self.hosted.instance.cycle > self.after)

    def emit(self, output: Outgoing) -> None:
        hosted = self.hosted
        if hosted and hosted.standing.revision > self.revision and output.emitted.cycle == self.after:
            self.outputs.append(output.emitted)


class Change(NamedTuple):
    """Values for the cycle that answers to a real one, as `tracing.changed` takes them."""

    moment: Moment
    values: tracing.Changes
    after_step: int


class Trial(Bounded):
    """It is played as far as the cycle `after`, and stops there. The caller changes it, and plays it on."""

    def bound(self, after: int, end: End) -> None:
        super().bound(after, end)
        self.creation: Entry | None = None  # the command before which it has stopped, if `after` is -1
        self.change: Change | None = None
        self.changed_table: tracing.Table | None = None  # once the cycle of `change` has run
        self.ticks = 0
        self.began: int | None = None  # the time of its first step since it stopped
        self._is_held = self._has_forked = self.is_replaced = False
        self._hold_if_there()

    @property
    def done(self) -> bool:
        return self._is_held or super().done

    def replace(self, order: Order, warmed: Warmed | None) -> None:
        """Run that revision from here on, in the place of all real ones. Pauses and resumes stay."""
        self._host.halts.forget_all_but(())  # they were the real revisions' doing
        self._has_forked = True
        if isinstance(hosted := self.hosted, _Host):
            hosted.take_edit(order)
        else:
            self._host_it(created := self.hosts.created(order, self._host))
            self._heard, self._passed, created.standing.position = (
                order.seq,
                order.command.number,
                order.seq - 1,
            )
            created.standing.backlog.append(order)
        if warmed and isinstance(hosted := self.hosted, _Host):
            hosted.take_warmth(warmed)
        self.is_replaced = True

    def go_on(self) -> None:
        self._is_held, self._has_forked = False, True
        if self.creation and not self.hosted and (command := self.creation.command()):
            self._receive(command, self.creation)

    def emit(self, output: Outgoing) -> None:
        if self.is_replaced:  # the all-clears of its edit too, which have no cycle of their own
            self.outputs.append(output.emitted)
        else:
            super().emit(output)

    def _hold_if_there(self) -> None:
        if not self._has_forked and (instance := self.instance) and instance.cycle >= self.after:
            self.graft()
            self._is_held = True

    def _receive(self, command: Command, entry: Entry) -> None:
        if not (self._has_forked or self.hosted or self.after >= 0):
            self.creation, self._is_held = entry, True
        elif self.is_replaced and _is_edit(command):
            self._heard, self._passed = entry.seq, command.number
        else:
            super()._receive(command, entry)

    def _apply(self, hosted: Hosted, entry: Entry) -> None:
        super()._apply(hosted, entry)
        if self._has_forked:
            self.ticks += entry.is_tick and hosted.standing.position == entry.seq
        else:
            self._hold_if_there()

    def witness(self, instance: Witnessed, ticks: Ticks | None, take: Callable[[], object]) -> None:
        if not self._has_forked and instance.cycle >= self.after:
            raise PutOffError
        if self.began is None and self._has_forked and (time := _time_of(instance, ticks)) <= self.end.time:
            self.began = time
        if self.change and self._answers_to(self.change.moment, instance, ticks):
            take = partial(self._take_changed, self.change, instance, ticks, take)
        super().witness(instance, ticks, take)

    def _answers_to(self, moment: Moment, instance: Witnessed, ticks: Ticks | None) -> bool:
        """Another program numbers its cycles otherwise, so there it goes by what starts the cycle."""
        if not self.is_replaced:
            revision = self.hosted and self.hosted.standing.revision
            return (instance.cycle + 1, revision) == (moment.number, moment.revision)
        if instance.key not in (None, moment.key) or (ticks is None) != (moment.ticks is None):
            return False
        return (
            _time_of(instance, ticks) == moment.time if ticks is None else self._position == moment.position
        )

    def _take_changed(
        self, change: Change, instance: Witnessed, ticks: Ticks | None, take: Callable[[], object]
    ) -> None:
        plain, number, time = instance.compiled, instance.cycle + 1, _time_of(instance, ticks)
        moment = Moment(number, time, instance.key, 0, plain, instance.save(), ticks)
        instance.compiled = tracing.changed(plain, number, change.values, change.after_step)
        has_run = True
        try:
            take()
            has_run = instance.cycle == number
        finally:
            instance.compiled = plain
            if has_run:
                self.change = None
                self.changed_table = tracing.trace(moment, change.values, change.after_step).table()
                if trail := instance._trail:
                    trail.forget()  # or undoing a later failure would take this step again, unchanged


def _time_of(instance: Witnessed, ticks: Ticks | None) -> int:
    """Of the step that comes."""
    return max(instance.clock, instance.next_due()) if ticks is None else instance.tick_time


def _is_edit(command: Command) -> bool:
    return command.action in ("submit", "warm")
