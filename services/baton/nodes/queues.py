"""Nodes that keep values of any type, to give them later."""

from collections import deque
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from typing import Any, Final

from baton.graph import limits, settings
from baton.graph.arrivals import Woken, arrived, ran
from baton.graph.inputs import read_choices
from baton.graph.kinds import WAKE, Change, Input, Keeping, MemoryKind, Rule, Setting, Settings, Use
from baton.graph.terms import FALSE, Now, Own, Set, SpreadOf, first, step, when
from baton.graph.times import NEVER
from baton.graph.types import INT, Value
from baton.nodes.adjusting import moved
from baton.nodes.kernels import WINDOW_FULL, fail
from baton.nodes.parts import LAST_DOC, USUAL_TIMED_COUNT, passing_on
from baton.nodes.registry import node

# In a loop, each value that a merge gives could bring it another, and the instant would never end.
MOST_WAITS: Final = 10_000
_TOO_MANY_WAITS: Final = f"more than {MOST_WAITS:,} values had to wait at one instant; is it in a loop?"


def lag(memory: deque[Value], x: Any) -> Any | None:
    oldest = memory[0] if len(memory) == memory.maxlen else None
    memory.append(x)
    return oldest


@node
class Lag(MemoryKind):
    """The value that `x` had `n` values ago. A spread or struct is kept as a whole."""

    name = "lag"
    example = """
        nodes:
          it: {type: lag, x: $x, n: 3}
    """
    inputs = (Input("x", "The values."),)
    settings = (Setting("n", "How many values back.", settings.count(limits.WINDOW), 1),)
    outputs = {"value": "That value; absent for the first `n`."}
    adjustable = ("n",)

    def keeping(self, before: Settings, after: Settings) -> Keeping:
        return Keeping("the values that fit", is_whole=after["n"] <= before["n"])

    def adjust(self, saved: Value, change: Change) -> None:
        n, shown = change.after["n"], saved["ports"].pop("value", None)
        values = saved["memory"]["values"]
        was_absent = shown is None and len(values) == change.before["n"]  # `x` may have been
        values = values if shown is None else [shown, *values]
        saved["memory"]["values"] = values[-n:]
        if len(values) > n and not was_absent:
            saved["ports"]["value"] = values[-n - 1]

    def keeps(self, settings: Settings) -> int:
        return int(settings["n"])

    def rules(self, use: Use) -> Iterator[Rule]:
        yield Rule("value", step(lag, use.inputs["x"]))

    def allocate(self, settings: Settings, wired: Collection[str], saved: Value) -> deque[Value]:
        return deque(saved["values"] if saved else (), settings["n"])

    def save(self, memory: deque[Value]) -> Value:
        return {"values": list(memory)}


@dataclass(slots=True)
class _Queue:
    values: deque[Value]
    dues: deque[int]
    instant: int = 0
    waits: int = 0  # how many values have joined others at that instant, once its ticks were over


def enqueue(fault: list[int], memory: _Queue, x: Any, now: int, by: int) -> bool:
    if len(memory.values) == limits.WINDOW:
        return bool(fail(fault, WINDOW_FULL))
    memory.values.append(x)
    memory.dues.append(now + by)
    return True


def enqueue_at_once(fault: list[Any], memory: _Queue, x: Any, now: int, woken: bool) -> bool:
    if woken and memory.values:
        memory.instant, memory.waits = now, memory.waits + 1 if memory.instant == now else 1
        if memory.waits > MOST_WAITS:
            fault[0] = fault[0] or _TOO_MANY_WAITS
            return False
    return enqueue(fault, memory, x, now, 0)


def dequeue(memory: _Queue, like: Any | None, now: int) -> Any | None:
    """`like` only gives the result its type."""
    if not memory.dues or now < memory.dues[0]:
        return None
    memory.dues.popleft()
    return memory.values.popleft()


def next_due(memory: _Queue) -> int:
    return memory.dues[0] if memory.dues else NEVER


class _Queueing(MemoryKind):
    def keeping(self, before: Settings, after: Settings) -> Keeping:
        return Keeping("the values that wait")

    def allocate(self, settings: Settings, wired: Collection[str], saved: Value) -> _Queue:
        if saved is None:
            return _Queue(deque(), deque())
        return _Queue(deque(saved["values"]), deque(saved["dues"]), saved["instant"], saved["waits"])

    def save(self, memory: _Queue) -> Value:
        lists = {"values": list(memory.values), "dues": list(memory.dues)}
        return lists | {"instant": memory.instant, "waits": memory.waits}


@node
class Defer(_Queueing):
    """Passes on every value a fixed time later, in order and each in a cycle of its own."""

    name = "defer"
    example = """
        nodes:
          it: {type: defer, x: $x, by: 30s}
    """
    inputs = (Input("x", "The values."),)
    settings = (Setting("by", "How much later.", settings.period, required=True),)
    outputs = {"value": "A pulse that carries a value.", "last": "What `x` was, `by` ago."}
    adjustable = ("by",)

    def adjust(self, saved: Value, change: Change) -> None:
        saved["memory"]["dues"] = dues = [moved(due, change, "by") for due in saved["memory"]["dues"]]
        saved["ports"][WAKE] = dues[0] if dues else NEVER

    def keeps(self, settings: Settings) -> int:
        return USUAL_TIMED_COUNT

    def rules(self, use: Use) -> Iterator[Rule]:
        x = use.inputs["x"]
        yield from passing_on(step(dequeue, x, Now()))
        yield Rule("_taken", step(enqueue, arrived(x), Now(), Set("by", INT)))
        yield Rule(WAKE, step(next_due))


@node
class Merge(_Queueing):
    """Makes one stream of several: it passes on each value as it arrives.

    Of values that arrive in one cycle, the first in the list goes at once, and the others follow at the same
    instant, in cycles of their own. Feeds that tick apart need `trigger: any`.
    """

    name = "merge"
    example = """
        nodes:
          it: {type: merge, from: [$x, $y]}
    """
    inputs = (Input("from", "A list of values of one type.", read=read_choices),)
    outputs = {"value": "A pulse that carries a value.", "last": LAST_DOC}
    adjustable = ("from",)

    def rules(self, use: Use) -> Iterator[Rule]:
        choices = use.inputs["from"]
        assert isinstance(choices, SpreadOf)
        yield Rule("_like", when(FALSE, first(*choices.items)))  # never present, but of the type of them all
        for item in choices.items:
            yield Rule("_taken", step(enqueue_at_once, when(ran(item), item, Own("_like")), Now(), Woken()))
        yield from passing_on(step(dequeue, Own("_like"), Now()))
        yield Rule(WAKE, step(next_due))
