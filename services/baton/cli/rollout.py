"""`baton rollout`, and its `status`, `accept` and `finalize`."""

import re
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path
from typing import Final

import click
from click.core import ParameterSource

from baton.cli.client_options import client_options, json_option
from baton.cli.errors import BadInput, Failure
from baton.cli.fleet_standing import show_accepted, show_standing, standing_of
from baton.cli.local.control import request_current_gateway, request_rollout
from baton.cli.local.discovery import find_local_fleet
from baton.cli.printing import print_json
from baton.graph.faults import listed, printable
from baton.sdk.client import Client
from baton.sdk.plain import plain

_RELEASE: Final = re.compile(r"\w[\w.+:/@-]{0,127}")


@click.group(invoke_without_command=True, subcommand_metavar="[status|accept|finalize]")
@click.option("--release", metavar="NAME", help="A name for the new release (Baton's version and the time).")
@click.option(
    "--dir",
    "directory",
    type=click.Path(file_okay=False, path_type=Path),
    help="The fleet's --dir, if it is not the one that was started last.",
)
@click.option(
    "--server", metavar="HOST:PORT", envvar="BATON_SERVER", show_envvar=True, help="Or the fleet's gateway."
)
@json_option
@click.pass_context
def rollout(
    ctx: click.Context, release: str | None, directory: Path | None, server: str | None, as_json: bool
) -> None:
    """Replace the executors of a `baton up` fleet, one at a time, with the code now installed.

    It changes no program. `baton rollback` returns one of those to an earlier revision.
    """
    if ctx.invoked_subcommand:
        if ParameterSource.COMMANDLINE in map(ctx.get_parameter_source, ctx.params):
            raise click.UsageError(f"give the options after '{ctx.invoked_subcommand}'")
        return
    if release is None:
        release = f"{version('baton-fleet')}-{datetime.now(UTC):%Y%m%d.%H%M%S}"
    elif not _RELEASE.fullmatch(release):
        raise BadInput("--release: a name is up to 128 letters, digits and . + : / @ - _, such as v1.2.0")
    replaced = 0
    for progress in request_rollout(directory.expanduser() if directory else _directory_of(server), release):
        click.echo(str(progress), err=as_json)
        replaced = progress.replaced
    if as_json:
        print_json({"release": release, "replaced": replaced})
    else:
        click.echo(f"Every executor now runs {release}.")


def _directory_of(server: str | None) -> Path:
    if local := find_local_fleet(server):
        return Path(local.directory)
    if server:
        raise Failure(
            f"The fleet at {server} is not one that `baton up` is running here, so this cannot replace its "
            "executors. Start new ones and send the old ones SIGTERM; `baton rollout status` shows progress."
        )
    raise Failure("No fleet is running here; start one with `baton up`.")


@rollout.command()
@json_option
@client_options
def status(client: Client, as_json: bool) -> None:
    """Show a fleet's executors, what their rehearsals found, and whether it is settled."""
    standing = standing_of(client.fleet_status())
    if as_json:
        print_json(standing)
    else:
        show_standing(standing)


@rollout.command()
@click.argument("release", default="")
@json_option
@client_options
def accept(release: str, client: Client, as_json: bool) -> None:
    """Let a held-back release run, though it computes differently.

    Give its name or build if several are held back. A rollback from it is then let through too.
    """
    accepted = plain(client.accept_release(release))
    if as_json:
        print_json(accepted)
    else:
        show_accepted(accepted)


@rollout.command()
@json_option
@client_options
def finalize(client: Client, as_json: bool) -> None:
    """Start using the running release's stored format and node kinds. Older releases can no longer join."""
    if local := find_local_fleet(client.server):  # a rollout replaces its executors alone
        request_current_gateway(Path(local.directory))
    done = client.finalize()
    if as_json:
        print_json(plain(done))
    elif done.changed:
        was = f", not {done.previous_format}" if done.format != done.previous_format else ""
        click.echo(f"Finalized: the fleet writes format {done.format}{was}.")
        if done.new_words:
            click.echo(printable(f"Programs may now use {listed(done.new_words)}."))
    else:
        click.echo(f"Nothing to finalize: the fleet writes format {done.format}, and uses all that it has.")
