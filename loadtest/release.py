"""Releases in a row under the reference load: `python -m loadtest.release`.

Exits 1 if an output is lost, doubled or wrong. Times are reported, and never fail the run.
"""

import asyncio
import gc
import json
import os
import statistics
import sys
import tempfile
import time
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import click
import uvloop

from baton.cli.demo.comparison import compare, read_output
from baton.cli.demo.handovers import read_handovers
from baton.cli.local.fleet import LocalFleet
from baton.protocol import subjects
from baton.sdk.client import Client
from baton.store.connection import Connection
from baton.store.reader import Reader
from loadtest.baseline import bare_writes, probe_disk
from loadtest.expectation import expected_outputs, ticks_by_program
from loadtest.reference import HERTZ, Load
from loadtest.traffic import Traffic

_WARM_UP_SECONDS = 50 / HERTZ + 1  # until the slow windows are full
_BETWEEN_RELEASES_SECONDS = 1.0
_LAST_OUTPUTS_SECONDS = 10


async def measure(fleet: LocalFleet, load: Load, releases: int, steady_seconds: float) -> dict[str, Any]:
    connection = Connection()
    await connection.open(fleet.nats_url, "release benchmark")
    bare = await bare_writes(connection)
    with Client(fleet.gateway, fleet.token) as client:
        await asyncio.to_thread(client.submit, [load.file()])
    traffic = Traffic(connection, load)
    reading = asyncio.create_task(traffic.read(await connection.last_position(subjects.OUT_STREAM)))
    publishing = asyncio.create_task(traffic.publish())
    await asyncio.sleep(_WARM_UP_SECONDS)
    disk: list[float] = []
    probing = asyncio.create_task(probe_disk(fleet.directory, disk))
    steady_from = time.perf_counter()
    await asyncio.sleep(steady_seconds)
    releases_from = time.perf_counter()
    releases_position = await connection.last_position(subjects.OUT_STREAM)
    for number in range(1, releases + 1):
        await asyncio.to_thread(fleet.rollout, f"release-{number}")
        click.echo(f"release {number} of {releases} is out", err=True)
        await asyncio.sleep(_BETWEEN_RELEASES_SECONDS)
    traffic.stopping = True
    probing.cancel()
    await publishing
    await _until_all_is_read(fleet, connection, traffic)
    reading.cancel()
    async with Reader(connection, subjects.FEED_STREAM, 0) as feed:
        stamps = {entry.seq: entry.stamp for entry in await feed.read_to_end()}
    await connection.close()

    outputs = [(entry.data, at) for entry, at in traffic.stored if entry.subject.startswith("baton.out.")]
    records = (entry for entry, _ in traffic.stored if entry.subject.startswith("baton.journal."))
    handovers = read_handovers(entry for entry in records if entry.seq > releases_position)
    delays = _delays(load, traffic, outputs)
    steady = [delay for sent, delay in delays if steady_from <= sent < releases_from]
    comparison = compare(expected_outputs(load, traffic.ticks, stamps), (data for data, _ in outputs))
    return {
        "load": asdict(load) | {"releases": releases, "cores": os.cpu_count()},
        "ticks": len(traffic.ticks),
        "outputs": asdict(comparison) | {"a_second": round(len(steady) / steady_seconds)},
        "milliseconds": {
            "bare publish and commit, idle": _summary(bare),
            "bare synced write, throughout": _summary(disk),
            "tick to output, steady": _summary(steady),
            "tick to output, during releases": _summary(
                [delay for sent, delay in delays if sent >= releases_from]
            ),
            "pause of a lane": _summary([each.pause / 1e6 for each in handovers]),
        },
    }


async def _until_all_is_read(fleet: LocalFleet, connection: Connection, traffic: Traffic) -> None:
    with Client(fleet.gateway, fleet.token) as client:
        await asyncio.to_thread(client.list)  # answered once the lanes have read the feed and stored all
    end = await connection.last_position(subjects.OUT_STREAM)
    async with asyncio.timeout(_LAST_OUTPUTS_SECONDS):
        while traffic.stored[-1][0].seq < end:  # noqa: ASYNC110
            await asyncio.sleep(0.01)


def _delays(
    load: Load, traffic: Traffic, outputs: Sequence[tuple[bytes, float]]
) -> list[tuple[float, float]]:
    """For each output: when its tick was to be sent, and how long after that it arrived."""
    ticks, delays = ticks_by_program(load, traffic.ticks), []
    for data, arrived in outputs:
        output = read_output(data)
        for tick in ticks[output.program][output.cycle - 1 : output.cycle]:
            delays.append((tick.scheduled, arrived - tick.scheduled))
    return delays


def _summary(seconds: Sequence[float]) -> dict[str, float]:
    ordered = sorted(seconds) or [0.0]
    figures = {
        "median": statistics.median(ordered),
        "p99": ordered[len(ordered) * 99 // 100],
        "max": ordered[-1],
    }
    return {"count": len(seconds)} | {name: round(value * 1000, 2) for name, value in figures.items()}


def _show(figures: dict[str, Any]) -> None:
    click.echo(
        "{programs:,} programs on {feeds} feeds, {releases} releases, {cores} cores".format(**figures["load"])
    )
    click.echo(
        "{ticks:,} ticks; {stored:,} outputs ({a_second:,} a second): {lost} lost, {doubled} doubled, "
        "{wrong} wrong".format(ticks=figures["ticks"], **figures["outputs"])
    )
    click.echo(f"\n{'milliseconds':34}{'count':>9}{'median':>9}{'p99':>9}{'max':>9}")
    for name, row in figures["milliseconds"].items():
        click.echo("{name:34}{count:9,}{median:9.1f}{p99:9.1f}{max:9.1f}".format(name=name, **row))
    for example in figures["outputs"]["examples"]:
        click.echo(example)


@click.command(help=__doc__)
@click.option("--releases", default=10, show_default=True)
@click.option("--programs", default=Load.programs, show_default=True)
@click.option("--feeds", default=Load.feeds, show_default=True)
@click.option("--seed", default=0, show_default=True)
@click.option("--steady", default=15.0, show_default=True, help="Seconds of steady state to measure.")
@click.option("--sync-always", is_flag=True, help="NATS writes each message through to the disk.")
@click.option("--json", "as_json", is_flag=True)
def main(
    releases: int, programs: int, feeds: int, seed: int, steady: float, sync_always: bool, as_json: bool
) -> None:
    gc.disable()  # a collection of the logs would show as the fleet's latency
    with (
        tempfile.TemporaryDirectory(prefix="baton-release-") as directory,
        LocalFleet(Path(directory), sync_always=sync_always) as fleet,
    ):
        figures = uvloop.run(measure(fleet, Load(programs, feeds, seed), releases, steady))
    if as_json:
        click.echo(json.dumps(figures, indent=2))
    else:
        _show(figures)
    sys.exit(any(figures["outputs"][fault] for fault in ("lost", "doubled", "wrong")))


if __name__ == "__main__":
    main()
