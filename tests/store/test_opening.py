"""A NATS that cannot be used is named, with what to do."""

import asyncio
import json
import socket

import nats
import pytest

from baton.cli.local.nats_server import Credentials, NatsServer
from baton.store import Store
from baton.store.errors import StoreError, UnusableError
from tests.support import baton, free_port


async def test_several_may_create_the_streams_at_once(nats_url):
    stores = await asyncio.gather(*(Store.open(nats_url, "test") for _ in range(6)))
    assert [await store.feed.last_position() for store in stores] == [0] * 6
    await asyncio.gather(*(store.close() for store in stores))


async def test_an_unreachable_server_is_named_without_its_password():
    port = free_port()
    with pytest.raises(StoreError, match=f"cannot reach NATS at nats://127.0.0.1:{port}") as raised:
        await Store.open(f"nats://me:hunter2@127.0.0.1:{port}", "test", patience=0)
    assert "hunter2" not in str(raised.value)


async def test_wrong_credentials_are_named(tmp_path):
    server = NatsServer(tmp_path, credentials=Credentials("me", "right"))
    with server, pytest.raises(UnusableError, match="refused the credentials"):
        await Store.open(server.url.replace("right", "wrong"), "test")


@pytest.mark.parametrize(
    ("info", "advice"),
    [
        ({"version": "2.10.27"}, "2.10.27, too old .* 2.15 or newer"),
        ({"jetstream": False}, "--jetstream"),
        ({"max_payload": 65536}, "max_payload"),
    ],
)
async def test_an_unsuitable_server_is_refused(info, advice):
    async def greet(reader, writer):
        usual = {
            "server_id": "x",
            "version": "2.15.1",
            "jetstream": True,
            "max_payload": 2**20,
            "headers": True,
        }
        writer.write(f"INFO {json.dumps(usual | info)}\r\n".encode())
        async for line in reader:
            if line == b"PING\r\n":
                writer.write(b"PONG\r\n")
        writer.close()

    async with await asyncio.start_server(greet, "127.0.0.1", 0) as server:
        with pytest.raises(UnusableError, match=advice):
            await Store.open(f"127.0.0.1:{server.sockets[0].getsockname()[1]}", "test")


async def test_a_stream_that_baton_did_not_make_is_refused(nats_url):
    client = await nats.connect(nats_url)
    await client.jetstream().add_stream(name="BATON_FEED", subjects=["other"])
    await client.close()
    with pytest.raises(UnusableError, match="not made by Baton"):
        await Store.open(nats_url, "test")


def test_an_executor_names_a_port_in_use(nats_url):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        address = f"127.0.0.1:{taken.getsockname()[1]}"
        result = baton("executor", "--nats", nats_url, "--http", address)
    assert (result.returncode, result.stderr) == (
        1,
        f"cannot listen on {address}: Address already in use; choose another --http address\n",
    )


@pytest.mark.parametrize("url", ["nats://127.0.0.1:{port}", "nats://127.0.0.1:port"])
def test_an_executor_without_nats_says_so(url):
    result = baton("executor", "--nats", url.format(port=free_port()))
    assert result.returncode == 1
    assert result.stderr.startswith("cannot reach NATS at nats://127.0.0.1:")
