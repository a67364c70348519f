"""What every stage of a pipeline does in its lane: it passes its cycles and edits on to the next."""

from collections.abc import Iterator
from contextlib import suppress
from itertools import chain, takewhile
from typing import cast

from baton.compiler import Compiled, compile_program
from baton.compiler.stages import StageShape
from baton.protocol.checkpoints import Order, Standing
from baton.protocol.entries import Entry
from baton.protocol.hosted import Host, Hosted
from baton.protocol.links import NONE, Number, Receipt
from baton.protocol.migrations import newest
from baton.protocol.records import Halt
from baton.protocol.sealing import converted, seal
from baton.runtime import recuts
from baton.runtime.envelopes import Cycle, Edit, States
from baton.runtime.recuts import leaving
from baton.runtime.running import Running


class Stage(Hosted):
    """The last passes nothing on, until a new cut adds another."""

    __slots__ = ("_leaving", "_moving", "link")

    def __init__(self, standing: Standing, instance: Running, host: Host) -> None:
        assert standing.link
        self.link = standing.link
        # What the edit at hand moves to later stages: the rest, and what has been gathered. Never saved.
        self._leaving: Iterator[States] | None = None
        self._moving: list[States] = []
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
        if not self._is_passed_on(order):
            return self._edit_here(order)
        reached = link.put_off.get(order.command.revision) or link.reached_at(standing.halts)
        if standing.halt and reached and not self._has_passed(reached):
            link.put_off[order.command.revision] = reached
        elif NONE in link.put_off.values() or self._moves_many_keys(order):  # which takes many steps
            link.put_off[order.command.revision] = NONE
        else:
            return self._edit_here(order)
        return False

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
        if link.put_off and not self._takes_edits_due():
            standing.position = entry.seq - 1
            return
        super().apply(entry)
        if link.put_off and standing.position == entry.seq:  # only between entries do all copies stop
            link.put_off = {each: NONE if self._has_passed(at) else at for each, at in link.put_off.items()}

    def _takes_edits_due(self) -> bool:
        """False until it has."""
        for order in filter(self._awaits, self.standing.backlog):
            if self.link.put_off.get(order.command.revision) == NONE:
                if not self._gathers(order):
                    return False
                del self.link.put_off[order.command.revision]
                self._edit_here(order)
                self._forget_gathered()
        return True

    @property
    def _has_many_keys(self) -> bool:
        return self.instance.key_count > recuts.KEYS_AT_ONCE

    def _moves_many_keys(self, order: Order) -> bool:
        with suppress(Exception):  # the edit meets it again
            return self._has_many_keys and next(self._leaving_by(order), None) is not None
        return False

    def _leaving_by(self, order: Order) -> Iterator[States]:
        return leaving(self.instance, compile_program(order.command.definition))

    def _gathers(self, order: Order) -> bool:
        """A step towards what an edit moves, which takes seconds for many keys. True once it has all."""
        if not self._has_many_keys:
            return True
        self.key_steps += 1
        try:
            if not self._leaving:
                self._leaving, self._moving = self._leaving_by(order), []
            self._moving.append(next(self._leaving))
            return False
        except StopIteration:
            return True
        except Exception:  # the edit meets it again
            self._forget_gathered()
            return True

    def _gather_rest(self, compiled: Compiled) -> None:
        rest = chain(self._moving, self._leaving) if self._leaving else leaving(self.instance, compiled)
        self._forget_gathered()
        self._moving = list(rest)

    def _forget_gathered(self) -> None:
        self._leaving, self._moving = None, []

    def halt_at(self, halt: Halt, position: int) -> None:
        self._forget_gathered()
        super().halt_at(halt, position)

    def drain(self, entry: Entry) -> None:
        if not self.gives_outputs:
            self._pass_on(entry, entry.seq if entry.seq > self.standing.silent_through else 0)
        super().drain(entry)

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
        standing, instance, link = self.standing, self.instance, self.link
        shares = [each for each in (moved, *self._moving) if each] or [[]]
        self._forget_gathered()
        if self.gives_outputs or link.made[:2] > (standing.revision, 0):  # it took the edit ahead
            return
        for share in shares:
            sinks = standing.sink_edits, standing.parted_sinks
            edit = Edit(standing.revision, instance.cycle, instance.clock, share, *sinks)
            edit = self._converted(edit, newest(), link.format)
            index = link.made[2] + 1 if link.made[0] == standing.revision else 0
            link.add((standing.revision, 0, index), seal(edit, link.format))

    def _converted(self, edit: Edit, origin: int, target: int) -> Edit:
        definition = self.instance.compiled.program.definition
        return edit if origin == target else converted(edit, definition, origin, target)
