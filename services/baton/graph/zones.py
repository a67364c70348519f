"""Time zones, as settings and as arguments of the calendar functions."""

import zoneinfo
from functools import cache, lru_cache
from typing import Final

from baton.graph import settings
from baton.graph.faults import suggest
from baton.graph.types import Value

# Their second argument is a zone. One that is written out is checked with the program.
CALENDAR_FUNCTIONS: Final = ("year", "month", "day", "weekday", "hour", "minute", "second")
_LONGEST_NAME: Final = 64


def find_zone(name: str) -> zoneinfo.ZoneInfo | None:
    return _load(name) if len(name) <= _LONGEST_NAME and name != "localtime" else None


@lru_cache(maxsize=1024)
def _load(name: str) -> zoneinfo.ZoneInfo | None:
    try:
        return zoneinfo.ZoneInfo(name)
    except (KeyError, ValueError, OSError):
        return None


@cache
def _known_zones() -> list[str]:
    return sorted(zoneinfo.available_timezones())


def read_zone(raw: Value) -> str:
    name = settings.text(raw)
    if name == "localtime":
        raise ValueError("that differs from one executor to the next; name a zone like Europe/Berlin")
    if not find_zone(name):
        raise ValueError(f"a zone is named like Europe/Berlin{suggest(name, _known_zones())}")
    return name
