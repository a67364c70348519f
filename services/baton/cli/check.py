"""`baton check` and `baton compile`."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

import click

from baton.cli.errors import BadInput
from baton.cli.program_files import read_files, set_option
from baton.compiler import Compiled
from baton.compiler.files import Report, compile_files
from baton.compiler.functions import called_sources
from baton.compiler.libraries import read_library
from baton.compiler.listing import listing
from baton.graph.types import Value


def load_programs(paths: Iterable[str | Path], *, params: Mapping[str, Value] = {}) -> list[Compiled]:
    return accepted(compile_files(read_files(paths), params=params, read=read_library)).programs


def accepted(report: Report) -> Report:
    """Raises its faults, or else prints its warnings."""
    if report.faults:
        raise BadInput("\n".join(report.faults))
    for warning in report.warnings:
        click.echo(warning, err=True)
    return report


@click.command()
@click.argument("files", nargs=-1, required=True, metavar="FILE...")
@set_option
def check(files: Sequence[str], params: Mapping[str, Value]) -> None:
    """Check programs and libraries. Exits 2 with every fault, as file:line:column: cause."""
    report = accepted(
        compile_files(
            read_files(files), distinct_names=False, params=params, read=read_library, lone_libraries=True
        )
    )
    counts = ((len(report.programs), "program", "programs"), (report.libraries, "library", "libraries"))
    found = " and ".join(f"{count} {one if count == 1 else many}" for count, one, many in counts if count)
    click.echo(f"{found} {'is' if len(report.programs) + report.libraries == 1 else 'are'} fine")


@click.command("compile")
@click.argument("file")
@set_option
def compile(file: str, params: Mapping[str, Value]) -> None:
    """Show the tier, the steps and the Python that the programs in FILE compile to."""
    from baton.runtime.native.describing import described  # which `baton check` need not load

    names: dict[str, list[str]] = {}
    for compiled in load_programs([file], params=params):
        source = "\n\n".join([described(compiled), listing(compiled), *called_sources(compiled.shape.plan)])
        names.setdefault(source, []).append(compiled.program.name)
    click.echo("\n\n".join(f"# {', '.join(users)}\n\n{source}" for source, users in names.items()), nl=False)
