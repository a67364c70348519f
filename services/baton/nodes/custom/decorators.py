"""`baton.node` and `baton.producer`. Each returns what it is given, which can still be called and tested."""

from collections.abc import Callable, Collection
from typing import Any, TypeVar, overload

from baton.graph.kinds import Kind
from baton.nodes import registry
from baton.nodes.custom.functions import function_kind
from baton.nodes.custom.producers import producer_kind

_F = TypeVar("_F", bound=Callable[..., Any])


@overload
def node(declared: _F, /) -> _F: ...
@overload
def node(*, name: str = "", example: str = "") -> Callable[[_F], _F]: ...
def node(declared: Any = None, /, *, name: str = "", example: str = "") -> Any:
    """Declare a `Kind`, or a function with type annotations, as a type of node.

    A function's parameters are its inputs, and those after `*` its settings. One named `state` is a
    dataclass that the function changes in place. Without it, the function is called only for new inputs.
    """
    if isinstance(declared, type) and issubclass(declared, Kind):
        return registry.node(declared)
    declare = _declaring(lambda function: function_kind(function, name or function.__name__, example))
    return declare if declared is None else declare(declared)


@overload
def producer(function: _F, /) -> _F: ...
@overload
def producer(*, name: str = "", example: str = "", secrets: Collection[str] = ()) -> Callable[[_F], _F]: ...
def producer(
    function: Any = None, /, *, name: str = "", example: str = "", secrets: Collection[str] = ()
) -> Any:
    """Declare a function that gets one message, and may be slow or `async`, as a type of producer.

    `secrets` are the settings in which `{secret.NAME}` is filled in.
    """
    declare = _declaring(
        lambda function: producer_kind(function, name or function.__name__, example, secrets)
    )
    return declare if function is None else declare(function)


def _declaring(kind_of: Callable[[Callable[..., Any]], type[Kind]]) -> Callable[[_F], _F]:
    def declare(function: _F) -> _F:
        try:
            kind = kind_of(function)
        except TypeError as error:
            raise TypeError(f"{function.__name__} cannot be a node: {error}") from None
        function.node_kind = registry.node(kind)  # type: ignore[attr-defined]
        return function

    return declare
