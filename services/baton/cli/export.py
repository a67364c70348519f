"""`baton export`."""

from pathlib import Path

import click

from baton.cli.check import load_programs
from baton.cli.errors import BadInput
from baton.cli.program_files import set_option
from baton.graph.faults import listed, suggest
from baton.graph.types import Value
from baton.sdk.errors import InvalidInputError
from baton.sdk.export import writer


@click.command()
@click.argument("file")
@click.option("--program", metavar="NAME", help="Which of the file's programs, if it has several.")
@click.option(
    "--output",
    "-o",
    type=click.Path(dir_okay=False, path_type=Path),
    help="Write this file, and print nothing.",
)
@set_option
def export(file: str, program: str | None, output: Path | None, params: dict[str, Value]) -> None:
    """Write the program in FILE as a Python module that runs without Baton, as a library or a command."""
    programs = {compiled.program.name: compiled for compiled in load_programs([file], params=params)}
    if program is None and len(programs) > 1:
        raise BadInput(f"{file} holds {listed(programs)}; choose one with --program NAME")
    if program is not None and program not in programs:
        raise BadInput(
            f"{file}: there is no program {program!r}{suggest(program, programs, or_list='it holds')}"
        )
    if output and output.resolve() == Path(file).resolve():
        raise BadInput(f"{output} is the program's own file; name another, such as {output.stem}.py")
    try:
        module = writer.export(programs[program or next(iter(programs))]).encode()
        if output:
            output.write_bytes(module)
        else:
            click.echo(module, nl=False)
    except InvalidInputError as error:
        raise BadInput(str(error)) from None
    except OSError as error:
        raise BadInput(f"{output}: {error.strerror}") from None
