"""Nodes that compute one value from their inputs."""

from collections.abc import Iterator
from typing import ClassVar

from baton.graph.expressions import read_expression
from baton.graph.kinds import Input, Kind, Rule, Use, shown
from baton.graph.templates import read_template
from baton.graph.terms import apply
from baton.nodes.registry import node


class _Formula(Kind):
    outputs = {"value": "The result."}

    def rules(self, use: Use) -> Iterator[Rule]:
        (term,) = use.inputs.values()
        yield shown("value", term)


@node
class Constant(_Formula):
    """A value with a name."""

    name = "constant"
    example = """
        nodes:
          it: {type: constant, value: [1, 2, 3]}
    """
    inputs = (Input("value", "A literal, spread or struct."),)


@node
class Expr(_Formula):
    """Computes an expression over node ids and `id.port`."""

    name = "expr"
    example = """
        nodes:
          it: {type: expr, expr: "(x - y) / 2 if on else 0"}
    """
    inputs = (Input("expr", "The expression, such as `price > slow.mean`.", read=read_expression),)


@node
class Text(_Formula):
    """Fills in a text. A bool prints as `true` or `false`, and an absent value as `n/a`."""

    name = "text"
    example = """
        nodes:
          it: {type: text, text: "{word} is at {x:.1f}"}
    """
    inputs = (
        Input("text", "A text such as `CPU is {cpu:.1f}`, with Python's format specs.", read=read_template),
    )


class _Arithmetic(_Formula):
    operator: ClassVar[str]
    inputs = (Input("a", "A number, or a spread of them."), Input("b", "Likewise."))

    def rules(self, use: Use) -> Iterator[Rule]:
        yield shown("value", apply(self.operator, use.inputs["a"], use.inputs["b"]))


@node
class Add(_Arithmetic):
    """`a + b`."""

    name, operator = "add", "+"
    example = """
        nodes:
          it: {type: add, a: $x, b: $y}
    """


@node
class Sub(_Arithmetic):
    """`a - b`."""

    name, operator = "sub", "-"
    example = """
        nodes:
          it: {type: sub, a: $x, b: $y}
    """


@node
class Mul(_Arithmetic):
    """`a * b`."""

    name, operator = "mul", "*"
    example = """
        nodes:
          it: {type: mul, a: $x, b: $y}
    """


@node
class Div(_Arithmetic):
    """`a / b`, which is always a `number`."""

    name, operator = "div", "/"
    example = """
        nodes:
          it: {type: div, a: $x, b: $y}
    """
