"""The exponential moving average."""

from collections.abc import Collection, Iterator

from baton.graph import settings
from baton.graph.kinds import Change, Input, Keeping, NumericKind, Rule, Setting, Settings, Use
from baton.graph.terms import Set, step
from baton.graph.types import BOOL, INT, NUMBER, Value
from baton.nodes.kernels import finite, kernel
from baton.nodes.registry import node


@kernel
def ema(
    fault: list[int], floats: list[float], ints: list[int], x: float, n: int, partial: bool
) -> float | None:
    """The one float is the average, and the one int counts values up to `n`."""
    seen = ints[0]
    average = x if seen == 0 or n == 1 else finite(fault, floats[0] + 2.0 / (n + 1) * (x - floats[0]))
    if fault[0]:
        return None
    floats[0] = average
    ints[0] = seen = min(seen + 1, n)
    return average if partial or seen == n else None


@node
class Ema(NumericKind):
    """An exponential moving average. It starts from the first value; each later one weighs 2/(n+1)."""

    name = "ema"
    example = """
        nodes:
          it: {type: ema, x: $x, n: 5}
    """
    inputs = (Input("x", "The series.", NUMBER),)
    settings = (
        Setting("n", "The span.", settings.count(10**12), required=True),
        Setting("partial", "Give a value before the `n`th too.", settings.flag, False),
    )
    outputs = {"value": "The average; absent until the `n`th value."}
    adjustable = ("n", "partial")

    def keeping(self, before: Settings, after: Settings) -> Keeping:
        return Keeping("its average", is_whole=before["n"] == after["n"])

    def adjust(self, saved: Value, change: Change) -> None:
        def is_ready(settings: Settings) -> bool:
            return bool(memory["seen"] >= (1 if settings["partial"] else settings["n"]))

        memory = saved["memory"]
        if is_ready(change.before) != is_ready(change.after):
            saved["ports"] = {"value": memory["average"]} if is_ready(change.after) else {}
        memory["seen"] = min(memory["seen"], change.after["n"])

    def rules(self, use: Use) -> Iterator[Rule]:
        yield Rule("value", step(ema, use.inputs["x"], Set("n", INT), Set("partial", BOOL)))

    def allocate(
        self, settings: Settings, wired: Collection[str], saved: Value
    ) -> tuple[list[float], list[int]]:
        return ([saved["average"]], [saved["seen"]]) if saved else ([0.0], [0])

    def save(self, floats: list[float], ints: list[int]) -> Value:
        return {"average": floats[0], "seen": ints[0]}
