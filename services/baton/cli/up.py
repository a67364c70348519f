"""`baton up`."""

import json
import logging
import os
from contextlib import ExitStack, suppress
from itertools import combinations
from pathlib import Path
from typing import Final

import click
from msgspec.structs import replace

from baton.cli.egress import configured_egress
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

_Ports = dict[str, int | None]  # by flag, as given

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
    "--ingest-port",
    type=_PORT,
    metavar="PORT",
    help="That for ticks over HTTP (as last time, or any free one).",
)
@click.option(
    "--json", "as_json", is_flag=True, help="When ready, print the addresses and token as one line."
)
def up(
    directory: Path,
    executors: int,
    port: int | None,
    nats_port: int | None,
    ingest_port: int | None,
    as_json: bool,
) -> None:
    """Run NATS, a gateway and executors on loopback, until Ctrl-C. Client commands then need no flags."""
    ports = {"--port": port, "--nats-port": nats_port, "--ingest-port": ingest_port}
    for one, other in combinations(ports, 2):
        if ports[one] and ports[one] == ports[other]:
            raise BadInput(f"{one} and {other} are both {ports[one]}; each needs its own")
    configured_egress()  # which the children inherit
    logging.basicConfig(level=logging.INFO, format="%(asctime)s %(message)s", datefmt="%H:%M:%S")
    os.umask(0o077)
    directory = directory.expanduser().resolve()
    with suppress(KeyboardInterrupt), ExitStack() as stack:
        interrupt_once()
        stack.enter_context(occupied(directory))
        try:
            listener = stack.enter_context(listening(directory))
            fleet = _start(stack, directory, executors, ports)
        except OSError as error:
            raise Failure(f"Cannot run a fleet in {directory}: {error}") from None
        stack.callback(_log.info, "stopping; the data stays in %s", directory)
        _advertise(stack, fleet)
        click.echo(_as_json(fleet) if as_json else _welcome(fleet))
        supervisor = Supervisor(fleet)
        while True:
            serve_next(listener, fleet, _CHECK_SECONDS)
            supervisor.check()


def _start(stack: ExitStack, directory: Path, executors: int, ports: _Ports) -> LocalFleet:
    kept = load_settings(directory)
    wanted = replace(
        kept,
        gateway_port=_choose_port("--port", ports, kept.gateway_port),
        nats_port=_choose_port("--nats-port", ports, kept.nats_port),
        ingest_port=_choose_port("--ingest-port", ports, kept.ingest_port or 0),
    )
    fleet = stack.enter_context(LocalFleet(directory, executors, settings=wanted))
    gateway = fleet.gateway_child
    taken = replace(
        kept, gateway_port=gateway.port, nats_port=fleet.nats.port, ingest_port=gateway.ingest_port
    )
    save_settings(directory, taken)
    return fleet


def _choose_port(flag: str, ports: _Ports, kept: int) -> int:
    if (given := ports[flag]) is not None:
        if kept_if_free(given) != given:
            raise Failure(
                f"{flag} {given}: the port is in use, or not open to this user. "
                f"Free it, choose another, or leave {flag} out to get a free one."
            )
        return given
    port = 0 if kept in ports.values() else kept_if_free(kept)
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
    places = {"gateway": fleet.gateway, "nats": fleet.nats_url, "ingest": fleet.gateway_child.ingest_url}
    return json.dumps(places | {"console": None, "token": fleet.token})


def _welcome(fleet: LocalFleet) -> str:
    state = "up, but held back (see below)" if fleet.is_held_back else "up"
    return f"""\
The fleet is {state}. Ctrl-C stops it, and its data stays.
  gateway    {fleet.gateway}
  ingest     {fleet.gateway_child.ingest_url}/v1/feeds/SUBJECT
  NATS       {without_credentials(fleet.nats_url)} (user baton)
  executors  {len(fleet.executors)}
  directory  {fleet.directory} (token and NATS password in fleet.json)

In another terminal, try:
  baton submit PROGRAM.yaml     start a program
  baton push SUBJECT DATA.csv   feed it
  baton watch NAME              follow its outputs
  baton rollout                 replace every executor while it runs"""
