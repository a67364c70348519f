"""One line of the benchmark's result, and the table of them."""

from collections.abc import Sequence
from typing import NamedTuple

import click

from baton.cli.errors import Failure


class Row(NamedTuple):
    """Less is better."""

    work: str
    unit: str
    baton: float
    peer: str = ""
    theirs: float | None = None


def require_agreement(work: str, agrees: bool) -> None:
    if not agrees:
        raise Failure(f"Baton and its peer disagree on {work}.")


def show(rows: Sequence[Row]) -> None:
    click.echo(f"{'':66}{'unit':>5}{'Baton':>10}{'beside':>10}{'ratio':>8}")
    for work, unit, baton, peer, theirs in rows:
        beside = "" if theirs is None else f"{theirs:10.4g}{theirs / baton:8.2f}  {peer}"
        click.echo(f"{work:66}{unit:>5}{baton:10.4g}{beside}")
