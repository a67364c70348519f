"""`baton revisions`, `fetch` and `rollback`."""

import re

import click

from baton.cli.changes import base_option, print_edit, warm_up_option, warn
from baton.cli.client_options import client_options, json_option
from baton.cli.printing import print_json, print_table
from baton.sdk.client import Client
from baton.sdk.plain import plain
from baton.v1 import baton_pb2 as pb


@click.command()
@click.argument("name")
@client_options
@json_option
def revisions(name: str, client: Client, as_json: bool) -> None:
    """List a program's revisions, oldest first, and what each changed."""
    found = [plain(each) for each in client.revisions(name)]
    if as_json:
        print_json(found)
        return
    rows = [(each["number"], re.sub(r"\.\d+", "", each["time"] or "-"), each["summary"]) for each in found]
    print_table([("REVISION", "SUBMITTED", "CHANGE"), *rows])


@click.command()
@click.argument("name")
@click.argument("revision", type=int, required=False)
@client_options
@json_option
def fetch(name: str, revision: int | None, client: Client, as_json: bool) -> None:
    """Print a revision of a program, by default the latest, as a file to edit and submit.

    Keep its first line: by that, `baton submit` refuses to overwrite what someone else changes meanwhile.
    """
    fetched = client.fetch(name, revision)
    if as_json:
        print_json(plain(fetched))
    else:
        click.echo(fetched.text.encode(), nl=False)  # as bytes, so that it is UTF-8 in any locale


@click.command()
@click.argument("name", required=False, metavar="NAME")
@click.argument("revision", type=int, required=False)
@base_option
@warm_up_option
@client_options
@json_option
def rollback(
    name: str | None,
    revision: int | None,
    base: pb.Base | None,
    warm_up: bool | None,
    client: Client,
    as_json: bool,
) -> None:
    """Return a program to an earlier revision, by default the one before its latest.

    That is an edit like any other: it takes the next number, unchanged nodes keep their state, and a second
    rollback undoes it. This is for one program; `baton rollout` replaces the executors' code.
    """
    if name is None:
        raise click.UsageError("name the program to roll back; for the executors' code, see `baton rollout`")
    response = client.rollback(name, revision, base=base, warm_up=warm_up)
    warn(response.warnings)
    if as_json:
        print_json(plain(response))
    else:
        is_new = response.change.outcome != pb.OUTCOME_UNCHANGED
        print_edit(response.change, f", {'restores' if is_new else 'already as'} {response.restored}")
