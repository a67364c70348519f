"""A weekly schedule as a state."""

import re
from collections.abc import Collection, Iterator
from typing import Final

from baton.graph.faults import suggest
from baton.graph.kinds import WAKE, Kind, Rule, Setting, SettingError, Use
from baton.graph.terms import Now, Set, step
from baton.graph.times import EARLIEST, NEVER, SECOND
from baton.graph.types import INT, TEXT, Value
from baton.nodes.local_time import DAY, MONDAY, instant_of, reading_at
from baton.nodes.parts import ZONE
from baton.nodes.registry import node

_NAMES: Final = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_DAYS: Final = {spelt: day for day, name in enumerate(_NAMES) for spelt in (name[:3], name)}
_GROUPS: Final = {"weekdays": "mon-fri", "weekends": "sat-sun"}
_TIME_OF_DAY: Final = re.compile(r"([01]?[0-9]|2[0-3]):([0-5][0-9])(?::([0-5][0-9]))?|24:00(?::00)?")
_DAYS_AHEAD: Final = 16  # a week's one period may lie wholly in a skipped hour


def _days(raw: Value) -> Value:
    _day_bits(raw)
    return raw


def _day_bits(raw: Value) -> int:
    parts = raw if isinstance(raw, list) else [raw]
    if not parts or not all(isinstance(part, str) for part in parts):
        raise ValueError("name days, as in mon-fri or [sat, sun]")
    bits = 0
    for part in map(str.strip, ",".join(parts).lower().split(",")):
        first, dash, last = _GROUPS.get(part, part).partition("-")
        since, until = _day(first), _day(last if dash else first)
        for later in range((until - since) % 7 + 1):
            bits |= 1 << (since + later) % 7
    return bits


def _day(name: str) -> int:
    if (name := name.strip()) not in _DAYS:
        advice = suggest(name, [*_DAYS, *_GROUPS])
        raise ValueError(f"'{name:.40}' is no day; write mon-fri, weekends or [mon, wed]{advice}")
    return _DAYS[name]


def _time_of_day(raw: Value) -> str:
    if not isinstance(raw, str) or not _TIME_OF_DAY.fullmatch(raw):
        raise ValueError('a time of day is from "00:00" to "24:00", with seconds if need be')
    return raw


def _since_midnight(time: str) -> int:
    return sum(int(part) * unit for part, unit in zip(time.split(":"), (3600, 60, 1), strict=False)) * SECOND


def _periods(now: int, days: int, since: int, until: int, zone: str) -> Iterator[tuple[int, int]]:
    """Those that are not over, in order."""
    today = reading_at(now, zone) // DAY * DAY
    for day in range(max(today - DAY, EARLIEST), today + _DAYS_AHEAD * DAY, DAY):
        if days >> (day - MONDAY) // DAY % 7 & 1:
            begin, end = instant_of(day + since, zone), instant_of(day + until, zone)
            if end > max(begin, now):
                yield begin, end


def is_during(now: int, days: int, since: int, until: int, zone: str) -> bool:
    begin, _ = next(_periods(now, days, since, until, zone), (NEVER, NEVER))
    return begin <= now


def next_change(now: int, days: int, since: int, until: int, zone: str) -> int:
    if days == 2**7 - 1 and until - since == DAY:
        return NEVER
    reach = now
    for begin, end in _periods(now, days, since, until, zone):
        if begin > reach:
            return begin if reach == now else reach
        reach = end
    return NEVER if reach == now else reach


@node
class During(Kind):
    """Whether the local time is within a weekly schedule. It is right from the start, and changes on time.

    A period that runs over midnight belongs to the day on which it begins. A time that daylight time skips
    counts as the end of the skip, and one that it repeats as its first pass.
    """

    name = "during"
    example = """
        nodes:
          it: {type: during, days: mon-fri, from: "06:00", to: "22:00", zone: Europe/Berlin}
    """
    stateful = True
    settings = (
        Setting("days", "Such as `mon-fri`, `[sat, sun]`, `weekdays` or `weekends`.", _days, "mon-sun"),
        Setting("from", "When it turns true.", _time_of_day, "00:00"),
        Setting("to", "When it turns false; the next day, unless later than `from`.", _time_of_day, "24:00"),
        ZONE,
    )
    outputs = {"value": "True within the schedule, and false outside it."}

    def settle(self, settings: dict[str, Value], given: Collection[str]) -> None:
        since, until = _since_midnight(settings["from"]), _since_midnight(settings["to"])
        if since == DAY:
            raise SettingError("from", "a day begins at 00:00, not at 24:00")
        settings["days"] = _day_bits(settings["days"])
        settings["from"], settings["to"] = since, until if until > since else until + DAY

    def rules(self, use: Use) -> Iterator[Rule]:
        schedule = Now(), Set("days", INT), Set("from", INT), Set("to", INT), Set("zone", TEXT)
        yield Rule("value", step(is_during, *schedule))
        yield Rule(WAKE, step(next_change, *schedule))
