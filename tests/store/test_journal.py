"""The fence, on a real server."""

import asyncio

import pytest

from baton.protocol import series
from baton.protocol.accord import Release
from baton.protocol.records import Commit, Frontier, Record
from baton.store.errors import ConflictError, StoreError
from baton.store.journal import BATCH_MESSAGES


def commit(lane, after, writer, outputs):
    record = Record(1, 1, writer, writer, Release("test", ""), Frontier(0))
    return Commit(lane, after, record, [(f"baton.out.default.p{lane}.out", writer.encode())] * outputs, [])


async def stored_outputs(store):
    async with store.journal.outputs("baton.out.>", 0) as reader:
        return [entry.data.decode() for entry in await reader.read_to_end()]


async def test_a_batch_gives_the_position_of_each_record(store):
    positions = await store.journal.commit([commit(0, 0, "a", 3), commit(1, 0, "b", 0), commit(2, 0, "c", 2)])
    for lane, writer in enumerate("abc"):
        last = await store.journal.last_record(lane)
        assert (last.position, last.record.writer) == (positions[lane], writer)


async def test_one_stale_record_refuses_the_whole_batch(store):
    await store.journal.commit([commit(1, 0, "owner", 1)])
    with pytest.raises(ConflictError):
        await store.journal.commit([commit(0, 0, "stale", 2), commit(1, 0, "stale", 2)])
    assert await stored_outputs(store) == ["owner"]
    assert await store.journal.last_record(0) is None


async def test_of_racing_writers_exactly_one_wins(store):
    after, winners = 0, []
    for _ in range(30):
        tries = [store.journal.commit([commit(0, after, writer, 2)]) for writer in "abc"]
        results = dict(zip("abc", await asyncio.gather(*tries, return_exceptions=True), strict=True))
        (winner,) = (writer for writer, result in results.items() if isinstance(result, list))
        (after,), winners = results[winner], [*winners, winner, winner]
    assert await stored_outputs(store) == winners


async def test_the_largest_batch_is_taken(store):
    await store.journal.commit([commit(0, 0, "a", BATCH_MESSAGES - 1)])
    assert len(await stored_outputs(store)) == BATCH_MESSAGES - 1


async def test_a_checkpoint_of_many_chunks_comes_back_whole_or_not_at_all(store):
    data = [b"small", bytes(range(256)) * 12_000, b"", b"x" * 300_000]
    stored = store.checkpoints
    old, other, new = [await stored.put(lane, series.opening(0), data) for lane in (0, 1, 0)]
    through = stored.written_through
    later = await stored.put(0, series.opening(0), data)
    await stored.keep_only(0, [new], through)
    assert await stored.get(0, new) == await stored.get(0, later) == await stored.get(1, other) == data
    with pytest.raises(StoreError, match="damaged or gone"):
        await stored.get(0, old)


async def test_an_opened_batch_stores_its_first_output_once_and_only_with_its_record(store):
    whole = commit(0, 0, "a", 3)
    opened = await store.journal.open_batch(*whole.messages[0])
    assert await stored_outputs(store) == []
    (position,) = await store.journal.commit([whole], opened)
    assert await stored_outputs(store) == ["a"] * 3

    # Its lane has been given up since, so the batch must not take its output along.
    opened = await store.journal.open_batch(*commit(1, 0, "gone", 1).messages[0])
    await store.journal.commit([commit(0, position, "b", 1)], opened)
    assert await stored_outputs(store) == ["a"] * 3 + ["b"]
