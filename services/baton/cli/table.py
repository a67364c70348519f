"""`baton table`."""

import shutil
import sys
from collections.abc import Callable, Iterator
from typing import Any, Final

import click

from baton.cli.client_options import client_options, json_option
from baton.cli.cycle_options import cycle_options, step_option
from baton.cli.printing import print_json
from baton.graph.faults import printable
from baton.graph.times import format_time
from baton.graph.words import shown
from baton.sdk.client import Client
from baton.sdk.errors import NotFoundError
from baton.sdk.history import Table
from baton.sdk.plain import plain

_KEYS: Final = "left, right: cycle   up, down: step   space, b: scroll   q: quit"
_MOVES: Final[dict[str, Callable[[Client, Table], Table]]] = {
    key: move
    for keys, move in (
        (("\x1b[D", "\x1bOD", "h"), Client.previous_cycle),
        (("\x1b[C", "\x1bOC", "l"), Client.next_cycle),
        (("\x1b[A", "\x1bOA", "k"), Client.previous_step),
        (("\x1b[B", "\x1bOB", "j"), Client.next_step),
    )
    for key in keys
}


@click.command()
@click.argument("name")
@cycle_options
@step_option
@click.option("-i", "--interactive", is_flag=True, help="Step back and forward with the arrow keys.")
@client_options
@json_option
def table(name: str, interactive: bool, client: Client, as_json: bool, **choice: Any) -> None:
    """Show every node's values in a cycle of a program, as they were then. By default, in its latest."""
    if interactive and (as_json or not (sys.stdin.isatty() and sys.stdout.isatty())):
        raise click.UsageError("--interactive needs a terminal, and does not go with --json")
    found = client.table(name, **choice)
    if interactive:
        found = _browse(client, found)
    if as_json:
        print_json(table_data(found))
    else:
        click.echo("\n".join([*_heading(found), *_rows(found)]))
    for doubt in found.doubts:
        click.echo(f"warning: {printable(doubt)}", err=True)


def table_data(table: Table) -> dict[str, Any]:
    """`cycle`, `time` and `nodes`, and then what else applies to it."""
    return {name: value for name, value in plain(table.message).items() if _applies(name, value)}


def _applies(name: str, value: Any) -> bool:
    return name in ("time", "nodes") or not (value is None or value is False or value == [])


def _heading(table: Table) -> Iterator[str]:
    message = table.message
    parts = [f"cycle {table.cycle:,} of {table.program}"]
    parts += [f"key {table.key}"] * (table.key is not None)
    parts += [f"at {format_time(message.time.ToMicroseconds())}"] * (table.time is not None)
    parts.append(f"revision {table.revision}")
    if table.step is not None:
        parts.append(
            f"after step {table.step} of {message.steps}, {message.step_node}"
            if table.step
            else "before step 1"
        )
    parts += ["run silently"] * message.silent
    yield printable(", ".join(parts))
    if table.paused_by:
        yield printable(f"paused here: {table.paused_by}")


def _rows(table: Table, before: Table | None = None) -> Iterator[str]:
    """What differs from `before` stands out."""
    width = max(map(len, map(printable, table.nodes)), default=0)
    for node, ports in table.nodes.items():
        earlier = before.nodes.get(node, {}) if before else ports
        cells = [
            click.style(f"{port}={brief(value)}", reverse=earlier.get(port) != value or None)
            for port, value in ports.items()
        ]
        mark = "> " if table.step and node == table.message.step_node else "  "
        yield f"{mark}{printable(node):{width}}  {'  '.join(cells) or '-'}"


def brief(value: Any) -> str:
    return printable(shown(value, exact=True))


def _browse(client: Client, table: Table) -> Table:
    before, note, top = None, "", 0
    click.echo("\x1b[?1049h\x1b[?7l", nl=False)  # a screen of its own, on which no line wraps
    try:
        while True:
            heading, rows = [*_heading(table), *map(printable, table.doubts)], list(_rows(table, before))
            room = max(shutil.get_terminal_size().lines - len(heading) - 3, 1)
            top = min(max(top, 0), max(len(rows) - room, 0))
            click.echo(
                "\x1b[H\x1b[J" + "\n".join([*heading, *rows[top : top + room], "", note or _KEYS]), nl=False
            )
            note, keys = "", click.getchar()
            # A key that is held down may come several times at once.
            key = keys[:3] if keys.startswith("\x1b") else keys[:1]
            if key in ("q", "\x1b", ""):
                return table
            top += room * ((key == " ") - (key == "b"))
            if move := _MOVES.get(key):
                try:
                    before, table = table, move(client, table)
                except NotFoundError as error:
                    note = printable(str(error))
                if (
                    table.step
                    and not top <= (row := list(table.nodes).index(table.message.step_node)) < top + room
                ):
                    top = row - room // 2
    except EOFError:
        return table
    finally:
        click.echo("\x1b[?7h\x1b[?1049l", nl=False)
