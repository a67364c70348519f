"""Backups of real fleets, and what comes back from them."""

import asyncio
import os
import random
import threading
from contextlib import asynccontextmanager, contextmanager
from functools import partial
from itertools import count

import pytest

from baton.cli.local.fleet import LocalFleet
from baton.cli.local.nats_server import NatsServer
from baton.protocol import subjects
from baton.protocol.backups import Chunk, Row, Snapshot
from baton.sdk.client import Client
from baton.store import Store
from baton.store.backup import Backup
from baton.store.errors import StoreError, UnusableError
from baton.store.restore import restore
from baton.store.snapshots import PatientConnection
from baton.store.span import Span
from baton.v1 import baton_pb2 as pb
from loadtest.cluster import Cluster
from tests.fleet.test_cluster import call
from tests.fleet.user import User, counted, counting
from tests.retention.test_trimming import X, commit, open_lanes
from tests.support import baton, eventually

SUBJECTS = ["a", "b", "c"]


@asynccontextmanager
async def connected(url):
    connection = PatientConnection()
    await connection.open(url, "test")
    try:
        yield connection
    finally:
        await connection.close()


async def take(url, meanwhile=lambda part: None):
    """A backup's parts. `meanwhile` runs as each is written."""
    parts = []

    async def write(part):
        parts.append(part)
        await asyncio.to_thread(meanwhile, part)

    async with connected(url) as connection:
        await Backup(connection, write).take()
    return parts


async def put_back(url, parts, **options):
    async with connected(url) as connection:
        return await restore(connection, parts, None, **options)


async def stored(url, stream, subject=None):
    async with connected(url) as connection:
        feed, journal = Store(connection).feed, Store(connection).journal
        reader = feed.reader(0, subject) if stream == subjects.FEED_STREAM else journal.outputs(subject, 0)
        async with reader:
            return [(each.seq, each.stamp, each.subject, each.data) for each in await reader.read_to_end()]


def succeed(*args, **options):
    result = baton(*args, **options)
    assert result.returncode == 0, result.stderr
    return result.stdout


@contextmanager
def changing(user):
    """Creates, edits, pauses, resumes and removes programs while the block runs."""
    stop, failures, dice = threading.Event(), [], random.Random(1)

    def change():
        try:
            for number in count():
                name = f"new-{number}"
                user.submit(counting(name, f"quiet{number}"))
                user.submit(counting(name, "edited"))
                dice.choice([user.client.pause, user.client.remove, user.client.resume])(name)
                if stop.wait(0.05):
                    return
        except Exception as error:
            failures.append(error)

    thread = threading.Thread(target=change)
    thread.start()
    try:
        yield
    finally:
        stop.set()
        thread.join()
    assert not failures


def assert_goes_on(fleet, user):
    """Every tick in the restored feed, and one more, has its output; and every program obeys changes."""
    for subject in SUBJECTS:
        ticks = len(
            asyncio.run(stored(fleet.nats_url, subjects.FEED_STREAM, subjects.feed("default", subject)))
        )
        user.send(subject, ticks + 1)
        assert user.values(f"on-{subject}", ticks + 1) == counted(ticks + 1)
    names = [each.name for each in user.client.list()]
    assert sum(each.programs for each in user.client.fleet_status().executors) <= len(names)
    for name in names[-12:]:
        user.client.pause(name)
        eventually(lambda name=name: user.client.get(name).state == pb.STATE_PAUSED)
    eventually(lambda: sum(each.programs for each in user.client.fleet_status().executors) == len(names))


def test_a_busy_fleet_moves_from_one_server_to_three_and_back(fleet, user, tmp_path):
    one, three = tmp_path / "one.baton", tmp_path / "three.baton"
    user.submit(*(counting(f"on-{subject}", subject) for subject in SUBJECTS))
    with user.ticking(SUBJECTS), changing(user):
        fleet.rollout("new")  # so that there are checkpoints
        succeed("backup", one, env={"BATON_NATS": fleet.nats_url})
    original = asyncio.run(stored(fleet.nats_url, subjects.FEED_STREAM))
    fleet.stop()
    assert one.stat().st_mode & 0o777 == 0o600

    clustered = LocalFleet(tmp_path / "three", executors=1)
    cluster = clustered.nats = Cluster(tmp_path / "three", sync_always=False)
    try:
        cluster.start()  # it makes empty streams
        succeed("restore", one, "--nats", cluster.url)
        for stream in (subjects.FEED_STREAM, subjects.OUT_STREAM, subjects.CHECKPOINT_STREAM):
            assert (
                eventually(partial(call, clustered, f"STREAM.INFO.{stream}"))["config"]["num_replicas"] == 3
            )
            eventually(partial(call, clustered, f"STREAM.LEADER.STEPDOWN.{stream}"))
        cluster.start = lambda: None
        with clustered, Client(clustered.gateway, clustered.token) as client:
            copied = asyncio.run(stored(cluster.url, subjects.FEED_STREAM))
            assert copied[:100] == original[:100]
            assert_goes_on(clustered, User(client))
            for subject in SUBJECTS:
                client.resume(f"on-{subject}")
            with changing(User(client)):
                succeed("backup", three, "--nats", cluster.url)
    finally:
        cluster.stop()

    assert "baton up --dir" in succeed("restore", three, "--dir", tmp_path / "back")
    with (
        LocalFleet(tmp_path / "back", 1, sync_always=False) as back,
        Client(back.gateway, back.token) as client,
    ):
        assert_goes_on(back, User(client))


async def test_changes_between_the_copies_are_in_both_the_catalogue_and_the_feed(fleet, user, nats_url):
    user.submit(*(counting(name, "a") for name in ("edited", "removed", "reborn", "resumed")))
    user.client.pause("resumed")
    rows, expected = count(), []

    async def listings(url):
        async with connected(url) as connection:
            return sorted((each.value for each in await Store(connection).catalogue.listings()), key=str)

    def meanwhile(part):
        if isinstance(part, Row) and not next(rows):
            user.submit(counting("edited", "b"))
        if isinstance(part, Snapshot) and part.stream == subjects.FEED_STREAM:
            user.submit(counting("too-late", "z"))

    class Delayed(Backup):
        async def _copy_catalogue(self):
            await super()._copy_catalogue()
            user.submit(counting("created", "c"), counting("edited", "c"))
            for change, name in (
                ("pause", "edited"),
                ("remove", "removed"),
                ("remove", "reborn"),
                ("resume", "resumed"),
            ):
                getattr(user.client, change)(name)
            user.submit(counting("reborn", "d"), counting("edited", "d"))
            expected.extend(await listings(fleet.nats_url))

    parts = []

    async def write(part):
        parts.append(part)
        meanwhile(part)

    async with connected(fleet.nats_url) as connection:
        await Delayed(connection, write).take()
    assert (await put_back(nats_url, parts)).programs == 4
    assert await listings(nats_url) == expected
    async with connected(nats_url) as connection:
        store = Store(connection)
        lanes, end = (await store.catalogue.directory()).value.lanes, await store.feed.last_position()
    assert lanes.keys() >= {each.lane for each in expected}
    assert max(entry.opened_at for entry in lanes.values()) <= end


async def test_no_backup_ends_in_the_middle_of_a_commit(store, nats_url):
    async def keep_committing():
        while True:
            await commit(store, 0, outputs="abcde" * 40)

    await commit(store, 0)
    start, committing = await store.journal.last_position(), asyncio.create_task(keep_committing())
    for _ in range(8):
        copies = {each.stream: each for each in await take(nats_url) if isinstance(each, Snapshot)}
        assert copies[subjects.OUT_STREAM].state["last_seq"] % 201 == start
    committing.cancel()
    await commit(store, 1, outputs="ab")
    end, backup = (await store.journal.last_record(1)).position, Backup(store._connection, None)
    assert [await backup._ends_a_commit(end - back) for back in (2, 1, 0)] == [False, False, True]


@pytest.mark.parametrize("stream", [subjects.OUT_STREAM, subjects.FEED_STREAM])
async def test_a_purge_during_a_backup_fails_it(store, nats_url, stream):
    await commit(store, 0, outputs="ab")

    async def purge():
        async with connected(nats_url) as connection:
            await Store(connection).feed.publish(X, [b"1"] * 3)
            await connection.purge(stream, ">", 3)

    with pytest.raises(StoreError, match="purged while"):
        await take(nats_url, lambda part: isinstance(part, Snapshot) and asyncio.run(purge()))


async def test_a_lane_with_an_unreadable_journal_does_not_stop_a_backup(store, nats_url):
    await store.feed.publish(X, [b"1"] * 3)
    await open_lanes(store, l0=0)
    await store._connection.append(subjects.committed_as(subjects.journal(0)), b"?")
    assert (await take(nats_url))[-1].feed_messages == 3


async def test_a_catalogue_that_is_not_read_to_its_end_fails_a_backup(store, nats_url, monkeypatch):
    await open_lanes(store, l0=0)
    find = Span.next

    async def only_the_first(span, after, subject=None):
        return None if after else await find(span, after, subject)

    monkeypatch.setattr(Span, "next", only_the_first)
    with pytest.raises(StoreError, match="catalogue could not be read"):
        await take(nats_url)


async def test_a_tick_that_comes_while_a_restore_looks_for_executors_is_kept(store, nats_url, monkeypatch):
    monkeypatch.setattr("baton.store.restore._refuse_executors", lambda _: store.feed.publish(X, [b"1"]))
    with pytest.raises(UnusableError, match="holds a fleet's data"):
        await put_back(nats_url, [])
    assert (await store.feed.extent()).messages == 1


@pytest.fixture
async def parts(tmp_path):
    """A backup with a feed of many chunks."""
    with NatsServer(tmp_path / "original", sync_always=False) as server:
        store = await Store.open(server.url, "test")
        await store.feed.publish(X, [os.urandom(9000) for _ in range(501)])
        await store.close()
        return await take(server.url)


async def test_an_interrupted_restore_runs_nothing_and_can_be_repeated(parts, store, nats_url):
    in_the_feed = max(index for index, part in enumerate(parts) if isinstance(part, Chunk)) - 3
    for end in (0, in_the_feed, -1):
        with pytest.raises(StoreError, match="ends too soon"):
            await put_back(nats_url, parts[:end])
        with pytest.raises(UnusableError, match="only partly restored"):
            await Store.open(nats_url, "executor")
        with pytest.raises(StoreError):  # `store` is as a gateway that started early
            await store.feed.publish(X, [b"1"])
    await put_back(nats_url, parts)
    await store.feed.publish(X, [b"1"])
    assert (await store.feed.extent()).messages == 502
    await (await Store.open(nats_url, "executor")).close()


async def test_a_restore_refuses_data_and_executors(parts, fleet, store, nats_url):
    await store.feed.publish(X, [b"1"])
    with pytest.raises(UnusableError, match="holds a fleet's data, in BATON_FEED"):
        await put_back(nats_url, parts)
    assert (await store.feed.extent()).messages == 1

    with pytest.raises(UnusableError, match="executors are running"):
        await put_back(fleet.nats_url, parts)


async def test_a_snapshot_in_small_blocks_restores_the_same(store, nats_url, tmp_path):
    dice = random.Random(1)
    ticks = [dice.randbytes(dice.choice([1, 7, 70, 900])) * dice.choice([1, 2, 30, 300]) for _ in range(40)]
    await store.feed.publish(X, [*ticks, b"0" * 300_000, dice.randbytes(70_000) * 2, *[b"21.5"] * 50])
    with NatsServer(tmp_path, sync_always=False) as other:
        await put_back(other.url, await take(nats_url), small_blocks=True)
        assert await stored(other.url, subjects.FEED_STREAM) == await stored(nats_url, subjects.FEED_STREAM)


async def test_a_lone_server_is_not_asked_for_several_copies(nats_url):
    async with connected(nats_url) as connection:
        with pytest.raises(UnusableError, match="cannot keep 3 copies"):
            await restore(connection, [], 3)
