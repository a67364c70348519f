"""Alerts: two latches, with hold times and reminders."""

from collections.abc import Collection, Iterator
from typing import Final

from baton.graph import settings
from baton.graph.kinds import WAKE, Input, NumericKind, Rule, Setting, SettingError, Settings, Use, shown
from baton.graph.terms import ABSENT, FALSE, TRUE, Now, Own, Set, step, when
from baton.graph.times import NEVER
from baton.graph.types import BOOL, INT, Value
from baton.nodes.kernels import kernel
from baton.nodes.registry import node

# The ints: for each latch, whether it is set and when it will flip; then the next reminder.
_WARN: Final = 0
_CRIT: Final = 2
_REMINDER: Final = 4
_SAVED_AS: Final = ("warn", "warn_flips", "crit", "crit_flips", "reminder")
_LEVELS: Final = ("ok", "warn", "crit")


@kernel
def _latch(
    ints: list[int], at: int, now: int, condition: bool | None, clear: bool | None, hold: int, clear_hold: int
) -> None:
    if condition is None:
        flipping = False
    elif ints[at]:
        flipping = not condition and clear is not None and bool(clear)
    else:
        flipping = bool(condition)
    if not flipping:
        ints[at + 1] = NEVER
    elif ints[at + 1] == NEVER:
        ints[at + 1] = now + (clear_hold if ints[at] else hold)
    if ints[at + 1] <= now:
        ints[at], ints[at + 1] = 1 - ints[at], NEVER


@kernel
def _rank(ints: list[int]) -> int:
    return 2 if ints[_CRIT] else ints[_WARN]


@kernel
def alert(
    ints: list[int],
    now: int,
    warn: bool | None,
    warn_clear: bool | None,
    crit: bool | None,
    crit_clear: bool | None,
    hold: int,
    clear_hold: int,
    repeat: int,
) -> bool:
    """Whether there is something to tell."""
    before = _rank(ints)
    _latch(ints, _WARN, now, warn, warn_clear, hold, clear_hold)
    _latch(ints, _CRIT, now, crit, crit_clear, hold, clear_hold)
    if _rank(ints) == before and now < ints[_REMINDER]:
        return False
    ints[_REMINDER] = now + repeat if repeat and _rank(ints) else NEVER
    return True


@kernel
def alert_level(ints: list[int]) -> str:
    return _LEVELS[_rank(ints)]


@kernel
def alert_wake(ints: list[int]) -> int:
    return min(ints[_WARN + 1], ints[_CRIT + 1], ints[_REMINDER])


@node
class Alert(NumericKind):
    """Raises and clears an alert.

    Each level is a latch. It sets once its condition has been true for `for`, with or without a further
    tick. It resets once, for `clear_for`, its condition has been false and its clear port, if wired, true.
    An absent condition cancels either wait and leaves the latch as it is.
    """

    name = "alert"
    inputs = (
        Input("warn", "The condition for `warn`.", BOOL, required=False),
        Input("crit", "The condition for `crit`. Give either or both.", BOOL, required=False),
        Input("warn_clear", "Must be true for `warn` to reset.", BOOL, required=False),
        Input("crit_clear", "Must be true for `crit` to reset.", BOOL, required=False),
    )
    settings = (
        Setting("for", "How long a condition must hold.", settings.duration, 0),
        Setting("clear_for", "How long it must have been over.", settings.duration, 0),
        Setting(
            "repeat", "Above `ok`, tell the level again this long after the last time.", settings.period, 0
        ),
    )
    outputs = {
        "value": "A pulse that carries the level, when that changes or is repeated.",
        "level": "The highest level that is set: `ok`, `warn` or `crit`.",
    }

    def settle(self, settings: dict[str, Value], given: Collection[str]) -> None:
        if "warn" not in given and "crit" not in given:
            raise SettingError(None, "it needs 'warn', 'crit' or both")
        for level in ("warn", "crit"):
            if f"{level}_clear" in given and level not in given:
                raise SettingError(f"{level}_clear", f"'{level}_clear' needs '{level}'")

    def rules(self, use: Use) -> Iterator[Rule]:
        latches = [
            term
            for level in ("warn", "crit")
            for term in (use.inputs.get(level, FALSE), use.inputs.get(f"{level}_clear", TRUE))
        ]
        times = [Set(setting.name, INT) for setting in self.settings]
        yield Rule("_tell", step(alert, Now(), *latches, *times))
        yield shown("level", step(alert_level))
        yield Rule("value", when(Own("_tell"), Own("level")), resting=ABSENT, pulse=True)
        yield Rule(WAKE, step(alert_wake))

    def allocate(
        self, settings: Settings, wired: Collection[str], saved: Value
    ) -> tuple[list[float], list[int]]:
        return [], [saved[name] for name in _SAVED_AS] if saved else [0, NEVER, 0, NEVER, NEVER]

    def save(self, floats: list[float], ints: list[int]) -> Value:
        return dict(zip(_SAVED_AS, ints, strict=True))
