"""`baton up`."""

import json
import logging
import os
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Final

import click
from msgspec.structs import replace

from baton.cli.errors import BadInput, Failure
from baton.cli.local.control import listening, serve_next
from baton.cli.local.discovery import LocalAccess, advertised, running_fleets
from baton.cli.local.fleet import LocalFleet
from baton.cli.local.home import USUAL_DIRECTORY, load_settings, occupied, save_settings
from baton.cli.local.interrupts import interrupt_once
from baton.cli.local.ports import kept_if_free
from baton.cli.local.supervisor import Supervisor
from baton.store.access import without_credentials

MOST_EXECUTORS: Final = 64
_CHECK_SECONDS: Final = 0.1
_PORT: Final = click.IntRange(0, 2**16 - 1)

_log: Final = logging.getLogger(__name__)


@click.command()
@click.option(
    "--dir",
    "directory",
    type=click.Path(file_okay=False, path_type=Path),
    default=USUAL_DIRECTORY,
    show_default=True,
    help="Where it keeps its data, credentials and logs.",
)
@click.option(
    "--executors", type=click.IntRange(1, MOST_EXECUTORS), default=2, metavar="N", help="How many (2)."
)
@click.option(
    "--port", type=_PORT, metavar="PORT", help="The gateway's port (as last time, or any free one)."
)
@click.option("--nats-port", type=_PORT, metavar="PORT", help="NATS's port (as last time, or any free one).")
@click.option(
    "--json", "as_json", is_flag=True, help="When ready, print the addresses and token as one line."
)
def up(directory: Path, executors: int, port: int | None, nats_port: int | None, as_json: bool) -> None:
    """Run NATS, a gateway and executors on loopback, until Ctrl-C. Client commands then need no flags."""
    if port and port == nats_port:
        raise BadInput(f"--port and --nats-port are both {port}; each needs its own")
    logging.basicConfig(level=logging.INFO, format="%(asctime)s %(message)s", datefmt="%H:%M:%S")
    os.umask(0o077)
    directory = directory.expanduser().resolve()
    with suppress(KeyboardInterrupt), ExitStack() as stack:
        interrupt_once()
        stack.enter_context(occupied(directory))
        try:
            listener = stack.enter_context(listening(directory))
            fleet = _start(stack, directory, executors, port, nats_port)
        except OSError as error:
            raise Failure(f"Cannot run a fleet in {directory}: {error}") from None
        stack.callback(_log.info, "stopping; the data stays in %s", directory)
        _advertise(stack, fleet)
        click.echo(_as_json(fleet) if as_json else _welcome(fleet))
        supervisor = Supervisor(fleet)
        while True:
            serve_next(listener, fleet, _CHECK_SECONDS)
            supervisor.check()


def _start(
    stack: ExitStack, directory: Path, executors: int, port: int | None, nats_port: int | None
) -> LocalFleet:
    kept = load_settings(directory)
    wanted = replace(
        kept,
        gateway_port=_choose_port("--port", port, kept.gateway_port, nats_port),
        nats_port=_choose_port("--nats-port", nats_port, kept.nats_port, port),
    )
    fleet = stack.enter_context(LocalFleet(directory, executors, settings=wanted))
    save_settings(directory, replace(kept, gateway_port=fleet.gateway_child.port, nats_port=fleet.nats.port))
    return fleet


def _choose_port(flag: str, given: int | None, kept: int, other: int | None) -> int:
    if given is not None:
        if kept_if_free(given) != given:
            raise Failure(
                f"{flag} {given}: the port is in use, or not open to this user. "
                f"Free it, choose another, or leave {flag} out to get a free one."
            )
        return given
    port = 0 if kept == other else kept_if_free(kept)
    if port != kept:
        _log.warning("port %d, the %s of last time, is taken; using another", kept, flag)
    return port


def _advertise(stack: ExitStack, fleet: LocalFleet) -> None:
    for other in running_fleets()[:1]:
        _log.warning(
            "client commands now go to this fleet; for the one in %s, give them --server %s",
            other.directory,
            other.gateway,
        )
    try:
        stack.enter_context(advertised(LocalAccess(fleet.gateway, fleet.token, str(fleet.directory))))
    except OSError as error:
        _log.warning("client commands will need BATON_SERVER and BATON_TOKEN to find this fleet: %s", error)


def _as_json(fleet: LocalFleet) -> str:
    return json.dumps(
        {"gateway": fleet.gateway, "nats": fleet.nats_url, "console": None, "token": fleet.token}
    )


def _welcome(fleet: LocalFleet) -> str:
    state = "up, but held back (see below)" if fleet.is_held_back else "up"
    return f"""\
The fleet is {state}. Ctrl-C stops it, and its data stays.
  gateway    {fleet.gateway}
  NATS       {without_credentials(fleet.nats_url)} (user baton)
  executors  {len(fleet.executors)}
  directory  {fleet.directory} (token and NATS password in fleet.json)

In another terminal, try:
  baton submit PROGRAM.yaml     start a program
  baton push SUBJECT DATA.csv   feed it
  baton watch NAME              follow its outputs
  baton rollout                 replace every executor while it runs"""
