"""What client commands print: tables for people, and JSON for scripts."""

import json
from collections.abc import Sequence
from typing import Any

import click

from baton.graph.faults import printable
from baton.graph.words import counted

__all__ = ["counted", "print_json", "print_table"]


def print_json(data: Any) -> None:
    click.echo(json.dumps(data))


def print_table(rows: Sequence[Sequence[str | int]]) -> None:
    """A column that holds numbers is set to the right."""
    columns = []
    for column in zip(*rows, strict=True):
        cells = [f"{cell:,}" if isinstance(cell, int) else printable(cell) for cell in column]
        align = str.rjust if any(isinstance(cell, int) for cell in column) else str.ljust
        width = max(map(len, cells))
        columns.append([align(cell, width) for cell in cells])
    click.echo("\n".join("  ".join(row).rstrip() for row in zip(*columns, strict=True)))
