"""Times a backtest over many ticks, and the gateway's other calls meanwhile: `python -m loadtest.backtests`.

Exits 1 if the unchanged program shows a difference. Times are reported, and never fail the run.
"""

import json
import random
import statistics
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import click

from baton.cli.errors import Failure
from baton.cli.local.fleet import LocalFleet
from baton.sdk.client import Client
from baton.v1 import comparison_pb2 as pb
from loadtest.figures import cpu_seconds
from loadtest.options import POSITIVE
from loadtest.processes import resident_bytes

_POLL_SECONDS = 0.05


def _program(share: float) -> tuple[str, bytes]:
    """It emits for about that share of the ticks."""
    nodes = {
        "x": {"type": "feed", "subject": "x"},
        "fast": {"type": "rolling", "x": "$x", "n": 20},
        "slow": {"type": "rolling", "x": "$x", "n": 50},
        "high": {"type": "expr", "expr": f"x < {share}"},
        "out": {"type": "output", "x": ["$fast.mean", "$slow.mean"], "when": "$high"},
    }
    return "rule.json", json.dumps({"name": "rule", "nodes": nodes}).encode()


def _timed(client: Client, gateway: int, share: float) -> pb.Comparison:
    began, cpu, idle = time.monotonic(), cpu_seconds(gateway), resident_bytes("The gateway", gateway)
    waits, peak = [], idle
    with ThreadPoolExecutor() as pool:
        running = pool.submit(client.backtest, _program(share))
        while not running.done():
            asked = time.monotonic()
            client.get("rule")
            waits.append(1000 * (time.monotonic() - asked))
            peak = max(peak, resident_bytes("The gateway", gateway))
            time.sleep(_POLL_SECONDS)
    found = running.result()
    counts = found.outputs[0].outputs
    click.echo(
        f"{found.stretch.ticks:,} ticks, {counts.same:,} outputs the same and {counts.gone:,} gone: "
        f"{time.monotonic() - began:.1f} s; the gateway took {cpu_seconds(gateway) - cpu:.1f} s of CPU time "
        f"and {(peak - idle) / 2**20:.0f} MiB more; "
        f"`status` meanwhile took {statistics.median(waits):.0f} ms, at worst {max(waits):.0f}"
    )
    return found


@click.command()
@click.option("--ticks", type=POSITIVE, default=1_000_000, show_default=True)
@click.option("--share", type=click.FloatRange(0, 1), default=0.1, help="Of the ticks that give an output.")
def main(ticks: int, share: float) -> None:
    with (
        tempfile.TemporaryDirectory() as home,
        LocalFleet(Path(home), executors=1, sync_always=False, release="backtests") as fleet,
        Client(fleet.gateway, fleet.token) as client,
    ):
        client.submit([_program(share)])
        chance = random.Random(1)
        client.push("x", (str(chance.random()).encode() for _ in range(ticks)))
        while client.get("rule").cycle < ticks:
            time.sleep(_POLL_SECONDS)
        unchanged, _ = [_timed(client, fleet.gateway_child.process.pid, each) for each in (share, share / 2)]
    if unchanged.differs:
        raise Failure("the unchanged program differs")


if __name__ == "__main__":
    main()
