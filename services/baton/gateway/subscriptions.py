"""Holds a submit's answer until its MQTT sources are subscribed, as a broker keeps nothing from before."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from functools import partial
from typing import Final, NamedTuple

from baton.compiler import Compiled
from baton.gateway.executors import Executors, can_run
from baton.gateway.listings import Changed
from baton.gateway.tasks import for_each
from baton.nodes.mqtt import MqttIn
from baton.protocol import codec
from baton.protocol.catalogue import Listing
from baton.protocol.sources import Arrival, subject_read
from baton.store import Store
from baton.store.errors import StoreError

_PATIENCE_SECONDS: Final = 5.0
_RETRY_SECONDS: Final = 0.02


class _Awaited(NamedTuple):
    listing: Listing
    subject: str
    node: str


class Subscriptions:
    def __init__(self, store: Store, executors: Executors) -> None:
        self._store, self._executors = store, executors

    async def expect(
        self, programs: Sequence[Compiled]
    ) -> Callable[[Sequence[Changed]], Awaitable[list[str]]]:
        """Before programs are stored. What it gives waits afterwards, and warns of each source that fails."""
        sources = [_subscribing(each) for each in programs]
        return partial(self._wait, sources, await self._store.feed.last_position() if any(sources) else 0)

    async def _wait(
        self, sources: list[dict[str, str]], position: int, changes: Sequence[Changed]
    ) -> list[str]:
        awaited = [
            _Awaited(after, subject_read(after.team, after.uid, subject), node)
            for nodes, (before, after) in zip(sources, changes, strict=True)
            if after is not before
            for subject, node in nodes.items()
        ]
        if not awaited:
            return []
        causes = await for_each(awaited, partial(self._cause, position, time.monotonic() + _PATIENCE_SECONDS))
        return [
            f"{each.listing.name}: '{each.node}' may miss messages until it is subscribed: {cause}"
            for each, cause in zip(awaited, causes, strict=True)
            if cause
        ]

    async def _cause(self, position: int, deadline: float, awaited: _Awaited) -> str | None:
        """None once it is subscribed. A subscriber stores how it stands after each edit."""
        while can_run(await self._executors.alive(), awaited.listing.lane):
            with suppress(StoreError, codec.MalformedError):
                if (entry := await self._store.feed.last(awaited.subject)) and entry.seq > position:
                    arrival = codec.decode(entry.data, Arrival)
                    if not arrival.opening:
                        return None if arrival.ticket else arrival.failure
            if time.monotonic() > deadline:
                return f"that was not confirmed within {_PATIENCE_SECONDS:g}s"
            await asyncio.sleep(_RETRY_SECONDS)
        return "no executor can run it"


def _subscribing(compiled: Compiled) -> dict[str, str]:
    """A node of each source, by subject."""
    nodes = compiled.program.nodes
    return {
        feed.subject: feed.node
        for feed in compiled.feeds
        if isinstance(nodes[feed.node].outline.kind, MqttIn)
    }
