"""`baton demo`."""

import json
import tempfile
from pathlib import Path

import click

from baton.cli.demo.release import run_release
from baton.cli.demo.series import read_series, synthetic_series
from baton.cli.demo.view import View
from baton.cli.errors import BadInput, Failure
from baton.cli.file_options import file_options
from baton.cli.local.interrupts import interrupt_once
from baton.sdk.errors import BatonError
from baton.sdk.files.options import ReadOptions
from baton.store.errors import StoreError


@click.command()
@click.option(
    "--input",
    "path",
    type=click.Path(path_type=Path, readable=False),
    metavar="FILE",
    help="Stream your own series, not a made-up one; - is standard input.",
)
@click.option(
    "--column",
    "--field",
    metavar="NAME",
    help="Its column of numbers ('value', or the only one besides the time).",
)
@click.option("--json", "as_json", is_flag=True, help="Print the verdict as JSON; the story goes to stderr.")
@file_options
def demo(path: Path | None, column: str | None, as_json: bool, reading: ReadOptions) -> None:
    """Replace every executor of a throwaway fleet under traffic, and check its outputs with `baton run`.

    Then release a build with a slip in one node, and see it refused. Exits 1 if it is not, or if any tick or
    output was lost, doubled or wrong.
    """
    if path is None and (column is not None or reading != ReadOptions()):
        raise BadInput("these options say how to read a file; name one with --input FILE.csv")
    series = read_series(path.expanduser(), column, reading) if path else synthetic_series()
    for note in series.notes:
        click.echo(note, err=True)
    interrupt_once()
    with tempfile.TemporaryDirectory(prefix="baton-demo-") as folder:
        try:
            verdict = run_release(series, Path(folder), View(stderr=as_json))
        except (StoreError, BatonError) as error:
            raise Failure(f"The demo's fleet failed: {error}") from None
    if as_json:
        click.echo(json.dumps(verdict.figures()))
    else:
        click.echo("\n".join(["", *verdict.lines(), ""]))
        click.secho(verdict.conclusion(), fg="red" if verdict.faults else "green", bold=True)
    if verdict.faults:
        raise SystemExit(1)
