"""Slices of spreads and texts, and what reads a JSON value as a type."""

from collections.abc import Callable
from typing import Any, Final

from baton.graph.operators import Overload
from baton.graph.terms import OPEN_END
from baton.graph.types import ANY, INT, JSON, NUMBER, SCALARS, TEXT, Scalar, Spread, Value
from baton.graph.values import UnreadableError, read_value
from baton.nodes.kernels import INT_OVERFLOW, OUT_OF_RANGE, fail, kernel
from baton.nodes.registry import offer, operator

_INT_END: Final = 2.0**63


@operator("[:]", TEXT, INT, INT, INT, TEXT, whole=True)
@operator("[:]", Spread(ANY), INT, INT, INT, Spread(ANY), whole=True)
def sliced(fault: list[int], items: Any, start: int, stop: int, step: int) -> Any:
    if step == 0:
        fail(fault, OUT_OF_RANGE)
        return items
    return items[None if start == OPEN_END else start : None if stop == OPEN_END else stop : step]


@operator("int()")
@kernel
def truncated(fault: list[int], a: float) -> int:
    return int(a) if -_INT_END <= a < _INT_END else fail(fault, INT_OVERFLOW)


def _reader(of: Scalar) -> Callable[[list[Any], Value], Value]:
    def read_json(fault: list[Any], value: Value) -> Value:
        if value is None:  # a null among the items of a spread
            return None
        if of == INT and type(value) is float:
            return truncated(fault, value)
        try:
            return read_value(value, of)
        except UnreadableError as error:
            fault[0] = fault[0] or str(error)
            return None

    return read_json


for _of in SCALARS.values():
    if _of != JSON:
        offer(f"{_of}()", Overload(_reader(_of), (JSON,), _of, ("fault",), lenient=(False,), optional=True))

offer("int()", Overload(int, (INT,), INT, lenient=(False,), inline="{}"))
offer("number()", Overload(float, (NUMBER,), NUMBER, lenient=(False,), inline="{}"))
