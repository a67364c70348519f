"""Decides when a backtest leaves Python for the native tier. A short one does not even load it."""

import importlib
import time
from typing import Any, Final
from weakref import WeakKeyDictionary

from baton.compiler import Compiled
from baton.compiler.shapes import Shape
from baton.runtime import engines

# Rough times, in seconds.
_ROW, _NODE = 3e-6, 3e-7  # on Python: of a row, and of each node in it
_SETTING_UP: Final = 0.002  # of a native run whose code is loaded
_LOADING: Final = 0.15  # of numpy, LLVM and cached code
_COMPILING, _COMPILING_A_NODE = 2.5, 0.05

_SPENT: Final = WeakKeyDictionary[Shape, float]()  # on Python, by all runs of this process


class Chooser:
    def __init__(self, compiled: Compiled, engine: str, rows: int) -> None:
        self._compiled, self._engine, nodes = compiled, engine, len(compiled.program.nodes)
        # An exported module has a copy of this code under another name, and no native tier.
        self._is_off = (
            engine == engines.PYTHON or bool(compiled.program.each) or __name__ != "baton.sdk.tiers"
        )
        self._expected, self._compiling = (
            rows * (_ROW + nodes * _NODE),
            _COMPILING + nodes * _COMPILING_A_NODE,
        )
        self.refusal: str | None = None  # why it stays on Python, if the native tier was asked for
        if engine == engines.NATIVE and compiled.program.each:
            self.refusal = "it has `each`"
        self._spent, self._since = 0.0, time.thread_time()

    def native_run(self, progress: float) -> Any:
        """A `NativeRun`, the first time that one is ready and worth it. `progress` is from 0 to 1."""
        if self._is_off:
            return None
        compiled, waits = self._compiled, self._engine == engines.NATIVE
        left, is_measured = self._left(progress)
        so_far = _SPENT[compiled.shape]  # many short runs, as in a sweep, count as a long one
        is_loaded = compiled.shape.native and compiled.shape.native.code
        if not waits and (
            max(left, self._spent) < _SETTING_UP if is_loaded else max(left, so_far) < _LOADING
        ):
            return None
        order = importlib.import_module("baton.runtime.native.orders").order_for(compiled)
        order.look(compiled)
        if waits or max(left if is_measured else 0, so_far) > self._compiling:
            order.urgent = True
            order.ask(compiled, compile=True)
        if waits:
            order.wait()
        self._is_off, self._since = order.settled.is_set(), time.thread_time()
        if not (self._is_off and order.code):
            self.refusal = order.refusal if waits else None
            return None
        return importlib.import_module("baton.sdk.native").NativeRun(order.code, compiled)

    def _left(self, progress: float) -> tuple[float, bool]:
        """How long the rest would take on Python, and whether that is more than a guess."""
        shape, spent = self._compiled.shape, time.thread_time() - self._since
        self._since, self._spent = self._since + spent, self._spent + spent
        _SPENT[shape] = _SPENT.get(shape, 0.0) + spent
        if self._spent < _LOADING or not progress:
            return self._expected * (1 - progress), False
        return self._spent * (1 - progress) / progress, True
