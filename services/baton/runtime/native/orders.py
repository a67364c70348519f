"""Gets each shape its native code, in threads that no caller has to wait for."""

import atexit
import logging
import os
import threading
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Final

from baton.compiler import Compiled
from baton.compiler.native import workshop
from baton.compiler.native.placing import PythonOnlyError
from baton.runtime.native.blueprint import Blueprint, placement_of
from baton.runtime.native.cohort import Code

_log: Final = logging.getLogger(__name__)
_IDLE_SECONDS: Final = 5.0  # a thread, and the child with it, ends after so long without work
_SPELL_SECONDS: Final = 0.1


class Order:
    """A shape's way to its code."""

    def __init__(self) -> None:
        self.code: Code | None = None
        self.refusal: str | None = None  # why there will be none
        self.settled = threading.Event()  # there is either of these
        self.urgent = False  # a run that would be over sooner with it, and not one that goes on for ever
        self._blueprint: Blueprint | None = None
        self._looked = False
        self._asked: tuple[_Shop, bool] | None = None  # where, and whether to compile

    def ask(self, compiled: Compiled, *, compile: bool) -> None:
        """Look in the cache, and with `compile` go on from there. It returns at once."""
        if self._asked not in ((_shop, True), (_shop, compile)):  # a forked process has a shop of its own
            self._asked = _shop, compile
            with self._trying():
                _shop.looking.add(lambda: self._pursue(compiled, compile))

    def wait(self) -> None:
        """In short spells: once polars has set its handler, Ctrl-C does not end a wait that has no limit."""
        while not self.settled.wait(_SPELL_SECONDS):
            pass

    def _pursue(self, compiled: Compiled, compile: bool) -> None:
        self.look(compiled)
        if compile and not self.settled.is_set():
            with self._trying():
                _shop.compiling.add(self._compile)

    def look(self, compiled: Compiled) -> None:
        """In the cache, once, and in this thread."""
        with self._trying(), _shop.lock:
            if not self._looked:
                self._looked = True
                if not (placement := placement_of(compiled)).pays:
                    raise PythonOnlyError(placement.UNPAID)
                self._blueprint = Blueprint(compiled.shape, placement)
                self._load(workshop.cached(self._blueprint.job))

    def _compile(self) -> None:
        with self._trying():
            assert self._blueprint
            if not (object_code := workshop.cached(self._blueprint.job)):  # another process may have made it
                with _shop.lock:
                    _shop.child.start(urgent=self.urgent)
                object_code = _shop.child.compile(self._blueprint.job)
            with _shop.lock:
                self._load(object_code)

    def _load(self, object_code: bytes | None) -> None:
        from baton.compiler.native import loading

        if object_code and self._blueprint:
            self.code = Code(self._blueprint, loading.load(object_code))
            self.settled.set()

    @contextmanager
    def _trying(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:  # which only costs speed
            self.refusal, self._blueprint = str(error), None
            if not isinstance(error, PythonOnlyError):
                self.refusal = f"it could not be compiled: {type(error).__name__}: {error}"
                _log.info("a shape stays on Python, as %s", self.refusal)
            self.settled.set()


class _Errands:
    """Runs them in turn, in a thread that lives while there are any."""

    def __init__(self, at_rest: Callable[[], None] = lambda: None) -> None:
        self._at_rest, self._left, self._changed = at_rest, deque[Callable[[], None]](), threading.Condition()
        self._running = False

    def add(self, errand: Callable[[], None]) -> None:
        with self._changed:
            if not self._running:
                threading.Thread(target=self._run, name="baton-native", daemon=True).start()
                self._running = True
            self._left.append(errand)
            self._changed.notify()

    def _run(self) -> None:
        while True:
            with self._changed:
                if not self._changed.wait_for(lambda: self._left, _IDLE_SECONDS):
                    self._running = False
                    self._at_rest()
                    return
            self._left.popleft()()


class _Shop:
    def __init__(self) -> None:
        self.lock = threading.RLock()
        self.child = workshop.Child()
        self.looking, self.compiling = _Errands(), _Errands(self.child.stop)

    def close(self) -> None:
        """It keeps the lock, so that no thread is in LLVM, or starts a child, as the process ends."""
        self.lock.acquire()
        self.child.stop()


_shop = _Shop()
atexit.register(lambda: _shop.close())
os.register_at_fork(after_in_child=lambda: globals().update(_shop=_Shop()))


def order_for(compiled: Compiled) -> Order:
    order: Order = compiled.shape.native or Order()
    compiled.shape.native = order
    return order
