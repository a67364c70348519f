"""What executors spend on many programs with rare outputs: `python -m loadtest.density`.

Exits 1 if an output is lost, doubled or wrong. Costs are reported, and never fail the run.
"""

import asyncio
import time
from dataclasses import asdict
from typing import Any

import click

from baton.cli.local.fleet import LocalFleet
from baton.sdk.client import Client
from loadtest.bench import Bench, run_bench
from loadtest.figures import cpu_seconds, show_outputs
from loadtest.options import POSITIVE, load_options
from loadtest.processes import resident_bytes
from loadtest.reference import RARE, Load

_POLL_SECONDS = 0.02


async def measure(bench: Bench, seconds: float) -> dict[str, Any]:
    """`seconds` should span several checkpoints of each lane."""
    fleet, load = bench.fleet, bench.load

    def memory_now() -> int:
        return sum(resident_bytes(each.name, each.process.pid) for each in fleet.executors)

    def cpu_now() -> list[float]:
        return [cpu_seconds(each.process.pid) for each in (fleet.nats, *fleet.executors)]

    empty = memory_now()
    await bench.start()
    ticks, outputs, before = len(bench.ticks), len(bench.outputs), cpu_now()
    await asyncio.sleep(seconds)
    ticks, outputs, memory = len(bench.ticks) - ticks, len(bench.outputs) - outputs, memory_now() - empty
    nats, *executors = (now - then for now, then in zip(cpu_now(), before, strict=True))
    figures = await bench.stop()
    cycles = ticks * load.programs / load.feeds
    figures["outputs"]["a_second"] = round(outputs / seconds, 1)
    return figures | {
        "load": asdict(load),
        "cycle_microseconds": round(sum(executors) / cycles * 1e6, 3),
        "executor_cores": [round(each / seconds, 3) for each in executors],
        "nats_cores": round(nats / seconds, 3),
        "program_kib": round(memory / load.programs / 1024, 1),
        "submit_seconds": round(bench.submitted_in, 2),
        "restore_seconds": round(await asyncio.to_thread(_restore, fleet, load.programs), 2),
    }


def _restore(fleet: LocalFleet, programs: int) -> float:
    """From the launch of a new executor's process until it owns them all."""
    release = fleet.executors[0].release
    fleet.stop_executors()
    with Client(fleet.gateway, fleet.token) as client:
        began = time.perf_counter()
        fleet.launch_executor(release)
        while sum(each.programs for each in client.fleet_status().executors) < programs:
            time.sleep(_POLL_SECONDS)
        return time.perf_counter() - began


def _show(figures: dict[str, Any]) -> None:
    click.echo("{programs:,} programs on {feeds:,} feeds at {hertz} Hz".format(**figures["load"]))
    click.echo(f"{figures['outputs']['a_second']:,} outputs a second")
    show_outputs(figures["outputs"])
    click.echo(
        "cores used: {executor_cores} by executors, {nats_cores} by NATS\n"
        "executor CPU a cycle: {cycle_microseconds} µs\nmemory a program: {program_kib} KiB\n"
        "submit: {submit_seconds} s\nrestore: {restore_seconds} s".format(**figures)
    )


@click.command(help=__doc__, context_settings={"default_map": {"programs": 10_000}})
@click.option("--hertz", type=POSITIVE, default=Load.hertz, show_default=True)
@click.option("--seconds", type=POSITIVE, default=70, show_default=True, help="How long to measure.")
@click.option("--executors", type=POSITIVE, default=1, show_default=True)
@load_options
def main(hertz: int, seconds: int, executors: int, **given: Any) -> None:
    load = Load(given["programs"], given["feeds"], given["seed"], hertz, RARE)
    run_bench(
        lambda fleet: measure(Bench(fleet, load), seconds),
        *(_show, given["sync_always"], given["as_json"]),
        executors=executors,
    )


if __name__ == "__main__":
    main()
