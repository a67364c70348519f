"""Nodes that follow a condition through time."""

from collections.abc import Iterator
from typing import Final

from baton.graph import settings
from baton.graph.arrivals import Woken, arrived, ran
from baton.graph.kinds import WAKE, Change, Input, Keeping, Kind, Rule, Setting, Settings, Use
from baton.graph.terms import FALSE, TRUE, Now, Own, Set, first, present, step, when
from baton.graph.times import NEVER, SECOND
from baton.graph.types import BOOL, INT, Value
from baton.nodes.adjusting import set_timer
from baton.nodes.kernels import kernel
from baton.nodes.parts import DUE, Instant, SlottedKind, due
from baton.nodes.registry import node

_SINCE: Final = 1
_COUNT: Final = 2


@node
class Latch(Kind):
    """Turns true when `set` arrives true, and false when `reset` does. In one cycle, `reset` wins."""

    name = "latch"
    example = """
        nodes:
          high: {type: expr, expr: "x > 7"}
          it: {type: latch, set: $high, reset: $on}
    """
    stateful = True
    inputs = (Input("set", "Turns it on.", BOOL), Input("reset", "Turns it off.", BOOL, required=False))
    settings = (Setting("initial", "Its state at the start.", settings.flag, False),)
    outputs = {"value": "Its state, which is never absent."}
    adjustable = ("set", "reset")

    def rules(self, use: Use) -> Iterator[Rule]:
        kept = first(Own("value"), Set("initial", BOOL))
        on, off = (first(arrived(use.inputs.get(name, FALSE)), FALSE) for name in ("set", "reset"))
        yield Rule("value", when(off, FALSE, when(on, TRUE, kept)), resting=kept)


@kernel
def streak(ints: list[int], now: int, x: bool | None, fresh: bool, hold: int, n: int) -> bool | None:
    ints[DUE] = NEVER
    if x is None:
        return None
    if not x:
        ints[_SINCE], ints[_COUNT] = NEVER, 0
        return False
    ints[_SINCE] = min(ints[_SINCE], now)
    ints[_COUNT] += fresh
    if now < ints[_SINCE] + hold:
        ints[DUE] = ints[_SINCE] + hold
        return False
    return ints[_COUNT] >= n


@kernel
def streak_count(ints: list[int]) -> int:
    return ints[_COUNT]


@kernel
def streak_seconds(ints: list[int], now: int) -> float:
    return float(now - min(ints[_SINCE], now)) / SECOND


@kernel
def since(ints: list[int]) -> Instant | None:
    return None if ints[_SINCE] == NEVER else ints[_SINCE]


@node
class Streak(SlottedKind):
    """Tells that a condition has been true for a while, or so many times in a row.

    Only a false `x` ends a streak; while `x` is absent, so are the outputs. To end one when data goes stale,
    put a `default` before it.
    """

    name = "streak"
    example = """
        nodes:
          high: {type: expr, expr: "x > 2"}
          it: {type: streak, x: $high, for: 20s}
    """
    inputs = (Input("x", "The condition.", BOOL),)
    settings = (
        Setting("for", "How long it must have been true.", settings.duration, 0),
        Setting("n", "How many times in a row it must have been true.", settings.count(10**12), 1),
    )
    outputs = {
        "value": "Whether the streak has reached both `for` and `n`, with or without a further tick.",
        "count": "How many times in a row `x` has arrived true; 0 while it is false.",
        "seconds": "How long it had been true when the node last ran; 0 while it is false.",
        "since": "When it turned true; absent while it is false.",
    }
    ints = {"due": NEVER, "since": NEVER, "count": 0}
    adjustable = ("for", "n")

    def keeping(self, before: Settings, after: Settings) -> Keeping:
        return Keeping("the streak so far")

    def adjust(self, saved: Value, change: Change) -> None:
        memory, ports = saved["memory"], saved["ports"]
        if memory["since"] == NEVER or "value" not in ports:
            return
        end = memory["since"] + change.after["for"]
        if end > change.now or memory["due"] != NEVER:
            set_timer(saved, max(end, change.now))
        ports["value"] = memory["due"] == NEVER and memory["count"] >= change.after["n"]

    def wakes(self, settings: Settings) -> bool:
        return bool(settings["for"])

    def rules(self, use: Use) -> Iterator[Rule]:
        x = use.inputs["x"]
        yield Rule("value", step(streak, Now(), x, ran(x), Set("for", INT), Set("n", INT)))
        yield Rule("count", when(present(x), step(streak_count)))
        yield Rule("seconds", when(present(x), step(streak_seconds, Now())))
        yield Rule("since", when(present(x), step(since)))
        yield Rule(WAKE, step(due))


@kernel
def silence(ints: list[int], now: int, fresh: bool, woken: bool, longest: int) -> bool:
    if fresh or ints[_SINCE] == NEVER:
        ints[_SINCE], ints[DUE] = now, now + longest
    elif woken:
        ints[DUE] = NEVER
    return ints[DUE] == NEVER


@node
class Silence(SlottedKind):
    """Tells that no value has arrived for a while, counted from the start too.

    It is to any port what `max_age` is to a feed. `false` is a value, so to wait for a condition to be true,
    put a `gate` before it.
    """

    name = "silence"
    example = """
        nodes:
          good: {type: gate, x: $x, when: $on}
          it: {type: silence, x: $good, for: 20s}
    """
    starts = True
    inputs = (Input("x", "The values."),)
    settings = (Setting("for", "How long a silence must last.", settings.period, required=True),)
    outputs = {
        "value": "True from `for` after the last value until the next.",
        "since": "When the last value arrived, or else the node started.",
    }
    ints = {"due": NEVER, "since": NEVER}
    adjustable = ("for",)

    def keeping(self, before: Settings, after: Settings) -> Keeping:
        return Keeping("the time of the last value")

    def adjust(self, saved: Value, change: Change) -> None:
        memory = saved["memory"]
        end = memory["since"] + change.after["for"]
        if memory["since"] != NEVER and (end > change.now or memory["due"] != NEVER):
            set_timer(saved, max(end, change.now))
            saved["ports"]["value"] = False

    def rules(self, use: Use) -> Iterator[Rule]:
        fresh = present(arrived(use.inputs["x"]))
        yield Rule("value", step(silence, Now(), fresh, Woken(), Set("for", INT)))
        yield Rule("since", step(since))
        yield Rule(WAKE, step(due))
