"""The first stage of a pipeline in a lane, and those after it.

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
from baton.protocol.links import Link, Parcel
from baton.protocol.migrations import newest
from baton.protocol.passing import Stage
from baton.protocol.records import Outgoing
from baton.protocol.sealing import unseal
from baton.protocol.warming import Warmed
from baton.runtime import running
from baton.runtime.envelopes import Cycle, Edit
from baton.runtime.recuts import can_go_first
from baton.runtime.running import Running
from baton.runtime.stages import LaterStage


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
        new = stage_of(compiled, 0)
        self._gather_rest(compiled)
        return running.edit(self.instance, new, seeds)

    def _onto(self, cold: Running, warmed: Warmed) -> Running:
        """The nodes of later stages go on with the edit, like those that it moves."""
        if isinstance(shape := cold.compiled.shape, StageShape):
            nodes = warmed.program.state["nodes"]
            self._moving.append([(None, {id: nodes.pop(id) for id in list(nodes) if not shape.runs(id)})])
        return warmed.onto(cold)

    def _begin_warm(self, order: Order) -> None:
        super()._begin_warm(order)
        if self._moving:
            self._pass_on_edit([])

    def _obey(self, order: Order, entry: Entry) -> bool:
        if self._has_many_keys and self._awaits(order):
            has_run = not self._wall or self._advance(order.stamp)
            if not (has_run and self._gathers(order)):
                return False
        return super()._obey(order, entry)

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
        self._gather_rest(compiled)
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
        if (
            parcel.envelopes
            and (order := self._order_for(parcel.envelopes[0][0][0]))
            and not self._gathers(order)
        ):
            return False
        for sealed in link.open(parcel):
            envelope, format = unseal(sealed)
            if isinstance(envelope, Cycle):
                self._follow(envelope, entry)
            else:
                self._revise(envelope, entry, format)
            if self.next_halt or self.steps_aside:
                return link.taken >= parcel.envelopes[-1][0]
        self._forget_gathered()  # if it did not take the edit, cycles may come first
        return True

    def _order_for(self, revision: int) -> Order | None:
        awaited = filter(self._awaits, self.standing.backlog)
        return next((each for each in awaited if each.command.revision == revision), None)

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
        self.drain(entry)
        standing = self.standing
        if edit.revision == standing.revision and self._stage.cycle < 0:  # the one that added this stage
            self.link.last_after = edit.cycle
            standing.sink_edits, standing.parted_sinks = edit.sink_edits, edit.parted_sinks
        if order := self._order_for(edit.revision):
            self._edit(order, entry.seq)
        edit = self._converted(edit, format, newest())
        self._stage.adopt(edit)
        self._pass_on_edit(edit.moved)


def class_of(link: Link | None) -> type[Hosted]:
    return Hosted if link is None else NextStage if link.stage else FirstStage
