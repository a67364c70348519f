"""The roles start with their NATS, and stay with it as its servers are replaced."""

import asyncio
import itertools
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest

from baton.protocol import subjects
from baton.store import Store, roaming
from baton.store.access import Access
from baton.store.connection import persistently
from baton.store.errors import StoreError
from baton.store.streams import STREAMS
from baton.v1 import baton_pb2 as pb
from loadtest.cluster import Cluster
from tests.gateway.fleet import Fleet, echo
from tests.serving import secured
from tests.support import baton, eventually, eventually_async, free_port
from tests.support.certificates import certificate
from tests.support.probes import probe
from tests.support.proxy import Proxy

PATIENCE_SECONDS = 90
pytestmark = pytest.mark.timeout(400)


@pytest.fixture
def pair(tmp_path):
    return certificate(tmp_path, "DNS:localhost")


@pytest.fixture
def servers(tmp_path, pair):
    yield (servers := secured.servers(tmp_path, pair))
    for server in servers:
        server.kill()


@pytest.fixture
def fleet(tmp_path, servers):
    """It is given one server, and learns of the others."""
    with ExitStack() as cleanup:
        yield (fleet := Fleet(f"localhost:{servers[0].port}", tmp_path, cleanup))
    for text in (log.read_text() for log in fleet.logs):
        assert "Traceback" not in text, text
        assert secured.PASSWORD not in text
        assert "eof_received" not in text


def opened(fleet, pair):
    access = Access(fleet.nats_url, "baton", secured.PASSWORD, pair.chain)
    return Store.open(access, "test", patience=PATIENCE_SECONDS)


async def test_roles_wait_for_a_whole_cluster_and_a_backup_gets_in_too(fleet, servers, pair, tmp_path):
    env = secured.environment(pair) | {"BATON_NATS_WAIT": "5m"}
    executor, gateway = addresses = [f"127.0.0.1:{free_port()}" for _ in range(2)]
    fleet.spawn("executor", "--http", executor, env=env)
    fleet.spawn("gateway", "--http", gateway, "--listen", "127.0.0.1:0", env=env)

    def all_answer(path, answer):
        return all(probe(address, path) == answer for address in addresses)

    eventually(lambda: all_answer("/healthz", (200, "ok\n")))
    for server in servers[:2]:
        server.start()
    eventually(
        lambda: all("still waiting for NATS" in log.read_text() for log in fleet.logs), PATIENCE_SECONDS
    )
    assert all_answer("/readyz", (503, "waiting for NATS\n"))
    assert all_answer("/healthz", (200, "ok\n"))
    servers[2].start()
    eventually(lambda: all_answer("/readyz", (200, "ok\n")), PATIENCE_SECONDS)

    store = await opened(fleet, pair)
    for name in STREAMS:
        assert (await store._connection.call(f"STREAM.INFO.{name}"))["config"]["num_replicas"] == 3
    await store.close()
    result = baton("backup", tmp_path / "backup", "--nats", fleet.nats_url, env=env)
    assert result.returncode == 0, result.stderr


async def test_no_call_fails_as_each_server_in_turn_is_a_lame_duck(fleet, servers, pair):
    for server in servers:
        server.start()
    store = await opened(fleet, pair)
    fleet.executor(env=secured.environment(pair))
    client = fleet.client(fleet.gateway(env=secured.environment(pair)))
    client.submit([echo()])
    outputs, seen, revisions, done = client.watch("echo"), [], [], threading.Event()

    def edit():
        for revision in itertools.takewhile(lambda _: not done.wait(0.05), itertools.count(1)):
            (change,) = client.submit([echo("edited", "unused", revision)]).changes
            assert (change.revision, change.outcome != pb.OUTCOME_UNCHANGED) == (revision, True)
            revisions.append(client.get("edited").revision)

    async def goes_on():
        outputs_before, edits_before = len(seen), len(revisions)
        await persistently(lambda: store._connection.append(subjects.feed("default", "x"), b"1"))
        await eventually_async(lambda: len(seen) > outputs_before, PATIENCE_SECONDS)
        await eventually_async(lambda: editing.done() or len(revisions) > edits_before, PATIENCE_SECONDS)

    def learnt_ports():
        return {each.port for each in store._connection.client.discovered_servers}

    async def is_whole():
        infos = [
            await persistently(lambda n=name: store._connection.call(f"STREAM.INFO.{n}")) for name in STREAMS
        ]
        return all(
            [each["current"] for each in info["cluster"].get("replicas", ())] == [True] * 2 for info in infos
        )

    pool = ThreadPoolExecutor()
    pool.submit(seen.extend, outputs)
    editing = pool.submit(edit)
    try:
        for server in servers:
            await goes_on()
            server.retire()
            others = {each.port for each in servers} - {server.port}
            await eventually_async(lambda others=others: learnt_ports() == others)
            await goes_on()
            server.kill()
            await asyncio.to_thread(server.start)
            await eventually_async(is_whole, PATIENCE_SECONDS)
    finally:
        done.set()
        await store.close()
    editing.result()
    assert [each.seq for each in seen] == list(range(1, len(seen) + 1))
    assert all("moving to another" in log.read_text() for log in fleet.logs)


async def test_a_certificate_of_another_authority_is_named(servers, tmp_path):
    servers[0].start()
    access = Access(f"localhost:{servers[0].port}", ca=certificate(tmp_path / "other", "DNS:localhost").chain)
    with pytest.raises(StoreError, match=r"certificate verify failed.*check --nats-ca"):
        await Store.open(access, "test", patience=0)


async def test_a_server_that_does_not_reach_its_cluster_is_left(tmp_path, monkeypatch):
    monkeypatch.setattr(roaming, "_MOST_UNANSWERED", 2)
    with ExitStack() as stack:
        cluster = Cluster(tmp_path, sync_always=False)
        stack.callback(cluster.stop)
        await asyncio.to_thread(cluster.start)
        proxies = [stack.enter_context(Proxy(peer.url)) for peer in cluster.peers[:2]]
        store = await Store.open(",".join(each.url for each in proxies), "test")
        client = store._connection.client
        cut_off, other = sorted(proxies, key=lambda each: each.url != client.connected_url.geturl())
        cut_off.withhold(lambda frame: frame.to_server and frame.subject)  # pings still pass
        await eventually_async(lambda: client.is_connected and client.connected_url.geturl() == other.url)
        assert await persistently(store.feed.mark_clock) > 0
        await store.close()
