"""Answers each line of standard input, a JSON list of a request and its arguments, with a line of JSON."""

import asyncio
import gc
import os
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import click
import msgspec
import uvloop

from baton.cli.client_options import client_options
from baton.cli.nats_options import nats_options
from baton.sdk.client import Client
from baton.store.access import Access
from baton.store.client import MendedClient
from baton.store.connection import Connection
from e2e.client.checker import judge
from e2e.client.session import Session
from loadtest.reference import Load


async def _serve(load: Load, gateway: Client, nats: Access) -> None:
    asyncio.get_running_loop().set_default_executor(ThreadPoolExecutor(load.feeds + 3))
    reading, publishing = Connection(), MendedClient()
    await reading.open(nats, "e2e reader")
    as_client = replace(nats, user="client", password=os.environ["BATON_NATS_CLIENT_PASSWORD"])
    publishing.on_departure = lambda: None
    await publishing.connect(
        **as_client.client_options(),
        error_cb=_say,
        max_reconnect_attempts=-1,
        reconnect_time_wait=0.1,  # type: ignore[arg-type]
    )
    session = Session(load, gateway, reading, publishing)
    async with asyncio.TaskGroup() as group:
        try:
            await _answer(session, group)
        finally:
            session.users.stopping.set()
            gateway.close()
    await asyncio.gather(reading.close(), publishing.close())
    _reply(judge(session.history))


async def _answer(session: Session, group: asyncio.TaskGroup) -> None:
    """Until it is asked for the verdict."""
    while True:
        match msgspec.json.decode(await asyncio.to_thread(sys.stdin.readline)):
            case ["start"]:
                await session.start(group)
                _reply(None)
            case ["begin", step]:
                session.begin(step)
                _reply(None)
            case ["catch up"]:
                await session.catch_up()
                _reply(None)
            case ["standing"]:
                _reply(await session.standing())
            case ["verdict"]:
                await session.finish()
                return


def _reply(answer: object) -> None:
    click.echo(msgspec.json.encode(answer))


async def _say(error: Exception) -> None:
    click.echo(f"publisher: {error or repr(error)}", err=True)


@click.command(help=__doc__)
@click.argument("programs", type=int)
@click.argument("feeds", type=int)
@nats_options(required=True)
@client_options
def main(client: Client, programs: int, feeds: int, nats: Access, **_: object) -> None:
    gc.disable()  # a collection of the history would show as the fleet's latency
    uvloop.run(_serve(Load(programs, feeds), client, nats))


if __name__ == "__main__":
    main()
