"""The way back to the start of a cycle: a saved state, and the steps taken since."""

from collections.abc import Callable
from typing import Any

from baton.graph.types import Value


class Trail:
    """Saving before every cycle would cost as much as the state is large; replaying costs only on failure."""

    __slots__ = ("_base", "_most", "steps")

    def __init__(self) -> None:
        self._base: Value = None
        self.steps: list[tuple[Callable[..., None], tuple[Any, ...]]] = []
        self._most = 0

    def is_long(self) -> bool:
        return len(self.steps) >= self._most

    def restart(self, saved: Value) -> None:
        self._base, self.steps, self._most = saved, [], 64 + _size(saved) // 8

    def base(self) -> Value:
        return self._base

    def forget(self) -> None:
        """The state has changed other than by a step."""
        self._most = 0


def _size(state: Value) -> int:
    if isinstance(state, dict):
        return sum(map(_size, state.values()))
    return len(state) if isinstance(state, list) else 1
