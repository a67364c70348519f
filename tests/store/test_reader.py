"""A reader misses and repeats nothing, on a real server."""

import asyncio
import random

import pytest

from baton.protocol import subjects
from baton.protocol.catalogue import Command
from baton.store.client import MendedClient
from baton.store.connection import persistently
from tests.store.support import X, is_creation, numbers, read, read_through
from tests.support import eventually_async


async def test_it_goes_on_where_it_was_after_a_restart(store, nats_server):
    await store.feed.publish(X, numbers(0, 100))
    async with store.feed.reader(40) as reader, store.feed.reader(100) as idle:
        assert await read(reader, 60) == numbers(40, 100)
        await asyncio.to_thread(nats_server.restart)
        await persistently(store.feed.last_position)
        await store.feed.publish(X, numbers(100, 200))
        assert await read(reader, 100) == await read(idle, 100) == numbers(100, 200)


async def test_a_slow_reader_is_sent_only_part_of_a_long_stream(store):
    sent = numbers(0, 80, width=2**20)
    for start in range(0, len(sent), 8):
        await store.feed.publish(X, sent[start : start + 8])
    async with store.feed.reader(0) as slow, store.feed.reader(0) as fast:
        assert await read(fast, len(sent)) == sent
        first = [entry.data for entry in await slow.read()]
        assert len(first) < len(sent) // 2
        assert first + await read(slow, len(sent) - len(first)) == sent


async def test_a_consumer_that_is_gone_is_replaced(store, proxy, proxied):
    creations = proxy.withhold(is_creation)
    async with proxied.feed.reader(0) as reader:
        await eventually_async(lambda: creations.frames)
        creations.deliver()
        await eventually_async(lambda: reader.pending == 0)
        await store._connection.send(creations.frames[-1].subject.replace("CREATE", "DELETE"))
        await store.feed.publish(X, numbers(0, 5))
        assert await read(reader, 5) == numbers(0, 5)


async def test_a_slow_reader_is_sent_no_more_for_losing_its_connection(store, proxy, proxied):
    await store.feed.publish(X, numbers(0, 1))
    async with proxied.feed.reader(0) as slow:
        await eventually_async(lambda: slow.pending == 0)
        ended = proxy.withhold(lambda frame: ".CONSUMER.DELETE." in frame.subject, most=1)
        proxy.disconnect()
        await eventually_async(lambda: ended.frames)
        await store.feed.publish(X, numbers(1, 5))
        async with proxied.feed.reader(0) as fast:
            assert await read(fast, 5) == numbers(0, 5)
        assert await read(slow, 1) == numbers(0, 1)
        assert await read(slow, 4) == numbers(1, 5)


@pytest.mark.parametrize("lost", [b"10", b"20", b"49"], ids=["first", "middle", "last"])
async def test_a_message_dropped_on_the_way_is_read_again(store, proxy, proxied, lost):
    await store.feed.publish(X, numbers(0, 50))
    dropped = proxy.withhold(lambda frame: frame.payload == lost, most=1)
    async with proxied.feed.reader(10) as reader:
        assert await read(reader, 40) == numbers(10, 50)
    assert dropped.frames


async def test_what_is_lost_on_the_way_is_read_again(store, monkeypatch):
    await store.feed.publish(X, numbers(0, 500))
    process, to_lose = MendedClient._process_msg, set(numbers(100, 103))

    async def lossy(client, sid, subject, reply, data, headers):
        if data in to_lose:
            to_lose.remove(data)
        else:
            await process(client, sid, subject, reply, data, headers)

    monkeypatch.setattr(MendedClient, "_process_msg", lossy)
    async with store.feed.reader(0) as reader:
        assert await read(reader, 500) == numbers(0, 500)
    assert not to_lose


async def test_it_gets_through_to_a_server_that_is_slower_than_its_first_tries(store, proxy, proxied):
    await store.feed.publish(X, numbers(0, 5))
    slow = proxy.delay(is_creation, 0.45)
    async with proxied.feed.reader(0) as reader:
        assert await read(reader, 5) == numbers(0, 5)
    assert len(slow.frames) > 1


@pytest.mark.parametrize("subject", [None, X])
@pytest.mark.parametrize("to_end", [True, False])
async def test_a_replica_that_lags_ends_no_reading_early(store, proxy, proxied, subject, to_end):
    """The consumer is made while the stream is short, as on a replica, and its messages then come late."""
    await store.feed.publish(X, numbers(0, 3))

    async def read_all():
        return await reader.read_to_end() if to_end else await read_through(reader, 6)

    async with proxied.feed.reader(0, subject) as reader:
        await eventually_async(lambda: reader.pending == 0)
        late = proxy.withhold(lambda frame: frame.reply.startswith("$JS.ACK."))
        await store.feed.publish(X, numbers(3, 6))
        reading = asyncio.create_task(read_all())
        for _ in range(5):
            await proxied.feed.last_position()
        late.deliver()
        assert [entry.data for entry in await reading] == numbers(0, 6)


async def test_reading_ends_where_the_rest_is_purged_or_of_other_subjects(store, connection):
    await store.feed.publish(X, numbers(0, 3))
    await store.feed.publish(subjects.feed("default", "y"), numbers(3, 6))
    await store.feed.publish(X, numbers(6, 7))
    async with store.feed.reader(0, X) as reader:
        assert [entry.data for entry in await read_through(reader, 5)] == numbers(0, 3)
    await connection.call(f"STREAM.PURGE.{subjects.FEED_STREAM}", filter=X)
    async with store.feed.reader(0) as reader:
        assert [entry.data for entry in await reader.read_to_end()] == numbers(3, 6)


async def test_a_stream_has_room_for_more_than_a_thousand_readers(store, connection):
    for number in range(1000):
        config = {"name": f"other-{number}", "mem_storage": True, "inactive_threshold": 600 * 10**9}
        stream = subjects.FEED_STREAM
        await connection.call(f"CONSUMER.CREATE.{stream}.other-{number}", stream_name=stream, config=config)
    await store.feed.publish(X, [b"1"])
    async with store.feed.reader(0) as reader:
        assert await read(reader, 1) == [b"1"]


async def test_a_subject_that_is_no_text_stops_nothing(store, nats_server):
    _, publisher = await asyncio.open_connection("127.0.0.1", nats_server.port)
    async with store.feed.reader(0) as reader:
        publisher.write(
            b"CONNECT {}\r\nPUB baton.feed.default.\xe9 1\r\n1\r\nPUB " + X.encode() + b" 1\r\n2\r\n"
        )
        assert await read(reader, 2) == [b"1", b"2"]
    publisher.close()


async def test_seeds_are_the_last_messages_before_a_command(store):
    y, never = subjects.feed("default", "y"), subjects.feed("default", "never")
    await store.feed.publish(X, [b"1", b"2"])
    command = Command("default", "p", "u", 1, "submit", 1, None, await store.feed.last_seen([X, y, never]))
    await store.feed.publish(y, [b"3", b"4"])  # between the sender's look and its command
    position = await store.feed.send_command(0, command)
    await store.feed.publish(X, [b"5"])
    seeds = await store.feed.seeds(command, position)
    assert {subject: seed.data for subject, seed in seeds.items()} == {X: b"2", y: b"4"}


async def test_a_cancellation_is_never_swallowed(store):
    async def ask_for_ever():
        while True:
            await store.feed.last_position()

    for turns in range(60):  # one of these meets an answer just as it arrives
        asking = asyncio.create_task(ask_for_ever())
        await store.feed.last_position()
        for _ in range(turns % 6):
            await asyncio.sleep(0)
        asking.cancel()
        await asyncio.wait([asking], timeout=30)
        assert asking.cancelled()


async def test_a_seed_is_found_however_far_back_it_lies(store):
    chance, sent = random.Random(0), []
    for position in range(1, 301):
        sent.append(subjects.feed("default", chance.choices("abc", (90, 9, 1))[0]))
        await store.feed.publish(sent[-1], [b"%d" % position])
    for before in chance.sample(range(1, 302), 40):
        command = Command("default", "p", "u", 1, "submit", 1, None, dict.fromkeys(sent, 0))
        seeds = await store.feed.seeds(command, before)
        expected = {subject: position for position, subject in enumerate(sent[: before - 1], 1)}
        assert {subject: seed.seq for subject, seed in seeds.items()} == expected
