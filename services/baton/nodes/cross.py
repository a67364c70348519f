"""One series passing another."""

from collections.abc import Iterator

from baton.graph.kinds import Input, Rule, Use
from baton.graph.terms import FALSE, Fixed, Own, apply, first, step
from baton.graph.types import INT, NUMBER
from baton.nodes.kernels import kernel
from baton.nodes.parts import SlottedKind
from baton.nodes.registry import node


@kernel
def cross(ints: list[int], above: bool, below: bool) -> int:
    """1 on passing up, -1 on passing down, or 0. The one int is the side that was last taken."""
    before = ints[0]
    if above or below:
        ints[0] = 1 if above else -1
    return ints[0] if ints[0] == -before else 0


@node
class Cross(SlottedKind):
    """Tells when `a` passes from one side of `b` to the other. Touching is not passing."""

    name = "cross"
    example = """
        nodes:
          usual: {type: ema, x: $x, n: 5}
          it: {type: cross, a: $x, b: $usual}
    """
    inputs = (Input("a", "The series.", NUMBER), Input("b", "The level or series that it may pass.", NUMBER))
    outputs = {"up": "A pulse as `a` comes out above `b`.", "down": "A pulse as `a` comes out below `b`."}
    ints = {"side": 0}

    def rules(self, use: Use) -> Iterator[Rule]:
        a, b = use.inputs["a"], use.inputs["b"]
        yield Rule("_way", step(cross, apply(">", a, b), apply("<", a, b)))
        for port, way in (("up", 1), ("down", -1)):
            yield Rule(
                port, first(apply("==", Own("_way"), Fixed(way, INT)), FALSE), resting=FALSE, pulse=True
            )
