"""Makes an exception or a wrong result in another package's code an error of the node that ran it."""

import math
import re
import reprlib
from collections.abc import Callable, Mapping
from datetime import UTC, datetime
from functools import cache
from typing import Annotated, Any, Final, get_type_hints

from baton.graph import limits
from baton.graph.bulk import is_larger
from baton.graph.faults import printable
from baton.graph.halts import OverLimitError
from baton.graph.natives import native
from baton.graph.operators import signature
from baton.graph.times import EARLIEST, LATEST, to_micros
from baton.graph.types import (
    ANY,
    BOOL,
    INT,
    INT_MAX,
    INT_MIN,
    JSON,
    NUMBER,
    TEXT,
    TIME,
    Spread,
    Struct,
    Type,
    Value,
)
from baton.graph.values import a, read_value

_LONGEST_MESSAGE: Final = 500
_EXACT: Final = frozenset((float, int, bool, str, list, dict, type(None)))
# `sys.exit` in a node must not end an executor.
FAILURES: Final = (Exception, SystemExit)


class WrongResultError(Exception):
    pass


def message_of(error: BaseException) -> str:
    try:
        words = str(error)
    except Exception:
        words = ""
    if not isinstance(error, WrongResultError):
        words = f"{type(error).__name__}: {words}" if words else type(error).__name__
    # An address would differ between copies of a program, which must fail alike.
    return printable(re.sub(r" at 0x[0-9a-f]+", "", words)[:_LONGEST_MESSAGE])


def cause_of(error: BaseException) -> str:
    """Of a node's error. What another copy of the program might not meet is raised again, and halts it."""
    if isinstance(error, OverLimitError | MemoryError):
        raise error
    return message_of(error)


def checked(value: Any, of: Type) -> Value:
    """A copy of a result in the engine's own types. Raises WrongResultError."""
    if type(value) is float and of is NUMBER and math.isfinite(value):
        return value
    if isinstance(value, float) and of is NUMBER and not math.isfinite(value):
        raise WrongResultError("the result is not a finite number")
    try:
        result = _conformed(value, of)
    except (TypeError, ValueError, OverflowError, RecursionError):
        is_short = type(value) in (float, bool, str, type(None))
        gave = f"{reprlib.repr(value)}, which" if is_short else f"a value of type {type(value).__name__} that"
        raise WrongResultError(f"it gave {gave} is not {a(of)}") from None
    most = limits.TEXT_LENGTH if of is TEXT else limits.VALUE_BYTES
    if is_larger(result, most):
        raise WrongResultError(f"the result is larger than {most:,} bytes")
    return result


def _conformed(value: Any, of: Type) -> Value:
    if isinstance(of, Struct):
        fields = (
            value
            if isinstance(value, Mapping)
            else {name: getattr(value, name, ...) for name, _ in of.fields}
        )
        return {
            name: None if (item := fields.get(name)) is None else _conformed(item, each)
            for name, each in of.fields
        }
    if of in (JSON, ANY):
        return read_value(_as_json(value), JSON)
    if of == TIME and isinstance(value, datetime):
        value = to_micros(native(value if value.tzinfo else value.replace(tzinfo=UTC)))
    value = _exact(value)
    if isinstance(of, Spread):
        if type(value) is list:
            return [_conformed(item, of.item) for item in value]
    elif of == NUMBER and type(value) in (float, int) and math.isfinite(value):
        return float(value)
    elif type(value) is int:
        if (of == INT and INT_MIN <= value <= INT_MAX) or (of == TIME and EARLIEST <= value <= LATEST):
            return value
    elif (of, type(value)) in ((BOOL, bool), (TEXT, str)):
        return value
    raise TypeError


def _as_json(value: Any) -> Value:
    value = _exact(value)
    if type(value) is list:
        return [_as_json(item) for item in value]
    if type(value) is dict:
        return {_conformed(key, TEXT): _as_json(item) for key, item in value.items()}
    if type(value) not in _EXACT:
        raise TypeError
    return value


def _exact(value: Any) -> Any:
    if isinstance(value, str):
        return str.encode(value).decode()  # half a surrogate pair could not be stored
    if type(value) in _EXACT:
        return value
    if isinstance(value, tuple | list):
        return list(value)
    return dict(value) if isinstance(value, Mapping) else native(value)


def hint_for(of: Type, *, optional: bool = False) -> Any:
    """The annotation from which a step's signature reads this type."""
    return Annotated[object, of] | None if optional else Annotated[object, of]


@cache
def guarded(function: Callable[..., Any]) -> Callable[..., Any]:
    """A step or an operator that never raises."""
    declared, hints = signature(function), get_type_hints(function, include_extras=True)
    has_fault = "fault" in declared.buffers
    at = declared.buffers.index("fault") if has_fault else 0

    def guard(*arguments: Any) -> Value:
        fault = arguments[at]
        if fault[0]:  # its arguments are made up
            return None
        try:
            result = function(*(arguments if has_fault else arguments[1:]))
            if fault[0] or (result is None and declared.optional):
                return None
            return checked(result, declared.result)
        except FAILURES as error:
            cause = cause_of(error)
            fault[0] = fault[0] or cause
            return None

    guard.__name__, guard.__module__ = function.__name__, function.__module__
    guard.__annotations__ = (
        ({} if has_fault else {"fault": list[int]}) | hints | {"return": hints["return"] | None}
    )
    return guard


def is_own(declared: Any) -> bool:
    """Whether a class or function is Baton's."""
    return is_own_module(str(getattr(declared, "__module__", "")))


def is_own_module(name: str) -> bool:
    return name.startswith(__name__.removesuffix("nodes.custom.guards"))
