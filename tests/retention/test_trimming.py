import asyncio
import time
from types import SimpleNamespace
from unittest.mock import AsyncMock

import pytest

from baton.cli.local.nats_server import NatsServer
from baton.executor.retention import _in_rounds
from baton.executor.trimming import Trimmer
from baton.protocol import subjects
from baton.protocol.accord import Release, Retention
from baton.protocol.catalogue import Command
from baton.protocol.directory import Directory, LaneEntry
from baton.protocol.entries import Seed
from baton.protocol.records import CheckpointRef, Commit, Frontier, Record
from baton.protocol.retention import Notice
from baton.store import Store
from baton.store.errors import StoreError
from baton.store.sparing import purges_suspended

RELEASE = Release("a", "b")
X, TARGET = subjects.feed("default", "x"), subjects.feed("default", "target")
NOTHING = Retention(0, 0, 0, 0)
HOUR = 3600


async def settle(round, retention=NOTHING):
    while await round(retention):
        pass


async def first(store):
    return (await store.feed.extent()).first


async def open_lanes(store, **opened_at):
    lanes = {int(lane[1:]): LaneEntry(position) for lane, position in opened_at.items()}
    await store.catalogue.put_directory(Directory(lanes), (await store.catalogue.directory()).version)


async def commit(store, lane, needs=(), paused_at=None, outputs=()):
    last = await store.journal.last_record(lane)
    series = [CheckpointRef("id", 1, 1, at, 0, 0, RELEASE, at, paused_at) for at in needs]
    record = Record(1, 1, "me", "me", RELEASE, Frontier(0), series=series)
    messages = [(subjects.output("default", "p", node), b"x" * 200) for node in outputs]
    await store.journal.commit([Commit(lane, last.position if last else 0, record, messages, [])])


def command(action="submit", **last_seen):
    return Command("default", "p", "uid", 1, action, 1, None, last_seen)


async def test_the_defaults_trim_nothing_even_if_the_executors_clock_is_years_ahead(store, monkeypatch):
    await store.feed.publish(X, [b"1"] * 10)
    await commit(store, 0, outputs="ab")
    monkeypatch.setattr(time, "time", lambda: 4e9)
    monkeypatch.setattr(time, "time_ns", lambda: 4 * 10**18)
    trimmer = Trimmer(store)
    assert not await trimmer.trim_feed(Retention())
    assert not await trimmer.trim_outputs(Retention())
    assert ((await store.feed.extent()).messages, (await store.outputs.extent()).messages) == (10, 2)


@pytest.mark.parametrize("failing", [{"start_time"}, {"start_time", "last_by_subj"}])
async def test_a_server_that_finds_no_message_does_not_make_all_old(store, monkeypatch, failing):
    await store.feed.publish(X, [b"1"] * 10)
    await commit(store, 0, outputs="ab")
    get = store._connection.get

    async def unreliable(stream, **which):
        return None if failing & which.keys() else await get(stream, **which)

    monkeypatch.setattr(store._connection, "get", unreliable)
    await Trimmer(store).trim_feed(Retention())
    await Trimmer(store).trim_outputs(Retention())
    assert ((await store.feed.extent()).messages, (await store.outputs.extent()).messages) == (10, 2)


async def test_an_unforeseen_error_is_logged_once_and_the_rounds_go_on(monkeypatch, caplog):
    monkeypatch.setattr("baton.executor.retention._ROUND_SECONDS", 0)
    work = AsyncMock(side_effect=[KeyError("state"), KeyError("state"), False, asyncio.CancelledError])
    with pytest.raises(asyncio.CancelledError):
        await _in_rounds("not trimmed", work)
    assert caplog.messages == ["not trimmed: 'state'"]


async def test_age_goes_by_the_stamps(store):
    await store.feed.publish(X, [b"1"] * 10)
    feed, sixth = await store.feed.extent(), await store.feed.span.next(5)
    assert await store.feed.span.aged_through(feed, feed.now - sixth.stamp) == 5


@pytest.mark.parametrize("needs", [0, 1, 2, 40])
async def test_the_feed_stays_from_what_the_third_latest_checkpoint_needs(store, needs):
    await store.feed.publish(X, [b"1"] * 100)
    await open_lanes(store, l0=0, l1=0)
    await commit(store, 0, [0, needs, 80, 90])
    await commit(store, 1, [100])
    trimmer = Trimmer(store)
    await settle(trimmer.trim_feed)
    assert (await first(store), trimmer.holding_back) == (needs + 1, {0})

    await commit(store, 0, [80, 90, 100])
    await settle(trimmer.trim_feed)
    assert (await first(store), trimmer.holding_back) == (81, set())


@pytest.mark.parametrize("journal", ["none", "with no checkpoint", "unreadable"])
async def test_a_lane_with_no_checkpoint_holds_the_feed_from_its_opening(store, journal):
    await store.feed.publish(X, [b"1"] * 100)
    await open_lanes(store, l3=30)
    if journal == "unreadable":
        await store._connection.append(subjects.committed_as(subjects.journal(3)), b"?")
    elif journal != "none":
        await commit(store, 3)
    await settle(Trimmer(store).trim_feed)
    assert await first(store) == 31


async def test_a_paused_program_holds_the_feed_only_until_its_notice_is_up(store):
    await store.feed.publish(X, [b"1"] * 100)
    await open_lanes(store, l0=0)
    await commit(store, 0, [100], paused_at=20)
    await settle(Trimmer(store, HOUR).trim_feed)
    assert await first(store) == 21
    await settle(Trimmer(store, 0).trim_feed)
    assert await first(store) == 101


async def test_the_notice_starts_again_when_a_bound_is_raised_and_lowered(store, monkeypatch):
    await store.feed.publish(X, [b"1"] * 100)
    await open_lanes(store, l0=0)
    await commit(store, 0, [100], paused_at=20)
    trimmer, clock = Trimmer(store, HOUR), SimpleNamespace()
    monkeypatch.setattr("baton.executor.trimming.time", clock)
    for hours, retention, start in (
        (0, NOTHING, 21),
        (0.5, Retention(), 21),
        (2, NOTHING, 21),
        (3, NOTHING, 101),
    ):
        clock.monotonic = lambda hours=hours: hours * HOUR
        await settle(trimmer.trim_feed, retention)
        assert await first(store) == start


async def test_a_program_resumed_since_the_last_checkpoint_holds_the_feed(store):
    await store.feed.publish(X, [b"1"] * 100)
    await open_lanes(store, l0=0)
    await commit(store, 0, [100], paused_at=20)
    await store.feed.send_command(0, command("resume"))
    await settle(Trimmer(store, 0).trim_feed)
    assert await first(store) == 21


def test_each_position_gets_its_whole_notice():
    notice = Notice(100)
    steps = [(0, 10, 0), (50, 9000, 0), (100, 9000, 10), (149, 9500, 10), (150, 9500, 9000)]
    raised_and_lowered = [(151, 20, 0), (200, 9999, 0), (251, 9999, 20), (300, 9999, 9999)]
    for now, warned, expired in steps + raised_and_lowered:
        assert notice.expired_through(warned, now) == expired


async def test_large_old_ticks_do_not_take_small_young_ones_with_them(store):
    await store.feed.publish(X, [b"1" * 10_000] * 100 + [b"1"] * 1000)
    await settle(Trimmer(store).trim_feed, Retention(feed_bytes=500_000))
    assert 380_000 < (await store.feed.extent()).size < 510_000


async def test_outputs_are_trimmed_and_journals_never(store):
    await commit(store, 9)
    for _ in range(20):
        await commit(store, 0, outputs="abcde" * 20)
    trimmer = Trimmer(store)
    await settle(trimmer.trim_outputs, Retention(output_bytes=100_000))
    outputs = await store.outputs.extent()
    assert 95_000 < outputs.size < 103_000
    assert [each.seq async for each in store.outputs.span.each(0)][-1] == outputs.last - 1

    others = (await store.outputs.span.extent()).messages - outputs.messages
    await settle(trimmer.trim_outputs)
    assert await store.outputs.span.next(0) is None
    assert (await store.outputs.span.extent()).messages == others >= 21


async def test_several_trimmers_at_once_stop_at_the_same_place(store):
    await store.feed.publish(X, [b"1"] * 500)
    await open_lanes(store, l0=300)
    await asyncio.gather(*(settle(Trimmer(store).trim_feed) for _ in range(3)))
    assert await first(store) == 301


async def test_a_subjects_last_tick_outlives_the_feed(store):
    trimmer = Trimmer(store)
    for position, value in [(2, b"20"), (5, b"21")]:
        await store.feed.publish(TARGET, [b"0", value])
        await store.feed.publish(X, [b"1"])
        await settle(trimmer.trim_feed)
        assert (await store.feed.extent()).messages == 0
        assert await store.feed.seeds(command(**{TARGET: 0}), 99) == {TARGET: Seed(position, value)}


async def test_a_replayed_command_finds_the_seed_that_it_had(store):
    await store.feed.publish(TARGET, [b"19", b"20"])
    asking = command(**{TARGET: 1})
    position = await store.feed.send_command(0, asking)
    await store.feed.publish(TARGET, [b"21"])
    await open_lanes(store, l0=position - 1)
    await settle(Trimmer(store).trim_feed)
    assert await first(store) == position
    assert await store.feed.seeds(asking, position) == {TARGET: Seed(2, b"20")}


async def test_a_wildcards_seed_is_kept_for_its_command_and_for_no_later_one(store):
    wildcard = subjects.feed("default", "*")
    await store.feed.publish([X, TARGET], [b"19", b"20"])
    asking = command(**{wildcard: 2})
    position = await store.feed.send_command(0, asking)
    await store.feed.publish(TARGET, [b"21"])
    await open_lanes(store, l0=position - 1)
    await settle(Trimmer(store).trim_feed)
    assert await first(store) == position
    assert await store.feed.seeds(asking, position) == {wildcard: Seed(2, b"20")}
    assert await store.feed.seeds(command(**{wildcard: 0}), position) == {}


async def test_odd_ticks_do_not_stop_the_trimming(store):
    await store.feed.publish(TARGET, [b"1" * (2**20 - 10)])
    for subject in ("a" * 3900, "*", "a.>", "é"):
        await store.feed.publish(subjects.feed("default", subject), [b""])
    await store._connection.append(subjects.command(0), b"no command")
    await settle(Trimmer(store).trim_feed)
    assert (await store.feed.extent()).messages == 0


async def test_a_full_store_can_still_be_trimmed(tmp_path):
    class Small(NatsServer):
        def _settings(self):
            settings = super()._settings()
            return settings | {"jetstream": settings["jetstream"] | {"max_file_store": 1_000_000}}

    with Small(tmp_path, sync_always=False) as server:
        store = await Store.open(server.url, "test")
        await store.feed.publish(TARGET, [b"20", b"21"])
        with pytest.raises(StoreError, match="insufficient resources"):
            await store.feed.publish(X, [b"1" * 1000] * 2000)
        await settle(Trimmer(store).trim_feed)
        assert (await store.feed.extent()).messages == 0
        assert await store.feed.kept.get(TARGET) == Seed(2, b"21")
        await store.close()


async def test_nothing_is_trimmed_during_a_backup(store):
    await store.feed.publish(X, [b"1"] * 10)
    async with purges_suspended(store._connection):
        await settle(Trimmer(store).trim_feed)
        assert await first(store) == 1
    await settle(Trimmer(store).trim_feed)
    assert await first(store) == 11
