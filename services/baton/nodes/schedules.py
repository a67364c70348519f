"""Producers that tick by themselves."""

from collections.abc import Hashable, Iterator
from contextlib import suppress
from datetime import UTC, datetime
from functools import lru_cache
from typing import Final

from cronsim import CronSim, CronSimError

from baton.graph import limits, settings
from baton.graph.kinds import Change, Keeping, Rule, Setting, Settings, Use
from baton.graph.times import EARLIEST, HOUR, LATEST, NEVER, parse_time, to_datetime, to_micros
from baton.graph.types import INT, Value
from baton.graph.zones import read_zone
from baton.nodes.adjusting import moved
from baton.nodes.local_time import (
    DAY,
    first_change,
    instant_of,
    next_boundary,
    next_multiple,
    offset_at,
    reading_at,
)
from baton.nodes.parts import ZONE
from baton.nodes.producers import OUTPUTS, SETTINGS, Windowed, producer_rules
from baton.nodes.registry import node

_NICKNAMES: Final = {
    "@hourly": "0 * * * *",
    "@daily": "0 0 * * *",
    "@midnight": "0 0 * * *",
    "@weekly": "0 0 * * 0",
    "@monthly": "0 0 1 * *",
    "@yearly": "0 0 1 1 *",
    "@annually": "0 0 1 1 *",
}


def _start(raw: Value) -> str:
    try:
        if isinstance(raw, str) and EARLIEST + DAY <= parse_time(raw) <= LATEST - 2 * DAY:
            return raw
    except ValueError:
        pass
    raise ValueError("write a date, or a date and time, as in 2025-03-01 or 2025-03-01T06:30")


@lru_cache(maxsize=1024)
def _origin(start: str, zone: str) -> tuple[int, int]:
    """A start's instant, and its reading on the zone's clock: as it is written, even if that is skipped."""
    written = parse_time(start)
    if datetime.fromisoformat(start).tzinfo:
        return written, reading_at(written, zone)
    return instant_of(written, zone), written


class _Schedule(Windowed):
    outputs = {"value": "How many times it has ticked, from 1.", **OUTPUTS}

    def keeping(self, before: Settings, after: Settings) -> Keeping:
        return super().keeping(before, after)._replace(what="its count")

    def adjust(self, saved: Value, change: Change) -> None:
        super().adjust(saved, change)
        producer = saved["producer"]
        if producer["due"] is not None and self.source(change.before) != self.source(change.after):
            producer["due"] = self._rescheduled(producer["due"], change)

    def _rescheduled(self, due: int, change: Change) -> int:
        return self.next_tick(change.after, change.now - (due == change.now))

    def rules(self, use: Use) -> Iterator[Rule]:
        return producer_rules(use, INT)


@node
class Timer(_Schedule):
    """Ticks at a steady pace; first at `every` after the program's start.

    With `start` it ticks then and at each `every` from then, and with only a `zone` at each multiple of
    `every` on that clock. Whole days keep their local time when daylight time changes, as in `cron`.
    Ticks from before the program's start are not made up for.
    """

    name = "timer"
    example = """
        nodes:
          it: {type: timer, every: 45s, start: 2024-03-01T01:00, zone: Europe/Berlin}
    """
    settings = (
        Setting("every", "The time between ticks.", settings.period, required=True),
        Setting("start", "The date, or date and time, of its first tick.", _start),
        Setting("zone", "The time zone, such as `Europe/Berlin`; for `start`, by default `UTC`.", read_zone),
        *SETTINGS,
    )
    adjustable = tuple(each.name for each in settings)

    def _rescheduled(self, due: int, change: Change) -> int:
        is_aligned = any(each["start"] or each["zone"] for each in (change.before, change.after))
        return super()._rescheduled(due, change) if is_aligned else moved(due, change, "every")

    def source(self, settings: Settings) -> Hashable:
        return self.name, settings["every"], settings["start"], settings["zone"]

    def next_tick(self, settings: Settings, after: int) -> int:
        every: int = settings["every"]
        if settings["start"] is None:
            return next_boundary(after, every, settings["zone"]) if settings["zone"] else after + every
        zone = settings["zone"] or "UTC"
        instant, reading = _origin(settings["start"], zone)
        if after < instant:
            return instant
        if every % DAY:
            return next_multiple(after, every, instant)
        reading = next_multiple(reading_at(after, zone), every, reading)
        # From the second pass of a repeated hour, the next reading may have had its turn in the first.
        return due if (due := instant_of(reading, zone)) > after else instant_of(reading + every, zone)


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


@lru_cache(maxsize=1024)
def _keeps_pace(schedule: str) -> bool:
    minutes = schedule.split()[-5]
    return minutes.startswith("*") or len(CronSim(schedule, to_datetime(0)).hours) == DAY // HOUR


def _readings(schedule: str, after: int) -> Iterator[int]:
    """On a clock without daylight time: the library's own rules for that vary with a schedule's spelling."""
    with suppress(OverflowError, ValueError):  # past the year 9999
        yield from map(to_micros, CronSim(schedule, to_datetime(after)))


@lru_cache(maxsize=1024)  # all keys of a program ask the same
def _next_match(schedule: str, zone: str, after: int) -> int:
    if not _keeps_pace(schedule):
        # From the second pass of a repeated hour, the first readings have had their turn.
        dues = (instant_of(reading, zone) for reading in _readings(schedule, reading_at(after, zone)))
        return next((due for due in dues if due > after), NEVER)
    while after < LATEST - DAY:
        offset = offset_at(after + 1, zone)
        due = next(_readings(schedule, after + offset), NEVER) - offset
        if due > LATEST - DAY:
            break
        if (change := first_change(after + 1, due, zone)) is None:
            return due
        after = change - 1
    return NEVER


@node
class Cron(_Schedule):
    """Ticks by the calendar.

    When daylight time changes, a schedule for certain times of day ticks once for each: in an hour that is
    skipped, right after it; in one that repeats, the first time. A schedule for every hour, or whose minutes
    begin with `*`, keeps its real pace.
    """

    name = "cron"
    example = """
        nodes:
          it: {type: cron, schedule: "*/2 0-8 * * 1-5", zone: Europe/Berlin, start: 2024-03-01}
    """
    settings = (
        Setting(
            "schedule",
            "Five cron fields, six with seconds first, or such as `@daily`.",
            _schedule,
            required=True,
        ),
        ZONE,
        Setting("start", "A date, or date and time, in the zone, before which it does not tick.", _start),
        *SETTINGS,
    )
    adjustable = tuple(each.name for each in settings)

    def source(self, settings: Settings) -> Hashable:
        return self.name, settings["schedule"], settings["start"], settings["zone"]

    def next_tick(self, settings: Settings, after: int) -> int:
        if settings["start"]:
            after = max(after, _origin(settings["start"], settings["zone"])[0] - 1)
        return _next_match(settings["schedule"], settings["zone"], after)
