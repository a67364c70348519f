"""A cycle that stops after each node, so that values can be changed on the way.

It has the statements of the plain cycle and runs on the same table, but with no chains and no idle branches,
which would pass a change by.
"""

import copy
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from typing import Any, Final

from baton.compiler.blocks import Block, Function, indented, written
from baton.compiler.shapes import Log, Shape, load
from baton.compiler.source import BETWEEN_DEFINITIONS
from baton.compiler.steps import Steps
from baton.graph.plan import PlannedNode

SteppedCycle = Callable[[Any, int, int, list[int], Log, Callable[[int], None], set[str]], None]

_PARAMETERS: Final = "t, ran, now, fault, log, passed, renewed"
_ALWAYS: Final = -1


@lru_cache(maxsize=16)
def stepped_cycle(shape: Shape) -> SteppedCycle:
    """It calls `passed` with each step's number. Nodes in `renewed` that have no state follow their inputs
    even if they do not run. The nodes inside chains must have been revealed.
    """
    layout = copy.copy(shape.layout)
    layout.objects = dict(layout.objects)
    steps, nodes = Steps(layout, {}), [shape.plan.nodes[id] for id in layout.ports]
    # An idle branch may have been given a value, so the next cycle must not pass over it.
    opening = [f"t.{name} = True" for name, value in layout.initial.items() if value is True]
    following = [block for node in nodes for block in steps.following([node])]
    function = Function("cycle", _PARAMETERS)
    body = function.body([(_ALWAYS, opening), *_running(steps, nodes), *steps.late(nodes), *following])
    source = BETWEEN_DEFINITIONS.join([f"def cycle({_PARAMETERS}):\n{body}", *function.parts])
    cycle: SteppedCycle = load(source + "\n", layout.objects)["cycle"]
    return cycle


def _running(steps: Steps, nodes: Sequence[PlannedNode]) -> Iterator[Block]:
    for number, node in enumerate(nodes, 1):
        yield from steps.running([node])
        if not node.stateful and (showing := steps.revealing(node)[1]):
            header = f"if {node.id!r} in renewed and not ran & {written(node.runs_on)}:"
            yield _ALWAYS, [header, *indented(showing)]
        yield _ALWAYS, [f"passed({number})"]
