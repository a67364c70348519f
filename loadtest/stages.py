"""Times a heavy program on two executors, uncut and in two stages: `python -m loadtest.stages`.

Exits 1 if their outputs differ. Times are reported, and never fail the run.
"""

import json
import tempfile
import time
from pathlib import Path
from typing import Any

import click

from baton.cli.errors import Failure
from baton.cli.local.fleet import LocalFleet
from baton.sdk.client import Client
from loadtest.figures import cpu_seconds
from loadtest.options import POSITIVE

_POLL_SECONDS = 0.1


def _program(name: str, width: int, *, cut: bool) -> dict[str, Any]:
    """Two halves that each go along a spread, with one number between them."""
    nodes: dict[str, Any] = {
        "x": {"type": "feed", "subject": name},
        "grid": {"type": "constant", "value": [each + 0.5 for each in range(width)]},
        "first": {"type": "expr", "expr": "mean(sqrt(abs(grid - x)))"},
        "second": {"type": "expr", "expr": "mean(sqrt(abs(grid - first)))"}
        | ({"stage": "late"} if cut else {}),
        "out": {"type": "output", "x": "$second"},
    }
    return {"name": name, "nodes": nodes}


def _cpu_seconds(fleet: LocalFleet) -> list[float]:
    return [cpu_seconds(each.process.pid) for each in fleet.executors]


def _run(fleet: LocalFleet, client: Client, definition: dict[str, Any], ticks: int) -> list[Any]:
    name = definition["name"]
    client.submit([("stages.yaml", json.dumps(definition).encode())])
    while not client.get(name).executor:
        time.sleep(_POLL_SECONDS)
    began, before = time.monotonic(), _cpu_seconds(fleet)
    client.push(name, [str(tick).encode() for tick in range(ticks)])
    while client.get(name).emitted < ticks:
        time.sleep(_POLL_SECONDS)
    took = time.monotonic() - began
    spent = sorted((now - then for now, then in zip(_cpu_seconds(fleet), before, strict=True)), reverse=True)
    shares = " and ".join(f"{each:.1f} s" for each in spent)
    click.echo(
        f"{name}: {ticks / took:,.0f} ticks a second ({took:.1f} s); the executors' CPU time: {shares}"
    )
    outputs = [json.loads(each.json) for each in client.watch(name, after=0, follow=False)]
    client.remove(name)
    return [(each["seq"], each["cycle"], each["value"]) for each in outputs]


@click.command()
@click.option("--ticks", type=POSITIVE, default=10_000, show_default=True)
@click.option("--width", type=POSITIVE, default=1_500, show_default=True, help="Of the spread.")
def main(ticks: int, width: int) -> None:
    with (
        tempfile.TemporaryDirectory() as home,
        LocalFleet(Path(home), executors=2, sync_always=False, release="stages") as fleet,
        Client(fleet.gateway, fleet.token) as client,
    ):
        uncut, staged = (
            _run(fleet, client, _program(name, width, cut=name == "staged"), ticks)
            for name in ("uncut", "staged")
        )
    if uncut != staged:
        raise Failure("the outputs differ")


if __name__ == "__main__":
    main()
