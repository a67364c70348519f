"""The server configuration that operators start from."""

import asyncio
import os
import subprocess

import nats

from baton.cli.local.nats_binary import ensure_nats_server
from baton.protocol import subjects
from baton.store import Store
from tests.support import ROOT, eventually_async, free_port


async def test_a_client_can_send_ticks_and_no_commands(tmp_path):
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
        for subject in (subjects.command(0), subjects.CLOCK, subjects.committed_as(subjects.journal(0))):
            await client.publish(subject, b"")
        await client.jetstream().publish(subjects.feed("default", "x"), b"1")
        await eventually_async(lambda: len(refusals) == 3)
        assert (await store.feed.last_position(), await store.journal.last_position()) == (1, 0)
        await client.close()
        await store.close()
    finally:
        server.terminate()
        await server.wait()
