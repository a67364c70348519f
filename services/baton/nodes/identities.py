"""One and zero of a value's own type, for patches that work on any type. A struct type supplies its own."""

from baton.nodes.kernels import kernel
from baton.nodes.registry import operator


@operator("one()", inline="({} * 0 + 1)")
@kernel
def int_one(like: int) -> int:
    return 1


@operator("one()", inline="({} * 0.0 + 1.0)")
@kernel
def one(like: float) -> float:
    return 1.0


@operator("zero()", inline="({} * 0)")
@kernel
def int_zero(like: int) -> int:
    return 0


@operator("zero()", inline="({} * 0.0 + 0.0)")
@kernel
def zero(like: float) -> float:
    return 0.0
