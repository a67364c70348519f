"""A call for each node kind and each function of expressions. `calls.pyi` spells them out for editors."""

from collections.abc import Callable
from functools import partial
from typing import Final

from baton.graph.faults import suggest
from baton.nodes import LIBRARY
from baton.sdk.graphs.builder import Builder
from baton.sdk.graphs.signatures import function_names, python_name, type_names
from baton.sdk.graphs.wires import Node, Syntax, Wire, call


class Calls(Builder):
    def __getattr__(self, name: str) -> Callable[..., Node]:
        return self._call_of(name)

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *map(python_name, type_names())]


class Functions(Syntax):
    def __getattr__(self, name: str) -> Callable[..., Wire]:
        if f"{name}()" not in LIBRARY.operators:
            raise AttributeError(f"there is no function '{name}'{suggest(name, dir(self))}")
        return partial(call, name)

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *function_names()]


fn: Final = Functions()
