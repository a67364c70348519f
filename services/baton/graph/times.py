"""Instants and durations, as whole microseconds and as text."""

import re
from datetime import UTC, datetime, timedelta, tzinfo
from fractions import Fraction
from functools import lru_cache
from typing import Final

import msgspec

SECOND: Final = 1_000_000
HOUR: Final = 3600 * SECOND
NEVER: Final = 2**63 - 1

_EPOCH: Final = datetime(1970, 1, 1, tzinfo=UTC)
_MICROSECOND: Final = timedelta(microseconds=1)
_UNITS: Final = {"d": 24 * HOUR, "h": HOUR, "m": 60 * SECOND, "s": SECOND, "ms": 1000}
_PART: Final = re.compile(r"([0-9]{1,15}(?:\.[0-9]{1,15})?) ?(ms|s|m|h|d)")


def to_micros(moment: datetime) -> int:
    return (moment - _EPOCH) // _MICROSECOND


def to_datetime(micros: int) -> datetime:
    return _EPOCH + micros * _MICROSECOND


# A day inside what `datetime` holds, so that every instant can be shown in every zone.
EARLIEST: Final = to_micros(datetime(1, 1, 2, tzinfo=UTC))
LATEST: Final = to_micros(datetime(9999, 12, 31, tzinfo=UTC))


def parse_time(text: str, zone: tzinfo = UTC) -> int:
    """Read an ISO 8601 stamp; `zone` applies if it names none."""
    moment = datetime.fromisoformat(text)
    return to_micros(moment if moment.tzinfo else moment.replace(tzinfo=zone))


@lru_cache(maxsize=64)  # the outputs of one tick share its time
def format_time(micros: int) -> str:
    text: str = msgspec.to_builtins(to_datetime(micros))
    return text


def parse_duration(text: str) -> int:
    """Read `250ms`, `1.5s` or `1h30m`."""
    parts = _PART.findall(text)
    if not parts or _PART.sub("", text).strip():
        raise ValueError("a duration is a number and a unit, such as 250ms, 30s, 5m, 2h or 7d")
    micros = sum(Fraction(amount) * _UNITS[unit] for amount, unit in parts)
    if micros != int(micros):
        raise ValueError("a duration is a whole number of microseconds")
    return int(micros)


def format_duration(micros: int) -> str:
    for unit, length in _UNITS.items():
        if micros and micros % length == 0:
            return f"{micros // length}{unit}"
    return f"{micros / 1000:g}ms"
