"""Notices between an edit and the program's next step, which for a paused one may be far off."""

from collections import deque
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import TYPE_CHECKING, Final

from baton.compiler.stages import StageShape
from baton.graph.types import Value
from baton.runtime.notices import Herald, Notice
from baton.runtime.outputs import Emitted

if TYPE_CHECKING:
    from baton.runtime.running import Running

NOTICES: Final = "notices"  # in a saved state, while there are any
NOTHING_RAN: Final = b"\xc0"  # what a stage pushes with a notice


class Unsent:
    """Those of many keys are worked out only as they are needed."""

    __slots__ = ("_coming", "_ready")

    def __init__(self, saved: Value = None) -> None:
        self._ready = deque(Notice(*each) for each in (saved or {}).get(NOTICES, ()))
        self._coming: Iterator[Notice] = iter(())

    def add(self, notices: Iterable[Notice]) -> None:
        self._coming = chain(self._coming, notices)

    def __bool__(self) -> bool:
        return bool(self._ready) or self._fetch()

    def _fetch(self) -> bool:
        if notice := next(self._coming, None):
            self._ready.append(notice)
        return notice is not None

    def __iter__(self) -> Iterator[Notice]:
        """It takes them out."""
        while self:
            yield self._ready.popleft()

    def pack(self) -> Iterator[None]:
        while self._fetch():
            yield

    def save(self) -> dict[str, Value]:
        self._ready.extend(self._coming)
        return {NOTICES: [list(each) for each in self._ready]} if self._ready else {}


def send(notices: Iterable[Notice], program: "Running") -> None:
    shape, cycle, time = program.compiled.shape, program.cycle, program.clock
    for notice in notices:
        if notice.output:
            program.emitted.append(Emitted(notice.output, cycle, time, notice.value.encode(), notice.key))
        if isinstance(shape, StageShape) and shape.pushes:
            program.emitted.append(Emitted("", cycle, time, NOTHING_RAN, notice.key))


def nudge(old: "Running", herald: Herald) -> list[Notice]:
    """Later stages know of no pause, so they keep their notices until something reaches them."""
    shape = old.compiled.shape
    is_needed = isinstance(shape, StageShape) and old.cycle >= 0 and not all(map(shape.runs, herald.watched))
    return [Notice("", "", None, "", is_all_clear=False)] if is_needed else []
