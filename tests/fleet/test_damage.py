"""Checkpoints that are damaged or gone."""

import asyncio
from contextlib import asynccontextmanager

import nats

from baton.protocol import subjects
from baton.store import Store
from tests.fleet.user import counted, counting
from tests.support import eventually


def in_store(fleet, use):
    @asynccontextmanager
    async def opened():
        store, client = await Store.open(fleet.nats_url, "test"), await nats.connect(fleet.nats_url)
        yield store, client.jetstream()
        await client.close()
        await store.close()

    async def run():
        async with opened() as both:
            return await use(*both)

    return asyncio.run(run())


def with_checkpoints(fleet, user, count):
    """A program that has had so many ticks, a checkpoint after each, and no executor. Gives its lane."""
    user.submit(counting("p", "x"))
    for tick in range(1, count + 1):
        user.send("x", tick)
        user.values("p", tick)
        fleet.stop_executors()
        if tick < count:
            fleet.add_executor("old")
    return user.client.get("p").lane


def test_a_damaged_checkpoint_gives_way_to_the_one_before(fleet, user):
    lane = with_checkpoints(fleet, user, 3)

    async def damage(store, stream):
        *_, before, latest = (await store.journal.ends(lane)).naming.record.series
        await stream.purge_stream(subjects.CHECKPOINT_STREAM, subject=subjects.checkpoint(lane, before.id))
        subject = subjects.checkpoint(lane, latest.id)
        whole = (await stream.get_last_msg(subjects.CHECKPOINT_STREAM, subject)).data
        await stream.purge_stream(subjects.CHECKPOINT_STREAM, subject=subject)
        await stream.publish(subject, whole[:-1] + bytes([whole[-1] ^ 1]))

    in_store(fleet, damage)
    user.send("x", 4)
    executor = fleet.add_executor("new")
    assert user.values("p", 4) == counted(4)
    assert executor.log_path.read_text().count("falls back to an earlier checkpoint") == 2


def test_with_every_checkpoint_gone_a_lane_is_rebuilt_from_the_feed(fleet, user):
    with_checkpoints(fleet, user, 2)
    in_store(fleet, lambda _, stream: stream.purge_stream(subjects.CHECKPOINT_STREAM))
    user.send("x", 3)
    fleet.add_executor("old")
    assert user.values("p", 3) == counted(3)


def test_with_the_feed_gone_too_a_lane_stops_and_says_why(fleet, user):
    with_checkpoints(fleet, user, 1)
    for name in (subjects.CHECKPOINT_STREAM, subjects.FEED_STREAM):
        in_store(fleet, lambda _, stream, name=name: stream.purge_stream(name))
    user.send("x", 2)
    executor = fleet.add_executor("old")
    eventually(lambda: "could rebuild it is damaged or gone" in executor.log_path.read_text())
    assert user.client.fleet_status().unowned_programs == 1
