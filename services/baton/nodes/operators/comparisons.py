"""Comparisons and the other operators that cannot fail, and mean the same in Python and in numba."""

import operator as python
from collections.abc import Callable
from typing import Any, Final

from baton.graph.operators import Overload
from baton.graph.types import ANY, BOOL, INT, NUMBER, TEXT, TIME, Type
from baton.nodes.registry import offer

_ORDERED: Final = (INT, NUMBER, TIME, TEXT)


def _offer(name: str, function: Callable[..., Any], inline: str, *types: Type, whole: bool = False) -> None:
    strict = (False,) * (len(types) - 1)
    offer(name, Overload(function, types[:-1], types[-1], lenient=strict, inline=inline, whole=whole))


for _of in _ORDERED:
    for _name, _function in {"<": python.lt, "<=": python.le, ">": python.gt, ">=": python.ge}.items():
        _offer(_name, _function, f"({{}} {_name} {{}})", _of, _of, BOOL)
    _offer("min()", min, "min({}, {})", _of, _of, _of)
    _offer("max()", max, "max({}, {})", _of, _of, _of)

for _of in (BOOL, INT):
    for _name, _function in {"&": python.and_, "|": python.or_, "^": python.xor}.items():
        _offer(_name, _function, f"({{}} {_name} {{}})", _of, _of, _of)

_offer("==", python.eq, "({} == {})", ANY, ANY, BOOL)
_offer("!=", python.ne, "({} != {})", ANY, ANY, BOOL)
_offer("differs", python.ne, "({} != {})", ANY, ANY, BOOL, whole=True)
_offer("not", python.not_, "(not {})", BOOL, BOOL)
