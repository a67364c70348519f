"""How much a series moves, how fast, and what it adds up to."""

import math
from collections.abc import Iterator
from typing import Final

from baton.graph import settings
from baton.graph.arrivals import arrived
from baton.graph.kinds import Change, Input, Kind, Rule, Setting, Use, shown
from baton.graph.terms import FALSE, Logic, Now, Own, Set, apply, first, step, when
from baton.graph.times import NEVER, SECOND
from baton.graph.types import BOOL, INT, NUMBER, Value
from baton.nodes.kernels import finite, kernel, rounded_off
from baton.nodes.parts import SlottedKind, pulse
from baton.nodes.registry import node

_COUNTER: Final = Setting(
    "counter", "`x` only grows, so a fall means that it began again from 0.", settings.flag, False
)


@node
class Diff(Kind):
    """How far `x` has moved since its last value. Of `int`s, it is an `int`."""

    name = "diff"
    example = """
        nodes:
          it: {type: diff, x: $n, counter: true}
    """
    stateful = True
    inputs = (Input("x", "The series.", NUMBER),)
    settings = (_COUNTER,)
    outputs = {"value": "`x` less the value before; absent for the first."}
    adjustable = ("counter",)

    def rules(self, use: Use) -> Iterator[Rule]:
        x, last = use.inputs["x"], Own("_last")
        began_again = Logic("and", (Set("counter", BOOL), apply("<", x, last)))
        yield Rule("value", when(began_again, x, apply("-", x, last)))
        yield Rule("_last", first(x, last))


@kernel
def rate(
    fault: list[int], floats: list[float], ints: list[int], x: float, now: int, per: int, counter: bool
) -> float | None:
    """The floats are the last value and what is still to be counted; the int is the last time."""
    last, since = floats[0], ints[0]
    floats[0], ints[0] = x, now
    if since == NEVER:
        return None
    moved = finite(fault, floats[1] + (x if counter and x < last else x - last))
    floats[1] = moved if now == since else 0.0
    return None if now == since else finite(fault, moved / (float(now - since) / per))


@node
class Rate(SlottedKind):
    """How fast `x` has moved since its last value.

    A value with the same time as the one before gives no rate, and its change counts towards the next.
    """

    name = "rate"
    example = """
        nodes:
          it: {type: rate, x: $n, per: 1m, counter: true}
    """
    inputs = (Input("x", "The series.", NUMBER),)
    settings = (Setting("per", "The unit of time.", settings.period, SECOND), _COUNTER)
    outputs = {"value": "The change for each `per`; absent for the first value."}
    floats = {"last": 0.0, "uncounted": 0.0}
    ints = {"time": NEVER}
    adjustable = ("per", "counter")

    def adjust(self, saved: Value, change: Change) -> None:
        if (shown := saved["ports"].pop("value", None)) is not None:
            scaled = shown * (change.after["per"] / change.before["per"])
            saved["ports"] |= {"value": scaled} if math.isfinite(scaled) else {}

    def rules(self, use: Use) -> Iterator[Rule]:
        yield Rule("value", step(rate, use.inputs["x"], Now(), Set("per", INT), Set("counter", BOOL)))


@kernel
def total_value(floats: list[float]) -> float:
    return floats[0] + floats[1]


@kernel
def total_count(ints: list[int]) -> int:
    return ints[0]


@kernel
def total_reset(floats: list[float], ints: list[int]) -> float:
    before = total_value(floats)
    floats[0] = floats[1] = 0.0
    ints[0] = 0
    return before


@kernel
def total_add(fault: list[int], floats: list[float], ints: list[int], x: float | None) -> float:
    if x is not None:
        after = floats[0] + x
        lost = floats[1] + rounded_off(floats[0], x, after)
        finite(fault, after + lost)
        if not fault[0]:
            floats[0], floats[1] = after, lost
            ints[0] += 1
    return total_value(floats)


@node
class Total(SlottedKind):
    """A running total, which does not drift however many small values it adds.

    A value that arrives in the cycle of a reset is the first of the new total.
    """

    name = "total"
    example = """
        nodes:
          hourly: {type: cron, schedule: "@hourly"}
          it: {type: total, x: $x, reset: $hourly.ticked}
    """
    inputs = (
        Input("x", "What to add, each time that it arrives.", NUMBER),
        Input("reset", "Begin again from 0 each time that this arrives true.", BOOL, required=False),
    )
    outputs = {
        "value": "The total; 0 at first.",
        "count": "How many values are in it.",
        "final": "A pulse at a reset, which carries the total that it ends.",
    }
    floats = {"sum": 0.0, "lost": 0.0}
    ints = {"count": 0}
    adjustable = ("reset",)

    def rules(self, use: Use) -> Iterator[Rule]:
        yield pulse("final", when(arrived(use.inputs.get("reset", FALSE)), step(total_reset)))
        yield Rule("value", step(total_add, arrived(use.inputs["x"])), resting=step(total_value))
        yield shown("count", step(total_count))
