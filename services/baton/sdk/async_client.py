"""The client for asyncio. Each call is `Client`'s, on a thread, so that retries and resuming exist once."""

import asyncio
from collections.abc import AsyncIterator, Callable, Coroutine
from functools import partial, wraps
from pathlib import Path
from typing import Any, Concatenate, ParamSpec, Self, TypeVar

from baton.delivery.threads import off_loop
from baton.sdk.client import Client
from baton.sdk.outputs import Output
from baton.sdk.watches import Watch, decoded
from baton.v1 import baton_pb2 as pb

_P = ParamSpec("_P")
_T = TypeVar("_T")
_R = TypeVar("_R")


class AsyncWatch:
    """A `Watch` for `async for`. A wait that is cancelled or times out loses no output."""

    def __init__(self, watch: Watch) -> None:
        self._watch = watch
        self._waiting: asyncio.Future[bool] | None = None

    def __aiter__(self) -> Self:
        return self

    async def __anext__(self) -> pb.Output:
        if self._waiting or not self._watch.is_ready:
            waiting = self._waiting = self._waiting or asyncio.create_task(off_loop(self._watch.wait))
            await asyncio.wait([waiting])
            self._waiting = None
            if not waiting.result():
                raise StopAsyncIteration
        if (output := next(self._watch, None)) is None:
            raise StopAsyncIteration
        return output

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        self.close()

    def __del__(self) -> None:
        self.close()

    def decoded(self) -> AsyncIterator[Output]:
        return _Decoded(self)

    def close(self) -> None:
        self._watch.close()


class _Decoded(AsyncIterator[Output]):
    """Not a generator, which a cancelled wait would end."""

    def __init__(self, watch: AsyncWatch) -> None:
        self._watch = watch

    async def __anext__(self) -> Output:
        return decoded(await anext(self._watch))


def _awaitable(
    method: Callable[Concatenate[Client, _P], _T], then: Callable[[_T], _R]
) -> Callable[Concatenate["AsyncClient", _P], Coroutine[Any, Any, _R]]:
    @wraps(method)
    async def call(self: "AsyncClient", /, *given: _P.args, **named: _P.kwargs) -> _R:
        loop = asyncio.get_running_loop()
        for name in named.keys() & {"on_break", "progress"}:  # the callbacks that the thread would call
            named[name] = named[name] and partial(loop.call_soon_threadsafe, named[name])  # type: ignore[arg-type]
        return then(await off_loop(partial(method, self.blocking, *given, **named)))

    return call


def _twin(
    method: Callable[Concatenate[Client, _P], _T],
) -> Callable[Concatenate["AsyncClient", _P], Coroutine[Any, Any, _T]]:
    return _awaitable(method, lambda result: result)


class AsyncClient:
    """`async with AsyncClient("127.0.0.1:7400", token) as client`. It has the methods of `Client`.

    A change that has been sent goes on if its caller is cancelled.
    """

    def __init__(self, server: str, token: str, *, ca: Path | None = None, insecure: bool = False) -> None:
        self.blocking = Client(server, token, ca=ca, insecure=insecure)

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    close = _twin(Client.close)
    submit = _twin(Client.submit)
    get = _twin(Client.get)
    list = _twin(Client.list)
    pause = _twin(Client.pause)
    resume = _twin(Client.resume)
    remove = _twin(Client.remove)
    fleet_status = _twin(Client.fleet_status)
    accept_release = _twin(Client.accept_release)
    finalize = _twin(Client.finalize)
    retention = _twin(Client.retention)
    set_retention = _twin(Client.set_retention)
    readers = _twin(Client.readers)
    deliveries = _twin(Client.deliveries)
    dead_letters = _twin(Client.dead_letters)
    retry_dead_letters = _twin(Client.retry_dead_letters)
    drop_dead_letters = _twin(Client.drop_dead_letters)
    set_secret = _twin(Client.set_secret)
    secrets = _twin(Client.secrets)
    remove_secret = _twin(Client.remove_secret)
    push = _twin(Client.push)
    watch = _awaitable(Client.watch, AsyncWatch)
