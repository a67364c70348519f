"""Releases in a row under the reference load: `python -m loadtest.release`.

Exits 1 if an output is lost, doubled or wrong. Times are reported, and never fail the run.
"""

import asyncio
import os
import time
from dataclasses import asdict
from typing import Any

import click

from baton.cli.demo.handovers import read_handovers
from loadtest.bench import Bench, run_bench
from loadtest.figures import milliseconds, show_outputs, show_times
from loadtest.options import POSITIVE, load_options
from loadtest.reference import Load

_BETWEEN_RELEASES_SECONDS = 1.0


async def measure(bench: Bench, releases: int, steady_seconds: float) -> dict[str, Any]:
    await bench.start()
    steady_from = time.perf_counter()
    await asyncio.sleep(steady_seconds)
    releases_from = time.perf_counter()
    for number in range(1, releases + 1):
        await asyncio.to_thread(bench.fleet.rollout, f"release-{number}")
        click.echo(f"release {number} of {releases} is out", err=True)
        await asyncio.sleep(_BETWEEN_RELEASES_SECONDS)
    figures = await bench.stop()

    handovers = read_handovers(entry for entry, arrived in bench.records if arrived > releases_from)
    delays = bench.delays()
    steady = [delay for sent, delay in delays if steady_from <= sent < releases_from]
    figures["outputs"]["a_second"] = round(len(steady) / steady_seconds)
    figures["milliseconds"] |= {
        "tick to output, steady": milliseconds(steady),
        "tick to output, during releases": milliseconds(
            [delay for sent, delay in delays if sent >= releases_from]
        ),
        "pause of a lane": milliseconds([each.pause / 1e6 for each in handovers]),
    }
    return {"load": asdict(bench.load) | {"releases": releases, "cores": os.cpu_count()}} | figures


def _show(figures: dict[str, Any]) -> None:
    click.echo(
        "{programs:,} programs on {feeds} feeds, {releases} releases, {cores} cores".format(**figures["load"])
    )
    click.echo(f"{figures['ticks']:,} ticks; {figures['outputs']['a_second']:,} outputs a second")
    show_outputs(figures["outputs"])
    show_times(figures["milliseconds"])


@click.command(help=__doc__)
@click.option("--releases", type=POSITIVE, default=10, show_default=True)
@click.option(
    "--steady",
    type=click.FloatRange(min=0, min_open=True),
    default=15.0,
    show_default=True,
    help="Seconds of steady state to measure.",
)
@click.option(
    "--threshold", default=Load.least_threshold, show_default=True, help="The least of the programs'."
)
@click.option("--cluster", is_flag=True, help="Three NATS servers, and three replicas of each stream.")
@load_options
def main(releases: int, steady: float, threshold: float, cluster: bool, **given: Any) -> None:
    load = Load(given["programs"], given["feeds"], given["seed"], least_threshold=threshold)
    run_bench(
        lambda fleet: measure(Bench(fleet, load), releases, steady),
        *(_show, given["sync_always"], given["as_json"]),
        clustered=cluster,
    )


if __name__ == "__main__":
    main()
