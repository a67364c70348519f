"""The parts of a time's date, in UTC or in a zone. These stay on Python."""

from datetime import datetime

from baton.graph.times import to_datetime
from baton.graph.types import INT, TEXT, TIME
from baton.graph.zones import CALENDAR_FUNCTIONS, find_zone
from baton.nodes.kernels import NO_SUCH_ZONE, fail
from baton.nodes.registry import operator


def _offer(name: str) -> None:
    part = datetime.weekday if name == "weekday" else getattr(datetime, name).__get__

    def in_utc(time: int) -> int:
        return part(to_datetime(time))

    def in_zone(fault: list[int], time: int, zone: str) -> int:
        found = find_zone(zone)
        return part(to_datetime(time).astimezone(found)) if found else fail(fault, NO_SUCH_ZONE)

    in_utc.__name__, in_zone.__name__ = f"{name}_in_utc", f"{name}_in_zone"
    operator(f"{name}()", TIME, INT)(in_utc)
    operator(f"{name}()", TIME, TEXT, INT)(in_zone)


for _name in CALENDAR_FUNCTIONS:
    _offer(_name)
