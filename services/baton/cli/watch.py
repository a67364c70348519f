"""`baton watch`."""

import json
import re
import sys
from collections.abc import Sequence
from itertools import islice
from typing import Final

import click

from baton.cli.client_options import client_options, json_option
from baton.graph.faults import printable
from baton.sdk.client import Client
from baton.sdk.errors import GapError, RemovedError, UnavailableError
from baton.v1 import baton_pb2 as pb

_AFTER: Final = re.compile(r"(?:([^=]+)=)?([0-9]{1,18})")


def _after(ctx: click.Context, param: click.Parameter, given: Sequence[str]) -> int | dict[str, int] | None:
    seqs = {}
    for text in given:
        match = _AFTER.fullmatch(text)
        if not match or (not match[1] and len(given) > 1):
            raise click.BadParameter("give one SEQ, such as 17, or OUTPUT=SEQ for each output")
        if not match[1]:
            return int(text)
        seqs[match[1]] = int(match[2])
    return seqs or None


@click.command()
@click.argument("name")
@click.option("--output", metavar="NODE", default="", help="Only this output node.")
@click.option("--from-start", is_flag=True, help="Begin with its first output, not from now.")
@click.option(
    "--after",
    multiple=True,
    metavar="[NODE=]SEQ",
    callback=_after,
    help="Begin after this seq. With several output nodes, repeat it for each.",
)
@click.option("--no-follow", is_flag=True, help="Print what is stored, and end.")
@click.option("--count", type=click.IntRange(0, sys.maxsize), metavar="N", help="End after N outputs.")
@client_options
@json_option
def watch(
    name: str,
    output: str,
    from_start: bool,
    after: int | dict[str, int] | None,
    no_follow: bool,
    count: int | None,
    client: Client,
    as_json: bool,
) -> None:
    """Follow a program's outputs until it is removed. Into a pipe or a file, they are JSON lines."""
    if from_start and after is not None:
        raise click.UsageError("give --from-start or --after, not both")
    if after is None and (from_start or no_follow):
        after = 0
    outputs = client.watch(
        name, output=output, after=after, follow=not no_follow, on_break=_note_break, on_gap=_note_gap
    )
    if not no_follow:
        click.echo(f"Watching {name}; Ctrl-C stops.", err=True)
    for_people = sys.stdout.isatty() and not as_json
    try:
        for each in islice(outputs, count):
            click.echo(_line(each) if for_people else each.json.encode())
    except RemovedError as error:
        click.echo(error, err=True)


def _line(output: pb.Output) -> str:
    fields = json.loads(output.json)
    value = printable(json.dumps(fields["value"], ensure_ascii=False))
    key = f"{printable(output.key)}  " if output.HasField("key") else ""
    return f"{fields['time']:27}  {output.output} #{output.seq}  {key}{value}"


def _note_break(error: UnavailableError) -> None:
    click.echo(f"{error}; trying again, and no output will be missed", err=True)


def _note_gap(error: GapError) -> None:
    click.echo(printable(f"warning: {error}"), err=True)
