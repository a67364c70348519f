"""All that Python must know of a shape's native code, and the job that makes that code."""

from collections.abc import Callable
from typing import NamedTuple

from baton.compiler import Compiled
from baton.compiler.native.adapting import Adapted, Part
from baton.compiler.native.placing import Place, Placement, PythonOnlyError, emit_of
from baton.compiler.native.records import SLICES, Job
from baton.compiler.shapes import Shape
from baton.compiler.source import BETWEEN_DEFINITIONS
from baton.nodes.rolling import Rolling
from baton.nodes.rolling.layout import unkept
from baton.runtime.native.driver import OWN, Driver, new_frame, new_table
from baton.runtime.native.words import Copier


def placement_of(compiled: Compiled) -> Placement:
    """Raises PythonOnlyError."""
    if type(compiled.shape) is not Shape:
        raise PythonOnlyError("it is a stage of a pipeline")
    return Placement(compiled.shape.plan, {id: node.outline for id, node in compiled.program.nodes.items()})


class Bound(NamedTuple):
    """A `Part`, ready to run."""

    node: str
    reads: Copier
    writes: Copier
    run: Callable[..., None]


class Blueprint:
    def __init__(self, shape: Shape, placement: Placement) -> None:
        self.plan, self.placement = shape.plan, placement
        adapted = Adapted(shape.plan, placement, table := new_table(), frame := new_frame())
        self.own = Copier(cell for cell in table.values() if cell.at < len(OWN))
        self.driver = Driver(shape, adapted)
        self.table, self.frame = table, frame
        self.ports, self.flags = Copier(adapted.ports), adapted.flags
        self.values = Copier(cell for cell in adapted.state if cell.of not in SLICES)
        self.slices = tuple(cell for cell in adapted.state if cell.of in SLICES)
        self.text_cells = tuple(cell for cell in table.values() if cell.of == "text")
        self.texts, self.numbers = tuple(adapted.texts), adapted.texts
        self.reveal: Callable[..., None] = adapted.python["_reveal"]

        def bound(part: Part) -> Bound:
            return Bound(part.node, Copier(part.reads), Copier(part.writes), adapted.python[part.name])

        self.calls = [bound(each) if isinstance(each, Part) else each for each in adapted.calls]
        self.outputs = list(map(bound, adapted.outputs))
        self.put_off_literals = adapted.put_off_literals
        self.has_python_state = bool(placement.of(Place.PYTHON)) or any(
            "window" in shape.layout.ports[id] for id in self.driver.producers
        )
        on_python = (shape.plan.nodes[id] for id, at in placement.places.items() if at is not Place.NATIVE)
        given = set(table.values()) - set(adapted.ports)
        self.is_numeric = all(map(emit_of, on_python)) and all(cell.of != "text" for cell in given)
        # A cycle notes at most a failure or an output for each node; the loop around it, two rows more.
        self.most_notes = len(shape.plan.nodes) * 2 + 2
        zeros = {
            ints: sum(1 << cell for cell in unkept(node.wired))
            for id, (_, ints) in shape.layout.slices.items()
            if isinstance((node := shape.plan.nodes[id]).kind, Rolling)
        }
        source = BETWEEN_DEFINITIONS.join(adapted.definitions) + "\n"
        self.job = Job(source, dict(table), dict(frame), adapted.kernels, zeros)
