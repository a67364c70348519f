"""Decides when a lane's programs move to the native tier: once their shape has cost about what that does."""

from collections.abc import Iterator
from typing import Final
from weakref import WeakKeyDictionary

from baton.compiler.shapes import Shape
from baton.protocol.hosted import Hosted
from baton.protocol.lane import Lane
from baton.protocol.troops import may_enlist
from baton.runtime import engines
from baton.runtime.native import native_code

# Cycles of a shape on the Python tier, before its code is looked for on disk, and before it is compiled.
CYCLES_TO_LOAD: Final = 2_000
CYCLES_TO_COMPILE: Final = 50_000
_CREDITED: Final = 100  # of a program's cycles elsewhere, so that a new executor soon knows a common shape


class Recruiter:
    def __init__(self) -> None:
        self._cycles: WeakKeyDictionary[Shape, int] = WeakKeyDictionary()
        self._counted: WeakKeyDictionary[Hosted, int] = WeakKeyDictionary()

    def visit(self, lane: Lane) -> Iterator[None]:
        """In short steps. The lane may run between them."""
        is_eager = engines.chosen() == engines.NATIVE
        for hosted in list(lane.programs.values()):
            if not may_enlist(hosted):
                continue
            compiled, cycles = hosted.instance.compiled, self._count(hosted)
            may_compile = is_eager or cycles >= CYCLES_TO_COMPILE
            if (may_compile or cycles >= CYCLES_TO_LOAD) and (
                code := native_code(compiled, compile=may_compile)
            ):
                lane.enlist(hosted, code)
                del self._counted[hosted]
            yield

    def _count(self, hosted: Hosted) -> int:
        shape, cycle = hosted.instance.compiled.shape, hosted.instance.cycle
        since = self._counted.get(hosted, max(0, cycle - _CREDITED))
        self._counted[hosted] = cycle
        total = self._cycles[shape] = self._cycles.get(shape, 0) + cycle - since
        return total
