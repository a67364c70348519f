"""Times every node kind and spread function at two sizes, and fails if one grows faster than its job needs.

NAMES keeps to the cases whose names start with one of them.
"""

import sys
from typing import Any

import click

from loadtest.figures import json_option, report, show_problems
from loadtest.nodes.cases import baseline, cases
from loadtest.nodes.timing import SLACK, measure


@click.command(help=__doc__)
@click.argument("names", nargs=-1)
@json_option
def main(names: tuple[str, ...], as_json: bool) -> None:
    chosen = [case for case in cases() if case.name.startswith(names or "")]
    if not chosen:
        raise click.UsageError("no case has such a name")
    results = list(map(measure, chosen))
    figures = {
        "baseline": min(measure(baseline()).seconds),
        "cases": [each._asdict() | {"growth": each.growth, "needed": each.needed} for each in results],
        "problems": [
            f"{each.name} grows {each.growth:.1f} times with its {each.size_of}, "
            f"over {SLACK:g} times the {each.needed:.1f} that it needs"
            for each in results
            if each.grows_too_fast
        ],
    }
    report(figures, as_json, _show)
    sys.exit(bool(figures["problems"]))


def _show(figures: dict[str, Any]) -> None:
    base = figures["baseline"]
    click.echo(
        f"CPU time of a tick, or a restore. The baseline, a feed and an output, takes {base * 1e6:.2f} µs.\n"
    )
    click.echo(
        f"{'':26}{'size of':18}{'small':>7}{'µs':>9}{'/base':>7}{'large':>8}{'µs':>11}{'grows':>8}  job needs"
    )
    for case in figures["cases"]:
        (small, large), (short, long) = case["sizes"], case["seconds"]
        click.echo(
            f"{case['name']:26}{case['size_of']:18}{small:7,}{short * 1e6:9.2f}{short / base:7.1f}"
            f"{large:8,}{long * 1e6:11.2f}{case['growth']:8.1f}  {case['needed']:.0f} ({case['need']})"
        )
    show_problems(figures["problems"])


if __name__ == "__main__":
    main()
