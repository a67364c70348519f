"""Reads the program files that a command names."""

from collections.abc import Iterable, Sequence
from pathlib import Path

import click

from baton.cli.errors import BadInput
from baton.graph.files import Typed, read_start


def read_files(paths: Iterable[str | Path]) -> list[tuple[str, bytes]]:
    """Each program file's name and content."""
    files = []
    for path in paths:
        try:
            files.append((str(path), read_start(path)))
        except OSError as error:
            raise BadInput(f"{path}: {error.strerror}") from None
    return files


def parameter_values(ctx: click.Context, param: click.Parameter, given: Sequence[str]) -> dict[str, Typed]:
    values = {}
    for text in given:
        name, equals, value = text.partition("=")
        if not (name and equals):
            raise click.BadParameter(f"{text!r} is not NAME=VALUE, such as symbol=acme")
        if name in values:
            raise click.BadParameter(f"{name!r} is set twice")
        values[name] = Typed(value)
    return values


set_option = click.option(
    "--set",
    "params",
    multiple=True,
    metavar="NAME=VALUE",
    callback=parameter_values,
    help="Set a parameter. Repeat it for each.",
)
