"""Goes through a range of a program's cycles: forwards, or from the newest back, a stretch at a time."""

from collections.abc import Awaitable, Callable
from functools import partial
from typing import Final, NamedTuple

from baton.graph.times import NEVER
from baton.history.errors import HistoryError
from baton.history.past import Past
from baton.history.replay import Replay, Start
from baton.history.summaries import Query, Summariser, Summary
from baton.protocol.waypoints import Waypoint

MOST_NEWEST: Final = 10_000
_MOST_HELD_BYTES: Final = 64 * 2**20
_LONGEST_REACH: Final = 4_096  # cycles; it grows, as each stretch costs a search


class News(NamedTuple):
    cycles: list[Summary]
    searched: int
    retained_from: int | None = None
    doubts: tuple[str, ...] = ()


Tell = Callable[[News], Awaitable[object]]


async def oldest(past: Past, query: Query, limit: int, tell: Tell) -> None:
    """A `limit` of 0 is none."""
    start = await past.start_within(partial(_precedes, query))
    summariser = Summariser(query, most=limit or NEVER)
    await tell(News([], 0, None if _covers(start, query) else start.cycle + 1, start.doubts))
    replay = await past.observe(
        start, summariser, None, lambda: tell(News(summariser.take(), summariser.searched))
    )
    await tell(News(summariser.take(at_end=True), summariser.searched, None, _doubts(replay)))


async def newest(past: Past, query: Query, limit: int, tell: Tell) -> None:
    found: list[Summary] = []
    searched, reach, retained_from = 0, 0, None
    while len(found) < limit:
        start = await past.start_within(partial(_leads_into, query, reach))
        if start.cycle >= query.last:
            retained_from = start.cycle + 1
            break
        summariser = Summariser(query, newest=limit - len(found))
        room = _MOST_HELD_BYTES - sum(each.size for each in found)
        replay = await past.observe(
            start, summariser, None, partial(_go_on, summariser, searched, room, tell)
        )
        found[:0], searched = summariser.take(at_end=True), searched + summariser.searched
        await tell(News([], searched, None, _doubts(replay)))
        if _covers(start, query):
            break
        query, reach = query._replace(last=start.cycle), min(2 * reach or limit - len(found), _LONGEST_REACH)
    await tell(News(found, searched, retained_from))


async def _go_on(summariser: Summariser, searched: int, room: int, tell: Tell) -> None:
    if summariser.size > room:
        raise HistoryError(
            "these cycles are too large to gather; ask for fewer, or for a range from its start"
        )
    await tell(News([], searched + summariser.searched))


def _precedes(query: Query, waypoint: Waypoint) -> bool:
    return waypoint.cycle < query.first or waypoint.clock < query.since


def _leads_into(query: Query, reach: int, waypoint: Waypoint) -> bool:
    return waypoint.cycle < max(query.last - reach, 0) and waypoint.clock <= query.until


def _covers(start: Start, query: Query) -> bool:
    return _precedes(query, [start.waypoint, *start.later][-1])


def _doubts(replay: Replay) -> tuple[str, ...]:
    return (*replay.doubts, *([f"the list ends early: {replay.torn}"] if replay.torn else []))
