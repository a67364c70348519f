"""Calls a shape's native code, answers its calls, and reads its log."""

import ctypes
import struct
from collections.abc import Callable, Collection, Generator, Mapping
from types import MappingProxyType
from typing import TYPE_CHECKING, Any, Final

from baton.compiler.native.adapting import DETAILS, FAILED, Callback
from baton.runtime.instance import Instance, Ticks
from baton.runtime.native.blueprint import Blueprint, Bound
from baton.runtime.native.driver import CROWDED, DONE, LATE, MASKS, TIMES, VALUES
from baton.runtime.native.shells import Shell
from baton.runtime.native.words import Record, Texts

if TYPE_CHECKING:
    from baton.runtime.native.cohort import Cohort
    from baton.runtime.native.member import Member

Entry = Callable[[int, int, int], int]

_CALLBACK: Final = ctypes.PYFUNCTYPE(ctypes.c_int64, ctypes.c_int64)
_begin: Final = struct.Struct("10q").pack_into  # the cells of the frame that are set for each call
_NO_NEWS: Final[tuple[Collection[Any], Mapping[Any, int]]] = ((), MappingProxyType({}))
_MEMBER, _USED, _CYCLES = 2, 8, 9


class DamagedStateError(Exception):
    """Native code stopped where the Python tier would have raised, as at an index out of range."""


class Machine:
    """Cohorts may share one, if one thread runs them all."""

    def __init__(self, blueprint: Blueprint, entry: Entry, notes: int = 256) -> None:
        self.blueprint, self._entry = blueprint, entry
        self._feeds, self._width = blueprint.driver.feeds, blueprint.driver.width
        texts = Texts(blueprint.texts, blueprint.numbers)  # each call brings its cohort's
        self._result = blueprint.frame.words  # and after that, numba's pointer to an exception
        self._frame = frame = Record(self._result + 2, texts)
        self._log = Record((notes + blueprint.most_notes) * self._width, texts)
        self._row = Record(VALUES + len(self._feeds), texts)
        next(answers := self._answers())
        self._callback = _CALLBACK(answers.send)
        self._places = frame.address(self._result), frame.address(self._result + 1), frame.address()
        frame.point(blueprint.frame["notes"], self._log.address(), len(self._log.words))
        self._set("limit", notes * self._width)
        self._set("python", ctypes.cast(self._callback, ctypes.c_void_p).value)
        self.read_rows(self._row.address(), 1, 1)
        self._fault = blueprint.frame["fault"]._replace(of="text")
        self._ran = blueprint.frame["ran"].at
        self._scratch: Shell | None = None
        self._raised: BaseException | None = None
        self.cohort: Any = None  # while it runs
        self._news: dict[Member, None] = {}
        self._late: dict[Member, int] = {}

    def _set(self, name: str, value: int | None) -> None:
        self._frame.write(self.blueprint.frame[name], value)

    def read_rows(self, address: int, stride: int, count: int) -> None:
        """From now on, the first `count` rows of columns that are `stride` words apart."""
        self._frame.point(self.blueprint.frame["rows"], address, stride * (VALUES + len(self._feeds)))
        self._set("stride", stride)
        self._set("count", count)

    def set_row(self, time: int, ticks: Ticks, texts: Texts, mask: int = 0) -> None:
        words = self._row.words
        for id, value in ticks:
            bit, column, of = self._feeds[id]
            mask |= bit
            if of == "number":
                self._row.numbers[column] = value
            else:
                words[column] = texts.number(value) if of == "text" else value
        words[TIMES], words[MASKS] = time, mask

    def run(
        self, cohort: "Cohort", first: int, end: int, most: int, mark: int, row: int = 0
    ) -> tuple[Collection["Member"], Mapping["Member", int]]:
        """Give these members the rows, and each at `most` so many instants of timers.

        Gives those that have news; and those that are late, with the row that each has come to.
        """
        words = self._frame.words
        _begin(words, 0, cohort.address, end, first, end, most, most, mark, row, 0, 0)
        try:
            self.cohort = cohort
            while True:
                failed = self._entry(*self._places)
                if words[_USED]:
                    self.drain()  # as on Python, what came before a failure stands
                if failed:
                    raised, self._raised = self._raised, None
                    raise raised or DamagedStateError("its state is damaged")
                if (stop := words[self._result]) == DONE:
                    cohort.cycles += words[_CYCLES]
                    return (self._news, self._late) if self._news or self._late else _NO_NEWS
                if stop == CROWDED:
                    self.current.make_room()
        finally:
            self.cohort = None
            if self._news or self._late:
                self._news, self._late = {}, {}

    @property
    def current(self) -> "Member":
        members = self.cohort.members
        member: Member = members[min(self._frame.words[_MEMBER], len(members) - 1)]
        return member

    def scratch_for(self, member: "Member") -> Shell:
        """A shell for all members, which holds nothing between two uses."""
        if (shell := self._scratch) is None:
            shell = self._scratch = Shell(Instance(member.compiled), self.blueprint)
            shell.forget_program()
        if shell.compiled is not member.compiled:
            shell.become(member.compiled)
        shell.emitted, shell.errors = member.emitted, member.errors
        shell.failures, shell.missed = member.failures, member.missed
        return shell

    @property
    def notes_used(self) -> int:
        """In words."""
        return self._frame.words[_USED]

    def _take_log(self) -> int:
        used, self._frame.words[_USED] = self._frame.words[_USED], 0
        self._log.texts = self.cohort.texts
        return used

    def drain(self) -> None:
        for at in range(0, self._take_log(), self._width):
            self._read_note(at)

    def _read_note(self, at: int) -> None:
        log = self._log
        what, number, cycle, time, detail, cause = log.words[at : at + DETAILS + 2]
        member = self.cohort.members[number]
        if what == LATE:
            self._late[member] = detail
            return
        self._news[member] = None
        if what >= FAILED:
            shell = self.scratch_for(member)
            shell.cycle, shell.clock = cycle, time
            if what == FAILED:
                shell.fail(log.texts[detail], log.texts[cause])
            else:
                shell.run_part(self.blueprint.outputs[what], log, at, 0)

    def _answers(self) -> Generator[int, int, None]:
        """Is sent the number of each call, and gives 1 unless that raised, which ctypes would only print.

        A function would not do: a signal's handler can raise as it is entered, before any `try`.
        """
        answer = 0
        while True:
            try:
                while True:
                    number = yield answer
                    call = self.blueprint.calls[number]
                    if isinstance(call, Callback):
                        self._call(call)
                    else:
                        self._run_part(call)
                    answer = 1
            except GeneratorExit:
                return
            except BaseException as error:
                self._raised, answer = error, 0

    def _run_part(self, part: Bound) -> None:
        if self._frame.words[_USED]:  # so that all stays in order
            self.drain()
        member = self.current
        shell = member.own_shell
        assert shell
        shell.cycle, shell.clock = member.cycle, member.clock
        shell.run_part(part, member.record, 0, self._frame.words[self._ran])
        if member.emitted or member.errors:
            self._news[member] = None

    def _call(self, call: Callback) -> None:
        frame, cell = self._frame, self._fault
        frame.texts = self.cohort.texts
        arguments = map(frame.read, call.arguments)
        if call.first == "fault":
            result = call.function(fault := [frame.read(cell) or 0], *arguments)
            frame.words[cell.at] = frame.texts.number(fault[0]) if isinstance(fault[0], str) else fault[0]
        else:
            result = call.function(self.current, *arguments) if call.first else call.function(*arguments)
        if call.result:
            frame.write(call.result, result)
