"""One stage of a pipeline in a lane.

Every stage's lane gets each command, but only the first stage obeys it in its place in the feed. The others
follow what that one passes on, so all change revision at the same cycle.
"""

from collections.abc import Mapping
from contextlib import suppress
from itertools import takewhile
from typing import cast

from baton.compiler import Compiled, compile_program
from baton.compiler.stages import StageShape, stage_of
from baton.graph.types import Value
from baton.protocol import codec, subjects
from baton.protocol.checkpoints import Order, Standing
from baton.protocol.entries import Entry
from baton.protocol.hosted import Host, Hosted
from baton.protocol.links import NONE, Link, Number, Parcel, Receipt
from baton.protocol.migrations import newest
from baton.protocol.records import Outgoing
from baton.protocol.sealing import converted, seal, unseal
from baton.runtime import running
from baton.runtime.envelopes import Cycle, Edit, States
from baton.runtime.recuts import can_go_first, leaving
from baton.runtime.running import Running
from baton.runtime.stages import LaterStage


class Stage(Hosted):
    """What every stage does: it passes its cycles on, unless it is the last, and waits for the next."""

    __slots__ = ("_moving", "link")

    def __init__(self, standing: Standing, instance: Running, host: Host) -> None:
        assert standing.link
        self.link = standing.link
        self._moving: States = []  # what the edit at hand moves to later stages
        super().__init__(standing, instance, host)

    @classmethod
    def created(cls, order: Order, host: Host) -> Hosted:
        stage = cast(Stage, super().created(order, host))
        stage.link.format = order.format
        return stage

    @property
    def gives_outputs(self) -> bool:
        shape = self.instance.compiled.shape
        return not (shape.pushes if isinstance(shape, StageShape) else self.link.made > NONE)  # if damaged

    def has_stored(self, cycle: int) -> bool:
        return self.link.last_after < cycle and (self.gives_outputs or cycle <= self.link.last_through)

    @property
    def catching_up(self) -> bool:
        return super().catching_up and not self.link.waits

    def confirm(self, receipt: Receipt) -> None:
        asked = self.asks
        self.link.confirm(receipt)
        if asked:
            self._obey_standing_still()

    @property
    def asks(self) -> bool:
        """Halted and edited, it must hear from the next stage how far any copy of it has run."""
        standing, halt = self.standing, self.standing.halt
        if not halt or self.damaged or self.link.reached_at(standing.halts) is not None:
            return False
        orders = takewhile(lambda each: not (each.resumes and each.seq > halt.decided_at), standing.backlog)
        return any(map(self._is_passed_on, orders))

    def _is_passed_on(self, order: Order) -> bool:
        return self._awaits(order) and len(order.command.stages) > self.link.stage + 1

    def _awaits(self, order: Order) -> bool:
        return bool(order.command.definition) and order.command.revision > self.standing.revision

    def _obey_while_halted(self) -> None:
        if not self.asks:
            super()._obey_while_halted()

    def _edit_in_place(self, order: Order) -> bool:
        """No edit changes a cycle that has been passed on, or whose outputs a new last stage would repeat."""
        standing, link = self.standing, self.link
        if standing.halt and self._is_passed_on(order):
            reached = link.put_off.get(order.command.revision) or link.reached_at(standing.halts) or NONE
            if not self._has_passed(reached):
                link.put_off[order.command.revision] = reached
                return False
        return self._edit_here(order)

    def _edit_here(self, order: Order) -> bool:
        return super()._edit_in_place(order)

    def _has_passed(self, number: Number) -> bool:
        standing = self.standing
        mark = max(standing.mark, ((standing.position or 0) + 1, 0))
        return (standing.revision, *mark) > number if number[0] else mark >= number[1:]

    def apply(self, entry: Entry) -> None:
        standing, link = self.standing, self.link
        if link.is_full and not self.next_halt:
            link.waits, standing.position = True, entry.seq - 1
            return
        super().apply(entry)
        if link.put_off and standing.position == entry.seq:  # only between entries do all copies stop
            for order in filter(self._awaits, standing.backlog):
                if (reached := link.put_off.get(order.command.revision)) and self._has_passed(reached):
                    del link.put_off[order.command.revision]
                    self._edit_here(order)

    def _drain(self, entry: Entry) -> None:
        if not self.gives_outputs:
            self._pass_on(entry, entry.seq if entry.seq > self.standing.silent_through else 0)
        super()._drain(entry)

    def _pass_on(self, entry: Entry, cause: int) -> None:
        """A cycle emits its outputs, and then what it pushes, which has no node's name."""
        revision, add, outputs = self.standing.revision, self.link.add, []
        position, index = max(self.standing.mark, (entry.seq, 0))
        for node, cycle, time, value, key in self.instance.emitted:
            if node:
                outputs.append((node, value))
            else:
                envelope = Cycle(revision, cause, cycle, time, key, value, outputs)
                add((revision, position, index), seal(envelope, self.link.format))
                outputs.clear()
                index += 1
        self.standing.mark = position, index
        self.instance.emitted.clear()

    def _edit(self, order: Order, position: int) -> None:
        was_last = self.gives_outputs
        super()._edit(order, position)
        self.link.format = order.format
        self.link.put_off = {
            each: at for each, at in self.link.put_off.items() if each > self.standing.revision
        }
        if was_last and not self.gives_outputs:
            self.link.last_through = self.instance.cycle

    def _pass_on_edit(self, moved: States) -> None:
        standing, instance, moved, self._moving = self.standing, self.instance, moved + self._moving, []
        if not self.gives_outputs and (number := (standing.revision, 0, 0)) > self.link.made:
            edit = Edit(standing.revision, instance.cycle, instance.clock, moved, standing.sink_edits)
            definition, format = instance.compiled.program.definition, self.link.format
            self.link.add(number, seal(converted(edit, definition, newest(), format), format))


class FirstStage(Stage):
    __slots__ = ()

    @classmethod
    def of(cls, hosted: Hosted, host: Host) -> "FirstStage":
        """For a program that a command is going to cut."""
        hosted.standing.link = Link(0)
        staged = cls(hosted.standing, hosted.instance, host)
        staged.damaged = hosted.damaged
        host.revisions.taken += 1  # so that services attend this one, even if it is far from the edit
        return staged

    @staticmethod
    def _started(standing: Standing, compiled: Compiled, saved: Value, seeds: Mapping[str, Value]) -> Running:
        return running.start(stage_of(compiled, 0), saved, seeds)

    def _edited(self, compiled: Compiled, seeds: Mapping[str, Value]) -> Running:
        old, new = self.instance, stage_of(compiled, 0)
        self._moving = leaving(old.compiled, compiled, lambda: running.node_states(old.save(), old.compiled))
        return running.edit(old, new, seeds)

    def _edit(self, order: Order, position: int) -> None:
        super()._edit(order, position)
        self._pass_on_edit([])


class NextStage(Stage):
    __slots__ = ("_is_ahead", "_opened")
    takes_ticks = False

    def __init__(self, standing: Standing, instance: Running, host: Host) -> None:
        def emit(output: Outgoing) -> None:
            host.emit(output._replace(after=link.seqs.get(output.emitted.output, 0)) if link.seqs else output)

        super().__init__(standing, instance, host._replace(emit=emit))
        link = self.link
        self._is_ahead = False  # it is taking an edit before the earlier stages have
        self._opened = 0, Parcel([])  # the last, with its position; a slow stage takes it in many steps

    @staticmethod
    def _started(standing: Standing, compiled: Compiled, saved: Value, seeds: Mapping[str, Value]) -> Running:
        assert standing.link
        return LaterStage(stage_of(compiled, standing.link.stage), saved)

    def _edited(self, compiled: Compiled, seeds: Mapping[str, Value]) -> Running:
        old, new = self._stage, stage_of(compiled, self.link.stage)
        self._moving = leaving(old.compiled, compiled, old.states)
        return old.edited(new, alone=self._is_ahead)

    @property
    def _stage(self) -> LaterStage:
        return cast(LaterStage, self.instance)

    def _adopt(self, instance: Running) -> None:
        super()._adopt(instance)
        self.routes = self.feeds = {subjects.parcels(self.standing.uid, self.link.stage): []}

    def _edit_here(self, order: Order) -> bool:
        """A halted stage may never get as far as the edit that mends it, so it takes that here if it can."""
        command = order.command
        with suppress(Exception):  # it is met again in its place
            if command.definition and command.revision == self.standing.revision + 1:
                new = stage_of(compile_program(command.definition), self.link.stage)
                if can_go_first(self.instance.compiled, new):
                    self._is_ahead = True
                    self._edit(order, self.standing.position or 0)
                    self._pass_on_edit([])
        self._is_ahead = False
        return True

    def _apply(self, entry: Entry) -> bool:
        standing, link = self.standing, self.link
        if standing.backlog:
            standing.backlog = [
                each for each in standing.backlog if each.seq > entry.seq or self._awaits(each)
            ]
        if entry.subject not in self.feeds:
            return True
        if self._opened[0] != entry.seq:
            try:
                self._opened = entry.seq, codec.decode(entry.data, Parcel)
            except codec.MalformedError:  # a client has published on the wrong subject
                return True
        parcel = self._opened[1]
        for sealed in link.open(parcel):
            envelope, format = unseal(sealed)
            if isinstance(envelope, Cycle):
                self._follow(envelope, entry)
            else:
                self._revise(envelope, entry, format)
            if self.next_halt or self.steps_aside:
                return link.taken >= parcel.envelopes[-1][0]
        return True

    def _follow(self, cycle: Cycle, entry: Entry) -> None:
        standing, stage = self.standing, self._stage
        if cycle.revision > standing.revision:  # the edit has left the feed
            self._revise(Edit(cycle.revision, stage.cycle, stage.clock, [], {}), entry, newest())
            stage = self._stage
        before, is_silent = len(stage.emitted), cycle.cause <= standing.silent_through
        stage.follow(cycle)
        if not self.gives_outputs:
            self._pass_on(entry, 0 if is_silent else cycle.cause)
        elif is_silent:
            del stage.emitted[before:]

    def _revise(self, edit: Edit, entry: Entry, format: int) -> None:
        self._drain(entry)
        standing = self.standing
        if edit.revision == standing.revision and self._stage.cycle < 0:  # the one that added this stage
            self.link.last_after, standing.sink_edits = edit.cycle, edit.sink_edits
        for order in standing.backlog:
            if self._awaits(order) and order.command.revision == edit.revision:
                self._edit(order, entry.seq)
        edit = converted(edit, self.instance.compiled.program.definition, format, newest())
        self._stage.adopt(edit)
        self._pass_on_edit(edit.moved)


def class_of(link: Link | None) -> type[Hosted]:
    return Hosted if link is None else NextStage if link.stage else FirstStage
