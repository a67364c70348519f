"""A connection outlasts its server's faults."""

import asyncio
import signal

import pytest
import uvloop

from baton.cli.local.nats_server import NatsServer
from baton.store import connection as connection_module
from baton.store.connection import Connection, persistently
from baton.store.errors import UnansweredError
from tests.store.support import X, numbers, read
from tests.support import eventually_async


async def test_it_connects_again_after_the_server_hangs_up_with_an_error(connection):
    await connection.send("x" * 5000)  # longer than the server's max_control_line
    await eventually_async(lambda: connection.reconnections)
    assert await connection.append(X, b"1") == 1


def test_a_write_to_a_socket_that_has_just_closed_is_no_crash(nats_url):
    async def main():
        connection = Connection()
        await connection.open(nats_url, "test")
        transport = connection.client._transport
        transport._io_writer.transport.abort()
        await transport.wait_closed()
        transport.write(b"PING\r\n")
        transport.writelines([b"PING\r\n"])
        await eventually_async(lambda: connection.reconnections)
        assert await connection.has_caught_up(30)
        await connection.close()

    uvloop.run(main())


async def test_half_a_message_from_the_last_connection_is_not_completed_by_the_next(connection):
    heard = asyncio.Queue()
    await connection.listen("news", heard.put)
    sid = connection.client._sid
    await connection.client.force_reconnect()
    await connection.client._ps.parse(b'MSG news %d 12\r\n{"v":1' % sid)  # as a read under way would
    await eventually_async(lambda: connection.reconnections)
    await connection.send("news", b"whole")
    assert (await heard.get()).data == b"whole"


async def test_it_stays_with_a_lame_duck_until_a_push_has_its_acks(proxy, proxied, monkeypatch):
    monkeypatch.setattr(connection_module, "_MOVING_SECONDS", 3600)
    acks = proxy.withhold(lambda frame: not frame.to_server and b"BATON_FEED" in frame.payload)
    push = asyncio.create_task(proxied.feed.publish(X, [b"1"]))
    await eventually_async(lambda: acks.frames)
    await proxied._connection._note_lame_duck()
    assert await proxied._connection.has_caught_up(30)
    acks.deliver()
    await push
    await eventually_async(lambda: proxied._connection.reconnections)


async def test_no_peer_is_taken_for_dead_while_it_may_be_connecting_again_too(proxy, proxied, monkeypatch):
    monkeypatch.setattr(connection_module, "_MOVING_SECONDS", 3600)
    await eventually_async(lambda: proxied.fleet.is_disconnected("peer"))
    proxy.disconnect()
    await eventually_async(lambda: proxied._connection.reconnections)
    assert not await proxied.fleet.is_disconnected("peer")


async def test_it_leaves_a_frozen_server_though_much_is_unsent(tmp_path):
    with NatsServer(tmp_path / "a") as a, NatsServer(tmp_path / "b") as b:
        connection = Connection()
        await connection.open(f"{a.url},{b.url}", "test")
        frozen, other = (a, b) if connection.client.connected_url.port == a.port else (b, a)
        frozen.process.send_signal(signal.SIGSTOP)
        try:
            for _ in range(14):
                await connection.send("unheard", b"x" * 2**20)
            await eventually_async(lambda: connection.reconnections)
            assert connection.client.connected_url.port == other.port
        finally:
            frozen.kill()
            await connection.close()


async def test_it_stays_with_a_server_that_sends_messages_ahead_of_its_pongs(store, proxy, proxied):
    pongs, sent = proxy.withhold(lambda frame: frame.raw == b"PONG\r\n" and not frame.to_server), 0
    async with proxied.feed.reader(0) as reader:
        while len(pongs.frames) < 6:
            await store.feed.publish(X, numbers(sent, sent + 1))
            sent += len(await read(reader, 1))
    assert proxied._connection.reconnections == 0
    pongs.deliver()


async def test_a_request_that_is_lost_with_its_connection_does_not_wait_out_its_time(proxy, proxied):
    lost = proxy.withhold(lambda frame: frame.subject == X)
    request = asyncio.create_task(proxied._connection.request(X, b"1", timeout=3600))
    await eventually_async(lambda: lost.frames)
    proxy.disconnect()
    with pytest.raises(UnansweredError):
        await request
    assert await persistently(proxied.feed.last_position) == 0
