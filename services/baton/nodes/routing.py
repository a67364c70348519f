"""Nodes that pass a value on, or do not."""

from collections.abc import Collection, Iterator

from baton.graph import limits, settings
from baton.graph.inputs import read_choices
from baton.graph.kinds import Input, Kind, Rule, Setting, Settings, Use, shown
from baton.graph.terms import Fixed, Own, SpreadOf, Wire, apply, first, present, when
from baton.graph.types import BOOL, INT
from baton.nodes.kernels import NO_SUCH_CASE, fail, kernel
from baton.nodes.registry import node, operator


@node
class Default(Kind):
    """Stands in for an absent value."""

    name = "default"
    example = """
        nodes:
          sometimes: {type: gate, x: $x, when: $on}
          it: {type: default, x: $sometimes, else: 0}
    """
    inputs = (Input("x", "The value."), Input("else", "What stands in for it."))
    outputs = {"value": "`x`, or `else` when `x` is absent."}

    def rules(self, use: Use) -> Iterator[Rule]:
        yield shown("value", first(use.inputs["x"], use.inputs["else"]))


@node
class Gate(Kind):
    """Lets a value through while a condition holds."""

    name = "gate"
    example = """
        nodes:
          it: {type: gate, x: $x, when: $on}
    """
    inputs = (Input("x", "The value."), Input("when", "The condition.", BOOL))
    outputs = {"value": "`x` while `when` is true, and absent otherwise."}

    def rules(self, use: Use) -> Iterator[Rule]:
        yield shown("value", when(use.inputs["when"], use.inputs["x"]))


@operator("case")
@kernel
def checked_case(fault: list[int], case: int, cases: int) -> int:
    return case if 0 <= case < cases else fail(fault, NO_SUCH_CASE)


@node
class Switch(Kind):
    """Sends a value down one of several branches. A `case` out of range is an error."""

    name = "switch"
    example = """
        nodes:
          parity: {type: expr, expr: "n % 2"}
          it: {type: switch, x: $x, case: $parity, cases: 2}
    """
    inputs = (Input("x", "The value."), Input("case", "Which port carries it, from 0.", INT))
    settings = (
        Setting("cases", "How many ports.", settings.count(limits.CASES), required=True, shapes=True),
    )
    outputs = {"out0, out1, …": "The port numbered `case` carries `x`; the others are absent."}

    def ports(self, settings: Settings) -> Collection[str]:
        return [f"out{number}" for number in range(settings["cases"])]

    def rules(self, use: Use) -> Iterator[Rule]:
        x, cases = use.inputs["x"], Fixed(use.settings["cases"], INT)
        if not isinstance(x, Wire):  # or its code would be written out for every case
            yield shown("_x", x)
            x = Own("_x")
        yield shown("_case", when(present(x), apply("case", use.inputs["case"], cases)))
        for number, port in enumerate(self.ports(use.settings)):
            yield shown(port, when(apply("==", Own("_case"), Fixed(number, INT)), x))


@node
class Select(Kind):
    """Joins branches again."""

    name = "select"
    example = """
        nodes:
          sometimes: {type: gate, x: $x, when: $on}
          it: {type: select, from: [$sometimes, $y]}
    """
    inputs = (Input("from", "A list of values.", read=read_choices),)
    outputs = {"value": "The first of them that is present."}

    def rules(self, use: Use) -> Iterator[Rule]:
        choices = use.inputs["from"]
        assert isinstance(choices, SpreadOf)
        yield shown("value", first(*choices.items))
