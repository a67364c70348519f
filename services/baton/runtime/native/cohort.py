"""Programs of one shape that get the same ticks, from one call of native code."""

from array import array
from collections.abc import Collection, Iterator
from functools import cached_property

from baton.runtime.instance import Instance, Ticks
from baton.runtime.native.blueprint import Blueprint
from baton.runtime.native.machine import Entry, Machine
from baton.runtime.native.member import Member
from baton.runtime.native.shells import Shell
from baton.runtime.native.words import Texts


class Code:
    """The native code of a shape."""

    def __init__(self, blueprint: Blueprint, entry: Entry) -> None:
        self.blueprint, self.entry = blueprint, entry
        # Then a saved state is about as large as the record: it has no texts but an alert's levels or causes.
        self.is_numeric = blueprint.is_numeric

    @cached_property
    def machine(self) -> Machine:
        return Machine(self.blueprint, self.entry)


class Cohort:
    """Those that are given no `machine` share their code's, so one thread must run them all."""

    __slots__ = ("_addresses", "address", "code", "cycles", "machine", "members", "texts")

    def __init__(self, code: Code, machine: Machine | None = None) -> None:
        self.code, self.machine = code, machine or code.machine
        self.members: list[Member] = []
        self.texts = Texts(code.blueprint.texts, code.blueprint.numbers)
        self.cycles = 0  # of all members, as members
        self._addresses = array("q")
        self.address = 0

    def __len__(self) -> int:
        return len(self.members)

    def __iter__(self) -> Iterator[Member]:
        return iter(self.members)

    @property
    def current(self) -> Member | None:
        """The member that is running."""
        return self.machine.current if self.machine.cohort is self else None

    def adopt(self, instance: Instance, *, despite_pause: bool = False) -> Member | None:
        """Take over the instance's state, if native code can go on from it. The instance is then spent.

        A member never pauses: a caller who adopts one `despite_pause` must itself go back after an error.
        """
        if type(instance) is not Instance or (
            instance.compiled.program.on_error == "pause" and not despite_pause
        ):
            return None
        if instance.compiled.shape.plan is not self.code.blueprint.plan:
            raise ValueError("the program has another shape")
        self.tidy()
        shell = Shell(instance, self.code.blueprint)
        if (record := shell.packed(self.texts)) is None:
            return None
        self.members.append(member := Member(self, len(self.members), shell, record))
        self._addresses.append(record.address())
        self.address = self._addresses.buffer_info()[0]
        return member

    def remove(self, member: Member) -> None:
        """The member is spent."""
        if self.members[member.number : member.number + 1] != [member]:
            raise ValueError("it is no member")
        last = self.members.pop()
        self._addresses.pop()
        self.address = self._addresses.buffer_info()[0]
        if last is not member:
            self.members[member.number], last.number = last, member.number
            self.move(last)
        del member.cohort  # or it could run another's record, or one that is gone

    def move(self, member: Member) -> None:
        self._addresses[member.number] = member.record.address()

    def tidy(self) -> None:
        if self.texts.swollen:
            self.texts.keep_only((each.record for each in self.members), self.code.blueprint.text_cells)

    def tick(
        self, time: int, ticks: Ticks, mark: int = 0, most: int = 256
    ) -> tuple[Collection[Member], Collection[Member]]:
        """For each member, fire the timers due before `time`, and then tick these feeds together.

        Gives those with news: outputs, errors or a lower `due`. And those that are late: they have fired
        `most` instants of timers, have more, and did not get the tick.
        """
        machine, texts = self.machine, self.texts
        if texts.swollen:
            self.tidy()
        machine.set_row(time, ticks, texts)
        return machine.run(self, 0, len(self.members), most, mark)
