"""`baton rollout` and `baton rollout status`."""

import re
from collections import Counter
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path
from typing import Any, Final

import click
from click.core import ParameterSource

from baton.cli.client_options import client_options, json_option
from baton.cli.errors import BadInput, Failure
from baton.cli.local.control import request_rollout
from baton.cli.local.discovery import find_local_fleet
from baton.cli.printing import counted, print_json, print_table
from baton.sdk.client import Client
from baton.v1 import baton_pb2 as pb

_RELEASE: Final = re.compile(r"\w[\w.+:/@-]{0,127}")


@click.group(invoke_without_command=True, subcommand_metavar="[status]")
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
    """Replace the executors of a `baton up` fleet, one at a time, with the code now installed."""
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
    """Show a fleet's executors, and whether it is settled."""
    standing = standing_of(client.fleet_status())
    if as_json:
        print_json(standing)
    else:
        _show(standing)


def standing_of(fleet: pb.GetFleetStatusResponse) -> dict[str, Any]:
    executors = fleet.executors
    releases = Counter(each.release for each in executors)
    moving = sorted({lane for each in executors for lane in (*each.offered_lanes, *each.shadowed_lanes)})
    conditions = {
        "no executor is up": not executors,
        "several releases are running": len(releases) > 1,
        "an executor is draining": any(each.draining for each in executors),
        f"lanes on the move: {_numbers(moving)}": moving,
        f"lanes with no owner: {_numbers(list(fleet.unowned_lanes))}": fleet.unowned_lanes,
    }
    reasons = [reason for reason, holds in conditions.items() if holds]
    return {
        "settled": not reasons,
        "unsettled_because": reasons,
        "releases": dict(releases),
        "executors": [
            {
                "id": each.id,
                "release": each.release,
                "draining": each.draining,
                "lanes": sorted(each.lanes),
                "programs": each.programs,
            }
            for each in executors
        ],
        "lanes": fleet.lanes,
        "programs": fleet.programs,
        "moving_lanes": moving,
        "unowned_lanes": list(fleet.unowned_lanes),
    }


def _numbers(lanes: list[int]) -> str:
    return " ".join(map(str, lanes))


def _show(standing: dict[str, Any]) -> None:
    rows = [
        (
            each["release"],
            each["id"],
            "draining" if each["draining"] else "up",
            len(each["lanes"]),
            each["programs"],
        )
        for each in standing["executors"]
    ]
    if rows:
        print_table([("RELEASE", "EXECUTOR", "STATE", "LANES", "PROGRAMS"), *sorted(rows)])
    if standing["settled"]:
        click.echo(
            f"Settled: {counted(standing['programs'], 'program')} in {counted(standing['lanes'], 'lane')}."
        )
    else:
        click.echo(f"Not settled: {'; '.join(standing['unsettled_because'])}.")
