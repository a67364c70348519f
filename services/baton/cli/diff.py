"""`baton diff`."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Final

import click

from baton.cli.changes import Files, base_option, send_files, warm_up_option
from baton.cli.client_options import client_options, json_option
from baton.cli.printing import counted, print_json, print_table
from baton.cli.program_files import read_files, set_option
from baton.graph.faults import listed, printable
from baton.graph.types import Value
from baton.sdk.client import Client
from baton.sdk.plain import plain
from baton.v1 import baton_pb2
from baton.v1 import edits_pb2 as pb

_NAMED: Final = 12
_NOTICES_SHOWN: Final = 20
_VALUE_WIDTH: Final = 100


@click.command()
@click.argument("files", nargs=-1, required=True, metavar="FILE...")
@set_option
@click.option("--against", type=int, metavar="N", help="Compare with this past revision, and not the latest.")
@click.option(
    "--rollback", type=int, metavar="N", help="Preview a return to this revision; name programs, not files."
)
@base_option
@click.option("--force", is_flag=True, help="Take no file for stale.")
@warm_up_option
@client_options
@json_option
def diff(
    files: Sequence[str],
    params: Mapping[str, Value],
    against: int | None,
    rollback: int | None,
    base: baton_pb2.Base | None,
    force: bool,
    warm_up: bool | None,
    client: Client,
    as_json: bool,
) -> None:
    """Show what `baton submit` would keep, reset and emit, or why it would refuse. It changes nothing."""

    def send(sent: Files) -> pb.DiffResponse:
        named = ((printable(name), content) for name, content in sent)
        return client.diff(named, against=against, bases=[base] if base else [], force=force, warm_up=warm_up)

    if rollback is None:
        read = read_files(files)
    else:
        read = [
            (f"{name} (revision {rollback})", client.fetch(name, rollback).text.encode()) for name in files
        ]
    response = send_files(read, params, send)
    if as_json:
        print_json(plain(response))
        return
    unchanged = [each for each in response.previews if each.outcome == baton_pb2.OUTCOME_UNCHANGED]
    for preview in response.previews:
        if preview.outcome != baton_pb2.OUTCOME_UNCHANGED:
            _print(preview, is_past=against is not None)
        elif len(unchanged) <= _NAMED:
            click.echo(f"{preview.name}: the same as revision {preview.revision}")
    if len(unchanged) > _NAMED:
        click.echo(f"{counted(len(unchanged), 'program')} unchanged")


def _print(preview: pb.Preview, *, is_past: bool) -> None:
    if preview.outcome == baton_pb2.OUTCOME_CREATED:
        click.echo(f"{preview.name}: would be created, with {counted(len(preview.nodes), 'node')}")
        nodes = [node for node in preview.nodes if node.warms_up or node.stays_cold]
    else:
        what = "compared with" if is_past else "would be edited from"
        keys = f"; {listed(preview.keys)} changed" if preview.keys else ""
        click.echo(f"{preview.name}: {what} revision {preview.revision}{keys}")
        nodes = [node for node in preview.nodes if node.fate != pb.FATE_KEPT or node.upstream]
    rows = [("", plain(node)["fate"], node.id, node.type, "; ".join(_remarks(node))) for node in nodes]
    if rows:
        print_table(rows)
    for line in _closing_lines(preview):
        click.echo(f"  {printable(line)}")


def _remarks(node: pb.NodeFate) -> Iterator[str]:
    if node.why:
        yield node.why
    if node.upstream:
        yield f"its state is from before '{node.upstream}' changed"
    if node.warms_up:
        yield "warms up from history"
    if node.stays_cold:
        yield f"no warm-up, as {node.stays_cold}"


def _closing_lines(preview: pb.Preview) -> Iterator[str]:
    if kept := [node.id for node in preview.nodes if node.fate == pb.FATE_KEPT and not node.upstream]:
        yield f"kept as they are: {listed(kept, most=_NAMED)}"
    for notice in preview.notices[:_NOTICES_SHOWN]:
        what = "the all-clear" if notice.all_clear else "the open level"
        key = f" for the key {notice.key!r}" if notice.key else ""
        value = notice.value_json[:_VALUE_WIDTH]
        yield f"'{notice.output}' would emit {what} of '{notice.alert}'{key}: {value}"
    if (more := len(preview.notices[_NOTICES_SHOWN:])) or preview.has_more_notices:
        yield f"and {'over ' if preview.has_more_notices else ''}{more:,} more"
    yield from (f"warning: {each}" for each in preview.left_open)
    yield from (f"note: {doubt}" for doubt in preview.doubts)
