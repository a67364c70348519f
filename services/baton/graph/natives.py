"""Turns the scalars and arrays of numpy, pandas and polars into Python's own, without importing them."""

from datetime import datetime, timedelta
from typing import Any


def native(value: Any) -> Any:
    """Raises TypeError for a value that is of no such library."""
    if isinstance(value, datetime):
        return datetime.combine(value.date(), value.timetz())
    if isinstance(value, timedelta):
        return timedelta(value.days, value.seconds, value.microseconds)
    if getattr(getattr(value, "dtype", None), "kind", "") in ("M", "m") and hasattr(value, "tobytes"):
        value = value.astype(f"{value.dtype.kind}8[us]")  # numpy makes plain ints of nanoseconds
    for method in ("tolist", "to_list"):
        if hasattr(value, method):
            return getattr(value, method)()
    raise TypeError(f"a {type(value).__name__} is not a number, bool, text, list or dict")
