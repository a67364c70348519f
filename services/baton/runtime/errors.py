"""Errors of nodes at run time."""

from typing import NamedTuple

from baton.graph.times import format_time
from baton.graph.types import Value


class NodeError(NamedTuple):
    node: str
    cycle: int
    time: int
    cause: str
    key: str | None = None

    def __str__(self) -> str:
        node = f"node '{self.node}'" + ("" if self.key is None else f" of the key {self.key!r}")
        return f"{node} failed in cycle {self.cycle}, at {format_time(self.time)}: {self.cause}"


class PausedError(Exception):
    """A node failed under `on_error: pause`. The program is back where that cycle started."""

    def __init__(self, error: NodeError, table: dict[str, dict[str, Value]]) -> None:
        super().__init__(str(error))
        self.error = error
        self.table = table  # as it was when the node failed
