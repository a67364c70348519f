"""Alerts: two latches, with hold times and reminders."""

from collections.abc import Collection, Iterator
from typing import Final

from baton.graph import settings
from baton.graph.kinds import WAKE, Change, Input, Keeping, Rule, Setting, SettingError, Settings, Use, shown
from baton.graph.terms import ABSENT, FALSE, TRUE, Now, Own, Set, step, when
from baton.graph.times import NEVER
from baton.graph.types import BOOL, INT, Value
from baton.nodes.adjusting import moved
from baton.nodes.kernels import kernel
from baton.nodes.parts import SlottedKind
from baton.nodes.registry import node

# The ints: for each latch, whether it is set and when it will flip; then the next reminder.
_WARN: Final = 0
_CRIT: Final = 2
_REMINDER: Final = 4
_SHOWN: Final = 5  # the level, which is above that of the latches while they flap
_FELL: Final = 6  # whether the latches' level has fallen since it last rose
_FLAPS: Final = 7
_CALM: Final = 8  # when both of those are forgotten
_LEVELS: Final = ("ok", "warn", "crit")
_TIMERS: Final = ("warn_flips", "crit_flips", "reminder", "calm")
_STEADY: Final = {"fell": 0, "flaps": 0, "calm": NEVER}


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
def _damped(ints: list[int], now: int, before: int, damp: int, flaps: int) -> int:
    level = _rank(ints)
    if level != before:
        ints[_FLAPS] += level > before and ints[_FELL] == 1
        ints[_FELL], ints[_CALM] = int(level < before), now + damp
    elif now >= ints[_CALM]:
        ints[_FELL], ints[_FLAPS], ints[_CALM] = 0, 0, NEVER
    return max(level, ints[_SHOWN]) if alert_flapping(ints, flaps) else level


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
    damp: int,
    flaps: int,
) -> bool:
    """Whether there is something to tell."""
    before = _rank(ints) if damp else 0
    _latch(ints, _WARN, now, warn, warn_clear, hold, clear_hold)
    _latch(ints, _CRIT, now, crit, crit_clear, hold, clear_hold)
    level = _damped(ints, now, before, damp, flaps) if damp else _rank(ints)
    if level == ints[_SHOWN] and now < ints[_REMINDER]:
        if level and repeat and ints[_REMINDER] == NEVER:  # a change of clock has dropped it
            ints[_REMINDER] = now + repeat
        return False
    ints[_SHOWN], ints[_REMINDER] = level, now + repeat if repeat and level else NEVER
    return True


@kernel
def alert_level(ints: list[int]) -> str:
    return _LEVELS[ints[_SHOWN]]


@kernel
def alert_wake(ints: list[int]) -> int:
    return min(ints[_WARN + 1], ints[_CRIT + 1], ints[_REMINDER], ints[_CALM])


@kernel
def alert_flapping(ints: list[int], flaps: int) -> bool:
    return ints[_FLAPS] >= flaps


def _move_timers(memory: Value, change: Change) -> None:
    for level in ("warn", "crit"):
        wait = "clear_for" if memory[level] else "for"
        memory[f"{level}_flips"] = moved(memory[f"{level}_flips"], change, wait)
    if not (memory["shown"] and change.after["repeat"]):
        memory["reminder"] = NEVER
    elif change.before["repeat"]:
        memory["reminder"] = moved(memory["reminder"], change, "repeat")
    else:
        memory["reminder"] = change.now + change.after["repeat"]
    memory |= {"calm": moved(memory["calm"], change, "damp")} if change.after["damp"] else _STEADY


@node
class Alert(SlottedKind):
    """Raises and clears an alert.

    Each level is a latch. It sets once its condition has been true for `for`, with or without a further
    tick. It resets once, for `clear_for`, its condition has been false and its clear port, if wired, true.
    An absent condition cancels either wait and leaves the latch as it is.

    With `damp`, a rise within that time of a fall is a *flap*. After `flaps` of them the level still rises at
    once, but falls only when the latches have not changed it for `damp`. So no page and no all-clear is lost.
    """

    name = "alert"
    example = """
        nodes:
          warm: {type: expr, expr: "x > 3"}
          hot: {type: expr, expr: "x > 7"}
          it: {type: alert, warn: $warm, crit: $hot, for: 10s, repeat: 5m, damp: 1m}
    """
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
        Setting("damp", "How long a flapping level must be steady before it falls.", settings.period, 0),
        Setting("flaps", "How many flaps it takes to be flapping.", settings.count(10**6), 1),
    )
    outputs = {
        "value": "A pulse that carries the level, when that changes or is repeated.",
        "level": "The highest level that is set: `ok`, `warn` or `crit`.",
        "flapping": "Whether `damp` keeps the level from falling.",
    }
    ints = {
        "warn": 0,
        "warn_flips": NEVER,
        "crit": 0,
        "crit_flips": NEVER,
        "reminder": NEVER,
        "shown": 0,
        "fell": 0,
        "flaps": 0,
        "calm": NEVER,
    }
    adjustable = (*(each.name for each in inputs), *(each.name for each in settings))

    def keeping(self, before: Settings, after: Settings) -> Keeping:
        return Keeping("its level")

    def adjust(self, saved: Value, change: Change) -> None:
        memory = saved["memory"]
        if change.reclocked:  # each wait begins again when the node next runs
            memory |= dict.fromkeys(_TIMERS, NEVER) | _STEADY
        else:
            _move_timers(memory, change)
        if memory["crit"] and "crit" not in change.inputs:  # it falls one level, and not through `ok`
            memory |= {"warn": 1, "warn_flips": memory["warn_flips" if memory["warn"] else "crit_flips"]}
        for level in ("warn", "crit"):
            if level not in change.inputs:
                memory |= {level: 0, f"{level}_flips": NEVER}
        ints = [memory[name] for name in self.ints]
        has_fallen = memory["shown"] > _rank(ints) and not alert_flapping(ints, change.after["flaps"])
        saved["ports"][WAKE] = change.now if has_fallen else alert_wake(ints)

    def settle(self, settings: dict[str, Value], given: Collection[str]) -> None:
        if "warn" not in given and "crit" not in given:
            raise SettingError(None, "it needs 'warn', 'crit' or both")
        for level in ("warn", "crit"):
            if f"{level}_clear" in given and level not in given:
                raise SettingError(f"{level}_clear", f"'{level}_clear' needs '{level}'")
        if "flaps" in given and "damp" not in given:
            raise SettingError("flaps", "'flaps' needs 'damp'")

    def wakes(self, settings: Settings) -> bool:
        return any(settings[name] for name in ("for", "clear_for", "repeat", "damp"))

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
        if "flapping" in use.wired:
            yield shown("flapping", step(alert_flapping, Set("flaps", INT)))
        yield Rule(WAKE, step(alert_wake))
