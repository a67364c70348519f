"""Arithmetic on finite floats."""

import math
from typing import Final

from baton.nodes.kernels import DIVISION_BY_ZERO, NOT_FINITE, fail, finite, kernel
from baton.nodes.registry import operator

_LARGEST_EXPONENT: Final = 709.782712893384


@operator("+")
@kernel
def add(fault: list[int], a: float, b: float) -> float:
    return finite(fault, a + b)


@operator("-")
@kernel
def subtract(fault: list[int], a: float, b: float) -> float:
    return finite(fault, a - b)


@operator("*")
@kernel
def multiply(fault: list[int], a: float, b: float) -> float:
    return finite(fault, a * b)


@operator("/")
@kernel
def divide(fault: list[int], a: float, b: float) -> float:
    return float(fail(fault, DIVISION_BY_ZERO)) if b == 0.0 else finite(fault, a / b)


@operator("//")
@kernel
def floor_divide(fault: list[int], a: float, b: float) -> float:
    return float(fail(fault, DIVISION_BY_ZERO)) if b == 0.0 else finite(fault, a // b)


@operator("%")
@kernel
def modulo(fault: list[int], a: float, b: float) -> float:
    return float(fail(fault, DIVISION_BY_ZERO)) if b == 0.0 else a % b


@operator("**")
@kernel
def power(fault: list[int], a: float, b: float) -> float:
    if a == 0.0 and b < 0.0:
        return float(fail(fault, DIVISION_BY_ZERO))
    try:
        result = math.pow(a, b)
    except Exception:  # Python raises where numba gives NaN or infinity; numba catches nothing narrower
        result = math.nan
    return finite(fault, result)


@operator("-")
@kernel
def negate(a: float) -> float:
    return -a


@operator("+", inline="{}")
@kernel
def same(a: float) -> float:
    return a


@operator("abs()")
@kernel
def absolute(a: float) -> float:
    return abs(a)


@operator("sqrt()")
@kernel
def square_root(fault: list[int], a: float) -> float:
    return float(fail(fault, NOT_FINITE)) if a < 0.0 else math.sqrt(a)


@operator("log()")
@kernel
def logarithm(fault: list[int], a: float) -> float:
    return float(fail(fault, NOT_FINITE)) if a <= 0.0 else math.log(a)


@operator("log()")
@kernel
def logarithm_to_base(fault: list[int], a: float, base: float) -> float:
    return divide(fault, logarithm(fault, a), logarithm(fault, base))


@operator("exp()")
@kernel
def exponential(fault: list[int], a: float) -> float:
    return float(fail(fault, NOT_FINITE)) if a > _LARGEST_EXPONENT else math.exp(a)
