"""Readers for settings: each takes what the user wrote and gives its value, or raises ValueError."""

import re
from collections.abc import Callable
from typing import Final

from baton.graph import limits
from baton.graph.faults import listed, suggest
from baton.graph.times import format_duration, parse_duration
from baton.graph.types import Value

Reader = Callable[[Value], Value]

_SUBJECT: Final = re.compile(r"[^\s.*>\x00-\x1f\x7f]+(\.[^\s.*>\x00-\x1f\x7f]+)*")


def flag(raw: Value) -> bool:
    if not isinstance(raw, bool):
        raise ValueError("it must be true or false")
    return raw


def text(raw: Value) -> str:
    if type(raw) not in (str, int) or raw == "":
        raise ValueError("it must be a text")
    return str(raw)


def anything(raw: Value) -> Value:
    return raw


def count(most: int, least: int = 1) -> Reader:
    def read(raw: Value) -> int:
        if type(raw) not in (int, float) or not least <= raw <= most or raw != int(raw):
            raise ValueError(f"it must be a whole number from {least} to {most:,}")
        return int(raw)

    return read


def percent(raw: Value) -> float:
    if type(raw) not in (int, float) or not 0 <= raw <= 100:
        raise ValueError("it must be a number from 0 to 100")
    return float(raw)


def duration(raw: Value) -> int:
    if type(raw) is int and raw == 0:
        return 0
    micros = parse_duration(raw if isinstance(raw, str) else "")
    if micros > limits.LONGEST_DURATION:
        raise ValueError("it must be at most 100 years")
    return micros


def period(raw: Value) -> int:
    """A duration after which something happens again."""
    micros = duration(raw)
    if micros < limits.SHORTEST_PERIOD:
        raise ValueError(f"it must be at least {format_duration(limits.SHORTEST_PERIOD)}")
    return micros


def one_of(*choices: str) -> Reader:
    def read(raw: Value) -> str:
        if raw not in choices:
            raise ValueError(f"it must be {listed(choices, 'or')}{suggest(raw, choices)}")
        return str(raw)

    return read


def subject(raw: Value) -> str:
    name = text(raw)
    if not _SUBJECT.fullmatch(name) or len(name.encode()) > limits.SUBJECT_LENGTH:
        raise ValueError(
            "a subject is words joined by dots, such as prices.acme, with no space, * or >, "
            f"and at most {limits.SUBJECT_LENGTH} bytes long"
        )
    return name
