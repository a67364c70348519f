"""The graph of one key."""

from collections.abc import Callable, Collection
from typing import Any, Final, NamedTuple

import msgspec

from baton.compiler import Compiled
from baton.graph.types import Value
from baton.runtime.errors import NodeError, PausedError
from baton.runtime.instance import Instance
from baton.runtime.outputs import Emitted
from baton.runtime.parts import Parts
from baton.runtime.trail import Trail

_BYTES_A_STEP: Final = 256


class Log(NamedTuple):
    """What all keys of a program add to."""

    emitted: list[Emitted]
    errors: list[NodeError]
    failures: dict[str, int]
    missed: dict[str, int]


class _ShortTrail(Trail):
    """Takes about as much memory as the key's packed state."""

    __slots__ = ()

    def restart(self, saved: Value) -> None:
        self._base, self.steps = msgspec.msgpack.encode(saved), []
        self._most = 2 + len(self._base) // _BYTES_A_STEP

    def base(self) -> Value:
        return msgspec.msgpack.decode(self._base)


class KeyInstance(Instance):
    """The program numbers the cycles, so it sets `cycle` before each step and reads it afterwards."""

    __slots__ = ("_common", "_log")

    def __init__(self, compiled: Compiled, state: Value, key: str, log: Log, parts: Parts) -> None:
        self.compiled, self.key, self._log, self._common = compiled, key, log, parts
        self._load(as_saved(state), {})
        self.emitted, self.errors, self.failures, self.missed = log
        self._trail = _ShortTrail() if compiled.program.on_error == "pause" else None

    def _parts(self) -> Parts:
        return self._common

    def state(self) -> Value:
        saved = self.save()
        return {"clock": saved["clock"], "starting": saved["starting"], "nodes": saved["nodes"]}

    def may_alert(self, ids: Collection[str]) -> bool:
        """False if none of these nodes is, or holds, an alert above `ok`. It is far quicker than `state`."""
        ports, nodes = self.compiled.shape.layout.ports, self.compiled.shape.plan.nodes
        levels = (getattr(self._table, ports[id]["level"]) for id in ids if "_tell" in ports[id])
        return any(nodes[id].region for id in ids) or any(level != "ok" for level in levels)

    def _undoably(self, trail: Trail, step: Callable[..., None], *arguments: Any) -> None:
        """The trail's way back passes cycles of other keys, so it cannot tell the program's counts."""
        cycle, log = self.cycle, self._log
        missed = log.missed.copy()
        try:
            super()._undoably(trail, step, *arguments)
        except PausedError as paused:
            log.missed.clear()
            log.missed.update(missed)
            log.failures[paused.error.node] = log.failures.get(paused.error.node, 0) + 1
            self.cycle, self.failures, self.missed = cycle, log.failures, log.missed
            raise


def as_saved(state: Value) -> Value:
    """A key's state as that of a whole instance."""
    return {"cycle": 0, "failures": {}, "missed": {}, **state}
