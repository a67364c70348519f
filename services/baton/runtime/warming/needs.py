"""How much of its input's past each kind of node depends on, and whether a saved one has had that."""

from collections.abc import Callable, Collection
from typing import Final, NamedTuple

from baton.graph.kinds import Kind, Settings
from baton.graph.times import NEVER
from baton.graph.types import Value
from baton.nodes.local_time import DAY
from baton.nodes.producers import Feed
from baton.nodes.schedules import Cron

# After so many times `n` values, the first weighs less than the rounding of a float.
_EMA_FADES: Final = 20
_RSI_FADES: Final = 40
_COUNTS: Final = "it counts from its start"


class Need(NamedTuple):
    values: int = 0
    span: int = 0  # of time

    def after(self, other: "Need") -> "Need":
        return Need(self.values + other.values, self.span + other.span)

    def or_else(self, other: "Need") -> "Need":
        return Need(max(self.values, other.values), max(self.span, other.span))


def _window(settings: Settings) -> Need:
    return Need(settings["n"] or 1, settings["over"])


def _paced(settings: Settings) -> Need | str:
    return Need(1, settings["every"]) if settings["every"] else _COUNTS


# A text says why no look-back is right: any would give another result.
_NEEDS: Final[dict[str, Callable[[Settings], Need | str]]] = {
    "alert": lambda settings: Need(1, settings["for"] + settings["clear_for"] + settings["damp"]),
    "catch": lambda _: "a warm-up counts no errors",
    "changed": lambda _: Need(2),
    "correlation": _window,
    "cron": lambda _: _COUNTS,
    "cross": lambda _: Need(2),
    "debounce": lambda settings: Need(1, settings["for"]),
    "defer": lambda settings: Need(1, settings["by"]),
    "delay": lambda _: Need(2),
    "diff": lambda _: Need(2),
    "during": lambda _: Need(),
    "ema": lambda settings: Need(_EMA_FADES * settings["n"]),
    "hold": lambda _: Need(1),
    "lag": lambda settings: Need(settings["n"] + 1),
    "latch": lambda _: "it remembers for ever",
    "map": lambda settings: Need(1, settings["expire"]),
    "merge": lambda _: Need(1),
    "rate": lambda _: Need(2),
    "rolling": _window,
    "rsi": lambda settings: Need(_RSI_FADES * settings["n"]),
    "sample": lambda settings: _paced(settings) if settings["every"] or settings["n"] else Need(1),
    "silence": lambda settings: Need(1, settings["for"]),
    "streak": lambda settings: Need(settings["n"], settings["for"]),
    "throttle": lambda _: "it would hold a value back for one that nobody was sent",
    "timer": lambda _: _COUNTS,
    "total": lambda _: _COUNTS,
    "tumbling": _paced,
}
_COUNTING_PORTS: Final = {"debounce": ("dropped",), "streak": ("count", "seconds", "since")}


def need_of(kind: Kind, settings: Settings, wired: Collection[str]) -> Need | str:
    """For a kind with state."""
    if isinstance(kind, Feed):
        return Need(settings["window"] - 1)  # its last tick is looked up, however old
    if port := next((each for each in _COUNTING_PORTS.get(kind.name, ()) if each in wired), None):
        return f"its '{port}' counts from its start"
    need = _NEEDS.get(kind.name)
    return need(settings) if need else "Baton cannot tell how far back a custom node remembers"


def pace_of(kind: Kind, settings: Settings) -> int:
    """The time between its values, if the clock decides that."""
    if isinstance(kind, Cron) and (first := kind.next_tick(settings, 0)) < NEVER:
        return min(kind.next_tick(settings, first) - first, 366 * DAY)
    return int(settings["every"]) if kind.name in ("sample", "timer", "tumbling") else 0


def held_by(saved: Value) -> int:
    """How many values a window or an average has to go on."""
    if "producer" in saved:
        return len(saved["producer"]["window"])
    memory = saved.get("memory", {})
    counts = (memory[name] for name in ("values", "x", "seen", "moves") if name in memory)
    return next((each if isinstance(each, int) else len(each) for each in counts), 0)


def is_filled(kind: Kind, settings: Settings, saved: Value, lasted: int) -> bool:
    """Whether more history would not add to it. It has been running for `lasted`."""
    if isinstance(kind, Feed):
        return bool(held_by(saved) >= settings["window"])
    match kind.name:
        case "rolling" | "correlation" if settings["over"]:
            times = saved["memory"]["times"]
            return bool(times and times[-1] - saved["memory"]["first"] >= settings["over"])
        case "rolling" | "correlation" | "ema" | "rsi" | "lag":
            return bool(held_by(saved) >= settings["n"])
        case "hold":
            return "value" in saved["ports"]
        case "changed" | "diff":
            return "_last" in saved["ports"]
        case "delay":
            return "_next" in saved["ports"]
        case "cross":
            return bool(saved["memory"]["side"])
    need = need_of(kind, settings, ())
    return isinstance(need, str) or lasted >= need.span
