"""Errors as data."""

from collections.abc import Iterator

from baton.graph.arrivals import arrived
from baton.graph.catching import read_caught
from baton.graph.kinds import Input, Kind, Rule, Use
from baton.graph.terms import ABSENT, FALSE, Fixed, Own, SpreadOf, Wire, apply, first, present, when
from baton.graph.types import INT, TEXT
from baton.nodes.registry import node


@node
class Catch(Kind):
    """Gives the errors of other nodes as values. They still count, and `on_error` still applies."""

    name = "catch"
    example = """
        nodes:
          ratio: {type: expr, expr: "x / (n % 3)"}
          it: {type: catch, of: $ratio}
    """
    stateful = True
    inputs = (Input("of", "A node or a use of a patch, or a list of them.", read=read_caught),)
    outputs = {
        "value": "A pulse that carries the cause, in a cycle in which one of them fails.",
        "failing": "Whether any of them failed when it last ran.",
        "count": "In how many cycles one has failed.",
        "cause": "The cause of the latest error.",
        "node": "The id of the node that had it.",
    }
    adjustable = ("of",)

    def rules(self, use: Use) -> Iterator[Rule]:
        caught = use.inputs["of"]
        assert isinstance(caught, SpreadOf)
        errors = [each for each in caught.items if isinstance(each, Wire)]
        count = first(Own("count"), Fixed(0, INT))
        yield Rule("value", first(*map(arrived, errors)), resting=ABSENT, pulse=True)
        yield Rule("failing", present(first(*errors)), resting=first(Own("failing"), FALSE))
        yield Rule(
            "count", when(present(Own("value")), apply("+", count, Fixed(1, INT)), count), resting=count
        )
        yield Rule("cause", first(Own("value"), Own("cause")))
        names = [when(present(arrived(each)), Fixed(each.node, TEXT)) for each in errors]
        yield Rule("node", first(*names, Own("node")))
