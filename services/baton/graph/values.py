"""Reads a JSON value, or a file's cell, as one of the scalar types."""

import math
import re
import reprlib
from collections.abc import Callable
from decimal import Decimal
from typing import Final

from baton.graph import limits
from baton.graph.times import EARLIEST, LATEST, SECOND, parse_time
from baton.graph.types import BOOL, INT, INT_MAX, INT_MIN, JSON, NUMBER, TEXT, TIME, Scalar, Type, Value

_DECIMAL: Final = re.compile(r"\s*[-+]?([0-9]+(\.[0-9]*)?|\.[0-9]+)([eE][-+]?[0-9]{1,4})?\s*")
_TRUTH: Final = {"true": True, "false": False, "1": True, "0": False, "on": True, "off": False}


class UnreadableError(ValueError):
    """A value that is not of the type asked for."""


def read_value(raw: Value, of: Scalar) -> Value:
    """`raw` as an `of`. Text is read by what it says, so "21.5" is a number."""
    try:
        return _READERS[of.name](raw)
    except (ValueError, OverflowError, KeyError):
        raise UnreadableError(f"{reprlib.repr(raw)} is not {a(of)}") from None


def a(of: Type) -> str:
    """A type's name for use in a sentence."""
    name = str(of)
    if of in (TEXT, JSON):
        return name
    return f"a struct {name}" if name[0] == "{" else f"an {name}" if of == INT else f"a {name}"


def _require(condition: object) -> None:
    if not condition:
        raise ValueError


def _is_numeric(raw: Value) -> bool:
    return type(raw) in (float, int) or (type(raw) is str and _DECIMAL.fullmatch(raw) is not None)


def _number(raw: Value) -> float:
    _require(_is_numeric(raw) and math.isfinite(float(raw)))
    return float(raw)


def _int(raw: Value) -> int:
    # A float past 2**53 has already lost digits.
    _require(_is_numeric(raw) and (type(raw) is not float or abs(raw) <= 2**53))
    exact = Decimal(raw) if type(raw) is str else raw
    _require(INT_MIN <= exact <= INT_MAX and exact == int(exact))
    return int(exact)


def _bool(raw: Value) -> bool:
    _require(type(raw) in (str, int, bool))
    return _TRUTH[str(raw).strip().lower()]


def _text(raw: Value) -> str:
    _require(type(raw) in (str, int, float, bool))
    return str(raw).lower() if type(raw) is bool else str(raw)


def _time(raw: Value) -> int:
    if _is_numeric(raw):
        _require(abs(float(raw)) < LATEST)  # rounding a million digits would take minutes
        micros = round(Decimal(str(raw)) * SECOND)
    else:
        _require(type(raw) is str)
        micros = parse_time(raw.strip())
    _require(EARLIEST <= micros <= LATEST)
    return micros


def _json(raw: Value, nesting: int = 0) -> Value:
    _require(nesting <= limits.NESTING)
    if isinstance(raw, dict | list):
        for item in raw.values() if isinstance(raw, dict) else raw:
            _json(item, nesting + 1)
    elif type(raw) is float:
        _require(math.isfinite(raw))
    elif type(raw) is int:
        _require(INT_MIN <= raw < 2**64)  # what a checkpoint can hold
    return raw


_READERS: Final[dict[str, Callable[[Value], Value]]] = {
    NUMBER.name: _number,
    INT.name: _int,
    BOOL.name: _bool,
    TEXT.name: _text,
    TIME.name: _time,
    JSON.name: _json,
}
