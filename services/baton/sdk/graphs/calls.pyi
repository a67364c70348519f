"""Written by ops/python_calls.py from the node declarations."""

# ruff: noqa: E501

from datetime import timedelta
from typing import Any, Literal

from baton.sdk.graphs.builder import Builder, Param, Patch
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
    @property
    def flapping(self) -> Wire:
        """Whether `damp` keeps the level from falling."""

class BollingerPorts(Ports):
    """The `bollinger` node."""
    @property
    def middle(self) -> Wire:
        """The mean."""
    @property
    def upper(self) -> Wire:
        """The upper band."""
    @property
    def lower(self) -> Wire:
        """The lower band."""

class CatchPorts(Ports):
    """The `catch` node."""
    @property
    def value(self) -> Wire:
        """A pulse that carries the cause, in a cycle in which one of them fails."""
    @property
    def failing(self) -> Wire:
        """Whether any of them failed when it last ran."""
    @property
    def count(self) -> Wire:
        """In how many cycles one has failed."""
    @property
    def cause(self) -> Wire:
        """The cause of the latest error."""
    @property
    def node(self) -> Wire:
        """The id of the node that had it."""

class ChangedPorts(Ports):
    """The `changed` node."""
    @property
    def value(self) -> Wire:
        """A pulse when `x` differs from its last present value."""

class ClampPorts(Ports):
    """The `clamp` node."""
    @property
    def value(self) -> Wire:
        """`x`, or the bound that it is past."""

class ConstantPorts(Ports):
    """The `constant` node."""
    @property
    def value(self) -> Wire:
        """The result."""

class CorrelationPorts(Ports):
    """The `correlation` node."""
    @property
    def value(self) -> Wire:
        """Pearson's coefficient, from -1 to 1; absent while either series is flat."""
    @property
    def covariance(self) -> Wire:
        """The sample covariance."""
    @property
    def slope(self) -> Wire:
        """Of the least-squares line of `y` on `x`, also called beta; absent while `x` is flat."""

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

class DeadbandPorts(Ports):
    """The `deadband` node."""
    @property
    def value(self) -> Wire:
        """The last `x` that was at least `width` from the one kept before it."""

class DebouncePorts(Ports):
    """The `debounce` node."""
    @property
    def value(self) -> Wire:
        """A pulse that carries the burst's last value."""
    @property
    def last(self) -> Wire:
        """The latest value that `value` carried."""
    @property
    def dropped(self) -> Wire:
        """How many values it has left out."""

class DefaultPorts(Ports):
    """The `default` node."""
    @property
    def value(self) -> Wire:
        """`x`, or `else` when `x` is absent."""

class DeferPorts(Ports):
    """The `defer` node."""
    @property
    def value(self) -> Wire:
        """A pulse that carries a value."""
    @property
    def last(self) -> Wire:
        """What `x` was, `by` ago."""

class DelayPorts(Ports):
    """The `delay` node."""
    @property
    def value(self) -> Wire:
        """The last present `x` of an earlier cycle in which this node ran."""

class DiffPorts(Ports):
    """The `diff` node."""
    @property
    def value(self) -> Wire:
        """`x` less the value before; absent for the first."""

class DivPorts(Ports):
    """The `div` node."""
    @property
    def value(self) -> Wire:
        """The result."""

class DuringPorts(Ports):
    """The `during` node."""
    @property
    def value(self) -> Wire:
        """True within the schedule, and false outside it."""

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
    @property
    def key(self) -> Wire:
        """With `each`: the key, as text, from the key's start."""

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

class LagPorts(Ports):
    """The `lag` node."""
    @property
    def value(self) -> Wire:
        """That value; absent for the first `n`."""

class LatchPorts(Ports):
    """The `latch` node."""
    @property
    def value(self) -> Wire:
        """Its state, which is never absent."""

class LerpPorts(Ports):
    """The `lerp` node."""
    @property
    def value(self) -> Wire:
        """The mix."""

class LoopPorts(Node):
    """The `loop` node."""
    @property
    def rounds(self) -> Wire:
        """How many there were."""

class MacdPorts(Ports):
    """The `macd` node."""
    @property
    def value(self) -> Wire:
        """The fast average less the slow; absent until the `slow`th value."""
    @property
    def signal(self) -> Wire:
        """The average of `value`."""
    @property
    def histogram(self) -> Wire:
        """`value` less `signal`."""

class MapPorts(Node):
    """The `map` node."""

class MergePorts(Ports):
    """The `merge` node."""
    @property
    def value(self) -> Wire:
        """A pulse that carries a value."""
    @property
    def last(self) -> Wire:
        """The latest value that `value` carried."""

class MqttInPorts(Ports):
    """The `mqtt_in` node."""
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
    @property
    def key(self) -> Wire:
        """With `each`: the key, as text, from the key's start."""

class MqttOutPorts(Ports):
    """The `mqtt_out` node."""

class MulPorts(Ports):
    """The `mul` node."""
    @property
    def value(self) -> Wire:
        """The result."""

class OutputPorts(Ports):
    """The `output` node."""

class PollPorts(Ports):
    """The `poll` node."""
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
    @property
    def key(self) -> Wire:
        """With `each`: the key, as text, from the key's start."""

class RatePorts(Ports):
    """The `rate` node."""
    @property
    def value(self) -> Wire:
        """The change for each `per`; absent for the first value."""

class ReducePorts(Node):
    """The `reduce` node."""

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
    def percentile(self) -> Wire:
        """The `p`th percentile, interpolated between two values."""
    @property
    def count(self) -> Wire:
        """How many there are."""
    @property
    def stdev(self) -> Wire:
        """The sample standard deviation; absent for one value."""
    @property
    def pstdev(self) -> Wire:
        """The population standard deviation."""

class RsiPorts(Ports):
    """The `rsi` node."""
    @property
    def value(self) -> Wire:
        """The index; absent until `n` values after the first."""

class SamplePorts(Ports):
    """The `sample` node."""
    @property
    def value(self) -> Wire:
        """A pulse that carries the sample."""
    @property
    def last(self) -> Wire:
        """The latest value that `value` carried."""

class ScalePorts(Ports):
    """The `scale` node."""
    @property
    def value(self) -> Wire:
        """The scaled value."""

class SelectPorts(Ports):
    """The `select` node."""
    @property
    def value(self) -> Wire:
        """The first of them that is present."""

class SilencePorts(Ports):
    """The `silence` node."""
    @property
    def value(self) -> Wire:
        """True from `for` after the last value until the next."""
    @property
    def since(self) -> Wire:
        """When the last value arrived, or else the node started."""

class StreakPorts(Ports):
    """The `streak` node."""
    @property
    def value(self) -> Wire:
        """Whether the streak has reached both `for` and `n`, with or without a further tick."""
    @property
    def count(self) -> Wire:
        """How many times in a row `x` has arrived true; 0 while it is false."""
    @property
    def seconds(self) -> Wire:
        """How long it had been true when the node last ran; 0 while it is false."""
    @property
    def since(self) -> Wire:
        """When it turned true; absent while it is false."""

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

class ThrottlePorts(Ports):
    """The `throttle` node."""
    @property
    def value(self) -> Wire:
        """A pulse that carries a value."""
    @property
    def last(self) -> Wire:
        """The latest value that `value` carried."""
    @property
    def dropped(self) -> Wire:
        """How many values it has left out."""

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

class TotalPorts(Ports):
    """The `total` node."""
    @property
    def value(self) -> Wire:
        """The total; 0 at first."""
    @property
    def count(self) -> Wire:
        """How many values are in it."""
    @property
    def final(self) -> Wire:
        """A pulse at a reset, which carries the total that it ends."""

class TumblingPorts(Ports):
    """The `tumbling` node."""
    @property
    def value(self) -> Wire:
        """The values, oldest first; `[]` for an empty window."""
    @property
    def count(self) -> Wire:
        """How many there are; 0 for an empty window."""
    @property
    def sum(self) -> Wire:
        """Their sum; 0 for an empty window."""
    @property
    def mean(self) -> Wire:
        """Their mean."""
    @property
    def min(self) -> Wire:
        """The least."""
    @property
    def max(self) -> Wire:
        """The greatest."""
    @property
    def first(self) -> Wire:
        """The oldest."""
    @property
    def last(self) -> Wire:
        """The newest."""
    @property
    def median(self) -> Wire:
        """The middle one, or the mean of two."""
    @property
    def percentile(self) -> Wire:
        """The `p`th percentile, interpolated."""
    @property
    def stdev(self) -> Wire:
        """The sample standard deviation; absent for one value."""
    @property
    def pstdev(self) -> Wire:
        """The population standard deviation."""
    @property
    def start(self) -> Wire:
        """When the window opened."""
    @property
    def end(self) -> Wire:
        """When it closed."""
    @property
    def partial(self) -> Wire:
        """True for a first window that the node joined after its time had begun, and otherwise false."""

class WebhookPorts(Ports):
    """The `webhook` node."""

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
        damp: Duration | Param | None = None,
        flaps: int | Param | None = 1,
        id: str | None = None,
    ) -> AlertPorts:
        """Raises and clears an alert.

        Each level is a latch. It sets once its condition has been true for `for`, with or without a further
        tick. It resets once, for `clear_for`, its condition has been false and its clear port, if wired, true.
        An absent condition cancels either wait and leaves the latch as it is.

        With `damp`, a rise within that time of a fall is a *flap*. After `flaps` of them the level still rises at
        once, but falls only when the latches have not changed it for `damp`. So no page and no all-clear is lost.

        warn: The condition for `warn`.
        crit: The condition for `crit`. Give either or both.
        warn_clear: Must be true for `warn` to reset.
        crit_clear: Must be true for `crit` to reset.
        for_: How long a condition must hold.
        clear_for: How long it must have been over.
        repeat: Above `ok`, tell the level again this long after the last time.
        damp: How long a flapping level must be steady before it falls.
        flaps: How many flaps it takes to be flapping.
        """
    def bollinger(
        self,
        x: Given | timedelta,
        *,
        n: Given | timedelta | None = None,
        k: Given | timedelta | None = None,
        id: str | None = None,
    ) -> BollingerPorts:
        """Bollinger bands, at `k` population deviations around a moving mean. All ports are absent until the `n`th value.

        x: The series.
        n: How many values the mean is of.
        k: How many deviations each band lies from it.
        """
    def catch(self, of: Given, *, id: str | None = None) -> CatchPorts:
        """Gives the errors of other nodes as values. They still count, and `on_error` still applies.

        of: A node or a use of a patch, or a list of them.
        """
    def changed(self, x: Given, *, first: bool | Param | None = True, id: str | None = None) -> ChangedPorts:
        """Tells when a value changes. A spread or struct is compared as a whole.

        x: The value.
        first: Whether the first value counts as a change.
        """
    def clamp(
        self,
        x: Given | timedelta,
        *,
        low: Given | timedelta | None = None,
        high: Given | timedelta | None = None,
        id: str | None = None,
    ) -> ClampPorts:
        """Keeps a value within bounds. It works on any type that has `min()` and `max()`.

        x: The value.
        low: The least result.
        high: The greatest result.
        """
    def constant(self, value: Given, *, id: str | None = None) -> ConstantPorts:
        """A value with a name.

        value: A literal, spread or struct.
        """
    def correlation(
        self,
        x: Given,
        y: Given,
        *,
        n: int | Param | None = None,
        over: Duration | Param | None = None,
        partial: bool | Param | None = False,
        id: str | None = None,
    ) -> CorrelationPorts:
        """How two series move together, over their last `n` pairs or those newer than `over`.

        It takes a pair each time that it runs, so two feeds that tick apart want `trigger: all`. All ports are
        absent until there are `n` pairs, or `over` has passed since the first, and while there is only one.
        An outlier leaves no trace once it has left.

        x: One series.
        y: The other.
        n: How many pairs to keep.
        over: How long to keep them. Give this or `n`.
        partial: Give values from the second pair on.
        """
    def cron(
        self,
        schedule: str | Param,
        *,
        zone: str | Param | None = "UTC",
        start: str | Param | None = None,
        window: int | Param | None = 1,
        passive: bool | Param | None = False,
        id: str | None = None,
    ) -> CronPorts:
        """Ticks by the calendar.

        When daylight time changes, a schedule for certain times of day ticks once for each: in an hour that is
        skipped, right after it; in one that repeats, the first time. A schedule for every hour, or whose minutes
        begin with `*`, keeps its real pace.

        schedule: Five cron fields, six with seconds first, or such as `@daily`.
        zone: The time zone, such as `Europe/Berlin`.
        start: A date, or date and time, in the zone, before which it does not tick.
        window: How many ticks to keep.
        passive: Never waited for; its ticks join the group's next cycle.
        """
    def cross(self, a: Given, b: Given, *, id: str | None = None) -> CrossPorts:
        """Tells when `a` passes from one side of `b` to the other. Touching is not passing.

        a: The series.
        b: The level or series that it may pass.
        """
    def deadband(
        self, x: Given | timedelta, width: Given | timedelta, *, id: str | None = None
    ) -> DeadbandPorts:
        """Follows a value only once it has moved far enough, and so takes the jitter out of a sensor.

        x: The value.
        width: The least move that is followed.
        """
    def debounce(self, x: Given, for_: Duration | Param, *, id: str | None = None) -> DebouncePorts:
        """Passes on the last value of a burst, once no other has arrived for `for`.

        x: The values.
        for_: How long it must be quiet.
        """
    def default(self, x: Given, else_: Given, *, id: str | None = None) -> DefaultPorts:
        """Stands in for an absent value.

        x: The value.
        else_: What stands in for it.
        """
    def defer(self, x: Given, by: Duration | Param, *, id: str | None = None) -> DeferPorts:
        """Passes on every value a fixed time later, in order and each in a cycle of its own.

        x: The values.
        by: How much later.
        """
    def delay(self, x: Given, *, initial: Given | None = None, id: str | None = None) -> DelayPorts:
        """Gives an earlier cycle's value. It is the one node through which wires may form a loop.

        x: The value.
        initial: The value until there is an earlier one.
        """
    def diff(self, x: Given, *, counter: bool | Param | None = False, id: str | None = None) -> DiffPorts:
        """How far `x` has moved since its last value. Of `int`s, it is an `int`.

        x: The series.
        counter: `x` only grows, so a fall means that it began again from 0.
        """
    def div(self, a: Given, b: Given, *, id: str | None = None) -> DivPorts:
        """`a / b`, which is always a `number`.

        a: A number, or a spread of them.
        b: Likewise.
        """
    def during(
        self,
        *,
        days: Any | Param | None = "mon-sun",
        from_: str | Param | None = "00:00",
        to: str | Param | None = "24:00",
        zone: str | Param | None = "UTC",
        id: str | None = None,
    ) -> DuringPorts:
        """Whether the local time is within a weekly schedule. It is right from the start, and changes on time.

        A period that runs over midnight belongs to the day on which it begins. A time that daylight time skips
        counts as the end of the skip, and one that it repeats as its first pass.

        days: Such as `mon-fri`, `[sat, sun]`, `weekdays` or `weekends`.
        from_: When it turns true.
        to: When it turns false; the next day, unless later than `from`.
        zone: The time zone, such as `Europe/Berlin`.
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
        shared: bool | Param | None = False,
        key_word: int | Param | None = None,
        window: int | Param | None = 1,
        passive: bool | Param | None = False,
        id: str | None = None,
    ) -> FeedPorts:
        """Ticks with each message on a subject.

        With no tick for `max_age`, counted from the start too, `stale` turns true and `value` absent, the group
        cycles at once with any ticks waiting, and it no longer waits for this feed until it ticks again.

        subject: After `baton.feed.<team>.`; `*` and `>` are wildcards.
        field: The key, dotted path or column; by default `value`. `.` is all.
        of: The type: number, int, bool, text, time, json.
        initial: The value from the start; a tick in the group's first cycle.
        start: `last` takes `initial` from the last stored message.
        max_age: How long a tick stays fresh.
        shared: With `each`: it has no key, and ticks every key.
        key_word: With `each`: the key is this word of the subject, counted from 1, and not a field.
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
    def lag(self, x: Given, *, n: int | Param | None = 1, id: str | None = None) -> LagPorts:
        """The value that `x` had `n` values ago. A spread or struct is kept as a whole.

        x: The values.
        n: How many values back.
        """
    def latch(
        self,
        set: Given,
        *,
        reset: Given | None = None,
        initial: bool | Param | None = False,
        id: str | None = None,
    ) -> LatchPorts:
        """Turns true when `set` arrives true, and false when `reset` does. In one cycle, `reset` wins.

        set: Turns it on.
        reset: Turns it off.
        initial: Its state at the start.
        """
    def lerp(
        self, a: Given | timedelta, b: Given | timedelta, t: Given | timedelta, *, id: str | None = None
    ) -> LerpPorts:
        """Mixes two values. It works on any type that has `+`, `-`, `*` and `one()`.

        a: The value when `t` is 0.
        b: The value when `t` is 1.
        t: How far from `a` towards `b`.
        """
    def loop(
        self,
        patch: Patch | str,
        limit: int | Param,
        *,
        at_limit: Literal["error", "stop"] | Param | None = "error",
        id: str | None = None,
        **inputs: Given,
    ) -> LoopPorts:
        """Repeats a patch within one cycle, as long as its output `while` is true.

        Each other output replaces the input of the same name for the next round. `while` is worked out first, so
        there may be no round at all. An input named `index` that is not given counts the rounds from 0.

        patch: The patch. Its inputs are further keys of this node.
        limit: The most rounds in a cycle.
        at_limit: If `while` is still true then: an `error`, or `stop` and give the values reached.
        """
    def macd(
        self,
        x: Given | timedelta,
        *,
        fast: Given | timedelta | None = None,
        slow: Given | timedelta | None = None,
        signal: Given | timedelta | None = None,
        id: str | None = None,
    ) -> MacdPorts:
        """Moving average convergence and divergence. Its averages are those of `ema`, and of pandas with `adjust=False`. TA-Lib starts its own from a plain mean, so the two differ at first and agree once that start has faded.

        x: The series.
        fast: The span of the fast average.
        slow: The span of the slow one.
        signal: The span of the average of their difference.
        """
    def map(
        self,
        patch: Patch | str,
        *,
        key: Given | None = None,
        limit: int | Param | None = None,
        expire: Duration | Param | None = None,
        expire_alerting: Duration | Param | None = None,
        gaps: Literal["absent", "skip"] | Param | None = None,
        id: str | None = None,
        **inputs: Given,
    ) -> MapPorts:
        """Runs a patch for each slice of its spreads or for each key, and gathers the results into spreads.

        Each instance has its own state and timers. An input `index` that is not given is the slice's number.

        key: Whose instance gets the inputs; with a spread, each gets its slice.
        patch: The patch. Its inputs are further keys of this node.
        limit: The most instances: by default 1,000 keys, or 100,000 slices.
        expire: Drop a key that has had no input for so long.
        expire_alerting: Drop it after so long even if it has an alert open.
        gaps: If a slice has no result, the whole is `absent` (the default), or it can `skip` that slice.
        """
    def merge(self, from_: Given, *, id: str | None = None) -> MergePorts:
        """Makes one stream of several: it passes on each value as it arrives.

        Of values that arrive in one cycle, the first in the list goes at once, and the others follow at the same
        instant, in cycles of their own. Feeds that tick apart need `trigger: any`.

        from_: A list of values of one type.
        """
    def mqtt_in(
        self,
        broker: str | Param,
        topic: str | Param,
        *,
        username: str | Param | None = None,
        password: str | Param | None = None,
        ca: str | Param | None = None,
        retained: bool | Param | None = True,
        field: str | Param | None = None,
        of: Literal["number", "int", "bool", "text", "time", "json"] | Param | None = "number",
        initial: Any | Param | None = None,
        max_age: Duration | Param | None = None,
        shared: bool | Param | None = False,
        window: int | Param | None = 1,
        passive: bool | Param | None = False,
        id: str | None = None,
    ) -> MqttInPorts:
        """Ticks with each message on an MQTT topic: JSON, a bare number, or bare text such as `ON`.

        The broker keeps the messages of QoS 1 and 2 until they are stored, also while no executor is connected.

        broker: `mqtt://HOST:PORT`, or `mqtts://` for TLS.
        topic: With `+` and `#`. A level `{room}` is a `+` that gives the message a field `room`.
        username: It may hold `{secret.NAME}`.
        password: Best written `"{secret.NAME}"`.
        ca: PEM certificates to trust in place of the system's, or a secret with them.
        retained: Begin with the topic's retained messages.
        field: The key, dotted path or column; by default `value`. `.` is all.
        of: The type: number, int, bool, text, time, json.
        initial: The value from the start; a tick in the group's first cycle.
        max_age: How long a tick stays fresh.
        shared: With `each`: it has no key, and ticks every key.
        window: How many ticks to keep.
        passive: Never waited for; its ticks join the group's next cycle.
        """
    def mqtt_out(
        self,
        x: Given,
        broker: str | Param,
        topic: str | Param,
        *,
        when: Given | None = None,
        username: str | Param | None = None,
        password: str | Param | None = None,
        ca: str | Param | None = None,
        payload: Any | Param | None = "{value}",
        retain: bool | Param | None = False,
        timeout: Duration | Param | None = "10s",
        retry_for: Duration | Param | None = None,
        id: str | None = None,
    ) -> MqttOutPorts:
        """An `output` that is also published to an MQTT topic, in order and with QoS 1.

        x: The value.
        when: Emit only if this is true.
        broker: `mqtt://HOST:PORT`, or `mqtts://` for TLS.
        topic: It may hold `{key}` or `{value.field}`, which stay within their level.
        username: It may hold `{secret.NAME}`.
        password: Best written `"{secret.NAME}"`.
        ca: PEM certificates to trust in place of the system's, or a secret with them.
        payload: A text with blanks, sent bare, or a map, sent as JSON. By default the value.
        retain: The broker keeps the last message for later subscribers.
        timeout: How long one try may take; 10s by default.
        retry_for: An output that fails when it is this old becomes a dead letter. By default it is tried for ever.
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
    def poll(
        self,
        url: str | Param,
        every: Duration | Param,
        *,
        headers: Any | Param | None = None,
        max_bytes: int | Param | None = 1000000,
        timeout: Duration | Param | None = "10s",
        field: str | Param | None = None,
        of: Literal["number", "int", "bool", "text", "time", "json"] | Param | None = "number",
        initial: Any | Param | None = None,
        max_age: Duration | Param | None = None,
        shared: bool | Param | None = False,
        window: int | Param | None = 1,
        passive: bool | Param | None = False,
        id: str | None = None,
    ) -> PollPorts:
        """Ticks with the answer to a GET of `url`, once in each `every`. The answer is JSON, or bare text.

        A failed request is no tick, so `max_age` and `stale` tell of an outage. `baton status` shows the cause.

        url: It may hold `{secret.NAME}`.
        headers: A map of texts, which may hold `{secret.NAME}`.
        max_bytes: A longer answer is a failure.
        every: The time between fetches; the first is at the start.
        timeout: How long a fetch may take; 10s by default.
        field: The key, dotted path or column; by default `value`. `.` is all.
        of: The type: number, int, bool, text, time, json.
        initial: The value from the start; a tick in the group's first cycle.
        max_age: How long a tick stays fresh.
        shared: With `each`: it has no key, and ticks every key.
        window: How many ticks to keep.
        passive: Never waited for; its ticks join the group's next cycle.
        """
    def rate(
        self,
        x: Given,
        *,
        per: Duration | Param | None = "1s",
        counter: bool | Param | None = False,
        id: str | None = None,
    ) -> RatePorts:
        """How fast `x` has moved since its last value.

        A value with the same time as the one before gives no rate, and its change counts towards the next.

        x: The series.
        per: The unit of time.
        counter: `x` only grows, so a fall means that it began again from 0.
        """
    def reduce(self, patch: Patch | str, *, id: str | None = None, **inputs: Given) -> ReducePorts:
        """Runs a patch on each slice of its spreads in turn, within one cycle.

        Each output replaces the input of the same name for the next slice. An input named `index` that is not
        given is the slice's number.

        patch: The patch. Its inputs are further keys of this node.
        """
    def rolling(
        self,
        x: Given,
        *,
        n: int | Param | None = None,
        over: Duration | Param | None = None,
        partial: bool | Param | None = False,
        p: float | Param | None = 95.0,
        id: str | None = None,
    ) -> RollingPorts:
        """Statistics of the last `n` values, or of those newer than `over` as `x` arrives.

        All ports are absent until there are `n` values, or `over` has passed since the first. Only wired ports
        are computed. The deviation of equal values is exactly 0, and an outlier leaves no trace once it has left.

        x: The series.
        n: How many values to keep.
        over: How long to keep them. Give this or `n`.
        partial: Give values before the window is full too.
        p: Which percentile `percentile` gives, from 0 to 100.
        """
    def rsi(self, x: Given, *, n: int | Param | None = 14, id: str | None = None) -> RsiPorts:
        """Wilder's relative strength index, from 0 to 100.

        It agrees with TA-Lib, except that a series that has not moved gives the neutral 50 and not 0.

        x: The series.
        n: The period.
        """
    def sample(
        self,
        x: Given,
        *,
        when: Given | None = None,
        every: Duration | Param | None = None,
        n: int | Param | None = None,
        zone: str | Param | None = "UTC",
        id: str | None = None,
    ) -> SamplePorts:
        """Reads `x` as it stands: on the clock, at each `n`th value, or when told to. Give one of the three.

        On the clock, it reads after all ticks of that instant. An absent `x` gives no sample.
        To sample a pulse, put a `hold` before it.

        x: The value.
        when: Sample each time that this arrives true.
        every: Sample at each multiple of this on the clock.
        n: Sample the `n`th value, the 2`n`th and so on.
        zone: The time zone, such as `Europe/Berlin`.
        """
    def scale(
        self,
        x: Given | timedelta,
        low: Given | timedelta,
        high: Given | timedelta,
        *,
        to_low: Given | timedelta | None = None,
        to_high: Given | timedelta | None = None,
        id: str | None = None,
    ) -> ScalePorts:
        """Maps one range onto another in a straight line, which goes on past their ends.

        x: The value.
        low: The `x` that gives `to_low`.
        high: The `x` that gives `to_high`. It is an error if this equals `low`.
        to_low: The result at `low`.
        to_high: The result at `high`.
        """
    def select(self, from_: Given, *, id: str | None = None) -> SelectPorts:
        """Joins branches again.

        from_: A list of values.
        """
    def silence(self, x: Given, for_: Duration | Param, *, id: str | None = None) -> SilencePorts:
        """Tells that no value has arrived for a while, counted from the start too.

        It is to any port what `max_age` is to a feed. `false` is a value, so to wait for a condition to be true,
        put a `gate` before it.

        x: The values.
        for_: How long a silence must last.
        """
    def streak(
        self,
        x: Given,
        *,
        for_: Duration | Param | None = None,
        n: int | Param | None = 1,
        id: str | None = None,
    ) -> StreakPorts:
        """Tells that a condition has been true for a while, or so many times in a row.

        Only a false `x` ends a streak; while `x` is absent, so are the outputs. To end one when data goes stale,
        put a `default` before it.

        x: The condition.
        for_: How long it must have been true.
        n: How many times in a row it must have been true.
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
    def throttle(
        self, x: Given, every: Duration | Param, *, latest: bool | Param | None = True, id: str | None = None
    ) -> ThrottlePorts:
        """Passes on a value at once, and then none for `every`.

        The latest value that arrived meanwhile follows when that time is over, so the last word is never lost.

        x: The values.
        every: The least time between two values.
        latest: `false` drops all that arrive too soon.
        """
    def timer(
        self,
        every: Duration | Param,
        *,
        start: str | Param | None = None,
        zone: str | Param | None = None,
        window: int | Param | None = 1,
        passive: bool | Param | None = False,
        id: str | None = None,
    ) -> TimerPorts:
        """Ticks at a steady pace; first at `every` after the program's start.

        With `start` it ticks then and at each `every` from then, and with only a `zone` at each multiple of
        `every` on that clock. Whole days keep their local time when daylight time changes, as in `cron`.
        Ticks from before the program's start are not made up for.

        every: The time between ticks.
        start: The date, or date and time, of its first tick.
        zone: The time zone, such as `Europe/Berlin`; for `start`, by default `UTC`.
        window: How many ticks to keep.
        passive: Never waited for; its ticks join the group's next cycle.
        """
    def total(self, x: Given, *, reset: Given | None = None, id: str | None = None) -> TotalPorts:
        """A running total, which does not drift however many small values it adds.

        A value that arrives in the cycle of a reset is the first of the new total.

        x: What to add, each time that it arrives.
        reset: Begin again from 0 each time that this arrives true.
        """
    def tumbling(
        self,
        x: Given,
        *,
        close: Given | None = None,
        every: Duration | Param | None = None,
        n: int | Param | None = None,
        holds: Literal["start", "end"] | Param | None = "start",
        zone: str | Param | None = "UTC",
        p: float | Param | None = 95.0,
        id: str | None = None,
    ) -> TumblingPorts:
        """Statistics of one window after another: by the clock, by count, or until told. Give one of the three.

        Every port is a pulse as a window closes, and absent otherwise. A window by the clock closes on time even
        if it is empty. Only wired ports are computed, and values are kept only for `value`, `median` and
        `percentile`.

        x: The series.
        close: Close each time that this arrives true.
        every: Close at each multiple of this on the clock.
        n: Close with each `n`th value.
        holds: A value just as a window closes is the `start` of the next, or the `end` of that one. Use `end` for what sums up the time before it, such as the result of a shorter window.
        zone: The time zone, such as `Europe/Berlin`.
        p: Which percentile `percentile` gives, from 0 to 100.
        """
    def webhook(
        self,
        x: Given,
        url: str | Param,
        *,
        when: Given | None = None,
        method: Any | Param | None = "POST",
        headers: Any | Param | None = None,
        body: Any | Param | None = None,
        format: Literal["json", "form", "text"] | Param | None = "json",
        timeout: Duration | Param | None = "10s",
        retry_for: Duration | Param | None = None,
        id: str | None = None,
    ) -> WebhookPorts:
        """An `output` that a fleet also sends to `url`, in order, until it is taken. `baton run` sends nothing.

        In `url`, `headers` and `body`, `{secret.NAME}` is a secret, and `{value}`, `{value.field}`, `{key}`
        and so on are parts of the output. See [Webhooks](webhooks.md).

        x: The value.
        when: Emit only if this is true.
        url: Where it goes.
        method: `POST`, `PUT`, `PATCH`, `DELETE`, or `GET`, which has no body.
        headers: A map from names to texts.
        body: What is sent in place of the output object.
        format: Of `body`: `json`, `form` or `text`.
        timeout: How long one try may take; 10s by default.
        retry_for: An output that fails when it is this old becomes a dead letter. By default it is tried for ever.
        """

class Functions(Syntax):
    def abs(self, a: Given, /) -> Wire: ...
    def all(self, a: Given, /) -> Wire: ...
    def any(self, a: Given, /) -> Wire: ...
    def argmax(self, a: Given, /) -> Wire: ...
    def argmin(self, a: Given, /) -> Wire: ...
    def bool(self, a: Given, /) -> Wire: ...
    def bottom(self, a: Given, b: Given, c: Given = ..., /) -> Wire: ...
    def concat(self, a: Given, b: Given, /) -> Wire: ...
    def cumsum(self, a: Given, /) -> Wire: ...
    def day(self, a: Given, b: Given = ..., /) -> Wire: ...
    def exp(self, a: Given, /) -> Wire: ...
    def filter(self, a: Given, b: Given, /) -> Wire: ...
    def hour(self, a: Given, b: Given = ..., /) -> Wire: ...
    def int(self, a: Given, /) -> Wire: ...
    def len(self, a: Given, /) -> Wire: ...
    def log(self, a: Given, b: Given = ..., /) -> Wire: ...
    def max(self, a: Given, b: Given = ..., /) -> Wire: ...
    def mean(self, a: Given, /) -> Wire: ...
    def median(self, a: Given, /) -> Wire: ...
    def min(self, a: Given, b: Given = ..., /) -> Wire: ...
    def minute(self, a: Given, b: Given = ..., /) -> Wire: ...
    def month(self, a: Given, b: Given = ..., /) -> Wire: ...
    def number(self, a: Given, /) -> Wire: ...
    def one(self, a: Given, /) -> Wire: ...
    def percentile(self, a: Given, b: Given, /) -> Wire: ...
    def product(self, a: Given, /) -> Wire: ...
    def pstdev(self, a: Given, /) -> Wire: ...
    def range(self, a: Given, b: Given = ..., c: Given = ..., /) -> Wire: ...
    def reverse(self, a: Given, /) -> Wire: ...
    def round(self, a: Given, b: Given = ..., /) -> Wire: ...
    def second(self, a: Given, b: Given = ..., /) -> Wire: ...
    def sort(self, a: Given, b: Given = ..., /) -> Wire: ...
    def sqrt(self, a: Given, /) -> Wire: ...
    def stdev(self, a: Given, /) -> Wire: ...
    def sum(self, a: Given, /) -> Wire: ...
    def text(self, a: Given, /) -> Wire: ...
    def time(self, a: Given, /) -> Wire: ...
    def top(self, a: Given, b: Given, c: Given = ..., /) -> Wire: ...
    def unique(self, a: Given, /) -> Wire: ...
    def weekday(self, a: Given, b: Given = ..., /) -> Wire: ...
    def year(self, a: Given, b: Given = ..., /) -> Wire: ...
    def zero(self, a: Given, /) -> Wire: ...
    def zip(self, a: Given, b: Given = ..., /) -> Wire: ...

fn: Functions
