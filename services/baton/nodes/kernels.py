"""Kernels: plain functions in the subset of Python that numba compiles, to the same bits.

A kernel takes single values and its node's slices, calls only kernels and `math`, and builds no list.
It never raises. It notes an error in the one-int `fault` cell and returns any value of its type; the
generated code looks at the cell after each node.
"""

import math
from collections.abc import Callable
from typing import Any, Final, TypeVar

from baton.graph import limits

_F = TypeVar("_F", bound=Callable[..., Any])

KERNELS: Final[list[Callable[..., Any]]] = []

DIVISION_BY_ZERO: Final = 1
NOT_FINITE: Final = 2
INT_OVERFLOW: Final = 3
NO_SUCH_CASE: Final = 4
NO_SUCH_ITEM: Final = 5
EMPTY_SPREAD: Final = 6
OUT_OF_RANGE: Final = 7
WINDOW_FULL: Final = 8
TEXT_TOO_LONG: Final = 9
OUTPUT_TOO_LARGE: Final = 10
VALUE_TOO_LARGE: Final = 11
PAST_SHARE: Final = 12
UNEQUAL_LENGTHS: Final = 13
NO_SUCH_ZONE: Final = 14


class _Causes(dict[int | str, str]):
    def __missing__(self, message: int | str) -> str:
        """A custom node puts its own message in the fault cell."""
        return str(message)


_CODED: Final[dict[int | str, str]] = {
    DIVISION_BY_ZERO: "division by zero",
    NOT_FINITE: "the result is not a finite number",
    INT_OVERFLOW: "int overflow",
    NO_SUCH_CASE: "the case is out of range",
    NO_SUCH_ITEM: "the index is out of range",
    EMPTY_SPREAD: "the spread is empty",
    OUT_OF_RANGE: "an argument is out of range",
    WINDOW_FULL: f"the window would hold more than {limits.WINDOW:,} values",
    TEXT_TOO_LONG: f"the text is longer than {limits.TEXT_LENGTH:,} characters",
    OUTPUT_TOO_LARGE: f"the output is larger than {limits.OUTPUT_BYTES:,} bytes",
    VALUE_TOO_LARGE: (
        f"the value would hold more than {limits.BROADCAST_VALUES:,} items or {limits.VALUE_BYTES >> 20} MiB"
    ),
    PAST_SHARE: f"the value is larger than the node's share of the program's {limits.STATE_BYTES >> 20} MiB",
    UNEQUAL_LENGTHS: "the spread and its keys differ in length",
    NO_SUCH_ZONE: "there is no such zone; one is named like Europe/Berlin",
}
CAUSES: Final = _Causes(_CODED)


def kernel(function: _F) -> _F:
    """Promise that numba can compile this function. It is returned as it is."""
    KERNELS.append(function)
    return function


@kernel
def fail(fault: list[int], code: int) -> int:
    if fault[0] == 0:  # what follows a node's first error is computed from a made-up value
        fault[0] = code
    return 0


@kernel
def finite(fault: list[int], x: float) -> float:
    return x if math.isfinite(x) else float(fail(fault, NOT_FINITE))


@kernel
def rounded_off(a: float, b: float, total: float) -> float:
    """Exactly what rounding took from `total`, which is a + b."""
    return (a - total) + b if abs(a) >= abs(b) else (b - total) + a


@kernel
def as_number(whole: int) -> float:
    """In native code this stands for `float`, which numba does not apply to a port that may be absent."""
    return float(whole)
