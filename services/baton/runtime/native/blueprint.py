"""All that Python must know of a shape's native code, and the job that makes that code."""

from collections.abc import Callable
from typing import Any

from baton.compiler import Compiled
from baton.compiler.native.adapting import Adapted
from baton.compiler.native.placing import Place, Placement, PythonOnlyError
from baton.compiler.native.records import SLICES, Job
from baton.compiler.shapes import Shape
from baton.compiler.source import BETWEEN_DEFINITIONS
from baton.nodes.rolling import Rolling
from baton.nodes.rolling.layout import unkept
from baton.runtime.native.driver import Driver, new_frame, new_table


def placement_of(compiled: Compiled) -> Placement:
    """Raises PythonOnlyError."""
    if type(compiled.shape) is not Shape:
        raise PythonOnlyError("it is a stage of a pipeline")
    return Placement(compiled.shape.plan, {id: node.outline for id, node in compiled.program.nodes.items()})


class Blueprint:
    def __init__(self, shape: Shape, placement: Placement) -> None:
        self.plan, self.placement = shape.plan, placement
        adapted = Adapted(shape.plan, placement, table := new_table(), frame := new_frame())
        self.own = tuple(table.values())[:4]
        self.driver = Driver(shape, adapted)
        self.table, self.frame = table, frame
        self.ports, self.flags = adapted.ports, adapted.flags
        self.values = tuple(cell for cell in adapted.state if cell.of not in SLICES)
        self.slices = tuple(cell for cell in adapted.state if cell.of in SLICES)
        self.text_cells = tuple(cell for cell in table.values() if cell.of == "text")
        self.texts, self.numbers = tuple(adapted.texts), adapted.texts
        self.calls, self.outputs = adapted.calls, adapted.outputs
        self.python: dict[str, Callable[..., Any]] = adapted.python
        self.put_off_literals = adapted.put_off_literals
        self.has_python_state = bool(placement.of(Place.PYTHON)) or any(
            "window" in shape.layout.ports[id] for id in self.driver.producers
        )
        # A cycle notes at most a failure or an output for each node; the loop around it, two rows more.
        self.most_notes = len(shape.plan.nodes) * 2 + 2
        zeros = {
            ints: sum(1 << cell for cell in unkept(node.wired))
            for id, (_, ints) in shape.layout.slices.items()
            if isinstance((node := shape.plan.nodes[id]).kind, Rolling)
        }
        source = BETWEEN_DEFINITIONS.join(adapted.definitions) + "\n"
        self.job = Job(source, dict(table), dict(frame), adapted.kernels, zeros)
