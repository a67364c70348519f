"""Reads a Python value as a tick, as the fleet would read the message that holds it."""

import math
from datetime import date, datetime
from decimal import Decimal
from typing import Any, Final

from baton.graph.natives import native
from baton.graph.times import EARLIEST, LATEST, to_micros
from baton.graph.types import JSON, NUMBER, TEXT, TIME, Scalar, Value
from baton.graph.values import UnreadableError, read_value

_PLAIN: Final = frozenset((float, int, bool, str, type(None)))


def plain_value(cell: Any) -> Value:
    """As a message would hold it. NaN and its kin are no value."""
    if type(cell) in _PLAIN:
        return None if cell != cell else cell
    if type(cell).__name__ in ("NAType", "NaTType"):
        return None
    if isinstance(cell, dict):
        return {str(key): plain_value(item) for key, item in cell.items()}
    if isinstance(cell, list | tuple):
        return [plain_value(item) for item in cell]
    if isinstance(cell, date):
        return cell.isoformat()
    if isinstance(cell, Decimal):
        return None if cell.is_nan() else str(cell)
    try:
        return plain_value(native(cell))
    except (TypeError, RecursionError):
        raise UnreadableError(f"a {type(cell).__name__} cannot be a tick") from None


def read_tick(cell: Any, of: Scalar) -> Value:
    if of is NUMBER and type(cell) is float and math.isfinite(cell):
        return cell
    if (
        of is TIME
        and type(cell) is datetime
        and cell.tzinfo
        and EARLIEST <= (time := to_micros(cell)) <= LATEST
    ):
        return time
    value = plain_value(cell)
    if value is None or (of not in (TEXT, JSON) and value in ("", "NaN", "nan")):
        return None
    return read_value(value, of)
