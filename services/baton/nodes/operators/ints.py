"""Exact 64-bit arithmetic. Overflow is foreseen, since Python's ints would grow where numba's wrap."""

from baton.graph.types import INT_MAX, INT_MIN
from baton.nodes.kernels import DIVISION_BY_ZERO, INT_OVERFLOW, OUT_OF_RANGE, fail, kernel
from baton.nodes.registry import operator


@operator("+")
@kernel
def add_ints(fault: list[int], a: int, b: int) -> int:
    if (b > 0 and a > INT_MAX - b) or (b < 0 and a < INT_MIN - b):
        return fail(fault, INT_OVERFLOW)
    return a + b


@operator("-")
@kernel
def subtract_ints(fault: list[int], a: int, b: int) -> int:
    if (b < 0 and a > INT_MAX + b) or (b > 0 and a < INT_MIN + b):
        return fail(fault, INT_OVERFLOW)
    return a - b


@operator("*")
@kernel
def multiply_ints(fault: list[int], a: int, b: int) -> int:
    if abs(float(a) * float(b)) < 9e18:
        return a * b
    low, high = min(a, b), max(a, b)
    if low > 0:
        fits = low <= INT_MAX // high
    elif high < 0:
        fits = low > INT_MIN and -high <= INT_MAX // -low
    else:
        fits = low >= INT_MIN // high + (INT_MIN % high != 0)
    return a * b if fits else fail(fault, INT_OVERFLOW)


@operator("//")
@kernel
def floor_divide_ints(fault: list[int], a: int, b: int) -> int:
    if b == 0:
        return fail(fault, DIVISION_BY_ZERO)
    return negate_int(fault, a) if b == -1 else a // b


@operator("%")
@kernel
def modulo_ints(fault: list[int], a: int, b: int) -> int:
    if b == 0:
        return fail(fault, DIVISION_BY_ZERO)
    return 0 if b == -1 else a % b


@operator("-")
@kernel
def negate_int(fault: list[int], a: int) -> int:
    return fail(fault, INT_OVERFLOW) if a == INT_MIN else -a


@operator("+", inline="{}")
@operator("round()", inline="{}")
@kernel
def same_int(a: int) -> int:
    return a


@operator("abs()")
@kernel
def abs_int(fault: list[int], a: int) -> int:
    return negate_int(fault, a) if a < 0 else a


@operator("<<")
@kernel
def shift_left(fault: list[int], a: int, bits: int) -> int:
    if bits < 0:
        return fail(fault, OUT_OF_RANGE)
    if a == 0:
        return 0
    if bits > 63 or not INT_MIN >> bits <= a <= INT_MAX >> bits:
        return fail(fault, INT_OVERFLOW)
    return a << bits


@operator(">>")
@kernel
def shift_right(fault: list[int], a: int, bits: int) -> int:
    return fail(fault, OUT_OF_RANGE) if bits < 0 else a >> min(bits, 63)


@operator("~")
@kernel
def invert(a: int) -> int:
    return ~a
