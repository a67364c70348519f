"""`baton check` and `baton compile`."""

from collections.abc import Iterable, Sequence
from pathlib import Path

import click

from baton.cli.errors import BadInput
from baton.cli.program_files import read_files
from baton.compiler import Compiled
from baton.compiler.files import compile_files
from baton.compiler.listing import listing


def load_programs(paths: Iterable[str | Path], *, distinct_names: bool = True) -> list[Compiled]:
    report = compile_files(read_files(paths), distinct_names=distinct_names)
    if report.faults:
        raise BadInput("\n".join(report.faults))
    for warning in report.warnings:
        click.echo(warning, err=True)
    return report.programs


@click.command()
@click.argument("files", nargs=-1, required=True, metavar="FILE...")
def check(files: Sequence[str]) -> None:
    """Check programs without running them. Exits 2 with every fault, as file:line:column: cause."""
    count = len(load_programs(files, distinct_names=False))
    click.echo(f"{count} program{'s are' if count > 1 else ' is'} fine")


@click.command("compile")
@click.argument("file")
def compile(file: str) -> None:
    """Show the steps, and the Python, that the programs in FILE compile to."""
    names: dict[str, list[str]] = {}
    for compiled in load_programs([file]):
        names.setdefault(listing(compiled), []).append(compiled.program.name)
    click.echo("\n\n".join(f"# {', '.join(users)}\n\n{source}" for source, users in names.items()), nl=False)
