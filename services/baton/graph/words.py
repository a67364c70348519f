"""Values, times and counts as they stand in a sentence."""

import json
from itertools import islice
from typing import Final

from baton.graph.times import HOUR, LATEST, SECOND, format_time
from baton.graph.types import Value

_DIGITS: Final = 6
_ITEMS: Final = 6
_CHARACTERS: Final = 80
_UNITS: Final = {"d": 24 * HOUR, "h": HOUR, "m": 60 * SECOND, "s": SECOND}


def shown(value: Value, *, exact: bool = False) -> str:
    """A JSON value, briefly."""
    if value is None:
        return "absent"
    if isinstance(value, float):
        short = (
            value if exact else round(value) if 1e5 <= abs(value) < 1e15 else float(f"{value:.{_DIGITS}g}")
        )
        return repr(short).removesuffix(".0")
    if not isinstance(value, list | dict):
        return cut(
            json.dumps(value[: 2 * _CHARACTERS] if isinstance(value, str) else value, ensure_ascii=False)
        )
    more = [f"and {len(value) - _ITEMS:,} more"] if len(value) > _ITEMS else []
    if isinstance(value, list):
        return cut(f"[{', '.join([*map(shown, value[:_ITEMS]), *more])}]")
    fields = (f"{cut(str(name))}: {shown(each)}" for name, each in islice(value.items(), _ITEMS))
    return cut(f"{{{', '.join([*fields, *more])}}}")


def cut(text: str, most: int = _CHARACTERS) -> str:
    return text if len(text) <= most else f"{text[:most]}..."


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def length(micros: int) -> str:
    """In its two largest units, such as `4m30s`."""
    if micros < SECOND:
        return f"{micros // 1000}ms" if micros >= 1000 else "0s"
    if micros < 60 * SECOND:
        return f"{micros // 100_000 / 10:g}s"
    parts: list[str] = []
    for unit, size in _UNITS.items():
        count, micros = divmod(micros, size)
        if count or parts:
            parts.append(f"{count}{unit}" if count else "")
    return "".join(parts[:2])


def stamp(micros: int) -> str:
    return format_time(min(micros, LATEST))  # a timer may be due past the year 9999


def instant(micros: int, now: int) -> str:
    """To the second, and how far that is from `now`."""
    distance = (
        ""
        if micros == now
        else f" (in {length(micros - now)})"
        if micros > now
        else f" ({length(now - micros)} ago)"
    )
    return stamp(micros - micros % SECOND) + distance
