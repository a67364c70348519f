"""Waypoints in a real NATS: found by halving, trimmed with the feed, and gone with their program."""

import random

import pytest

from baton.executor.trimming import Trimmer
from baton.history import feeds
from baton.protocol import catalogue
from baton.protocol.accord import Retention
from baton.protocol.waypoints import Waypoint
from baton.store import rationed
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
