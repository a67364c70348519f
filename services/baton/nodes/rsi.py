"""The relative strength index."""

from collections.abc import Iterator
from typing import Final

from baton.graph import settings
from baton.graph.kinds import Change, Input, Keeping, Rule, Setting, Settings, Use
from baton.graph.terms import Set, step
from baton.graph.types import INT, NUMBER, Value
from baton.nodes.kernels import finite, kernel
from baton.nodes.parts import SlottedKind
from baton.nodes.registry import node

_LAST: Final = 0
_GAIN: Final = 1
_LOSS: Final = 2


@kernel
def rsi(fault: list[int], floats: list[float], ints: list[int], x: float, n: int) -> float | None:
    """The one int counts moves up to `n`, from -1 before the first value."""
    moves = min(ints[0] + 1, n)
    if moves:
        move = finite(fault, x - floats[_LAST])
        if fault[0]:
            return None
        floats[_GAIN] += (max(move, 0.0) - floats[_GAIN]) / moves
        floats[_LOSS] += (max(-move, 0.0) - floats[_LOSS]) / moves
    floats[_LAST], ints[0] = x, moves
    if moves < n:
        return None
    either = floats[_GAIN] + floats[_LOSS]
    return 100.0 * (floats[_GAIN] / either) if either else 50.0


@node
class Rsi(SlottedKind):
    """Wilder's relative strength index, from 0 to 100.

    It agrees with TA-Lib, except that a series that has not moved gives the neutral 50 and not 0.
    """

    name = "rsi"
    example = """
        nodes:
          it: {type: rsi, x: $x, n: 14}
    """
    inputs = (Input("x", "The series.", NUMBER),)
    settings = (Setting("n", "The period.", settings.count(10**12), 14),)
    outputs = {"value": "The index; absent until `n` values after the first."}
    floats = {"last": 0.0, "gain": 0.0, "loss": 0.0}
    ints = {"moves": -1}
    adjustable = ("n",)

    def keeping(self, before: Settings, after: Settings) -> Keeping:
        return Keeping("its mean gain and loss", is_whole=False)

    def adjust(self, saved: Value, change: Change) -> None:
        saved["memory"]["moves"] = moves = min(saved["memory"]["moves"], change.after["n"])
        if moves < change.after["n"]:
            saved["ports"].pop("value", None)

    def rules(self, use: Use) -> Iterator[Rule]:
        yield Rule("value", step(rsi, use.inputs["x"], Set("n", INT)))
