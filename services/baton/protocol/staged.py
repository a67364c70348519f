"""One stage of a pipeline in a lane.

Every stage's lane gets each command, but only the first stage obeys it in its place in the feed. The others
follow what that one passes on, so all change revision at the same cycle.
"""

from collections.abc import Mapping
from contextlib import suppress
from typing import cast

from baton.compiler import Compiled, compile_program
from baton.compiler.stages import StageShape, stage_of
from baton.graph.types import Value
from baton.protocol import codec, subjects
from baton.protocol.checkpoints import Order, Standing
from baton.protocol.entries import Entry
from baton.protocol.hosted import Host, Hosted
from baton.protocol.links import Link, Parcel, Receipt
from baton.protocol.records import Outgoing
from baton.runtime import running
from baton.runtime.envelopes import Cycle, Edit, States, seal, unseal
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

    @property
    def gives_outputs(self) -> bool:
        shape = self.instance.compiled.shape
        return not (shape.pushes if isinstance(shape, StageShape) else self.link.made)  # it may be damaged

    def has_stored(self, cycle: int) -> bool:
        return self.link.last_after < cycle and (self.gives_outputs or cycle <= self.link.last_through)

    @property
    def catching_up(self) -> bool:
        return super().catching_up and not self.link.waits

    def confirm(self, receipt: Receipt) -> None:
        self.link.confirm(receipt.taken)

    def receive(self, order: Order) -> None:
        self.link.resumes += order.resumes
        super().receive(order)

    def apply(self, entry: Entry) -> None:
        if self.link.is_full and not self.next_halt:
            self.link.waits, self.standing.position = True, entry.seq - 1
        else:
            super().apply(entry)

    def _drain(self, entry: Entry) -> None:
        if not self.gives_outputs:
            self._pass_on(entry.seq if entry.seq > self.standing.silent_through else 0)
        super()._drain(entry)

    def _pass_on(self, cause: int) -> None:
        """A cycle emits its outputs, and then what it pushes, which has no node's name."""
        revision, add, outputs = self.standing.revision, self.link.add, []
        for node, cycle, time, value, key in self.instance.emitted:
            if node:
                outputs.append((node, value))
            else:
                add(seal(Cycle(revision, cause, cycle, time, key, value, outputs)))
                outputs.clear()
        self.instance.emitted.clear()

    def _edit(self, order: Order, position: int) -> None:
        was_last = self.gives_outputs
        super()._edit(order, position)
        if was_last and not self.gives_outputs:
            self.link.last_through = self.instance.cycle

    def _pass_on_edit(self, moved: States) -> None:
        standing, instance, moved, self._moving = self.standing, self.instance, moved + self._moving, []
        if not self.gives_outputs:
            edit = Edit(standing.revision, instance.cycle, instance.clock, moved, standing.sink_edits)
            self.link.add(seal(edit))


class FirstStage(Stage):
    __slots__ = ()

    @classmethod
    def of(cls, hosted: Hosted, host: Host) -> "FirstStage":
        """For a program that a command is going to cut."""
        hosted.standing.link = Link(0)
        staged = cls(hosted.standing, hosted.instance, host)
        staged.damaged = hosted.damaged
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
    __slots__ = ("_opened",)
    takes_ticks = False

    def __init__(self, standing: Standing, instance: Running, host: Host) -> None:
        def emit(output: Outgoing) -> None:
            host.emit(output._replace(after=link.seqs.get(output.emitted.output, 0)) if link.seqs else output)

        super().__init__(standing, instance, host._replace(emit=emit))
        link = self.link
        self._opened = 0, Parcel([])  # the last, with its position; a slow stage takes it in many steps

    @staticmethod
    def _started(standing: Standing, compiled: Compiled, saved: Value, seeds: Mapping[str, Value]) -> Running:
        assert standing.link
        return LaterStage(stage_of(compiled, standing.link.stage), saved)

    def _edited(self, compiled: Compiled, seeds: Mapping[str, Value]) -> Running:
        old, new = self._stage, stage_of(compiled, self.link.stage)
        self._moving = leaving(old.compiled, compiled, old.states)
        return old.edited(new, alone=bool(self.standing.halt))

    @property
    def _stage(self) -> LaterStage:
        return cast(LaterStage, self.instance)

    def _adopt(self, instance: Running) -> None:
        super()._adopt(instance)
        self.routes = self.feeds = {subjects.parcels(self.standing.uid, self.link.stage): []}

    def _edit_in_place(self, order: Order) -> bool:
        """A halted stage may never get as far as the edit that mends it, so it takes that here if it can."""
        command = order.command
        with suppress(Exception):  # it is met again in its place
            if command.definition and command.revision == self.standing.revision + 1:
                new = stage_of(compile_program(command.definition), self.link.stage)
                if can_go_first(self.instance.compiled, new):
                    super()._edit_in_place(order)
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
            envelope = unseal(sealed)
            if isinstance(envelope, Cycle):
                self._follow(envelope, entry)
            else:
                self._revise(envelope, entry)
            if self.next_halt or self.steps_aside:
                return link.taken >= parcel.pieces[-1][0]
        return True

    def _awaits(self, order: Order) -> bool:
        return bool(order.command.definition) and order.command.revision > self.standing.revision

    def _follow(self, cycle: Cycle, entry: Entry) -> None:
        standing, stage = self.standing, self._stage
        if cycle.revision > standing.revision:  # the stage before took the edit while it was halted
            self._revise(Edit(cycle.revision, stage.cycle, stage.clock, [], {}), entry)
            stage = self._stage
        before, is_silent = len(stage.emitted), cycle.cause <= standing.silent_through
        stage.follow(cycle)
        if not self.gives_outputs:
            self._pass_on(0 if is_silent else cycle.cause)
        elif is_silent:
            del stage.emitted[before:]

    def _revise(self, edit: Edit, entry: Entry) -> None:
        self._drain(entry)
        standing = self.standing
        if edit.revision == standing.revision and self._stage.cycle < 0:  # the one that added this stage
            self.link.last_after, standing.sink_edits = edit.cycle, edit.sink_edits
        for order in standing.backlog:
            if self._awaits(order) and order.command.revision == edit.revision:
                self._edit(order, entry.seq)
        self._stage.adopt(edit)
        self._pass_on_edit(edit.moved)


def class_of(link: Link | None) -> type[Hosted]:
    return Hosted if link is None else NextStage if link.stage else FirstStage
