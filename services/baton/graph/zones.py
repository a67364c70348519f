"""Time zones, as settings and as arguments of the calendar functions."""

import zoneinfo
from functools import cache
from typing import Final

from baton.graph import settings
from baton.graph.faults import suggest
from baton.graph.types import Value

# Their second argument is a zone. One that is written out is checked with the program.
CALENDAR_FUNCTIONS: Final = ("year", "month", "day", "weekday", "hour", "minute", "second")


@cache
def known_zones() -> frozenset[str]:
    return frozenset(zoneinfo.available_timezones() - {"localtime"})


def read_zone(raw: Value) -> str:
    name = settings.text(raw)
    if name == "localtime":
        raise ValueError("that differs from one executor to the next; name a zone like Europe/Berlin")
    try:
        zoneinfo.ZoneInfo(name)
    except (KeyError, ValueError, OSError):
        advice = suggest(name, sorted(known_zones()))
        raise ValueError(f"a zone is named like Europe/Berlin{advice}") from None
    return name
