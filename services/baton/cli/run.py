"""`baton run`."""

import os
from collections.abc import Sequence
from datetime import tzinfo
from pathlib import Path

import click

from baton.cli.check import load_programs
from baton.cli.errors import BadInput
from baton.cli.file_options import file_options
from baton.cli.program_files import set_option
from baton.cli.result_options import ResultOptions, result_options
from baton.cli.run_results import deliver
from baton.compiler import Compiled
from baton.graph.faults import listed, suggest
from baton.runtime import engines
from baton.sdk.backtest import Backtest
from baton.sdk.files.options import DataError, ReadOptions
from baton.sdk.files.rows import Files
from baton.sdk.files.stamps import read_stamp
from baton.sdk.inputs import Input, assign_inputs, check_names


def parse_inputs(given: Sequence[str]) -> list[Input]:
    inputs = []
    for text in given:
        name, _, path = text.partition("=")
        if not (name and path):
            raise click.BadParameter(f"{text!r} is not NODE=DATA, such as price=prices.csv")
        inputs.append(Input(name, Path(os.path.expanduser(path))))
    return inputs


@click.command()
@click.argument("file")
@click.option(
    "--input",
    "inputs",
    multiple=True,
    metavar="NODE=DATA",
    callback=lambda ctx, param, given: parse_inputs(given),
    help="The data file for a feed, or for every feed of a subject; - is standard input. Repeat it for each.",
)
@click.option("--start", metavar="TIME", help="Start the clock here, not at the first row.")
@click.option("--until", metavar="TIME", help="Stop the clock here, not at the last row.")
@click.option("--program", metavar="NAME", help="Run only this one of the file's programs.")
@click.option(
    "--engine",
    type=click.Choice(engines.ENGINES),
    help=f"auto compiles a long run as it goes, python never, native first. Or set {engines.VARIABLE}.",
)
@set_option
@result_options
@file_options
def run(
    file: str,
    inputs: list[Input],
    start: str | None,
    until: str | None,
    program: str | None,
    engine: str | None,
    params: dict[str, str],
    reading: ReadOptions,
    results: ResultOptions,
) -> None:
    """Run the program in FILE over CSV, TSV, JSON Lines or Parquet files, and print its outputs."""
    results.spare([Path(file)])
    programs = _choose(file, load_programs([file], params=params), program, inputs)
    run_programs(programs, inputs, start, until, reading, results, engine)


def run_programs(
    programs: Sequence[Compiled],
    inputs: list[Input],
    start: str | None,
    until: str | None,
    reading: ReadOptions,
    results: ResultOptions,
    engine: str | None = None,
) -> None:
    results.spare(path for _, path in inputs)
    first, last = instant("--start", start, reading.zone), instant("--until", until, reading.zone)
    if first is not None and last is not None and first > last:
        raise BadInput(f"--start {start} is after --until {until}")
    read = Files(reading)
    backtests = [Backtest(compiled, inputs, read, first, last, engine) for compiled in programs]
    for note in dict.fromkeys(note for backtest in backtests for note in backtest.notes):
        click.echo(note, err=True)
    deliver(backtests, results, reading.zone)


def instant(flag: str, text: str | None, zone: tzinfo) -> int | None:
    try:
        return None if text is None else read_stamp(text, zone)
    except ValueError as error:
        raise BadInput(f"{flag}: {error}") from None


def _choose(file: str, programs: list[Compiled], name: str | None, inputs: list[Input]) -> list[Compiled]:
    by_name = {compiled.program.name: compiled for compiled in programs}
    if name is not None:
        if name not in by_name:
            raise BadInput(
                f"{file}: there is no program {name!r}{suggest(name, by_name, or_list='it holds')}"
            )
        programs = [by_name[name]]
    check_names(programs, inputs)
    if len(programs) > 1:
        try:
            for compiled in programs:
                assign_inputs(compiled, inputs)
        except DataError as error:
            advice = f"{file} holds {listed(by_name)}; to run just one, add --program NAME"
            raise BadInput(f"{error}\n{advice}") from None
    return programs
