"""Statistics over windows that follow one another."""

import math
from collections.abc import Callable, Collection, Iterator
from typing import Final

from baton.graph import limits, settings
from baton.graph.arrivals import Woken, arrived
from baton.graph.kinds import (
    WAKE,
    Change,
    Input,
    Keeping,
    NumericKind,
    Rule,
    Setting,
    SettingError,
    Settings,
    Use,
)
from baton.graph.terms import FALSE, Fixed, Now, Own, Set, Term, apply, first, step, when
from baton.graph.times import NEVER
from baton.graph.types import BOOL, INT, NUMBER, TEXT, Value
from baton.nodes.adjusting import follow_the_clock, is_paced_alike
from baton.nodes.kernels import kernel
from baton.nodes.local_time import next_boundary
from baton.nodes.parts import PERCENT, USUAL_TIMED_COUNT, ZONE, Instant, on_the_clock, pulse, require_one_pace
from baton.nodes.registry import node
from baton.nodes.rolling.layout import room_for
from baton.nodes.tumbling import batch


def _as_time(now: int) -> Instant:
    return now


def _is_partial(began: Instant, now: int, every: int, zone: str) -> bool:
    return every > 0 and (began == now or next_boundary(began - 1, every, zone) != began)


_BEGAN: Final = step(batch.batch_began, Now())
_EMPTY: Final[Value] = {**dict.fromkeys(batch.AGGREGATES, 0.0), "count": 0, "began": NEVER, "values": []}
_NEED_VALUES: Final = frozenset(("value", "median", "percentile"))
_PORTS: Final[dict[str, tuple[Term, str]]] = {
    "value": (step(batch.batch_values), "The values, oldest first; `[]` for an empty window."),
    "count": (step(batch.batch_count), "How many there are; 0 for an empty window."),
    "sum": (step(batch.batch_sum), "Their sum; 0 for an empty window."),
    "mean": (step(batch.batch_mean), "Their mean."),
    "min": (step(batch.batch_min), "The least."),
    "max": (step(batch.batch_max), "The greatest."),
    "first": (step(batch.batch_first), "The oldest."),
    "last": (step(batch.batch_last), "The newest."),
    "median": (step(batch.batch_percentile, Fixed(50.0, NUMBER)), "The middle one, or the mean of two."),
    "percentile": (step(batch.batch_percentile, Set("p", NUMBER)), "The `p`th percentile, interpolated."),
    "stdev": (step(batch.batch_stdev), "The sample standard deviation; absent for one value."),
    "pstdev": (step(batch.batch_pstdev), "The population standard deviation."),
    "start": (_BEGAN, "When the window opened."),
    "end": (step(_as_time, Now()), "When it closed."),
    "partial": (
        step(_is_partial, _BEGAN, Now(), Set("every", INT), Set("zone", TEXT)),
        "True for a first window that the node joined after its time had begun, and otherwise false.",
    ),
}


@kernel
def _is_crowded(ints: list[int]) -> bool:
    return 0 < ints[batch.KEPT] == ints[batch.ROOM] < limits.WINDOW


@node
class Tumbling(NumericKind):
    """Statistics of one window after another: by the clock, by count, or until told. Give one of the three.

    Every port is a pulse as a window closes, and absent otherwise. A window by the clock closes on time even
    if it is empty. Only wired ports are computed, and values are kept only for `value`, `median` and
    `percentile`.
    """

    name = "tumbling"
    example = """
        nodes:
          it: {type: tumbling, x: $x, every: 1m, p: 90}
    """
    starts = True
    inputs = (
        Input("x", "The series.", NUMBER),
        Input("close", "Close each time that this arrives true.", BOOL, required=False),
    )
    settings = (
        Setting("every", "Close at each multiple of this on the clock.", settings.period, 0, shapes=True),
        Setting("n", "Close with each `n`th value.", settings.count(limits.WINDOW), 0),
        Setting(
            "holds",
            "A value just as a window closes is the `start` of the next, or the `end` of that one. "
            "Use `end` for what sums up the time before it, such as the result of a shorter window.",
            settings.one_of("start", "end"),
            "start",
            shapes=True,
        ),
        ZONE,
        PERCENT,
    )
    outputs = {port: doc for port, (_, doc) in _PORTS.items()}
    adjustable = ("every", "n", "holds", "zone", "p", "close")

    def settle(self, settings: dict[str, Value], given: Collection[str]) -> None:
        require_one_pace(given, "close")
        if "holds" in given and "n" in given:
            raise SettingError("holds", "'holds' needs 'every' or 'close'")

    def keeps(self, settings: Settings) -> int:
        return int(settings["n"]) or USUAL_TIMED_COUNT

    def keeping(self, before: Settings, after: Settings) -> Keeping | None:
        if not is_paced_alike(before, after):
            return None
        if all(before[name] == after[name] for name in ("every", "n", "zone")):
            return Keeping("its open window")
        return Keeping("its open window, if that lies within one of the new", is_whole=False)

    def adjust(self, saved: Value, change: Change) -> None:
        memory, n, every = saved["memory"], change.after["n"], change.after["every"]
        follow_the_clock(saved, change)
        if memory["began"] == NEVER:
            return
        if every and change.touches("every", "zone"):
            overruns = next_boundary(memory["began"], every, change.after["zone"]) < saved["ports"][WAKE]
        else:
            overruns = 0 < n <= memory["count"]
        if overruns:
            saved["memory"] = _EMPTY | {"began": change.now}

    def rules(self, use: Use) -> Iterator[Rule]:
        push = Rule("_count", step(batch.batch_push, arrived(use.inputs["x"]), Now()))
        by_count = not use.settings["every"] and "close" not in use.inputs
        holds_end = by_count or use.settings["holds"] == "end"
        if holds_end:
            yield push
        if by_count:
            yield Rule("_closing", apply("==", Own("_count"), Set("n", INT)))
        elif "close" in use.inputs:
            yield Rule("_closing", arrived(use.inputs["close"]))
        elif holds_end:  # a window may end at the very start
            yield from on_the_clock("_closing", Woken(), apply("-", Now(), Fixed(1, INT)))
        else:  # a tick may come before the timer
            yield from on_the_clock("_closing", first(apply(">=", Now(), Own(WAKE)), FALSE), Now())
        for port, (read, _) in _PORTS.items():
            if port in use.wired:
                yield pulse(port, when(Own("_closing"), read))
        yield Rule("_reopened", when(Own("_closing"), step(batch.batch_reopen, Now())))
        if not holds_end:
            yield push

    def allocate(
        self, settings: Settings, wired: Collection[str], saved: Value
    ) -> tuple[list[float], list[int]]:
        saved = saved or _EMPTY
        floats = [saved[name] for name in batch.AGGREGATES]
        if _NEED_VALUES.isdisjoint(wired):
            return floats, [saved["count"], saved["began"], 0, 0]
        kept = len(saved["values"])
        room = room_for(kept, 0)
        return floats + saved["values"] + [0.0] * (room - kept), [saved["count"], saved["began"], kept, room]

    def save(self, floats: list[float], ints: list[int]) -> Value:
        # An aggregate that has overflowed is saved as infinity, since NaN would not equal its own copy.
        aggregates = (each if math.isfinite(each) else math.inf for each in floats[: batch.VALUES])
        return {
            **dict(zip(batch.AGGREGATES, aggregates, strict=True)),
            "count": ints[batch.COUNT],
            "began": ints[batch.BEGAN],
            "values": floats[batch.VALUES : batch.VALUES + ints[batch.KEPT]],
        }

    def crowded(self, settings: Settings) -> Callable[[list[int]], bool] | None:
        return _is_crowded
