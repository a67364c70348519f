"""The server configuration that operators start from."""

import asyncio
import os
import subprocess

import nats
import pytest

from baton.cli.local.nats_binary import ensure_nats_server
from baton.protocol import subjects
from baton.protocol.deliveries import secret_subject
from baton.store import Store
from tests.support import ROOT, eventually_async, free_port

TICK = subjects.feed("default", "x")
FORBIDDEN = (
    *(subjects.command(0), subjects.CLOCK, subjects.committed_as(subjects.journal(0))),
    *(subjects.source("uid", "id"), subjects.parcels("uid", 1), subjects.receipts(0)),
    *(secret_subject("default", "token"), f"$JS.API.STREAM.MSG.GET.{subjects.DELIVERY_STREAM}"),
)


@pytest.fixture
async def connected(tmp_path):
    """The fleet's store, a client, and the refusals that the client has had."""
    port, refusals = free_port(), []
    settings = {
        "BATON_NATS_STORE": f'"{tmp_path}"',
        "BATON_NATS_PASSWORD": "fleet",
        "BATON_NATS_CLIENT_PASSWORD": "other",
    }
    command = [ensure_nats_server(), "--config", ROOT / "ops" / "nats.conf", "--port", str(port)]
    server = await asyncio.create_subprocess_exec(
        *command, env=os.environ | settings, stderr=subprocess.DEVNULL
    )

    async def note(error):
        refusals.append(str(error))

    try:
        store = await Store.open(f"nats://baton:fleet@127.0.0.1:{port}", "test", patience=30)
        client = await nats.connect(f"nats://client:other@127.0.0.1:{port}", error_cb=note)
        yield store, client, refusals
        await client.close()
        await store.close()
    finally:
        server.terminate()
        await server.wait()


async def test_a_client_can_send_ticks_and_no_commands(connected):
    store, client, refusals = connected
    for subject in FORBIDDEN:
        await client.publish(subject, b"")
    await client.jetstream().publish(TICK, b"1")
    await eventually_async(lambda: len(refusals) == len(FORBIDDEN))
    assert (await store.feed.last_position(), await store.journal.last_position()) == (1, 0)


async def test_an_ack_is_never_stored_wherever_the_client_has_it_sent(connected):
    store, client, _ = connected
    for subject in FORBIDDEN:
        await client.publish(TICK, b"1", reply=subject)
    for _ in range(2):  # the acks above go out before the first of these is answered
        await client.jetstream().publish(TICK, b"1")
    assert (await store.feed.last_position(), await store.journal.last_position()) == (len(FORBIDDEN) + 2, 0)
    assert await store.secrets.names("default") == []


async def test_a_client_hears_no_secret_and_no_source(connected):
    store, client, refusals = connected
    hidden = secret_subject("default", "token"), subjects.source("uid", "id"), ">"
    heard = [await client.subscribe(subject) for subject in hidden]
    await eventually_async(lambda: len(refusals) == len(hidden))
    await store.secrets.put("default", "token", "hidden")
    await store.feed.append(hidden[1], [b"hidden"])
    await client.flush()
    assert [each.pending_msgs for each in heard] == [0] * len(hidden)


async def test_a_client_hears_outputs_and_no_inbox_of_the_fleets_user(connected):
    _, client, _ = connected
    inboxes, outputs = await client.subscribe("_INBOX.>"), await client.subscribe(f"{subjects.OUTPUTS}>")
    await client.flush()
    output = subjects.output("default", "program", "node")
    async with await nats.connect(f"nats://baton:fleet@127.0.0.1:{client.connected_url.port}") as fleet:
        await fleet.jetstream().account_info()
        await fleet.jetstream().publish(subjects.committed_as(output), b"{}")
    assert ((await outputs.next_msg(30)).subject, inboxes.pending_msgs) == (output, 0)
