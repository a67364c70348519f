"""When the feed's messages were stored, for many readers' positions and with few look-ups."""

import asyncio
from collections.abc import Iterable
from typing import Final

from baton.graph.times import SECOND
from baton.store.span import Span

_PARTS_OF_AN_AGE: Final = 20


async def stamps_after(feed: Span, positions: Iterable[int], now: int) -> dict[int, int]:
    """The stamp of the next message after each position, or one that is up to 5% or a second older."""
    order, stamps = sorted(set(positions)), dict[int, int]()

    async def look_up(after: int) -> None:
        entry = await feed.next(after)
        stamps[after] = entry.stamp if entry else now

    async def fill(run: list[int]) -> None:
        """Its ends are known, and stamps rise with positions."""
        earliest, latest = stamps[run[0]], stamps[run[-1]]
        if len(run) > 2 and latest - earliest > max(SECOND, (now - latest) // _PARTS_OF_AN_AGE):
            middle = len(run) // 2
            await look_up(run[middle])
            await asyncio.gather(fill(run[: middle + 1]), fill(run[middle:]))
        else:
            stamps.update(dict.fromkeys(run[1:-1], earliest))

    if order:
        await asyncio.gather(*map(look_up, {order[0], order[-1]}))
        await fill(order)
    return stamps
