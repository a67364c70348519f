"""The node through which results leave a program."""

from collections.abc import Iterator

from baton.graph.kinds import Input, Kind, Rule, Use
from baton.graph.terms import Emit
from baton.graph.types import BOOL
from baton.nodes.registry import node


@node
class Output(Kind):
    """Emits `x` each time it runs. An absent `x` emits nothing, and is counted if `when` was true."""

    name = "output"
    example = """
        nodes:
          it: {type: output, x: {reading: $x, unit: kW}, when: $on}
    """
    stateful = True
    inputs = (Input("x", "The value."), Input("when", "Emit only if this is true.", BOOL, required=False))

    def rules(self, use: Use) -> Iterator[Rule]:
        yield Rule("_emit", Emit(tuple(use.inputs.values())))
