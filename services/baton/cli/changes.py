"""`baton submit`, `pause`, `resume` and `rm`."""

import re
import sys
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import Final, TypeVar

import click

from baton.cli.client_options import client_options, json_option
from baton.cli.deliveries import dropped_with
from baton.cli.printing import counted, print_json
from baton.cli.program_files import read_files, set_option
from baton.graph.drafts import LINKED_MARK
from baton.graph.faults import listed, printable
from baton.graph.files import has_import
from baton.graph.types import Value
from baton.sdk.client import Client
from baton.sdk.plain import plain
from baton.v1 import baton_pb2 as pb
from baton.v1.edits_pb2 import DiffResponse
from baton.v1.warm_up_pb2 import WARMTH_WARM

_MOST_LINES: Final = 20
Files = Sequence[tuple[str, bytes]]
_Answer = TypeVar("_Answer", bound=pb.SubmitResponse | DiffResponse)


def _base(ctx: click.Context, param: click.Parameter, given: str | None) -> pb.Base | None:
    if given is None:
        return None
    if not (found := re.fullmatch(r"(?:([0-9a-f]+):)?([0-9]{1,18})", given)):
        raise click.BadParameter(f"{given!r} is not a revision's number, such as 3")
    return pb.Base(uid=found[1], revision=int(found[2]))


base_option: Final = click.option(
    "--from-revision",
    "base",
    metavar="[UID:]N",
    callback=_base,
    help="Change nothing unless the program is at this revision now.",
)
warm_up_option: Final = click.option(
    "--warm-up/--no-warm-up",
    default=None,
    help="Warm up new programs from the feed's history too, or nothing. By default edits do.",
)


@click.command()
@click.argument("files", nargs=-1, required=True, metavar="FILE...")
@set_option
@base_option
@click.option("--force", is_flag=True, help="Overwrite what others have changed since the file was fetched.")
@warm_up_option
@client_options
@json_option
def submit(
    files: Sequence[str],
    params: Mapping[str, Value],
    base: pb.Base | None,
    force: bool,
    warm_up: bool | None,
    client: Client,
    as_json: bool,
) -> None:
    """Create or edit programs. If any has a fault or is stale, none is changed.

    Once it returns, each sees every later tick exactly once. In an edit, unchanged nodes keep their state;
    `baton diff` previews that. A file from `baton fetch` is stale once someone else has changed its program.
    """

    def send(sent: Files) -> pb.SubmitResponse:
        with _spinner(f"Submitting {counted(len(sent), 'file')}"):
            named = ((printable(name), content) for name, content in sent)
            return client.submit(named, bases=[base] if base else [], force=force, warm_up=warm_up)

    if base and force:
        raise click.UsageError("--from-revision asks for the check that --force leaves out; give one of them")
    response = send_files(read_files(files), params, send)
    if as_json:
        print_json(plain(response))
    elif len(response.changes) <= _MOST_LINES:
        for change in response.changes:
            print_edit(change)
    else:
        _print_totals(response.changes)


def print_edit(change: pb.Change, note: str = "") -> None:
    reset = f"; reset {listed(change.reset, most=8)}" if change.reset else ""
    click.echo(f"{change.name}: {plain(change)['outcome']}, revision {change.revision}{note}{reset}")
    for line in change.warm_up.summary:
        click.echo(f"  {printable(line)}")


def _print_totals(changes: Sequence[pb.Change]) -> None:
    outcomes = Counter(change.outcome for change in changes)
    named = ((count, plain(pb.Change(outcome=each))["outcome"]) for each, count in outcomes.items())
    totals = [", ".join(f"{count:,} {outcome}" for count, outcome in named)]
    if reset := sum(len(change.reset) for change in changes):
        totals.append(f"{counted(reset, 'node')} reset")
    if cold := sum(any(node.warmth != WARMTH_WARM for node in each.warm_up.nodes) for each in changes):
        totals.append(f"{cold:,} with nodes that start cold or short (see --json)")
    click.echo(f"{counted(len(changes), 'program')}: {'; '.join(totals)}")


def send_files(files: Files, params: Mapping[str, Value], send: Callable[[Files], _Answer]) -> _Answer:
    """With their imports and parameters filled in. It prints the warnings."""
    if not (params or any(has_import(content) for _, content in files)):
        warn((response := send(files)).warnings)
        return response
    # The engine is slow to import, and of no use for files that stand alone.
    from baton.cli.check import accepted
    from baton.compiler.files import standalone_files

    sent, report = standalone_files(files, params)
    accepted(report)
    response = send(sent)
    told = [warning for warning in response.warnings if f"{LINKED_MARK}:" not in warning]
    warn(told)
    response.warnings[:] = [*report.warnings, *told]
    return response


def warn(warnings: Sequence[str]) -> None:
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
    removal = client.diff_removal(name)
    _print_change(client.remove(name), as_json)
    for loss in (*map(printable, removal.left_open), *dropped_with(deliveries)):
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
