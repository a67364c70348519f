"""Reads stretches of the feed, by subject."""

import asyncio
from bisect import bisect_right
from collections.abc import AsyncGenerator, AsyncIterator, Collection
from contextlib import AsyncExitStack, aclosing
from itertools import chain
from operator import attrgetter
from typing import Final

from baton.graph.wildcards import is_pattern
from baton.protocol.entries import Entry
from baton.protocol.routes import routes
from baton.store import Store
from baton.store.connection import translated

_MOST_CONSUMERS: Final = 32  # for more subjects than this, it is cheaper to read all and sift
_DEEP_BYTES: Final = 48 * 2**20  # from both ends of the feed; see store/fetching.py
_PATIENCE_SECONDS: Final = 30.0
_position: Final = attrgetter("seq")


def index_after(entries: list[Entry], position: int) -> int:
    return bisect_right(entries, position, key=_position)


async def entries(
    store: Store, subjects: Collection[str], after: int, through: int
) -> AsyncGenerator[list[Entry], None]:
    """In order, in batches that are never empty. Subjects may hold wildcards. Close it, with `aclosing`.

    What has left the feed is passed over in silence, so compare `after` with its first position afterwards.
    """
    if after >= through:
        return
    wanted = sorted(set(subjects))
    sifted = None
    if len(wanted) > _MOST_CONSUMERS:
        sifted = routes({each: [each] for each in wanted}, list(filter(is_pattern, wanted)))
    async with AsyncExitStack() as stack:
        sources: list[AsyncIterator[list[Entry]]] = []
        feed = await store.feed.extent()
        is_deep = min(after - feed.first, feed.last - after) * feed.size > _DEEP_BYTES * feed.messages
        # A consumer with several filters costs the server a hundred times as much for each message.
        for subject in wanted if sifted is None else [None]:
            if subject and is_deep:
                sources.append(
                    await stack.enter_async_context(aclosing(store.feed.fetch(subject, after, through)))
                )
                continue
            reader = await stack.enter_async_context(store.feed.rationed_reader(after, subject))
            sources.append(reader.read_through(through))
        async for batch in await stack.enter_async_context(aclosing(_merged(sources))):
            if found := batch if sifted is None else [each for each in batch if each.subject in sifted]:
                yield found


async def _merged(sources: list[AsyncIterator[list[Entry]]]) -> AsyncGenerator[list[Entry], None]:
    held: dict[AsyncIterator[list[Entry]], list[Entry]] = {source: [] for source in sources}
    while True:
        for source in list(held):
            while source in held and not held[source]:
                with translated():
                    async with asyncio.timeout(_PATIENCE_SECONDS):
                        batch = await anext(source, None)
                if batch is None:
                    del held[source]
                else:
                    held[source] = batch
        if not held:
            return
        known = min(batch[-1].seq for batch in held.values())
        parts = []
        for source, batch in held.items():
            if cut := index_after(batch, known):
                parts.append(batch[:cut])
                held[source] = batch[cut:]
        if len(parts) == 1:
            yield parts[0]
        else:  # wildcards may overlap
            yield sorted({each.seq: each for each in chain(*parts)}.values(), key=_position)


async def position_at(store: Store, stamp: int) -> int:
    """The messages after this position were stored at that time or later."""
    extent = await store.feed.extent()
    return await store.feed.span.aged_through(extent, extent.now - stamp)
