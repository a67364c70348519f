"""Waypoints in a real NATS: found by halving, trimmed with the feed, and gone with their program."""

import random

import pytest

from baton.executor import trimming
from baton.executor.trimming import Trimmer
from baton.history import feeds
from baton.protocol import catalogue
from baton.protocol.accord import Retention
from baton.protocol.waypoints import Waypoint
from baton.store import fetching, rationed
from baton.store.errors import DamagedError
from tests.gateway.conftest import store

__all__ = ["store"]


async def test_the_last_waypoint_before_a_cycle_is_found_among_those_of_others(store):
    chance, cycles = random.Random(1), range(10, 200, 10)
    for cycle in cycles:
        for uid in ["ours", *["theirs"] * chance.choice((0, 0, 1, 9))]:
            await store.waypoints.put(uid, 0, Waypoint(cycle, cycle, cycle=cycle, program=b"state"))
    for wanted in range(5, 205, 10):
        found = await store.waypoints.around("ours", 0, lambda each, wanted=wanted: each.cycle < wanted)
        expected = [each if each in cycles else None for each in (wanted - 5, wanted + 5)]
        assert [each and each.waypoint.cycle for each in found] == expected
    assert await store.waypoints.around("ours", 1, bool) == (None, None)


async def test_a_large_waypoint_is_whole_or_damaged(store):
    large = Waypoint(1, 1, program=random.Random(1).randbytes(600_000))
    await store.waypoints.put("ours", 0, large)
    stored, _ = await store.waypoints.around("ours", 0, bool)
    assert await store.waypoints.whole(stored) == large
    await store.waypoints.span.trim(1)
    with pytest.raises(DamagedError):
        await store.waypoints.whole(stored)


async def test_waypoints_go_with_the_ticks_after_them_and_with_their_program(store):
    await store.catalogue.put(catalogue.created("default", "p", 0, "ours", {}), 0)
    for position in (1, 2):
        await store.waypoints.put("ours", 0, Waypoint(position, position))
        await store.feed.publish("baton.feed.default.x", [b"1"])
    await store.waypoints.put("ours", 0, Waypoint(3, 3))
    await store.waypoints.put("removed", 0, Waypoint(3, 3))
    await Trimmer(store).trim_waypoints(Retention())
    _, first = await store.waypoints.around("ours", 0, lambda _: False)
    assert (first.waypoint.position, await store.waypoints.uids()) == (2, {"ours"})


@pytest.mark.parametrize(("others", "deep_bytes"), [(0, 2**30), (40, 2**30), (2, 0)])
async def test_subjects_are_read_in_one_order(store, others, deep_bytes, monkeypatch):
    monkeypatch.setattr(feeds, "_DEEP_BYTES", deep_bytes)
    monkeypatch.setattr(rationed, "_AHEAD", 20)
    sent = random.Random(1).choices(["a.x", "a.x", "a.y", "b", "c"], k=300)
    sent[100:200] = ["c"] * 99 + ["a.y"]  # so that parts are wide where messages are crowded again
    await store.feed.publish([f"baton.feed.t.{each}" for each in sent], [b"1"] * len(sent))
    wanted = [f"baton.feed.t.{each}" for each in ("a.*", "a.x", "b", *range(others))]
    found = [each.seq async for batch in feeds.entries(store, wanted, 10, 290) for each in batch]
    assert found == [seq for seq, each in enumerate(sent, 1) if each != "c" and 10 < seq <= 290]


async def test_fetching_believes_neither_a_message_s_own_headers_nor_a_silent_replica(store, monkeypatch):
    subject, client = "baton.feed.t.a", store.feed._connection.client
    copied = {
        "Nats-Subject": "baton.feed.t.b",
        "Nats-Sequence": "1",
        "Nats-Time-Stamp": "2001-01-01T00:00:00Z",
    }
    for number in range(30):  # as a message that was republished from another stream has them
        await client.request(subject, b"%d" % number * (number % 5), headers=copied if number % 2 else None)

    async def read(batches):
        return [(each.seq, each.stamp, each.subject, each.data) async for batch in batches for each in batch]

    expected = await read(feeds.entries(store, [subject], 0, 30))
    with monkeypatch.context() as patch:
        asked, ask = [], fetching.Fetcher._next
        patch.setattr(fetching.Fetcher, "_next", lambda self, after: asked.append(after) or ask(self, after))
        patch.setattr(fetching, "_PATIENCE_SECONDS", 30)
        assert await read(store.feed.fetch(subject, 0, 30)) == expected
        assert len(asked) < 5  # of the leader
    monkeypatch.setattr(fetching, "_PATIENCE_SECONDS", 0)
    monkeypatch.setattr(fetching.Fetcher, "_hear", lambda *_: None)
    assert await read(store.feed.fetch(subject, 0, 30)) == expected


async def test_large_messages_are_fetched_in_small_batches(store, monkeypatch):
    monkeypatch.setattr(fetching, "_MOST_BYTES", 12_000)
    await store.feed.publish("baton.feed.t.a", [b"1" * 1000] * 200)
    sizes = [len(batch) async for batch in store.feed.fetch("baton.feed.t.a", 0, 200)]
    assert (sum(sizes), max(sizes)) == (200, 13)


async def test_waypoints_keep_to_a_share_of_the_feed_s_size(store, monkeypatch):
    monkeypatch.setattr(trimming, "_LEAST_WAYPOINT_BYTES", 0)
    await store.catalogue.put(catalogue.created("default", "p", 0, "ours", {}), 0)
    await store.feed.publish("baton.feed.default.x", [b"1"])
    for position in range(1, 41):
        await store.waypoints.put("ours", 0, Waypoint(position, position, program=random.randbytes(1000)))
    while await Trimmer(store).trim_waypoints(Retention(feed_bytes=40_000)):
        pass
    last, _ = await store.waypoints.around("ours", 0, lambda _: True)
    assert last.waypoint.position == 40
    assert 5_000 < (await store.waypoints.span.extent()).size <= 10_000
