"""When the feed's messages were stored, for many readers' positions and with few look-ups."""

import asyncio
from collections.abc import Iterable
from typing import Final

from baton.graph.times import SECOND
from baton.protocol import subjects
from baton.store import Store

_PARTS_OF_AN_AGE: Final = 20


async def stamps_after(store: Store, positions: Iterable[int], now: int) -> dict[int, int]:
    """The stamp of the next message after each position, or one that is up to 5% or a second older."""
    order, stamps = sorted(set(positions)), dict[int, int]()

    async def look_up(after: int) -> None:
        entry = await store._connection.get(subjects.FEED_STREAM, seq=after + 1, next_by_subj=">")
        stamps[after] = entry.stamp if entry else now

    async def fill(span: list[int]) -> None:
        """Its ends are known, and stamps rise with positions."""
        earliest, latest = stamps[span[0]], stamps[span[-1]]
        if len(span) > 2 and latest - earliest > max(SECOND, (now - latest) // _PARTS_OF_AN_AGE):
            middle = len(span) // 2
            await look_up(span[middle])
            await asyncio.gather(fill(span[: middle + 1]), fill(span[middle:]))
        else:
            stamps.update(dict.fromkeys(span[1:-1], earliest))

    if order:
        await asyncio.gather(*map(look_up, {order[0], order[-1]}))
        await fill(order)
    return stamps
