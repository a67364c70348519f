"""Local clocks. A *reading* is what one shows, counted as an instant is; it may come twice, or never."""

from bisect import bisect_left
from datetime import timedelta
from typing import Final
from zoneinfo import ZoneInfo

from baton.graph.times import HOUR, LATEST, NEVER, to_datetime, to_micros

DAY: Final = 24 * HOUR
MONDAY: Final = 4 * DAY  # the first of 1970

_MICROSECOND: Final = timedelta(microseconds=1)


def offset_at(instant: int, zone: str) -> int:
    if zone == "UTC":
        return 0
    return (to_datetime(instant).astimezone(ZoneInfo(zone)).utcoffset() or timedelta()) // _MICROSECOND


def reading_at(instant: int, zone: str) -> int:
    return instant + offset_at(instant, zone)


def instant_of(reading: int, zone: str) -> int:
    """When the clock first shows this or, if it is skipped, the end of the skip."""
    if reading > LATEST - DAY:
        return NEVER
    moment = to_datetime(reading).replace(tzinfo=ZoneInfo(zone))
    instant, other = to_micros(moment), to_micros(moment.replace(fold=1))
    if other >= instant:
        return instant
    return other + bisect_left(range(other, instant), reading, key=lambda each: reading_at(each, zone))


def first_change(since: int, until: int, zone: str) -> int | None:
    """When the offset first changes, after `since` and up to `until`. None changes twice in a day."""
    offset = offset_at(since, zone)
    for begin in range(since, until, DAY) if zone != "UTC" else ():
        if offset_at(end := min(begin + DAY, until), zone) != offset:
            return begin + bisect_left(range(begin, end), True, key=lambda at: offset_at(at, zone) != offset)
    return None


def next_multiple(after: int, every: int, origin: int) -> int:
    return after + every - (after - origin) % every


def next_boundary(after: int, every: int, zone: str) -> int:
    """When the clock next shows a multiple of `every`. Up to an hour, it keeps its pace in autumn."""
    offset = offset_at(after, zone)
    reading = next_multiple(after + offset, every, MONDAY)
    if reading > LATEST - DAY:
        return NEVER
    set_back = offset - offset_at(reading - offset, zone)
    return reading - offset if set_back == 0 or every <= set_back else instant_of(reading, zone)
