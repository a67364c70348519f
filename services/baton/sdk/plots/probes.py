"""Records ports through a run, by outputs that are added to a copy of the program.

The copy runs by itself, since wiring a port can change a program: a sum that nothing read may overflow.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Final

import polars as pl

from baton.compiler import Compiled, compile_program
from baton.graph.faults import ProgramError, printable
from baton.graph.types import BOOL, TEXT, Value
from baton.graph.values import a
from baton.sdk.files.options import DataError
from baton.sdk.plots.traces import DRAWN, Trace, drawable, trace_of
from baton.sdk.saving.outputs import gathered

_PREFIX: Final = "shown_in_the_plot"
_MOST_ALERTS: Final = 8


class Probes:
    """Of the expressions in `show`, such as `fast.mean`, and of each alert's level."""

    def __init__(self, compiled: Compiled, show: Sequence[str]) -> None:
        nodes = compiled.program.definition["nodes"]
        alerts = [f"{id}.level" for id, node in nodes.items() if node.get("type") == "alert"]
        wanted = dict.fromkeys([*(each.strip().removeprefix("$") for each in show), *alerts[:_MOST_ALERTS]])
        self._labels = {f"{_PREFIX}_{index}": label for index, label in enumerate(wanted)}
        self.program: Compiled | None = None
        if not wanted:
            return
        # Stages change no output, and would have a say in where a probe may be.
        nodes = {
            id: {key: each for key, each in node.items() if key != "stage"} for id, node in nodes.items()
        }
        nodes |= {id: {"type": "expr", "expr": label} for id, label in self._labels.items()}
        planned = self._compile(compiled, nodes).shape.plan.nodes
        for id, label in self._labels.items():
            if (of := planned[id].ports["value"]) not in DRAWN:
                cause = f"this is {a(of)}; show a number, a bool or a text, such as one field, or mean(...)"
                raise DataError(printable(f"--show {label}: {cause}"))
            nodes |= _outputs_of(id, is_state=of in (BOOL, TEXT) and not planned[id].pulses)
        self.program = self._compile(compiled, nodes)

    def traces(self, frames: Iterable[pl.DataFrame]) -> Iterator[Trace]:
        """`frames` are what `program` emits."""
        assert self.program
        own = (frame.filter(pl.col("output").str.starts_with(_PREFIX)) for frame in frames)
        emitted = gathered(own)
        for id, label in self._labels.items():
            node = self.program.shape.plan.nodes[id]
            points = emitted.filter(pl.col("output").is_in([f"{id}_value", f"{id}_gap"]))
            cells = points.select(pl.when(pl.col("output") == f"{id}_value").then("value")).to_series()
            points = points.select("time", "key", value=drawable(cells, node.ports["value"]))
            yield replace(trace_of(label, points, is_pulse=bool(node.pulses)), holds=len(points) == 1)

    def _compile(self, compiled: Compiled, nodes: dict[str, Value]) -> Compiled:
        try:
            return compile_program(compiled.program.definition | {"nodes": dict(nodes)})
        except ProgramError as error:
            fault = error.faults[0]
            about = "".join(f" {label}" for id, label in self._labels.items() if id in fault.place.path)
            raise DataError(printable(f"--show{about}: {fault.cause}")) from None


def _outputs_of(id: str, *, is_state: bool) -> dict[str, Value]:
    """Emits each value, or each change of a state, and once when there is no longer one."""
    changes = {
        f"{id}_changed": {"type": "changed", "x": f"${id}"},
        f"{id}_new": {"type": "expr", "expr": f"{id}_changed or {id}_turned"},
        f"{id}_value": {"type": "output", "x": f"${id}", "when": f"${id}_new"},
    }
    return (changes if is_state else {f"{id}_value": {"type": "output", "x": f"${id}"}}) | {
        f"{id}_same": {"type": "expr", "expr": f"{id} == {id}"},
        f"{id}_there": {"type": "default", "x": f"${id}_same", "else": False},
        f"{id}_turned": {"type": "changed", "x": f"${id}_there"},
        f"{id}_gone": {"type": "expr", "expr": f"{id}_turned and not {id}_there"},
        f"{id}_gap": {"type": "output", "x": 0, "when": f"${id}_gone"},
    }
