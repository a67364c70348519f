"""What only a cluster can get wrong. The tests share one, so each has its own lane or subject."""

import asyncio
import signal
from contextlib import AsyncExitStack, suppress
from functools import partial

import pytest

from baton.protocol import subjects
from baton.store import Store
from baton.store.connection import persistently
from baton.store.errors import StoreError, UnansweredError
from baton.store.feed import Once
from loadtest.cluster import Cluster
from tests.store.support import commit, numbers, opened, race, read, stored_outputs
from tests.support import PATIENCE_SECONDS, eventually_async
from tests.support.proxy import Proxy


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    cluster = Cluster(tmp_path_factory.mktemp("cluster"), sync_always=False)
    try:
        cluster.start()
        yield cluster
    finally:
        cluster.stop()


@pytest.fixture
async def stores(cluster):
    """One for each server."""
    async with AsyncExitStack() as stack:
        yield [await stack.enter_async_context(opened(peer.url)) for peer in cluster.peers]


async def leader(store, stream):
    async def name():
        info = await persistently(partial(store._connection.call, f"STREAM.INFO.{stream}"))
        return info["cluster"].get("leader")

    return await eventually_async(name)


async def change_leader(store, stream):
    before = await leader(store, stream)
    while await leader(store, stream) == before:
        with suppress(StoreError):
            await store._connection.call(f"STREAM.LEADER.STEPDOWN.{stream}")


async def test_of_writers_on_three_servers_exactly_one_wins(stores):
    winners, codes = await race(stores, lane=0, rounds=150)
    assert await stored_outputs(stores[0], lane=0) == winners
    assert codes <= {10071, 10164}


async def test_every_server_shows_a_commit_as_soon_as_it_is_acknowledged(stores):
    after = 0
    for round in range(1, 151):
        (after,) = await stores[round % 3].journal.commit([commit(1, after, "a", 1)])
        lasts = await asyncio.gather(*(store.journal.last_record(1) for store in stores))
        assert [last.position for last in lasts] == [after] * 3


async def test_a_reading_to_the_end_has_all_that_was_acknowledged(stores):
    after = 0
    for round in range(1, 31):
        (after,) = await stores[0].journal.commit([commit(2, after, "a", 20)])
        for outputs in await asyncio.gather(*(stored_outputs(store, lane=2) for store in stores)):
            assert len(outputs) == 20 * round


async def test_a_request_that_is_lost_in_a_change_of_leader_does_not_wait_out_its_time(cluster, stores):
    with Proxy(cluster.peers[0].url) as proxy:
        async with opened(proxy.url) as store:
            lost = proxy.withhold(lambda frame: frame.subject == subjects.CLOCK)
            request = asyncio.create_task(store._connection.request(subjects.CLOCK, b"", timeout=3600))
            await eventually_async(lambda: lost.frames)
            await change_leader(stores[1], subjects.FEED_STREAM)
            with pytest.raises(UnansweredError):
                await request


async def test_racing_writers_store_whole_commits_in_order_through_changes_of_leader(stores):
    async def write(store):
        """Each commit has the next three numbers, and its record says how far they go."""
        while True:
            last = await persistently(partial(store.journal.last_record, 3))
            after, reached = (last.position, int(last.record.writer)) if last else (0, 0)
            outputs = [("baton.out.default.p3.out", number) for number in numbers(reached, reached + 3)]
            with suppress(StoreError):
                await store.journal.commit([commit(3, after, str(reached + 3), 0)._replace(messages=outputs)])
                acknowledged.append(reached + 3)

    acknowledged = []
    async with asyncio.TaskGroup() as tasks:
        writers = [tasks.create_task(write(store)) for store in stores]
        for _ in range(4):
            await change_leader(stores[0], subjects.OUT_STREAM)
            enough = len(acknowledged) + 10
            await eventually_async(lambda enough=enough: len(acknowledged) > enough)
        for writer in writers:
            writer.cancel()
    stored = await stored_outputs(stores[0], lane=3)
    assert stored == list(map(str, range(len(stored))))
    assert len(stored) >= max(acknowledged)
    assert len(set(acknowledged)) == len(acknowledged)


async def test_readers_go_on_through_a_change_of_leader_and_a_frozen_server(cluster, stores):
    subject = subjects.feed("default", "read")

    async def publish(store, start):
        for number in numbers(start, start + 20):
            last = await persistently(partial(store.feed.last_seen, [subject]))
            while last == await persistently(partial(store.feed.last_seen, [subject])):
                with suppress(StoreError):
                    await store._connection.append(subject, number, after=last[subject])

    async def assert_all_read(start):
        for reader in readers:
            assert await read(reader, 20) == numbers(start, start + 20)

    async with AsyncExitStack() as stack:
        roaming = await stack.enter_async_context(opened(cluster.url))
        readers = [await stack.enter_async_context(roaming.feed.reader(0, subject)) for _ in range(8)]
        await publish(roaming, 0)
        await change_leader(roaming, subjects.FEED_STREAM)
        await assert_all_read(0)

        port = roaming._connection.client.connected_url.port
        (frozen,) = (peer for peer in cluster.peers if peer.port == port)
        while await leader(roaming, subjects.FEED_STREAM) == frozen.name:  # which spares an election
            await change_leader(roaming, subjects.FEED_STREAM)
        frozen.process.send_signal(signal.SIGSTOP)
        stack.callback(frozen.process.send_signal, signal.SIGCONT)
        await publish(roaming, 20)
        await assert_all_read(20)


async def test_a_server_whose_jetstream_is_off_still_leads_to_the_others(cluster, monkeypatch):
    """As after its disk has filled."""
    peer = cluster.peers[0]
    settings = peer._settings()
    del settings["jetstream"]
    with monkeypatch.context() as patch:
        patch.setattr(peer, "_settings", lambda: settings)
        await asyncio.to_thread(peer.restart)
    try:
        store = await Store.open(peer.url, "test", patience=PATIENCE_SECONDS)
        assert await persistently(store.feed.mark_clock) > 0
        await store.close()
    finally:
        await asyncio.to_thread(peer.restart)


@pytest.mark.parametrize("payloads", [[b"1"], [b"1", b"2", b"3"]], ids=len)
async def test_racing_tries_of_one_write_to_the_feed_are_stored_once(stores, payloads):
    subject = subjects.feed("default", f"once.{len(payloads)}")
    for number in range(10):
        once = Once(f"{subject}.{number}", "digest")
        tries = (persistently(partial(store.feed.append, subject, payloads, once)) for store in stores)
        await asyncio.gather(*tries)
    assert [entry.data async for entry in stores[0].feed.span.each(0, subject)] == payloads * 10
