"""Nodes that pass on fewer values than they are given."""

from collections.abc import Collection, Iterator
from typing import Final

from baton.graph import settings
from baton.graph.arrivals import Woken, arrived
from baton.graph.kinds import WAKE, Change, Input, Keeping, Rule, Setting, Settings, Use, shown
from baton.graph.terms import Now, Own, Set, Term, first, present, step, when
from baton.graph.times import NEVER
from baton.graph.types import BOOL, INT, INT_MIN, Value
from baton.nodes.adjusting import follow_the_clock, is_paced_alike, moved, set_timer
from baton.nodes.kernels import kernel
from baton.nodes.parts import (
    DUE,
    LAST_DOC,
    ZONE,
    SlottedKind,
    due,
    on_the_clock,
    passing_on,
    require_one_pace,
)
from baton.nodes.registry import node

_DROPPED: Final = 1
_OPENS: Final = 2
_DROPPED_DOC: Final = "How many values it has left out."
_HELD_BACK: Final = Keeping("its wait, and the value that it holds back")


@kernel
def dropped(ints: list[int]) -> int:
    return ints[_DROPPED]


def _holding_back(x: Term, passes: Term) -> Iterator[Rule]:
    yield Rule("_latest", first(x, Own("_latest")))
    yield from passing_on(when(passes, Own("_latest")))
    yield shown("dropped", step(dropped))
    yield Rule(WAKE, step(due))


@kernel
def debounce(ints: list[int], now: int, fresh: bool, woken: bool, quiet: int) -> bool:
    """Whether to pass on the latest value."""
    if fresh:
        ints[_DROPPED] += ints[DUE] != NEVER
        ints[DUE] = now + quiet
    elif woken:
        ints[DUE] = NEVER
    return woken and not fresh


@node
class Debounce(SlottedKind):
    """Passes on the last value of a burst, once no other has arrived for `for`."""

    name = "debounce"
    example = """
        nodes:
          it: {type: debounce, x: $word, for: 10s}
    """
    inputs = (Input("x", "The values."),)
    settings = (Setting("for", "How long it must be quiet.", settings.period, required=True),)
    outputs = {
        "value": "A pulse that carries the burst's last value.",
        "last": LAST_DOC,
        "dropped": _DROPPED_DOC,
    }
    ints = {"due": NEVER, "dropped": 0}
    adjustable = ("for",)

    def keeping(self, before: Settings, after: Settings) -> Keeping:
        return _HELD_BACK

    def adjust(self, saved: Value, change: Change) -> None:
        set_timer(saved, moved(saved["memory"]["due"], change, "for"))

    def rules(self, use: Use) -> Iterator[Rule]:
        x = arrived(use.inputs["x"])
        return _holding_back(x, step(debounce, Now(), present(x), Woken(), Set("for", INT)))


@kernel
def throttle(ints: list[int], now: int, fresh: bool, woken: bool, every: int, latest: bool) -> bool:
    """Whether to pass on the latest value."""
    waiting, shut = ints[DUE] != NEVER, now < ints[_OPENS]
    if fresh and (waiting or (shut and not latest)):
        ints[_DROPPED] += 1
    if fresh and shut and latest:
        ints[DUE] = ints[_OPENS]
    if shut or not (fresh or woken):
        return False
    ints[DUE], ints[_OPENS] = NEVER, now + every
    return True


@node
class Throttle(SlottedKind):
    """Passes on a value at once, and then none for `every`.

    The latest value that arrived meanwhile follows when that time is over, so the last word is never lost.
    """

    name = "throttle"
    example = """
        nodes:
          it: {type: throttle, x: $x, every: 30s}
    """
    inputs = (Input("x", "The values."),)
    settings = (
        Setting("every", "The least time between two values.", settings.period, required=True),
        Setting("latest", "`false` drops all that arrive too soon.", settings.flag, True),
    )
    outputs = {
        "value": "A pulse that carries a value.",
        "last": LAST_DOC,
        "dropped": _DROPPED_DOC,
    }
    ints = {"due": NEVER, "dropped": 0, "opens": INT_MIN}
    adjustable = ("every", "latest")

    def keeping(self, before: Settings, after: Settings) -> Keeping:
        return _HELD_BACK

    def adjust(self, saved: Value, change: Change) -> None:
        if (memory := saved["memory"])["opens"] != INT_MIN:
            memory["opens"] += change.after["every"] - change.before["every"]
            set_timer(saved, moved(memory["due"], change, "every"))

    def wakes(self, settings: Settings) -> bool:
        return bool(settings["latest"])

    def rules(self, use: Use) -> Iterator[Rule]:
        x = arrived(use.inputs["x"])
        passes = step(throttle, Now(), present(x), Woken(), Set("every", INT), Set("latest", BOOL))
        return _holding_back(x, passes)


@kernel
def every_nth(ints: list[int], n: int) -> bool:
    ints[0] = (ints[0] + 1) % n
    return ints[0] == 0


@node
class Sample(SlottedKind):
    """Reads `x` as it stands: on the clock, at each `n`th value, or when told to. Give one of the three.

    On the clock, it reads after all ticks of that instant. An absent `x` gives no sample.
    To sample a pulse, put a `hold` before it.
    """

    name = "sample"
    example = """
        nodes:
          it: {type: sample, x: $x, every: 1m}
    """
    starts = True
    inputs = (
        Input("x", "The value."),
        Input("when", "Sample each time that this arrives true.", BOOL, required=False),
    )
    settings = (
        Setting("every", "Sample at each multiple of this on the clock.", settings.period, 0, shapes=True),
        Setting("n", "Sample the `n`th value, the 2`n`th and so on.", settings.count(10**12), 0),
        ZONE,
    )
    outputs = {"value": "A pulse that carries the sample.", "last": LAST_DOC}
    ints = {"seen": 0}
    adjustable = ("every", "n", "zone", "when")

    def keeping(self, before: Settings, after: Settings) -> Keeping | None:
        return Keeping("its last sample") if is_paced_alike(before, after) else None

    def adjust(self, saved: Value, change: Change) -> None:
        if n := change.after["n"]:
            saved["memory"]["seen"] = min(saved["memory"]["seen"], n - 1)
        follow_the_clock(saved, change)

    def settle(self, settings: dict[str, Value], given: Collection[str]) -> None:
        require_one_pace(given, "when")

    def rules(self, use: Use) -> Iterator[Rule]:
        x = use.inputs["x"]
        if use.settings["every"]:
            yield from on_the_clock("_taking", Woken(), Now())
        elif "when" in use.inputs:
            yield Rule("_taking", arrived(use.inputs["when"]))
        else:
            yield Rule("_taking", when(present(arrived(x)), step(every_nth, Set("n", INT))))
        yield from passing_on(when(Own("_taking"), x))
