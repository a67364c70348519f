"""What all regions share: how generated code calls them, and how their errors get out."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import compress, cycle, repeat
from typing import TYPE_CHECKING, Any

from baton.compiler.shapes import Log
from baton.graph import limits
from baton.graph.kinds import ERROR, Settings
from baton.graph.plan import PlannedNode
from baton.graph.types import Value
from baton.nodes.kernels import CAUSES

if TYPE_CHECKING:
    from baton.runtime.tables import BodyTables

View = dict[str, dict[str, Value]]


class Driver:
    """The memory of a node with a region. It is also the log of the code inside."""

    def __init__(self, node: PlannedNode, settings: Settings, tables: "BodyTables", saved: Value) -> None:
        assert node.region
        self.ports: dict[str, Value] = dict.fromkeys(node.ports)
        self._node, self._region, self._settings = node, node.region, settings
        self._tables, self._shape, self._wiring = tables, tables.shape, tables.wiring
        self._fault = [0]
        self._log: Log | None = None
        self._failed: set[str | None] = set()
        self._at: Value = None  # the slice, key or round that is running
        self._room = 0
        self._load(saved)

    def _load(self, saved: Value) -> None:
        raise NotImplementedError

    def save(self) -> Value:
        raise NotImplementedError

    def view(self) -> View:
        """The nodes inside, for the execution table."""
        raise NotImplementedError

    def run(
        self, log: Log, now: int, woken: bool, arrived: Sequence[bool], values: Sequence[Value], room: int = 0
    ) -> None:
        """The node runs. `woken` tells that its timer is due, and `arrived` which of its inputs are new."""
        self._log = log
        if self._failed:
            self._failed.clear()
            self.ports[ERROR] = None
        try:
            self._run(now, woken, sum(compress(self._wiring.bits, arrived)), values, room)
        finally:
            self._log = None

    def _run(self, now: int, woken: bool, arrived: int, values: Sequence[Value], room: int) -> None:
        raise NotImplementedError

    def rest(self, values: Sequence[Value], room: int = 0) -> None:
        """End the pulses inside, and show what follows from these inputs without a change of state."""
        raise NotImplementedError

    def _place(self) -> str:
        raise NotImplementedError

    def emit(self, node: str, value: Value) -> None:
        raise AssertionError(node)  # the planner allows no output here

    def miss(self, node: str) -> None:
        raise AssertionError(node)

    def fail(self, node: str, code: Value) -> None:
        self._report(None if self._region.lifted else node, f"{CAUSES[code]}, {self._place()}")

    def _report(self, inner: str | None, cause: str) -> None:
        """An error of a node inside, or of this node. Each counts once in a cycle, with its first place."""
        if self._log is None or inner in self._failed:
            return
        if not self._failed:
            self.ports[ERROR] = f"'{inner}': {cause}" if inner else cause
        self._failed.add(inner)
        self._log.fail(f"{self._node.id}/{inner}" if inner else self._node.id, cause)

    def _divide(self, room: int, instances: int, tables: Iterable[Any]) -> None:
        """Share the node's room for text among its instances."""
        if (attribute := self._shape.layout.room) and room:
            each = min(max(room // (max(instances, 1) * self._wiring.sharers), 1), limits.STATE_BYTES)
            if each != self._room:
                self._room = each
                for table in tables:
                    setattr(table, attribute, each)

    def _new_table(self, saved: Mapping[str, Value]) -> Any:
        table = self._tables.build(saved)
        if self._room and (attribute := self._shape.layout.room):
            setattr(table, attribute, self._room)
        return table

    def _lengths(self, values: Sequence[Value]) -> tuple[int, bool]:
        """How many slices the spreads that are present make, and whether all are."""
        longest, empty, complete = 0 if self._region.sliced else 1, False, True
        for spread in compress(values, self._wiring.sliced):
            if spread is None:
                complete = False
            elif len(spread) > longest:
                longest = len(spread)
            elif not spread:
                empty = True
        return 0 if empty else longest, complete


def column(value: Value, sliced: bool) -> Iterator[Value]:
    """What an input is to one slice after another, without end: a spread repeats."""
    return (cycle(value) if value else repeat(None)) if sliced else repeat(value)
