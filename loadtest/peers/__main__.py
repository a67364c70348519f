"""Baton beside its peers, on the same work in the same run: `make bench`.

Exits 1 if they disagree, or if a fleet loses or doubles an output. Times never fail the run.
"""

import tempfile
from pathlib import Path

import click

from loadtest.figures import json_option, report
from loadtest.options import POSITIVE
from loadtest.peers import engines, files, fleets, releases
from loadtest.peers.rows import Row, show
from loadtest.peers.running import Setup

PARTS = {
    "engine": engines.rows,
    "file": files.rows,
    "shared-feeds": fleets.shared_feeds,
    "own-feeds": fleets.own_feeds,
    "release": releases.rows,
}


@click.command(help=__doc__)
@click.argument("parts", nargs=-1, type=click.Choice(list(PARTS)))
@click.option(
    "--python",
    type=click.Path(exists=True, path_type=Path),
    required=True,
    help="An interpreter that has requirements/peers.txt.",
)
@click.option("--scale", type=click.FloatRange(0, min_open=True), default=1.0, help="Of every size.")
@click.option("--repeats", type=POSITIVE, default=3, show_default=True, help="The best of these counts.")
@json_option
def main(parts: tuple[str, ...], python: Path, scale: float, repeats: int, as_json: bool) -> None:
    rows: list[Row] = []
    with tempfile.TemporaryDirectory(prefix="baton-bench-") as folder:
        for part in parts or PARTS:
            click.echo(f"measuring: {part}", err=True)
            rows += PARTS[part](Setup(python, Path(folder), scale, repeats))
    report({"rows": [row._asdict() for row in rows]}, as_json, lambda _: show(rows))


if __name__ == "__main__":
    main()
