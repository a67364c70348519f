"""One and zero of a value's own type, for patches that work on any type. A struct type supplies its own."""

from baton.nodes.kernels import kernel
from baton.nodes.registry import operator


@operator("one()")
@kernel
def int_one(like: int) -> int:
    return 1


@operator("one()")
@kernel
def one(like: float) -> float:
    return 1.0


@operator("zero()")
@kernel
def int_zero(like: int) -> int:
    return 0


@operator("zero()")
@kernel
def zero(like: float) -> float:
    return 0.0
