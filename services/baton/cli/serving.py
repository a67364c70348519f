"""What `baton executor` and `baton gateway` share: their options, their log and their end."""

import asyncio
import logging
import signal
from collections.abc import Awaitable, Callable
from typing import Any, NamedTuple

import click
import uvloop

from baton.cli.errors import Failure
from baton.store import Store
from baton.store.errors import StoreError


class Address(NamedTuple):
    host: str
    port: int

    def __str__(self) -> str:
        return f"[{self.host}]:{self.port}" if ":" in self.host else f"{self.host}:{self.port}"


class AddressType(click.ParamType[Address]):
    name = "HOST:PORT"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Address:
        host, colon, port = str(value).rpartition(":")
        if not (host and colon and port.isdecimal() and int(port) < 2**16):
            self.fail(f"'{value}' is not HOST:PORT, such as 127.0.0.1:8080 or 0.0.0.0:8080", param, ctx)
        return Address(host.strip("[]"), int(port))


def nats_options(command: Callable[..., None]) -> Callable[..., None]:
    url = click.option(
        "--nats",
        metavar="URL",
        envvar="BATON_NATS",
        required=True,
        show_envvar=True,
        help="The NATS server, or several with commas between.",
    )
    replicas = click.option(
        "--replicas",
        type=click.IntRange(1, 5),
        envvar="BATON_REPLICAS",
        help="Copies of each stream that it creates. [default: 3 on a cluster, else 1]",
    )
    return url(replicas(command))


def serve(
    name: str, url: str, replicas: int | None, work: Callable[[Store, asyncio.Event], Awaitable[None]]
) -> None:
    """Run `work` until it returns. Its event is set on SIGTERM or SIGINT."""
    logging.basicConfig(level=logging.INFO, format="%(asctime)s %(levelname)s %(message)s")

    async def main() -> None:
        loop, stopping = asyncio.get_running_loop(), asyncio.Event()

        def stop(*_: object) -> None:
            _on_stop(signal.SIG_IGN)  # a second signal must not kill it, now or as it exits
            loop.call_soon_threadsafe(stopping.set)

        _on_stop(stop)
        opening = asyncio.create_task(Store.open(url, name, replicas=replicas))
        await asyncio.wait([opening, asyncio.create_task(stopping.wait())], return_when="FIRST_COMPLETED")
        if opening.cancel():
            return
        store = opening.result()
        try:
            await work(store, stopping)
        finally:
            await store.close()

    try:
        uvloop.run(main())
    except StoreError as error:
        raise Failure(str(error)) from None
    finally:
        _on_stop(signal.SIG_IGN)


def _on_stop(handler: Callable[..., None] | signal.Handlers) -> None:
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, handler)
