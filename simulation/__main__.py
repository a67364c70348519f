"""`python -m simulation`. It exits with 1 if any seed fails."""

import re
import sys
from collections import Counter
from typing import Final

import click

from simulation.plants import PLANTS
from simulation.runs import Workers

_FAILURES_SHOWN: Final = 50  # of each kind


def _seeds(_: click.Context, __: click.Parameter, text: str) -> range:
    if (ends := re.fullmatch(r"(\d{1,18}):(\d{1,18})", text)) and (seeds := range(*map(int, ends.groups()))):
        return seeds
    raise click.BadParameter("write the first seed and the one after the last, as in 0:300")


@click.command()
@click.option("--seeds", default="0:300", callback=_seeds, show_default=True, help="FIRST:END, without END.")
@click.option("--seed", type=click.IntRange(0), help="Run this one alone.")
@click.option("--trace", is_flag=True, help="Print all that happens.")
@click.option("--plant", type=click.Choice(list(PLANTS)), help="Plant this bug first.")
@click.option("--processes", type=click.IntRange(1), default=1, show_default=True)
def main(seeds: range, seed: int | None, trace: bool, plant: str | None, processes: int) -> None:
    """Run Baton's executors and gateways through simulated faults, and check every output."""
    seeds = seeds if seed is None else range(seed, seed + 1)
    totals, failures, cpu_seconds = Counter[str](), Counter[str](), 0.0
    with Workers(processes) as workers:
        for batch in workers.run(seeds, plant, trace=trace):
            cpu_seconds += batch.cpu_seconds
            for outcome in batch.outcomes:
                totals += outcome.totals
                if outcome.transcript:
                    click.echo("\n".join(outcome.transcript))
                if outcome.failure:
                    failures[kind := outcome.failure.partition(":")[0]] += 1
                    if failures[kind] <= _FAILURES_SHOWN:
                        click.echo(f"seed {outcome.seed}: {outcome.failure}")
    for name, total in sorted(totals.items()):
        click.echo(f"{total:>12,}  {name}")
    kinds = "".join(f", {count:,} {kind}" for kind, count in failures.most_common())
    click.echo(f"{len(seeds):,} seeds at {1000 * cpu_seconds / len(seeds):.1f} ms of CPU each")
    click.echo(f"{failures.total():,} failed{kinds}")
    sys.exit(bool(failures))


if __name__ == "__main__":
    main()
