"""Nodes that remember one value of any type. They keep it in a port of their own."""

from collections.abc import Iterator

from baton.graph import settings
from baton.graph.kinds import Input, Kind, Rule, Setting, Use
from baton.graph.terms import ABSENT, FALSE, TRUE, Own, Set, apply, first, present, when, wires
from baton.graph.types import BOOL
from baton.nodes.registry import node


@node
class Hold(Kind):
    """Bridges the times when a value is absent."""

    name = "hold"
    example = """
        nodes:
          sometimes: {type: gate, x: $x, when: $on}
          it: {type: hold, x: $sometimes}
    """
    stateful = True
    inputs = (Input("x", "The value."),)
    outputs = {"value": "The last present `x`."}

    def rules(self, use: Use) -> Iterator[Rule]:
        yield Rule("value", first(use.inputs["x"], Own("value")))


@node
class Delay(Kind):
    """Gives an earlier cycle's value. It is the one node through which wires may form a loop."""

    name = "delay"
    example = """
        nodes:
          it: {type: delay, x: $sum, initial: 0}
          sum: {type: add, a: $it, b: $x}
    """
    stateful = True
    inputs = (
        Input("x", "The value.", late=True),
        Input("initial", "The value until there is an earlier one.", required=False),
    )
    outputs = {"value": "The last present `x` of an earlier cycle in which this node ran."}

    def rules(self, use: Use) -> Iterator[Rule]:
        initial = use.inputs.get("initial", ABSENT)
        resting = first(Own("value"), initial)
        if any(wires(initial)):  # it may have been absent as the node last ran, and be present now
            yield Rule("_ran", TRUE)
            resting = when(present(Own("_ran")), Own("value"), initial)
        yield Rule("value", first(Own("_next"), initial), resting)
        yield Rule("_next", first(use.inputs["x"], Own("_next")), late=True)


@node
class Changed(Kind):
    """Tells when a value changes. A spread or struct is compared as a whole."""

    name = "changed"
    example = """
        nodes:
          it: {type: changed, x: $word}
    """
    stateful = True
    inputs = (Input("x", "The value."),)
    settings = (Setting("first", "Whether the first value counts as a change.", settings.flag, True),)
    outputs = {"value": "A pulse when `x` differs from its last present value."}
    adjustable = ("first",)

    def rules(self, use: Use) -> Iterator[Rule]:
        x = use.inputs["x"]
        differs = first(apply("differs", x, Own("_last")), Set("first", BOOL))
        yield Rule("value", when(present(x), differs, FALSE), resting=FALSE, pulse=True)
        yield Rule("_last", first(x, Own("_last")))
