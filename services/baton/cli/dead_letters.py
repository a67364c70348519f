"""`baton dead-letters`."""

import json
import textwrap
from typing import Any, Final

import click

from baton.cli.client_options import client_options, json_option
from baton.cli.errors import BadInput
from baton.cli.printing import counted, print_json, print_table
from baton.sdk.client import Client
from baton.sdk.plain import plain

_CELL_WIDTH: Final = 60
_output_option: Final = click.option("--output", metavar="NODE", default="", help="Only those of this node.")
_seq_option: Final = click.option(
    "--seq",
    "seqs",
    metavar="N",
    type=click.IntRange(1),
    multiple=True,
    help="Only this one. May be repeated.",
)


@click.group("dead-letters")
def dead_letters() -> None:
    """List, retry or drop the outputs that a webhook or another sink has given up."""


@dead_letters.command()
@click.argument("name", default="")
@_output_option
@_seq_option
@client_options
@json_option
def ls(name: str, output: str, seqs: tuple[int, ...], client: Client, as_json: bool) -> None:
    """List the dead letters of the program NAME, or of all programs."""
    letters = list(map(plain, client.dead_letters(name, output=output, seqs=seqs or None)))
    if as_json:
        print_json(letters)
    elif letters:
        print_table([("PROGRAM", "OUTPUT", "SEQ", "GIVEN UP", "CAUSE", "VALUE"), *map(_row, letters)])
    else:
        click.echo("There are no dead letters.")


def _row(letter: dict[str, Any]) -> tuple[str | int, ...]:
    failure, value = letter["failure"], json.dumps(letter["object"]["value"], ensure_ascii=False)
    cause = textwrap.shorten(failure["cause"], 2 * _CELL_WIDTH, placeholder="...")
    shown = value if len(value) <= _CELL_WIDTH else f"{value[:_CELL_WIDTH]}..."
    return letter["program"], letter["output"], letter["seq"], failure["time"], cause, shown


@dead_letters.command()
@click.argument("name")
@_output_option
@_seq_option
@client_options
@json_option
def retry(name: str, output: str, seqs: tuple[int, ...], client: Client, as_json: bool) -> None:
    """Send a program's dead letters again, as its nodes now are, with their idempotency keys."""
    _report(name, client.retry_dead_letters(name, output=output, seqs=seqs or None), "queued", as_json)


@dead_letters.command()
@click.argument("name")
@_output_option
@_seq_option
@click.option("--all", "everything", is_flag=True, help="All of them, or all of --output.")
@client_options
@json_option
def drop(
    name: str, output: str, seqs: tuple[int, ...], everything: bool, client: Client, as_json: bool
) -> None:
    """Remove a program's dead letters for good."""
    if everything == bool(seqs):
        raise BadInput("say which to drop, with either --seq or --all")
    if (
        seqs
        and not output
        and len(nodes := {each.output for each in client.dead_letters(name, seqs=seqs)}) > 1
    ):
        raise BadInput(f"several nodes have such a dead letter; add --output {' or '.join(sorted(nodes))}")
    _report(name, client.drop_dead_letters(name, output=output, seqs=seqs or None), "dropped", as_json)


def _report(name: str, count: int, outcome: str, as_json: bool) -> None:
    if as_json:
        print_json({"name": name, outcome: count})
    else:
        click.echo(f"{name}: {counted(count, 'dead letter')} {outcome}")
