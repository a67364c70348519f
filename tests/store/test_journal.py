"""The fence, on a real server."""

import random

import nats
import pytest

from baton.protocol import series, subjects
from baton.store.errors import ConflictError, DamagedError, StoreError, UnansweredError
from baton.store.journal import BATCH_MESSAGES, own_messages
from tests.store.support import commit, race, stored_outputs
from tests.support import eventually_async

OPEN_BATCHES = 50  # that a stream takes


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
    winners, _ = await race([store] * 3, lane=0, rounds=30)
    assert await stored_outputs(store) == winners


async def test_the_largest_batch_is_taken_and_a_larger_one_stores_nothing(store):
    after = total = 0
    for _ in range(2):
        most = BATCH_MESSAGES - own_messages(after)
        with pytest.raises(StoreError):
            await store.journal.commit([commit(0, after, "a", most + 1)])
        (after,) = await store.journal.commit([commit(0, after, "a", most)])
        total += most
    assert len(await stored_outputs(store)) == total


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


async def test_a_checkpoint_that_does_not_fit_leaves_no_chunk(store, nats_url):
    client = await nats.connect(nats_url)
    streams = client.jetstream()
    config = (await streams.stream_info(subjects.CHECKPOINT_STREAM)).config
    await streams.update_stream(config, max_bytes=600_000)
    with pytest.raises(StoreError, match="maximum bytes"):
        await store.checkpoints.put(0, series.opening(0), [random.Random(0).randbytes(2**20)])
    assert (await streams.stream_info(subjects.CHECKPOINT_STREAM)).state.messages == 0
    await client.close()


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


async def test_batches_that_are_given_up_leave_room_for_others(store):
    journal, after = store.journal, 0
    for _ in range(OPEN_BATCHES + 1):
        await journal.abandon((await journal.open_batch("baton.out.default.gone.out", b"gone")).id)
        unused = await journal.open_batch("baton.out.default.gone.out", b"gone")
        (after,) = await journal.commit([commit(0, after, "a", 1)], unused)
        with pytest.raises(ConflictError):
            await journal.commit([commit(0, 0, "stale", 1)])
    assert await stored_outputs(store) == ["a"] * (OPEN_BATCHES + 1)


async def test_a_batch_whose_end_is_lost_leaves_room_for_others(store, proxy, proxied):
    for _ in range(OPEN_BATCHES - 1):
        await store.journal.open_batch("baton.out.default.other.out", b"other")
    proxy.withhold(lambda frame: b"Nats-Batch-Commit" in frame.headers, most=1)
    with pytest.raises(UnansweredError):
        await proxied.journal.commit([commit(0, 0, "lost", 2)])
    await proxied.journal.commit([commit(0, 0, "a", 2)])
    assert await stored_outputs(store) == ["a"] * 2


async def test_a_batch_that_lacks_a_message_stores_nothing(store, proxy, proxied):
    proxy.withhold(lambda frame: b"Nats-Batch-Sequence: 2" in frame.headers, most=1)
    with pytest.raises(StoreError):
        await proxied.journal.commit([commit(0, 0, "a", 3)])
    assert await store.journal.last_position() == 0


async def test_a_commit_that_is_sent_again_is_refused_though_it_is_stored(store):
    await store.journal.commit([commit(0, 0, "a", 2)])
    with pytest.raises(ConflictError):
        await store.journal.commit([commit(0, 0, "a", 2)])
    assert await stored_outputs(store) == ["a"] * 2


async def test_whoever_sees_a_record_has_seen_its_outputs(store):
    async with store.journal.outputs("baton.>", 0) as reader:
        await store.journal.commit([commit(0, 0, "a", 300), commit(1, 0, "b", 300)])
        seen = [entry.subject for entry in await reader.read_to_end()]
    assert seen[-2:] == [subjects.journal(0), subjects.journal(1)]
    assert sum(subject.startswith("baton.out.") for subject in seen) == 600


async def test_subscribers_hear_no_output_of_a_refused_commit(store, connection):
    heard = []

    async def hear(message):
        heard.append(message.data)

    await connection.listen("baton.out.>", hear)
    await connection.client.flush()
    with pytest.raises(ConflictError):
        await store.journal.commit([commit(0, 7, "stale", 1)])
    await store.journal.commit([commit(0, 0, "a", 1)])
    assert await eventually_async(lambda: heard) == [b"a"]


async def test_the_fence_survives_trimming_and_cannot_be_deleted(store, connection):
    (first,) = await store.journal.commit([commit(0, 0, "a", 1)])
    (last,) = await store.journal.commit([commit(0, first, "a", 1)])
    for before in 0, 1, last:
        await store.journal.trim(0, before)
    with pytest.raises(StoreError, match="not permitted"):
        await connection.call(f"STREAM.MSG.DELETE.{subjects.OUT_STREAM}", seq=last)
    assert await connection.get(subjects.OUT_STREAM, seq=first) is None
    for stale in 0, first:
        with pytest.raises(ConflictError):
            await store.journal.commit([commit(0, stale, "stale", 1)])
    await store.journal.commit([commit(0, last, "a", 1)])
    assert await stored_outputs(store) == ["a"] * 3


async def test_a_purged_journal_is_neither_continued_nor_begun_again(store, connection):
    (last,) = await store.journal.commit([commit(0, 0, "a", 1)])
    await connection.call(f"STREAM.PURGE.{subjects.OUT_STREAM}", filter="baton.journal.>")
    for after in last, 0:
        with pytest.raises(ConflictError):
            await store.journal.commit([commit(0, after, "b", 1)])
    with pytest.raises(DamagedError, match="purged"):
        await store.journal.ends(0)
    assert await store.journal.ends(1) is None
