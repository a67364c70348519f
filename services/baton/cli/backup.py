"""`baton backup` and `baton restore`."""

import asyncio
import os
import shlex
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Final

import click
from click.core import ParameterSource

from baton.cli import backup_file
from baton.cli.errors import BadInput, Failure
from baton.cli.local.discovery import find_local_fleet, running_fleets
from baton.cli.local.home import USUAL_DIRECTORY, load_settings, occupied
from baton.cli.local.interrupts import interrupt_once
from baton.cli.local.nats_server import Credentials, NatsServer
from baton.cli.nats_options import nats_options, replicas_option
from baton.cli.printing import counted
from baton.graph.times import SECOND, format_time
from baton.protocol import codec
from baton.protocol.backups import Summary
from baton.store.access import Access
from baton.store.backup import Backup
from baton.store.connection import Connection
from baton.store.errors import StoreError, UnusableError
from baton.store.opening import open_patiently
from baton.store.restore import restore as restore_streams
from baton.store.snapshots import PatientConnection, StalledError

_ATTEMPTS: Final = 3

_file_argument: Final = click.argument("file", type=click.Path(readable=False, path_type=Path))
_dir_option: Final = click.option(
    "--dir", "directory", type=click.Path(file_okay=False, path_type=Path), help="As given to `baton up`."
)


@click.command()
@_file_argument
@nats_options(required=False)
@_dir_option
@click.option("--force", is_flag=True, help="Replace FILE if it exists.")
def backup(file: Path, nats: Access | None, nats_wait: float, directory: Path | None, force: bool) -> None:
    """Copy a fleet's programs, state, ticks and outputs to FILE. The fleet goes on running."""
    interrupt_once()
    place = _place(nats, directory)
    if isinstance(place, Path) and not os.path.isdir(place / "nats"):
        raise BadInput(f"there is no fleet in {place}; name one with --dir or --nats")

    async def attempt(connection: Connection) -> Summary:
        with backup_file.writing(file, force=force) as write:
            return await Backup(connection, lambda part: asyncio.to_thread(write, part)).take()

    async def take(connection: Connection) -> Summary:
        for _ in range(_ATTEMPTS - 1):
            try:
                return await attempt(connection)
            except UnusableError:
                raise
            except StoreError as error:
                click.echo(f"starting again: {error}", err=True)
        return await attempt(connection)

    try:
        summary = _on_nats(place, nats_wait, take)
    except (StoreError, codec.FormatError) as error:
        raise Failure(f"No backup of {place} was written: {error}") from None
    click.echo(f"{file}: {_described(summary)}, from {place}; {file.stat().st_size:,} bytes")


@click.command()
@_file_argument
@nats_options(required=False)
@_dir_option
@replicas_option
def restore(
    file: Path, nats: Access | None, nats_wait: float, directory: Path | None, replicas: int | None
) -> None:
    """Bring a fleet back from FILE, on a NATS or in a directory that holds none.

    Start the executors, or `baton up`, afterwards. If it is interrupted, run it again.
    """
    place = _place(nats, directory)

    async def load(connection: Connection) -> Summary:
        try:
            return await restore_streams(connection, parts(), replicas)
        except StalledError:
            click.echo(
                "NATS writes slowly; starting again in small steps. "
                "A large restore is far quicker on a server without `sync_interval: always`.",
                err=True,
            )
            return await restore_streams(connection, parts(), replicas, small_blocks=True)

    with backup_file.reading(file) as parts:
        if isinstance(place, Path) and _is_running(place):
            raise Failure(
                f"`baton up` is running in {place}. Restore into a new --dir, "
                "or stop it first if its fleet is empty."
            )
        try:
            summary = _on_nats(place, nats_wait, load)
        except UnusableError as error:
            raise Failure(f"Nothing was restored to {place}: {error}") from None
        except StoreError as error:
            raise Failure(f"The restore to {place} failed, and can be run again: {error}") from None
    start = (
        f"it with `baton up --dir {shlex.quote(str(place))}`" if isinstance(place, Path) else "its executors"
    )
    click.echo(f"restored {_described(summary)}; now start {start}")


def _place(nats: Access | None, directory: Path | None) -> Access | Path:
    """A NATS, or the directory of a local fleet."""
    if directory:
        if click.get_current_context().get_parameter_source("nats") is ParameterSource.COMMANDLINE:
            raise BadInput("give --nats or --dir, not both")
        return directory.expanduser().resolve()
    if nats is not None:
        return nats
    server = os.environ.get("BATON_SERVER") or None
    if local := find_local_fleet(server):
        return Path(local.directory)
    if server:  # the other commands would go there, so a fleet on this machine is hardly what is meant
        raise BadInput("BATON_SERVER names a gateway, but this command needs its NATS; give --nats or --dir")
    return USUAL_DIRECTORY.resolve()


def _on_nats(place: Access | Path, wait: float, work: Callable[[Connection], Awaitable[Summary]]) -> Summary:
    async def with_jetstream(connection: Connection) -> Connection:
        await connection.call("INFO")  # which a cluster answers once it has a leader
        return connection

    async def connected(access: Access | str) -> Summary:
        connection = await open_patiently(PatientConnection, access, "baton", wait, with_jetstream)
        try:
            return await work(connection)
        finally:
            await connection.close()

    with _nats_at(place) as access:
        return asyncio.run(connected(access))


@contextmanager
def _nats_at(place: Access | Path) -> Iterator[Access | str]:
    """A local fleet that is not running gets its server for the while."""
    if isinstance(place, Access):
        yield place
        return
    settings = load_settings(place)
    server = partial(NatsServer, place / "nats", credentials=Credentials("baton", settings.nats_password))
    if _is_running(place):
        yield server(port=settings.nats_port).url
    else:
        with occupied(place), server(sync_always=False) as started:  # else it syncs every restored message
            yield started.url
        os.sync()


def _is_running(directory: Path) -> bool:
    return any(Path(fleet.directory) == directory for fleet in running_fleets())


def _described(summary: Summary) -> str:
    programs, messages = counted(summary.programs, "program"), counted(summary.feed_messages, "feed message")
    return f"{programs} and {messages} as of {format_time(summary.taken_at // SECOND * SECOND)}"
