"""`round`, with Python's answers in both tiers. numba's own gives 2.68 for round(2.675, 2)."""

import math
from typing import Final

from baton.nodes.kernels import INT_OVERFLOW, OUT_OF_RANGE, fail, finite, kernel
from baton.nodes.registry import operator

_POWERS_OF_TEN: Final = tuple(float(10**digits) for digits in range(23))  # all that a float holds exactly
_EXACT: Final = 2.0**53


@operator("round()")
@kernel
def round_to_int(fault: list[int], a: float) -> int:
    return round(a) if -(2.0**63) <= a < 2.0**63 else fail(fault, INT_OVERFLOW)


@operator("round()")
@kernel
def round_to_digits(fault: list[int], a: float, digits: int) -> float:
    if not -22 <= digits <= 22:
        return float(fail(fault, OUT_OF_RANGE))
    scale = _POWERS_OF_TEN[abs(digits)]
    scaled = a * scale if digits >= 0 else a / scale
    if abs(scaled) >= _EXACT:
        return a
    whole = float(round(scaled))
    if abs(scaled - whole) == 0.5:
        # Scaling may have rounded onto the tie. What it lost says on which side `a` really lies.
        lost = _product_error(a, scale) if digits >= 0 else a - scaled * scale - _product_error(scaled, scale)
        if lost != 0.0:
            whole = scaled + math.copysign(0.5, lost)
    return finite(fault, math.copysign(whole / scale if digits >= 0 else whole * scale, a))


@kernel
def _product_error(a: float, b: float) -> float:
    """Exactly what rounding takes from a * b (Dekker's product)."""
    a_high, b_high = _high_half(a), _high_half(b)
    a_low, b_low = a - a_high, b - b_high
    return ((a_high * b_high - a * b) + a_high * b_low + a_low * b_high) + a_low * b_low


@kernel
def _high_half(a: float) -> float:
    stretched = a * 134217729.0  # 2**27 + 1
    return stretched - (stretched - a)
