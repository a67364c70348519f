"""What a group of client methods builds on. Each is written once, blocking, and has a twin to await."""

import asyncio
from collections.abc import Callable, Coroutine, Iterable
from functools import partial, wraps
from typing import Any, Concatenate, Final, ParamSpec, TypeVar

import grpc

from baton.delivery.threads import off_loop

_P = ParamSpec("_P")
_T = TypeVar("_T")
_R = TypeVar("_R")
_G = TypeVar("_G", bound="Group")
_CALLBACKS: Final = frozenset({"on_break", "progress"})


class Group:
    """A base of `Client`, which supplies these."""

    _channel: grpc.Channel
    _metadata: tuple[tuple[str, str], ...]

    def _call(
        self,
        method: Callable[[_R, float, Any], _T],
        request: _R,
        *,
        seconds: float = ...,
        once: bool = False,
    ) -> _T:
        raise NotImplementedError

    def _gather(
        self, method: Callable[[_R, float, Any], Iterable[_T]], request: _R, *, seconds: float
    ) -> list[_T]:
        """Every response of a streaming call, which starts afresh if it breaks."""
        return self._call(lambda *arguments: list(method(*arguments)), request, seconds=seconds)


class AsyncGroup:
    """A base of `AsyncClient`."""

    blocking: Any


def awaitable(
    method: Callable[Concatenate[_G, _P], _T], then: Callable[[_T], _R]
) -> Callable[Concatenate[AsyncGroup, _P], Coroutine[Any, Any, _R]]:
    """Runs `method` on a thread, and its callbacks and `then` on the loop."""

    @wraps(method)
    async def call(self: AsyncGroup, /, *given: _P.args, **named: _P.kwargs) -> _R:
        loop = asyncio.get_running_loop()
        for name in named.keys() & _CALLBACKS:
            named[name] = named[name] and partial(loop.call_soon_threadsafe, named[name])  # type: ignore[arg-type]
        return then(await off_loop(partial(method, self.blocking, *given, **named)))

    return call


def twin(
    method: Callable[Concatenate[_G, _P], _T],
) -> Callable[Concatenate[AsyncGroup, _P], Coroutine[Any, Any, _T]]:
    return awaitable(method, lambda result: result)
