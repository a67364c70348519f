"""Producers: the nodes that start cycles. The synchroniser sets their ports."""

import zoneinfo
from collections.abc import Collection, Hashable, Iterator
from datetime import UTC, datetime
from functools import cache
from typing import Final

from cronsim import CronSim, CronSimError

from baton.graph import limits, settings
from baton.graph.faults import suggest
from baton.graph.kinds import ProducerKind, Rule, Setting, SettingError, Settings, Use
from baton.graph.terms import FALSE, Given, Own, first
from baton.graph.times import NEVER, to_datetime, to_micros
from baton.graph.types import BOOL, INT, SCALARS, TIME, Spread, Type, Value
from baton.graph.values import UnreadableError, read_value
from baton.nodes.registry import node

_SETTINGS: Final = (
    Setting("window", "How many ticks to keep.", settings.count(limits.WINDOW), 1),
    Setting("passive", "Never waited for; its ticks join the group's next cycle.", settings.flag, False),
)
_OUTPUTS: Final = {
    "time": "The time of the latest tick.",
    "window": "The last `window` ticks, oldest first; short until full.",
    "ticked": "A pulse in the cycle that takes a tick.",
}
_NICKNAMES: Final = {
    "@hourly": "0 * * * *",
    "@daily": "0 0 * * *",
    "@weekly": "0 0 * * 0",
    "@monthly": "0 0 1 * *",
    "@yearly": "0 0 1 1 *",
}


def _rules(use: Use, of: Type) -> Iterator[Rule]:
    yield Rule("value", Given(of))
    yield Rule("time", Given(TIME))
    yield Rule("ticked", Given(BOOL), resting=FALSE, pulse=True)
    if "window" in use.wired:
        yield Rule("window", Given(Spread(of)))


class _Producer(ProducerKind):
    def keeps(self, settings: Settings) -> int:
        return int(settings["window"])


@node
class Feed(_Producer):
    """Ticks with each message on a subject.

    With no tick for `max_age`, counted from the start too, `stale` turns true and `value` absent, the group
    cycles at once with any ticks waiting, and it no longer waits for this feed until it ticks again.
    """

    name = "feed"
    settings = (
        Setting("subject", "The subject, after `baton.feed.<team>.`.", settings.subject, required=True),
        Setting("field", "The key, dotted path or column; by default `value`. `.` is all.", settings.text),
        Setting("of", f"The type: {', '.join(SCALARS)}.", settings.one_of(*SCALARS), "number", shapes=True),
        Setting("initial", "The value from the start; a tick in the group's first cycle.", settings.anything),
        Setting("start", "`last` takes `initial` from the last stored message.", settings.one_of("last")),
        Setting("max_age", "How long a tick stays fresh.", settings.period),
        *_SETTINGS,
    )
    outputs = {
        "value": "The latest tick, unless it is stale.",
        **_OUTPUTS,
        "stale": "Whether `max_age` has passed with no tick.",
        "last": "The latest tick, stale or not.",
    }

    def settle(self, settings: dict[str, Value], given: Collection[str]) -> None:
        if settings["initial"] is not None:
            try:
                settings["initial"] = read_value(settings["initial"], SCALARS[settings["of"]])
            except UnreadableError as error:
                raise SettingError("initial", f"{error}; 'of' sets the type of a feed") from None

    def rules(self, use: Use) -> Iterator[Rule]:
        of = SCALARS[use.settings["of"]]
        yield from _rules(use, of)
        yield Rule("stale", Given(BOOL), resting=first(Own("stale"), FALSE))
        yield Rule("last", Given(of))

    def source(self, settings: Settings) -> Hashable:
        return self.name, settings["subject"]


class _Schedule(_Producer):
    outputs = {"value": "How many times it has ticked, from 1.", **_OUTPUTS}

    def rules(self, use: Use) -> Iterator[Rule]:
        return _rules(use, INT)


@node
class Timer(_Schedule):
    """Ticks at a steady pace; first at `every` after the program's start."""

    name = "timer"
    settings = (Setting("every", "The time between ticks.", settings.period, required=True), *_SETTINGS)

    def source(self, settings: Settings) -> Hashable:
        return self.name, settings["every"]

    def next_tick(self, settings: Settings, after: int) -> int:
        return after + int(settings["every"])


def _schedule(raw: Value) -> str:
    schedule = " ".join(settings.text(raw).split())
    if len(schedule) > limits.SCHEDULE_LENGTH:
        raise ValueError(f"a schedule is at most {limits.SCHEDULE_LENGTH:,} characters long")
    schedule = _NICKNAMES.get(schedule, schedule)
    try:
        next(CronSim(schedule, datetime(2000, 1, 1, tzinfo=UTC)))
    except (CronSimError, StopIteration) as error:
        problem = str(error).lower() or "it never comes"
        raise ValueError(
            f"{problem}; write minute, hour, day, month and weekday, as in '30 9 * * 1-5'"
        ) from None
    return schedule


@cache
def _known_zones() -> list[str]:
    return sorted(zoneinfo.available_timezones())


def _zone(raw: Value) -> str:
    name = settings.text(raw)
    try:
        zoneinfo.ZoneInfo(name)
    except (KeyError, ValueError, OSError):
        advice = suggest(name, _known_zones())
        raise ValueError(f"a zone is named like Europe/Berlin{advice}") from None
    if name == "localtime":
        raise ValueError("that differs from one executor to the next; name a zone like Europe/Berlin")
    return name


@node
class Cron(_Schedule):
    """Ticks by the calendar.

    When daylight time changes, a schedule with a fixed hour ticks once: in an hour that is skipped, right
    after it; in one that repeats, the first time. A schedule for every hour keeps its real pace.
    """

    name = "cron"
    settings = (
        Setting(
            "schedule",
            "Five cron fields, six with seconds first, or such as `@daily`.",
            _schedule,
            required=True,
        ),
        Setting("zone", "The time zone, such as `Europe/Berlin`.", _zone, "UTC"),
        *_SETTINGS,
    )

    def source(self, settings: Settings) -> Hashable:
        return self.name, settings["schedule"], settings["zone"]

    def next_tick(self, settings: Settings, after: int) -> int:
        start = to_datetime(after).astimezone(zoneinfo.ZoneInfo(settings["zone"]))
        try:
            # From within a repeated hour, the first answers may lie in its first pass.
            return next(
                (due for due in map(to_micros, CronSim(settings["schedule"], start)) if due > after), NEVER
            )
        except (OverflowError, ValueError):  # past the year 9999
            return NEVER
