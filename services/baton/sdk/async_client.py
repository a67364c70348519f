"""The client for asyncio. Each call is `Client`'s, on a thread, so that retries and resuming exist once."""

import asyncio
from collections.abc import AsyncIterator
from pathlib import Path
from typing import Self

from baton.delivery.threads import off_loop
from baton.sdk.client import Client
from baton.sdk.comparisons import AsyncComparisonCalls
from baton.sdk.deliveries import AsyncDeliveryCalls
from baton.sdk.edits import AsyncEditCalls
from baton.sdk.explaining import AsyncExplainCalls
from baton.sdk.groups import awaitable, twin
from baton.sdk.history import AsyncHistoryCalls
from baton.sdk.outputs import Output
from baton.sdk.revisions import AsyncRevisionCalls
from baton.sdk.watches import Watch, decoded
from baton.v1 import baton_pb2 as pb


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


class AsyncClient(
    AsyncDeliveryCalls,
    AsyncEditCalls,
    AsyncRevisionCalls,
    AsyncExplainCalls,
    AsyncComparisonCalls,
    AsyncHistoryCalls,
):
    """`async with AsyncClient("127.0.0.1:7400", token) as client`. It has the methods of `Client`.

    A change that has been sent goes on if its caller is cancelled.
    """

    def __init__(self, server: str, token: str, *, ca: Path | None = None, insecure: bool = False) -> None:
        self.blocking: Client = Client(server, token, ca=ca, insecure=insecure)

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    close = twin(Client.close)
    submit = twin(Client.submit)
    get = twin(Client.get)
    list = twin(Client.list)
    pause = twin(Client.pause)
    resume = twin(Client.resume)
    remove = twin(Client.remove)
    fleet_status = twin(Client.fleet_status)
    accept_release = twin(Client.accept_release)
    finalize = twin(Client.finalize)
    retention = twin(Client.retention)
    set_retention = twin(Client.set_retention)
    readers = twin(Client.readers)
    push = twin(Client.push)
    watch = awaitable(Client.watch, AsyncWatch)
