"""What the executor, the gateway and the controller share: options, log, probes, start and end."""

import asyncio
import functools
import logging
import re
import secrets
import signal
import socket
from collections.abc import Awaitable, Callable
from importlib.metadata import version
from typing import Any, Final, NamedTuple

import click
import uvloop

from baton.cli import logs
from baton.cli.errors import BadInput, Failure
from baton.cli.nats_options import Command, nats_options, replicas_option, setting
from baton.cli.probes import Probes
from baton.store import Store
from baton.store.access import Access
from baton.store.errors import StoreError

_log: Final = logging.getLogger(__name__)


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


class Settings(NamedTuple):
    id: str  # of this process alone
    release: str
    nats: Access
    nats_wait: float
    replicas: int | None
    http: Address | None


def serving_options(command: Command) -> Command:
    """Starts the log, in which the command's name is the role. The command gets `settings`."""

    @nats_options(required=True)
    @functools.wraps(command)
    def with_settings(**options: Any) -> None:
        command(Settings(*map(options.pop, Settings._fields)), **options)

    @replicas_option
    @setting("--release", metavar="NAME", default=version("baton-fleet"), help="The release's name.")
    @setting("--log-format", type=click.Choice(logs.FORMATS), default="text", help="Of standard error.")
    @click.option("--http", type=AddressType(), help="Serve /readyz, /healthz and /metrics here.")
    @functools.wraps(with_settings)
    def with_log(log_format: str, release: str, **options: Any) -> None:
        id = f"{re.sub(r'[^A-Za-z0-9-]+', '-', socket.gethostname())[:40]}-{secrets.token_hex(4)}"
        logs.start_log(log_format, {"role": command.__name__, "release": release, "id": id})
        try:
            with_settings(id=id, release=release, **options)
        except (BadInput, Failure) as error:
            if log_format == "text":
                raise
            _log.critical("%s", error.message)
            raise SystemExit(error.exit_code) from None

    return with_log


def serve(
    role: str, settings: Settings, work: Callable[[Store, asyncio.Event, Probes], Awaitable[None]]
) -> None:
    """Run `work` until it returns. Its event is set on SIGTERM or SIGINT."""
    probes = Probes()
    if http := settings.http:
        try:
            probes.listen(*http)
        except OSError as error:
            raise Failure(
                f"cannot listen on {http}: {error.strerror}; choose another --http address"
            ) from None

    async def main() -> None:
        loop, stopping = asyncio.get_running_loop(), asyncio.Event()

        def stop(*_: object) -> None:
            _on_stop(signal.SIG_IGN)  # a second signal must not kill it, now or as it exits
            loop.call_soon_threadsafe(stopping.set)

        _on_stop(stop)
        probes.pulse()
        name = f"baton {role} {settings.id}"
        opening = asyncio.create_task(
            Store.open(settings.nats, name, replicas=settings.replicas, patience=settings.nats_wait)
        )
        await asyncio.wait([opening, asyncio.create_task(stopping.wait())], return_when="FIRST_COMPLETED")
        if opening.cancel():
            return
        store = opening.result()
        try:
            await work(store, stopping, probes)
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
