"""`baton submit`, `pause`, `resume` and `rm`."""

import sys
from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import Final

import click

from baton.cli.client_options import client_options, json_option
from baton.cli.deliveries import dropped_with
from baton.cli.printing import counted, print_json
from baton.cli.program_files import read_files, set_option
from baton.graph.faults import printable
from baton.graph.files import has_import
from baton.graph.types import Value
from baton.sdk.client import Client
from baton.sdk.plain import plain
from baton.v1 import baton_pb2 as pb

_MOST_LINES: Final = 20
_Files = Sequence[tuple[str, bytes]]


@click.command()
@click.argument("files", nargs=-1, required=True, metavar="FILE...")
@set_option
@client_options
@json_option
def submit(files: Sequence[str], params: Mapping[str, Value], client: Client, as_json: bool) -> None:
    """Create or edit programs. If any has a fault, none is changed.

    Once it returns, each sees every later tick exactly once. In an edit, unchanged nodes keep their state.
    """
    read = read_files(files)
    if params or any(has_import(content) for _, content in read):
        response = _send_linked(read, params, client)
    else:
        response = _send(read, client)
        _warn(response.warnings)
    changes = [plain(change) for change in response.changes]
    if as_json:
        print_json(plain(response))
    elif len(changes) <= _MOST_LINES:
        for change in changes:
            click.echo("{name}: {outcome}, revision {revision}".format_map(change))
    else:
        outcomes = Counter(change["outcome"] for change in changes)
        totals = ", ".join(f"{count:,} {outcome}" for outcome, count in outcomes.items())
        click.echo(f"{counted(len(changes), 'program')}: {totals}")


def _send(files: _Files, client: Client) -> pb.SubmitResponse:
    with _spinner(f"Submitting {counted(len(files), 'file')}"):
        return client.submit((printable(name), content) for name, content in files)


def _send_linked(files: _Files, params: Mapping[str, Value], client: Client) -> pb.SubmitResponse:
    # The engine is slow to import, and of no use for files that stand alone.
    from baton.cli.check import accepted
    from baton.compiler.files import LINKED_MARK, standalone_files

    sent, report = standalone_files(files, params)
    accepted(report)
    response = _send(sent, client)
    told = [warning for warning in response.warnings if f"{LINKED_MARK}:" not in warning]
    _warn(told)
    response.warnings[:] = [*report.warnings, *told]
    return response


def _warn(warnings: Sequence[str]) -> None:
    for warning in warnings:
        click.echo(warning, err=True)


@click.command()
@click.argument("name")
@client_options
@json_option
def pause(name: str, client: Client, as_json: bool) -> None:
    """Pause a program. It keeps its state, and emits nothing until it is resumed."""
    _print_change(client.pause(name), as_json)


@click.command()
@click.argument("name")
@click.option("--silently", is_flag=True, help="Emit nothing for the ticks that it missed.")
@client_options
@json_option
def resume(name: str, silently: bool, client: Client, as_json: bool) -> None:
    """Resume a paused or failed program. It catches up on the ticks that it missed."""
    _print_change(client.resume(name, silently=silently), as_json)


@click.command()
@click.argument("name")
@client_options
@json_option
def rm(name: str, client: Client, as_json: bool) -> None:
    """Remove a program and its state, with whatever its webhooks have yet to deliver."""
    deliveries = client.deliveries(name)
    _print_change(client.remove(name), as_json)
    for loss in dropped_with(deliveries):
        click.echo(f"{name}: {loss}", err=True)


def _print_change(change: pb.Change, as_json: bool) -> None:
    if as_json:
        print_json(plain(change))
    elif change.outcome == pb.OUTCOME_UNCHANGED:
        click.echo(f"{change.name}: already paused")
    else:
        click.echo(f"{change.name}: {plain(change)['outcome']}")


def _spinner(label: str) -> AbstractContextManager[object]:
    if not sys.stderr.isatty():
        return nullcontext()
    from rich.console import Console  # slow to import, and of no use to a script

    return Console(stderr=True).status(label)
