"""Written by ops/python_calls.py from the node declarations."""

from typing import Any, Literal

from baton.sdk.graphs.builder import Builder, Param
from baton.sdk.graphs.wires import Duration, Given, Node, Ports, Syntax, Wire

class AddPorts(Ports):
    """The `add` node."""
    @property
    def value(self) -> Wire:
        """The result."""

class AlertPorts(Ports):
    """The `alert` node."""
    @property
    def value(self) -> Wire:
        """A pulse that carries the level, when that changes or is repeated."""
    @property
    def level(self) -> Wire:
        """The highest level that is set: `ok`, `warn` or `crit`."""

class ChangedPorts(Ports):
    """The `changed` node."""
    @property
    def value(self) -> Wire:
        """A pulse when `x` differs from its last present value."""

class ConstantPorts(Ports):
    """The `constant` node."""
    @property
    def value(self) -> Wire:
        """The result."""

class CronPorts(Ports):
    """The `cron` node."""
    @property
    def value(self) -> Wire:
        """How many times it has ticked, from 1."""
    @property
    def time(self) -> Wire:
        """The time of the latest tick."""
    @property
    def window(self) -> Wire:
        """The last `window` ticks, oldest first; short until full."""
    @property
    def ticked(self) -> Wire:
        """A pulse in the cycle that takes a tick."""

class CrossPorts(Ports):
    """The `cross` node."""
    @property
    def up(self) -> Wire:
        """A pulse as `a` comes out above `b`."""
    @property
    def down(self) -> Wire:
        """A pulse as `a` comes out below `b`."""

class DefaultPorts(Ports):
    """The `default` node."""
    @property
    def value(self) -> Wire:
        """`x`, or `else` when `x` is absent."""

class DelayPorts(Ports):
    """The `delay` node."""
    @property
    def value(self) -> Wire:
        """The last present `x` of an earlier cycle in which this node ran."""

class DivPorts(Ports):
    """The `div` node."""
    @property
    def value(self) -> Wire:
        """The result."""

class EmaPorts(Ports):
    """The `ema` node."""
    @property
    def value(self) -> Wire:
        """The average; absent until the `n`th value."""

class ExprPorts(Ports):
    """The `expr` node."""
    @property
    def value(self) -> Wire:
        """The result."""

class FeedPorts(Ports):
    """The `feed` node."""
    @property
    def value(self) -> Wire:
        """The latest tick, unless it is stale."""
    @property
    def time(self) -> Wire:
        """The time of the latest tick."""
    @property
    def window(self) -> Wire:
        """The last `window` ticks, oldest first; short until full."""
    @property
    def ticked(self) -> Wire:
        """A pulse in the cycle that takes a tick."""
    @property
    def stale(self) -> Wire:
        """Whether `max_age` has passed with no tick."""
    @property
    def last(self) -> Wire:
        """The latest tick, stale or not."""

class GatePorts(Ports):
    """The `gate` node."""
    @property
    def value(self) -> Wire:
        """`x` while `when` is true, and absent otherwise."""

class HoldPorts(Ports):
    """The `hold` node."""
    @property
    def value(self) -> Wire:
        """The last present `x`."""

class MulPorts(Ports):
    """The `mul` node."""
    @property
    def value(self) -> Wire:
        """The result."""

class OutputPorts(Ports):
    """The `output` node."""

class RollingPorts(Ports):
    """The `rolling` node."""
    @property
    def value(self) -> Wire:
        """The values, oldest first."""
    @property
    def mean(self) -> Wire:
        """Their mean."""
    @property
    def sum(self) -> Wire:
        """Their sum."""
    @property
    def min(self) -> Wire:
        """The least."""
    @property
    def max(self) -> Wire:
        """The greatest."""
    @property
    def median(self) -> Wire:
        """The middle one, or the mean of the middle two."""
    @property
    def count(self) -> Wire:
        """How many there are."""
    @property
    def stdev(self) -> Wire:
        """The sample standard deviation; absent for one value."""
    @property
    def pstdev(self) -> Wire:
        """The population standard deviation."""

class SelectPorts(Ports):
    """The `select` node."""
    @property
    def value(self) -> Wire:
        """The first of them that is present."""

class SubPorts(Ports):
    """The `sub` node."""
    @property
    def value(self) -> Wire:
        """The result."""

class SwitchPorts(Node):
    """The `switch` node."""

class TextPorts(Ports):
    """The `text` node."""
    @property
    def value(self) -> Wire:
        """The result."""

class TimerPorts(Ports):
    """The `timer` node."""
    @property
    def value(self) -> Wire:
        """How many times it has ticked, from 1."""
    @property
    def time(self) -> Wire:
        """The time of the latest tick."""
    @property
    def window(self) -> Wire:
        """The last `window` ticks, oldest first; short until full."""
    @property
    def ticked(self) -> Wire:
        """A pulse in the cycle that takes a tick."""

class Calls(Builder):
    def add(self, a: Given, b: Given, *, id: str | None = None) -> AddPorts:
        """`a + b`.

        a: A number, or a spread of them.
        b: Likewise.
        """
    def alert(
        self,
        *,
        warn: Given | None = None,
        crit: Given | None = None,
        warn_clear: Given | None = None,
        crit_clear: Given | None = None,
        for_: Duration | Param | None = None,
        clear_for: Duration | Param | None = None,
        repeat: Duration | Param | None = None,
        id: str | None = None,
    ) -> AlertPorts:
        """Raises and clears an alert.

        Each level is a latch. It sets once its condition has been true for `for`, with or without a
        further
        tick. It resets once, for `clear_for`, its condition has been false and its clear port, if
        wired, true.
        An absent condition cancels either wait and leaves the latch as it is.

        warn: The condition for `warn`.
        crit: The condition for `crit`. Give either or both.
        warn_clear: Must be true for `warn` to reset.
        crit_clear: Must be true for `crit` to reset.
        for_: How long a condition must hold.
        clear_for: How long it must have been over.
        repeat: Above `ok`, tell the level again this long after the last time.
        """
    def changed(self, x: Given, *, first: bool | Param | None = True, id: str | None = None) -> ChangedPorts:
        """Tells when a value changes. A spread or struct is compared as a whole.

        x: The value.
        first: Whether the first value counts as a change.
        """
    def constant(self, value: Given, *, id: str | None = None) -> ConstantPorts:
        """A value with a name.

        value: A literal, spread or struct.
        """
    def cron(
        self,
        schedule: str | Param,
        *,
        zone: str | Param | None = "UTC",
        window: int | Param | None = 1,
        passive: bool | Param | None = False,
        id: str | None = None,
    ) -> CronPorts:
        """Ticks by the calendar.

        When daylight time changes, a schedule with a fixed hour ticks once: in an hour that is skipped,
        right
        after it; in one that repeats, the first time. A schedule for every hour keeps its real pace.

        schedule: Five cron fields, six with seconds first, or such as `@daily`.
        zone: The time zone, such as `Europe/Berlin`.
        window: How many ticks to keep.
        passive: Never waited for; its ticks join the group's next cycle.
        """
    def cross(self, a: Given, b: Given, *, id: str | None = None) -> CrossPorts:
        """Tells when `a` passes from one side of `b` to the other. Touching is not passing.

        a: The series.
        b: The level or series that it may pass.
        """
    def default(self, x: Given, else_: Given, *, id: str | None = None) -> DefaultPorts:
        """Stands in for an absent value.

        x: The value.
        else_: What stands in for it.
        """
    def delay(self, x: Given, *, initial: Given | None = None, id: str | None = None) -> DelayPorts:
        """Gives an earlier cycle's value. It is the one node through which wires may form a loop.

        x: The value.
        initial: The value until there is an earlier one.
        """
    def div(self, a: Given, b: Given, *, id: str | None = None) -> DivPorts:
        """`a / b`, which is always a `number`.

        a: A number, or a spread of them.
        b: Likewise.
        """
    def ema(
        self, x: Given, n: int | Param, *, partial: bool | Param | None = False, id: str | None = None
    ) -> EmaPorts:
        """An exponential moving average. It starts from the first value; each later one weighs 2/(n+1).

        x: The series.
        n: The span.
        partial: Give a value before the `n`th too.
        """
    def expr(self, expr: Given, *, id: str | None = None) -> ExprPorts:
        """Computes an expression over node ids and `id.port`.

        expr: The expression, such as `price > slow.mean`.
        """
    def feed(
        self,
        subject: str | Param,
        *,
        field: str | Param | None = None,
        of: Literal["number", "int", "bool", "text", "time", "json"] | Param | None = "number",
        initial: Any | Param | None = None,
        start: Literal["last"] | Param | None = None,
        max_age: Duration | Param | None = None,
        window: int | Param | None = 1,
        passive: bool | Param | None = False,
        id: str | None = None,
    ) -> FeedPorts:
        """Ticks with each message on a subject.

        With no tick for `max_age`, counted from the start too, `stale` turns true and `value` absent,
        the group
        cycles at once with any ticks waiting, and it no longer waits for this feed until it ticks
        again.

        subject: The subject, after `baton.feed.<team>.`.
        field: The key, dotted path or column; by default `value`. `.` is all.
        of: The type: number, int, bool, text, time, json.
        initial: The value from the start; a tick in the group's first cycle.
        start: `last` takes `initial` from the last stored message.
        max_age: How long a tick stays fresh.
        window: How many ticks to keep.
        passive: Never waited for; its ticks join the group's next cycle.
        """
    def gate(self, x: Given, when: Given, *, id: str | None = None) -> GatePorts:
        """Lets a value through while a condition holds.

        x: The value.
        when: The condition.
        """
    def hold(self, x: Given, *, id: str | None = None) -> HoldPorts:
        """Bridges the times when a value is absent.

        x: The value.
        """
    def mul(self, a: Given, b: Given, *, id: str | None = None) -> MulPorts:
        """`a * b`.

        a: A number, or a spread of them.
        b: Likewise.
        """
    def output(self, x: Given, *, when: Given | None = None, id: str | None = None) -> OutputPorts:
        """Emits `x` each time it runs. An absent `x` emits nothing, and is counted if `when` was true.

        x: The value.
        when: Emit only if this is true.
        """
    def rolling(
        self,
        x: Given,
        *,
        n: int | Param | None = None,
        over: Duration | Param | None = None,
        partial: bool | Param | None = False,
        id: str | None = None,
    ) -> RollingPorts:
        """Statistics of the last `n` values, or of those newer than `over` as `x` arrives.

        All ports are absent until there are `n` values, or `over` has passed since the first. Only
        wired ports
        are computed. The deviation of equal values is exactly 0, and an outlier leaves no trace once it
        has left.

        x: The series.
        n: How many values to keep.
        over: How long to keep them. Give this or `n`.
        partial: Give values before the window is full too.
        """
    def select(self, from_: Given, *, id: str | None = None) -> SelectPorts:
        """Joins branches again.

        from_: A list of values.
        """
    def sub(self, a: Given, b: Given, *, id: str | None = None) -> SubPorts:
        """`a - b`.

        a: A number, or a spread of them.
        b: Likewise.
        """
    def switch(self, x: Given, case: Given, cases: int | Param, *, id: str | None = None) -> SwitchPorts:
        """Sends a value down one of several branches. A `case` out of range is an error.

        x: The value.
        case: Which port carries it, from 0.
        cases: How many ports.
        """
    def text(self, text: Given, *, id: str | None = None) -> TextPorts:
        """Fills in a text. A bool prints as `true` or `false`, and an absent value as `n/a`.

        text: A text such as `CPU is {cpu:.1f}`, with Python's format specs.
        """
    def timer(
        self,
        every: Duration | Param,
        *,
        window: int | Param | None = 1,
        passive: bool | Param | None = False,
        id: str | None = None,
    ) -> TimerPorts:
        """Ticks at a steady pace; first at `every` after the program's start.

        every: The time between ticks.
        window: How many ticks to keep.
        passive: Never waited for; its ticks join the group's next cycle.
        """

class Functions(Syntax):
    def abs(self, a: Given, /) -> Wire: ...
    def all(self, a: Given, /) -> Wire: ...
    def any(self, a: Given, /) -> Wire: ...
    def exp(self, a: Given, /) -> Wire: ...
    def len(self, a: Given, /) -> Wire: ...
    def log(self, a: Given, b: Given = ..., /) -> Wire: ...
    def max(self, a: Given, b: Given = ..., /) -> Wire: ...
    def mean(self, a: Given, /) -> Wire: ...
    def min(self, a: Given, b: Given = ..., /) -> Wire: ...
    def round(self, a: Given, b: Given = ..., /) -> Wire: ...
    def sqrt(self, a: Given, /) -> Wire: ...
    def sum(self, a: Given, /) -> Wire: ...

fn: Functions
