"""Statistics over a sliding window."""

from collections.abc import Callable, Collection, Iterator
from typing import Any, Final

from baton.graph import limits, settings
from baton.graph.kinds import Change, Input, Keeping, NumericKind, Rule, Setting, Settings, Use, shown
from baton.graph.terms import Now, Own, Set, step, when
from baton.graph.types import BOOL, NUMBER, Value
from baton.nodes.adjusting import resize_window, window_keeping
from baton.nodes.parts import PERCENT, USUAL_TIMED_COUNT, require_one_length
from baton.nodes.registry import node
from baton.nodes.rolling import layout, ranks, window

_PORTS: Final[dict[str, tuple[Callable[..., Any], str]]] = {
    "value": (window.window_values, "The values, oldest first."),
    "mean": (window.window_mean, "Their mean."),
    "sum": (window.window_sum, "Their sum."),
    "min": (window.window_min, "The least."),
    "max": (window.window_max, "The greatest."),
    "median": (ranks.window_median, "The middle one, or the mean of the middle two."),
    "percentile": (ranks.window_percentile, "The `p`th percentile, interpolated between two values."),
    "count": (window.window_count, "How many there are."),
    "stdev": (window.window_stdev, "The sample standard deviation; absent for one value."),
    "pstdev": (window.window_pstdev, "The population standard deviation."),
}


@node
class Rolling(NumericKind):
    """Statistics of the last `n` values, or of those newer than `over` as `x` arrives.

    All ports are absent until there are `n` values, or `over` has passed since the first. Only wired ports
    are computed. The deviation of equal values is exactly 0, and an outlier leaves no trace once it has left.
    """

    name = "rolling"
    example = """
        nodes:
          it: {type: rolling, x: $x, over: 1m, p: 90}
    """
    inputs = (Input("x", "The series.", NUMBER),)
    settings = (
        Setting("n", "How many values to keep.", settings.count(limits.WINDOW), 0),
        Setting("over", "How long to keep them. Give this or `n`.", settings.period, 0),
        Setting("partial", "Give values before the window is full too.", settings.flag, False),
        PERCENT,
    )
    outputs = {port: doc for port, (_, doc) in _PORTS.items()}
    adjustable = ("n", "over", "partial", "p")

    def settle(self, settings: dict[str, Value], given: Collection[str]) -> None:
        require_one_length(given)

    def keeps(self, settings: Settings) -> int:
        return int(settings["n"]) or USUAL_TIMED_COUNT

    def keeping(self, before: Settings, after: Settings) -> Keeping | None:
        return window_keeping(before, after)

    def adjust(self, saved: Value, change: Change) -> None:
        resize_window(saved, change, ("values",))

    def rules(self, use: Use) -> Iterator[Rule]:
        yield Rule("_ready", step(window.window_push, use.inputs["x"], Now(), Set("partial", BOOL)))
        for port, (read, _) in _PORTS.items():
            if port in use.wired:
                yield shown(port, when(Own("_ready"), step(read)))

    def allocate(
        self, settings: Settings, wired: Collection[str], saved: Value
    ) -> tuple[list[float], list[int]]:
        values, times = (saved["values"], saved["times"]) if saved else ([], [])
        floats, ints = layout.lay_out(settings["n"], settings["over"], settings["p"], len(values), wired)
        if values:
            window.refill(floats, ints, values, times, saved["older"], saved["first"])
        return floats, ints

    def save(self, floats: list[float], ints: list[int]) -> Value:
        return {
            "values": window.window_values(floats, ints),
            "times": layout.unroll(ints, ints[layout.TIMES], ints) if ints[layout.TIMES] else [],
            "older": ints[layout.OLDER],
            "first": ints[layout.FIRST],
        }

    def crowded(self, settings: Settings) -> Callable[[list[int]], bool] | None:
        return layout.is_crowded if settings["over"] or settings["n"] > layout.LEAST_ROOM else None
