"""Whatever Baton's limits allow fits in a message, and what does not fit costs no connection."""

import msgspec
import pytest

from baton.graph import limits
from baton.protocol import series, subjects
from baton.protocol.catalogue import Command
from baton.protocol.members import Member
from baton.protocol.records import Halt
from baton.runtime.outputs import Emitted, render
from baton.store.errors import TooLargeError
from tests.store.support import X, commit, read, stored_outputs
from tests.support import eventually_async

MESSAGE_BYTES = 2**20
NAME = "n" * limits.NAME_LENGTH


def with_record(base, **fields):
    return base._replace(record=msgspec.structs.replace(base.record, **fields))


async def test_the_largest_outputs_are_stored(store):
    payload = render(NAME, "u" * 16, 2**63, Emitted(NAME, 2**63, 0, b"1" * limits.OUTPUT_BYTES))
    large = commit(0, 0, "a", 0)._replace(messages=[(subjects.output(NAME, NAME, NAME), payload)] * 5)
    await store.journal.commit([large], await store.journal.open_batch(*large.messages[0]))
    assert await stored_outputs(store) == [payload.decode()] * 5


async def test_the_largest_command_is_stored(store):
    command = Command(NAME, NAME, "u" * 16, 1, "submit", 1, {"nodes": "x" * limits.PROGRAM_BYTES}, {})
    await store.feed.send_command(0, command)
    async with store.feed.reader(0) as reader:
        assert [entry.command() for entry in await reader.read()] == [command]


async def test_a_tick_of_the_largest_size_is_read(store):
    await store.feed.publish(X, [b"1" * MESSAGE_BYTES])
    async with store.feed.reader(0) as reader:
        assert await read(reader, 1) == [b"1" * MESSAGE_BYTES]


async def test_a_checkpoint_may_have_parts_larger_than_a_message(store):
    parts = [b"x" * size for size in (MESSAGE_BYTES - 1, MESSAGE_BYTES, MESSAGE_BYTES + 1)]
    assert await store.checkpoints.get(0, await store.checkpoints.put(0, series.opening(0), parts)) == parts


async def test_a_heartbeat_has_room_for_thousands_of_lanes(store):
    lanes, heard = range(3000), []
    member = Member(NAME, NAME, 0, lanes=dict.fromkeys(lanes, 2**40), troubles=dict.fromkeys(lanes, NAME * 2))
    await store.fleet.hear_members(heard.append)
    await store.fleet.announce(member)
    assert await eventually_async(lambda: heard) == [member]


async def test_headers_count_to_the_byte_and_a_refusal_keeps_the_connection(connection):
    most = MESSAGE_BYTES - len(b"NATS/1.0\r\nNats-Expected-Last-Subject-Sequence: 0\r\n\r\n")
    with pytest.raises(TooLargeError):
        await connection.append(subjects.DIRECTORY, b"x" * (most + 1), after=0)
    assert await connection.append(subjects.DIRECTORY, b"x" * most, after=0)
    assert connection.reconnections == 0


async def test_a_record_is_stored_or_refused_whole_at_every_size_near_the_limit(store, connection):
    after, outcomes = 0, []
    for length in range(MESSAGE_BYTES - 500, MESSAGE_BYTES, 25):
        large = with_record(commit(0, after, "a", 1), halts=[Halt("u", 1, 1, 1, 1, "x" * length)])
        try:
            (after,) = await store.journal.commit([large])
            outcomes.append(True)
        except TooLargeError:
            outcomes.append(False)
            assert not store.journal.takes(large)
    assert set(outcomes) == {True, False}
    assert await stored_outputs(store) == ["a"] * sum(outcomes)
    assert connection.reconnections == 0
