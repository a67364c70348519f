"""`baton history`."""

import json
import sys
from collections.abc import Iterator
from typing import Any, Final

import click

from baton.cli.client_options import client_options, json_option
from baton.cli.cycle_options import COUNT, key_option
from baton.cli.printing import counted
from baton.cli.table import brief
from baton.graph.faults import printable
from baton.graph.times import format_time
from baton.sdk.client import Client
from baton.sdk.history import Cycles
from baton.sdk.plain import plain
from baton.v1 import history_pb2 as pb

_HEADING: Final = ("CYCLE", "TIME", "REV", "KEY", "CAUSE", "VALUES", "OUTPUTS")
_CAUSES: Final = {
    pb.CAUSE_KIND_START: "start",
    pb.CAUSE_KIND_TICK: "{node}={value}",
    pb.CAUSE_KIND_STALE: "{node} stale",
    pb.CAUSE_KIND_TIMER: "{node} timer",
}


@click.command()
@click.argument("name")
@click.option("--from", "first", type=COUNT, metavar="CYCLE", help="List all from this cycle on.")
@click.option("--to", "last", type=COUNT, metavar="CYCLE", help="None after this cycle.")
@click.option("--since", metavar="TIME", help="List all from then on: 2024-03-01T14:30:00Z, or 10m for ago.")
@click.option("--until", metavar="TIME", help="None after then.")
@key_option
@click.option(
    "--where", default="", metavar="EXPR", help="Only cycles at whose end this is true: 'cpu > 90'."
)
@click.option("--outputs", "only_outputs", is_flag=True, help="Only cycles that emitted an output.")
@click.option(
    "--show", multiple=True, metavar="NODE[.PORT]", help="Also show this value. Repeat it for more."
)
@click.option("-n", "--limit", type=COUNT, metavar="N", help="At most so many.")
@client_options
@json_option
def history(name: str, show: tuple[str, ...], client: Client, as_json: bool, **query: Any) -> None:
    """List a program's cycles, with what started each and what it emitted. By default, the newest 20."""
    shown = [each.strip() for given in show for each in given.split(",")]
    listed, lines = 0, _Lines()
    with client.history(name, show=shown, **query) as cycles:
        for batch in _batches(cycles):
            listed += len(batch)
            click.echo("\n".join(json.dumps(plain(each)) for each in batch) if as_json else lines.of(batch))
    notes = [f"warning: {printable(doubt)}" for doubt in cycles.doubts]
    if cycles.retained_from is not None:
        notes.append(f"The cycles before {cycles.retained_from:,} are no longer retained.")
    if not listed:
        notes.append("No cycle matches.")
    for note in notes:
        click.echo(note, err=True)


def _batches(cycles: Cycles) -> Iterator[list[pb.CycleSummary]]:
    """On a terminal, a long search shows how far it has come."""
    more, shows_progress = True, False
    while more:
        if batch := list(iter(cycles.arrived, None)):
            yield batch
        elif shows_progress := sys.stderr.isatty() and cycles.searched > 0:
            click.echo(f"searched {counted(cycles.searched, 'cycle')}\r", err=True, nl=False)
        try:
            more = cycles.wait()
        finally:
            if shows_progress:
                click.echo("\x1b[K", err=True, nl=False)


class _Lines:
    """Columns that only ever widen, as the rows come in batches."""

    def __init__(self) -> None:
        self._widths: list[int] = []

    def of(self, cycles: list[pb.CycleSummary]) -> str:
        rows = [_cells(each) for each in cycles]
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        if not self._widths:
            widths[-1] = 1
            self._widths = [len(title) if width else 0 for title, width in zip(_HEADING, widths, strict=True)]
            rows.insert(
                0, tuple(title if width else "" for title, width in zip(_HEADING, widths, strict=True))
            )
        self._widths = list(map(max, self._widths, widths))
        return "\n".join(map(self._line, rows))

    def _line(self, row: tuple[str, ...]) -> str:
        cells = (cell.ljust(width) for cell, width in zip(row[1:], self._widths[1:], strict=True) if width)
        return "  ".join([row[0].rjust(self._widths[0]), *cells]).rstrip()


def _cells(cycle: pb.CycleSummary) -> tuple[str, ...]:
    causes = (
        _CAUSES.get(each.kind, "{node}").format(node=each.node, value=brief(json.loads(each.value_json)))
        for each in cycle.causes
    )
    values = (f"{name}={brief(value)}" for name, value in json.loads(cycle.values_json).items())
    results = [f"{each.output}={brief(json.loads(each.value_json))}" for each in cycle.outputs]
    results += ["(not emitted)"] * (cycle.silent and bool(results))
    results += [
        f"{each.node} {'paused it' if cycle.paused else 'failed'}: {each.cause}" for each in cycle.errors
    ]
    texts = cycle.key, ", ".join(causes), "  ".join(values), "  ".join(results)
    return (
        f"{cycle.cycle:,}",
        format_time(cycle.time.ToMicroseconds()),
        str(cycle.revision),
        *map(printable, texts),
    )
