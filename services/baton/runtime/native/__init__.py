"""The native tier: programs as flat records, run for many ticks or many programs in one call."""

from contextlib import suppress

from baton.compiler import Compiled
from baton.compiler.native import workshop
from baton.runtime import engines
from baton.runtime.native.cohort import Code, Cohort
from baton.runtime.native.member import Member
from baton.runtime.native.orders import order_for

__all__ = ["Code", "Cohort", "Member", "native_code", "preload"]


def native_code(compiled: Compiled, *, compile: bool = True, wait: bool = False) -> Code | None:
    """The code of the program's shape, if that is ready. The first call sets about getting it.

    Without `compile`, only the cache on disk is tried. It returns at once, unless it is to `wait`.
    """
    if compiled.program.each or engines.chosen() == engines.PYTHON:
        return None
    if (order := order_for(compiled)).code is None:
        order.ask(compiled, compile=compile)
        if wait and compile:
            order.wait()
        elif wait:
            order.look(compiled)
    return order.code


def preload() -> None:
    """Load LLVM now, since all threads stop meanwhile. Raises ValueError if the engine is misnamed."""
    if engines.chosen() != engines.PYTHON:
        with suppress(workshop.CompileError, ImportError, OSError):  # then all stays on Python
            workshop.stamp()
