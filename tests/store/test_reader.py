"""A reader misses and repeats nothing, on a real server."""

import asyncio
import random

from baton.protocol import subjects
from baton.protocol.catalogue import Command
from baton.store.connection import persistently

X = subjects.feed("default", "x")


def numbers(start, stop, width=0):
    return [b"%*d" % (width, number) for number in range(start, stop)]


async def read(reader, count):
    entries = []
    while len(entries) < count:
        entries += await reader.read()
    return [entry.data for entry in entries]


async def test_it_goes_on_where_it_was_after_a_restart(store, nats_server):
    await store.feed.publish(X, numbers(0, 100))
    async with store.feed.reader(40) as reader, store.feed.reader(100) as idle:
        assert await read(reader, 60) == numbers(40, 100)
        await asyncio.to_thread(nats_server.restart)
        await persistently(store.feed.last_position)
        await store.feed.publish(X, numbers(100, 200))
        assert await read(reader, 100) == await read(idle, 100) == numbers(100, 200)


async def test_a_slow_reader_is_sent_only_part_of_a_long_stream(store):
    sent = numbers(0, 600, width=200_000)
    for start in range(0, len(sent), 50):
        await store.feed.publish(X, sent[start : start + 50])
    async with store.feed.reader(0) as slow, store.feed.reader(0) as fast:
        assert await read(fast, len(sent)) == sent
        first = [entry.data for entry in await slow.read()]
        assert len(first) < len(sent) // 2
        assert first + await read(slow, len(sent) - len(first)) == sent


async def test_a_message_dropped_on_the_way_is_read_again(store):
    await store.feed.publish(X, numbers(0, 50))
    reader, dropped = store.feed.reader(0), []
    receive = reader._receive

    async def lossy(message):
        if message.data in (b"20", b"49") and message.data not in dropped:
            dropped.append(message.data)
        else:
            await receive(message)

    reader._receive = lossy
    async with reader:
        assert await read(reader, 50) == numbers(0, 50)
    assert dropped == [b"20", b"49"]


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
