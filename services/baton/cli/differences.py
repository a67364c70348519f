"""Shows a `Comparison`: its progress while it runs, and then its result."""

import json
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import zip_longest
from typing import Any, Final

import click

from baton.cli.printing import counted, print_table
from baton.graph.faults import printable
from baton.graph.times import format_time
from baton.sdk.plain import plain
from baton.v1 import comparison_pb2 as pb

DIFFERS: Final = 3  # as an exit status
_MATCHES: Final = ("same", "gone", "new", "changed")
_LISTED: Final = 20
_VALUE_WIDTH: Final = 60
_BAR_STEPS: Final = 1000
_PORT_HEADS: Final = ("PORT", "WAS", "WOULD BE")
_Table = dict[str, dict[str, Any]]

limit_option: Final = click.option(
    "--limit",
    type=click.IntRange(0, sys.maxsize),
    default=_LISTED,
    metavar="N",
    help=f"List at most N differences ({_LISTED}). The counts cover all.",
)
exit_option: Final = click.option(
    "--exit-code", is_flag=True, help=f"Exit with {DIFFERS} if an output differs, or the trial stops early."
)


@contextmanager
def progress_bar() -> Iterator[Callable[[pb.ComparisonProgress], None]]:
    with click.progressbar(length=_BAR_STEPS, file=sys.stderr, hidden=not sys.stderr.isatty()) as bar:

        def show(progress: pb.ComparisonProgress) -> None:
            bar.label = f"{counted(progress.ticks, 'tick')}, {counted(progress.differences, 'difference')}"
            bar.update(int(progress.share * _BAR_STEPS) - bar.pos)

        yield show


def exit_status(comparison: pb.Comparison) -> int:
    return DIFFERS if comparison.differs or comparison.HasField("stopped") else 0


def print_comparison(comparison: pb.Comparison) -> None:
    for line in _preamble(comparison):
        click.echo(printable(line))
    click.echo()
    print_table([("OUTPUT", *map(str.upper, _MATCHES)), *_counts(comparison)])
    if comparison.episodes:
        rows = [_episode(each) for each in comparison.episodes]
        _print_list(("EPISODE", "OUTPUT", "KEY", "CYCLE", "WAS", "WOULD BE"), rows, "episodes", comparison)
    if comparison.differences:
        rows = [_difference(each) for each in comparison.differences]
        heads = "DIFFERENCE", "OUTPUT", "KEY", "CYCLE", "TIME", "WAS", "WOULD BE"
        _print_list(heads, rows, "outputs", comparison)
    if not comparison.differs:
        click.echo(f"\n{_agreement(comparison)}")


def _agreement(comparison: pb.Comparison) -> str:
    if any(each.outputs.same for each in comparison.outputs):
        return "No output differs."
    return (
        "Neither has an output here."
        if comparison.stretch.ticks
        else "Nothing was compared: there is no tick here."
    )


def print_tables(found: pb.WhatIfResponse) -> None:
    """The chosen cycle's whole table, and what still differs at the end."""
    tables, table = plain(found), found.table
    key = f" of the key {table.key!r}" if table.HasField("key") else ""
    click.echo(printable(f"Cycle {table.cycle:,}{key}, at {tables['table']['time']}:"))
    if tables["trial"] is None:
        click.echo("The other program has no cycle here.")
    else:
        print_table([_PORT_HEADS, *_ports(tables["table"]["nodes"], tables["trial"])])
    if (last := found.comparison.stretch.last_cycle) > table.cycle:
        differing = [row for row in _ports(tables["real_end"], tables["trial_end"]) if row[-1]]
        click.echo(f"\nAt the end, after cycle {last:,}{':' if differing else ', the tables are the same.'}")
        if differing:
            print_table([_PORT_HEADS, *differing])
    click.echo()


def _ports(real: _Table, trial: _Table) -> Iterator[tuple[str, str, str]]:
    """The last column is empty where they agree."""
    for node in trial | real:
        was, now = real.get(node, {}), trial.get(node, {})
        for port in now | was:
            old, new = (
                json.dumps(each[port], ensure_ascii=False) if port in each else "-" for each in (was, now)
            )
            shown = _shortened(old, new)
            yield f"{node}.{port}".removesuffix(".value"), shown[0], "" if old == new else shown[1]


def _preamble(comparison: pb.Comparison) -> Iterator[str]:
    stretch = plain(comparison.stretch)
    span = "".join(f" {word} {stretch[word]}" for word in ("since", "until") if stretch[word])
    yield f"{comparison.name}: {counted(stretch['ticks'], 'tick')}{span.replace(' since ', ' from ')}"
    if (cycle := stretch["after_cycle"]) is not None:
        yield f"It begins with the state that the program had after cycle {cycle:,}."
    if comparison.HasField("stopped"):
        yield f"It stops early: {comparison.stopped}"
    for note in comparison.notes:
        yield f"note: {note}"


def _counts(comparison: pb.Comparison) -> Iterator[tuple[str | int, ...]]:
    for each in comparison.outputs:
        yield each.output, *(getattr(each.outputs, match) for match in _MATCHES)
        if each.HasField("episodes"):
            yield "  as episodes", *(getattr(each.episodes, match) for match in _MATCHES)


def _print_list(heads: tuple[str, ...], rows: list[list[str]], of: str, comparison: pb.Comparison) -> None:
    """A column with nothing in it is left out."""
    filled = [column for column in zip(heads, *rows, strict=True) if any(column[1:])]
    click.echo()
    print_table(list(zip(*filled, strict=True)))
    counts = [getattr(each, of) for each in comparison.outputs]
    if more := sum(each.gone + each.new + each.changed for each in counts) - len(rows):
        click.echo(f"and {more:,} more; see --limit")


def _naming(found: pb.Episode | pb.OutputDifference) -> list[str]:
    """The cycle is the real one, which other commands can be asked about."""
    match = pb.Match.Name(found.match).removeprefix("MATCH_").lower()
    return [match, found.output, found.key, f"{found.real.cycle:,}" if found.HasField("real") else ""]


def _difference(found: pb.OutputDifference) -> list[str]:
    values = _shortened(found.real.value_json or "-", found.trial.value_json or "-")
    return [*_naming(found), format_time(found.time.ToMicroseconds()), *values]


def _shortened(old: str, new: str) -> list[str]:
    """So that the place where they part stays on view."""
    texts = [old, new]
    parting = next((at for at, pair in enumerate(zip_longest(old, new)) if pair[0] != pair[1]), 0)
    if max(map(len, texts)) > _VALUE_WIDTH and parting > _VALUE_WIDTH // 2:
        texts = [f"...{each[parting - _VALUE_WIDTH // 3 :]}" for each in texts]
    return [each if len(each) <= _VALUE_WIDTH else f"{each[: _VALUE_WIDTH - 3]}..." for each in texts]


def _episode(found: pb.Episode) -> list[str]:
    sides = plain(found)
    return [*_naming(found), _raised(sides["real"]), _raised(sides["trial"])]


def _raised(raised: dict[str, Any] | None) -> str:
    if raised is None:
        return "-"
    since, until = raised["since"], raised["until"] or "the end"
    day = since[: since.index("T") + 1]
    times = f", {raised['rises']} times" if raised["rises"] > 1 else ""
    return f"{raised['peak']} {since} to {until.removeprefix(day)}{times}"
