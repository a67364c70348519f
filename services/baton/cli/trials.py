"""`baton backtest` and `baton what-if`."""

import functools
import sys
from collections.abc import Callable, Mapping, Sequence
from dataclasses import fields
from typing import Any

import click
import msgspec
from click.core import ParameterSource

from baton.cli.client_options import client_options, json_option
from baton.cli.cycle_options import COUNT, cycle_options, step_option
from baton.cli.differences import (
    exit_option,
    exit_status,
    limit_option,
    print_comparison,
    print_tables,
    progress_bar,
)
from baton.cli.file_options import file_options
from baton.cli.printing import print_json
from baton.cli.program_files import parameter_values, read_files, set_option
from baton.graph.faults import printable
from baton.graph.files import has_import
from baton.graph.types import Value
from baton.sdk.client import Client
from baton.sdk.files.options import ReadOptions
from baton.sdk.plain import plain


def _unless_against_a_file(command: Callable[..., None]) -> Callable[..., None]:
    """As `client_options`, but the client is None where no fleet is needed."""
    connected = client_options(command)

    @functools.wraps(connected)
    def either(**given: Any) -> None:
        if not given["against"]:
            context, of_files = (
                click.get_current_context(),
                {"inputs", *(each.name for each in fields(ReadOptions))},
            )
            for option in context.command.params:
                if (
                    option.name in of_files
                    and context.get_parameter_source(option.name) is ParameterSource.COMMANDLINE
                ):
                    raise click.UsageError(f"{option.opts[0]} is for data files, and needs --against FILE")
            connected(**given)
            return
        for name in ("server", "token", "ca", "insecure"):
            del given[name]
        command(client=None, **given)

    return either


@click.command()
@click.argument("file")
@click.option("--since", metavar="TIME", help="Begin here: 2024-03-01T14:30:00Z, or 2d for ago.")
@click.option("--until", metavar="TIME", help="End here, and not now.")
@click.option("--program", metavar="NAME", default="", help="Which of the file's programs.")
@set_option
@limit_option
@exit_option
@json_option
@_unless_against_a_file
@click.option("--against", metavar="FILE", help="With no fleet: compare with this program, over data files.")
@click.option(
    "--input", "inputs", multiple=True, metavar="NODE=DATA", help="A data file, as for `baton run`."
)
@file_options
def backtest(
    file: str,
    since: str | None,
    until: str | None,
    program: str,
    params: Mapping[str, Value],
    limit: int,
    exit_code: bool,
    as_json: bool,
    client: Client | None,
    against: str | None,
    inputs: Sequence[str],
    reading: ReadOptions,
) -> None:
    """Run FILE over the recorded ticks, and show how its outputs differ from the real ones.

    It runs in the place of the fleet's program of the same name, which it leaves untouched.
    """
    if client:
        sent = _standing_alone(file, params)
        with progress_bar() as show:
            found = client.backtest(sent, name=program, since=since, until=until, limit=limit, progress=show)
    else:
        from baton.cli.file_trials import compare_files  # the engine and polars are slow to import

        found = compare_files(against or "", file, program, params, inputs, reading, since, until, limit)
    if as_json:
        print_json(plain(found))
    else:
        print_comparison(found)
    sys.exit(exit_status(found) if exit_code else 0)


def _values(ctx: click.Context, param: click.Parameter, given: Sequence[str]) -> dict[str, object]:
    """What is not JSON is a text, which the gateway reads in the port's type."""
    values: dict[str, object] = {}
    for text in given:
        target, equals, value = text.partition("=")
        if not (target and equals):
            raise click.BadParameter(f"{text!r} is not NODE.PORT=VALUE, such as price=101.5 or fast.mean=99")
        if target in values:
            raise click.BadParameter(f"{target!r} is set twice")
        try:
            msgspec.json.decode(value, type=msgspec.Raw)
            values[target] = value.encode()
        except ValueError:
            values[target] = value
    return values


@click.command("what-if")
@click.argument("name")
@cycle_options
@step_option
@click.option(
    "--set",
    "values",
    multiple=True,
    metavar="NODE.PORT=VALUE",
    callback=_values,
    help="Change a port in that cycle; NODE alone is its value, and null is absent. Repeat it for each.",
)
@click.option("--program", "file", metavar="FILE", help="Go on under this program.")
@click.option(
    "--param",
    "params",
    multiple=True,
    metavar="NAME=VALUE",
    callback=parameter_values,
    help="Set its parameter.",
)
@click.option("--cycles", type=COUNT, metavar="N", help="End after N more cycles, and not now.")
@click.option("--until", metavar="TIME", help="End here, and not now.")
@limit_option
@exit_option
@client_options
@json_option
def what_if(
    name: str,
    file: str | None,
    params: Mapping[str, Value],
    exit_code: bool,
    client: Client,
    as_json: bool,
    **given: Any,
) -> None:
    """Run a past cycle again with another value or program, and go on over the ticks that followed.

    It shows the table that results, and how the outputs differ. The live program is left untouched.
    """
    if params and not file:
        raise click.UsageError("--param needs --program; --set changes a value")
    program = _standing_alone(file, params) if file else None
    with progress_bar() as show:
        found = client.what_if(name, program=program, progress=show, **given)
    if as_json:
        print_json(plain(found))
    else:
        print_tables(found)
        print_comparison(found.comparison)
    sys.exit(exit_status(found.comparison) if exit_code else 0)


def _standing_alone(file: str, params: Mapping[str, Value]) -> tuple[str, bytes]:
    ((name, content),) = files = read_files([file])
    if params or has_import(content):
        from baton.cli.check import accepted  # the engine is slow to import
        from baton.compiler.files import standalone_files

        sent, report = standalone_files(files, params)
        accepted(report)
        ((name, content),) = sent
    return printable(name), content
