"""What a past gives, and what it says when it cannot. No I/O."""

import asyncio
import json

import pytest

from baton.compiler import compile_program
from baton.gateway.history_service import held_table
from baton.history import searching, slices
from baton.history.conditions import ConditionError
from baton.history.errors import HistoryError, NoSuchCycleError, NotRetainedError
from baton.history.summaries import Query
from baton.protocol import codec, formats
from baton.protocol.accord import Accord, Release
from baton.protocol.sources import Arrival, Slot
from baton.protocol.trailing import Trailing
from baton.v1.history_pb2 import CycleChoice
from tests.fleet.user import counting
from tests.history.world import World
from tests.protocol.world import RELEASE, Copy, Feed, Journal


class Story:
    def __init__(self, definition=None):
        self.feed, journal = Feed(), Journal()
        self.world, self.owner = World(self.feed, [journal]), Copy("owner", self.feed, journal).claim()
        self.feed.submit(definition or counting("p", "x"))

    def tick(self, *values, subject="x"):
        for value in values:
            self.feed.wait(1)
            self.feed.tick(subject, value)
        return self

    def checkpoint(self):
        self.owner.finish().checkpoint()
        self.owner.finish()
        return self

    async def moment(self, **which):
        return await (await self.world.past()).moment(**which)

    async def news(self, search=searching.oldest, limit=0, **query):
        told = []

        async def tell(news):
            told.append(news)

        await search(await self.world.past(), Query(**query), limit, tell)
        return told

    async def cycles(self, *arguments, **query):
        return [each for news in await self.news(*arguments, **query) for each in news.cycles]


async def test_a_cycle_that_has_left_the_feed_is_told_with_the_range_that_has_not():
    story = Story().tick(1, 2, 3).checkpoint().tick(4, 5).checkpoint().tick(6)
    assert (await story.moment(cycle=2)).number == 2
    story.world.first = 4
    with pytest.raises(NotRetainedError, match="from 4 on, which came after 2024-03-01T00:00:03Z"):
        await story.moment(cycle=3)
    assert (await story.moment(cycle=4)).table()["total"] == {"value": 10}
    for search in (searching.oldest, searching.newest):
        told = await story.news(search, 100)
        assert [each.number for news in told for each in news.cycles] == [4, 5, 6]
        assert {news.retained_from for news in told} == {None, 4}


async def test_ticks_that_a_paused_program_lost_are_not_replayed_around():
    story = Story().tick(1)
    story.feed.pause("p")
    story.checkpoint().tick(2, 3, 4).checkpoint()
    story.world.first = 6
    assert (await (await story.world.past()).scene()).instance.table()["total"] == {"value": 1}
    story.feed.resume("p")
    with pytest.raises(NotRetainedError):
        await story.moment(cycle=2)


async def test_an_edit_takes_effect_where_the_program_was_halted():
    story, tenfold = Story().tick(1, 2), counting("p", "x")
    story.owner.finish().lane.halt(story.owner.hosted("p"), "too slow")
    story.tick(3, 4).owner.finish()
    assert (await story.moment()).number == 2
    tenfold["nodes"]["tenfold"] = {"type": "mul", "a": "$x", "b": 10}
    story.feed.submit(tenfold)
    story.feed.resume("p", silently=True)
    moment = await story.moment(cycle=3)
    assert (moment.revision, moment.silent, moment.table()["tenfold"]) == (2, True, {"value": 30})
    assert [each.number for each in await story.cycles(only_outputs=True)] == [1, 2]


async def test_a_table_that_may_differ_from_the_live_one_says_so():
    story = Story().tick(1, 2).checkpoint().tick(3)
    assert not (await story.moment()).doubts
    story.world.accord.current = Accord(1, accepted=[(Release("long", "gone"), Release("since", "replaced"))])
    assert not (await story.moment()).doubts
    story.world.accord.current = Accord(1, accepted=[(RELEASE, Release("next", "other"))])
    assert "'test' and 'next' was accepted" in (await story.moment()).doubts[0]
    story.world.accord.current, story.world.holes = Accord(1), 1
    assert "deleted from the middle of the feed" in (await story.moment()).doubts[0]


async def test_a_key_that_has_long_been_idle_is_found():
    story = Story(counting("p", "x") | {"each": "host"}).tick({"host": "idle", "value": 7})
    for value in range(3):
        story.tick({"host": "busy", "value": value}).checkpoint()
    assert (await story.moment(key="idle")).table()["total"] == {"value": 7}
    with pytest.raises(NoSuchCycleError, match="no key 'busy' by cycle 2"):
        await story.moment(key="busy", cycle=2)
    with pytest.raises(NoSuchCycleError, match="the first is 1"):
        await story.moment(cycle=0)


async def test_of_many_starts_within_one_entry_the_nearest_is_taken():
    nodes = {"x": {"type": "feed", "subject": "x"}, "beat": {"type": "timer", "every": "1s"}}
    story = Story({"name": "p", "nodes": nodes})
    story.owner.finish()
    story.feed.wait(2000)
    story.tick(1).owner.read()
    for _ in range(3):
        story.owner.catch_up(2)
        story.tick(1, subject="other").owner.read()
        story.owner.checkpoint()
        story.owner.commit()
    await story.moment(cycle=900)  # which the gateway remembers
    assert (await (await story.world.past()).start_before(1900)).cycle == 7 * 256


async def test_the_latest_table_outlives_its_cycle():
    nodes = {"x": {"type": "feed", "subject": "x"}, "inverse": {"type": "div", "a": 1, "b": "$x"}}
    for ticks, paused_by, value in [((1, 2), "", 2), ((1, 0), "division by zero", 0)]:
        story = Story({"name": "p", "on_error": "pause", "nodes": nodes}).tick(*ticks)
        story.tick(1, subject="other").checkpoint().world.first = 5
        table = await held_table(await story.world.past(), CycleChoice())
        assert (table.cycle, json.loads(table.nodes_json)["x"]["value"]) == (2, value)
        assert table.paused_by.rpartition(": ")[2] == paused_by
        assert "has left the feed" in table.doubts[0]


async def test_a_source_s_second_copy_of_a_fetch_is_no_cycle():
    nodes = {"x": {"type": "poll", "url": "https://example.com/x", "every": "1m"}}
    story = Story({"name": "p", "nodes": nodes})
    (subject,) = story.owner.finish().hosted("p").feeds
    for start, payload in [(0, b"1"), (0, b"2"), (1, b"3")]:
        story.feed.append(subject, codec.encode(Arrival(payload, slot=Slot(start, start + 1))))
    assert [each.causes[0].value for each in await story.cycles(first=1)] == [b"1.0", b"3.0"]


WATCHING = {
    "name": "p",
    "nodes": {
        "x": {"type": "feed", "subject": "x", "max_age": "10s"},
        "y": {"type": "feed", "subject": "y"},
        "w": {"type": "rolling", "x": "$x", "n": 2},
        "spread": {"type": "expr", "expr": "[x, 2 * x] + 1"},
        "sum": {"type": "expr", "expr": "sum(spread * 2) / w.mean"},
        "scaled": {"type": "lerp", "a": 0, "b": "$x", "t": 0.5},
        "level": {"type": "alert", "warn": "$x.stale", "for": "5s"},
    },
}


@pytest.mark.parametrize(
    ("where", "expected"),
    [
        ("x > 2", [2, 5]),
        ("w.mean == 2", [2]),
        ("x.ticked and 1 / x < 1", [2, 5]),
        ("x + y > 9", [5]),  # which the program itself never joins
        ("max(spread) == 7", [2]),
        ("scaled == 1.5", [2]),
        ("x.stale and level.level == 'ok'", [6]),
        ("1 > 2", []),
    ],
)
async def test_a_condition_is_an_expression_of_the_language(where, expected):
    story = Story(WATCHING).tick(1, 3, 0).tick(5, subject="y").tick(5)
    story.feed.wait(20)
    story.feed.mark()
    assert [each.number for each in await story.cycles(where=where)] == expected


@pytest.mark.parametrize(
    ("where", "words"),
    [("w.median > 1", "does not compute it"), ("x = 1", "write == to compare"), ("where", "no node")],
)
def test_a_condition_that_cannot_be_asked(where, words):
    with pytest.raises(ConditionError, match=words):
        Query(where=where).check(compile_program(WATCHING))


async def test_a_list_tells_what_started_each_cycle():
    story = Story(WATCHING).tick(0, 0)
    story.feed.wait(20)
    story.feed.mark()
    cycles = await story.cycles(show=["w"])
    causes = [[(each.kind, each.node) for each in cycle.causes] for cycle in cycles]
    assert causes == [[("start", "")], *[[("tick", "x")]] * 2, [("stale", "x")], [("timer", "level")]]
    assert (json.loads(cycles[2].values), cycles[2].errors[0].node) == ({"w.mean": 0}, "sum")


async def test_a_cycle_that_does_not_end_is_cut_off(monkeypatch):
    def spin():
        while True:
            pass

    monkeypatch.setattr(slices, "STUCK_SECONDS", 0.02)
    with pytest.raises(HistoryError, match="cut off"):
        await slices.in_slice(spin)
    assert await asyncio.gather(*(slices.in_slice(int) for _ in range(5))) == [0] * 5


def waypoints_of(definition, ticks, subject="x"):
    story = Story(definition)
    story.owner.finish()
    trailing = Trailing(story.owner.lane, "build", lambda _: 0.0)
    for _ in range(ticks // 200):
        story.tick(*[1] * 200, subject=subject).owner.read()
        if trailing.is_worth_a_look():
            list(trailing.look(formats.FIRST, 0))
    return [each.waypoint.position for each in trailing.take()]


def test_waypoints_follow_the_work_that_a_replay_would_do():
    passive = {"name": "p", "nodes": {"x": {"type": "feed", "subject": "x", "passive": True}}}
    passive["nodes"] |= {"y": {"type": "feed", "subject": "y"}, "both": {"type": "add", "a": "$x", "b": "$y"}}
    assert 6 <= len(waypoints_of(counting("p", "x"), 15_000)) <= 8
    assert 5 <= len(waypoints_of(passive, 15_000)) <= 6  # ticks that start no cycle are read all the same
    assert not waypoints_of(counting("p", "x"), 15_000, subject="other")
