"""Times edits that warm up: the whole submit, and how long the program itself waits."""

import asyncio
import json
import statistics
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import click

from baton.cli.local.fleet import LocalFleet
from baton.sdk.client import Client
from baton.store import Store
from baton.v1 import baton_pb2 as pb
from baton.v1.warm_up_pb2 import WARMTH_COLD
from loadtest.figures import cpu_seconds
from loadtest.reference import as_file


def _program(name: str, subject: str, n: int, limit: int = 2, **keys: str) -> dict[str, Any]:
    nodes = {
        "x": {"type": "feed", "subject": subject},
        "usual": {"type": "rolling", "x": "$x", "n": n},
        "odd": {"type": "expr", "expr": f"x > {limit} * usual.mean"},
        "out": {"type": "output", "x": "$x", "when": "$odd"},
    }
    return {"name": name, **keys, "nodes": nodes}


async def _waits(nats_url: str, after: int) -> tuple[list[float], int]:
    """In milliseconds, from each command to the last share of its warm-up; and the feed's end."""
    store = await Store.open(nats_url, "loadtest")
    try:
        stamps: dict[tuple[str, int], list[int]] = {}
        async for entry, command in store.feed.commands(after):
            stamps.setdefault((command.uid, command.number), []).append(entry.stamp)
        return [(each[-1] - each[0]) / 1000 for each in stamps.values()], await store.feed.last_position()
    finally:
        await store.close()


def _edit(what: str, fleet: LocalFleet, client: Client, programs: Sequence[dict[str, Any]]) -> None:
    while any(
        each.state != pb.STATE_RUNNING or each.running_revision < each.revision for each in client.list()
    ):
        time.sleep(0.1)
    _, after = asyncio.run(_waits(fleet.nats_url, 2**62))
    spent, began = cpu_seconds(pid := fleet.gateway_child.process.pid), time.monotonic()
    changes = client.submit([as_file(programs)]).changes
    took, spent = time.monotonic() - began, cpu_seconds(pid) - spent
    waits, _ = asyncio.run(_waits(fleet.nats_url, after))
    cold = sum(node.warmth == WARMTH_COLD for each in changes for node in each.warm_up.nodes)
    click.echo(
        f"{what}: {took:.3f} s, of which the gateway's CPU {spent:.2f}; "
        f"{sum(each.warm_up.messages for each in changes):,} messages, {cold} nodes cold; "
        f"waits: median {statistics.median(waits):.0f} ms, longest {max(waits):.0f} ms"
    )


@click.command()
@click.option("--messages", type=click.IntRange(1000), default=100_000, show_default=True)
@click.option("--programs", "count", type=click.IntRange(1), default=100, show_default=True)
@click.option("--keys", type=click.IntRange(1), default=1_000, show_default=True)
def main(messages: int, count: int, keys: int) -> None:
    with (
        tempfile.TemporaryDirectory() as folder,
        LocalFleet(Path(folder), 1, sync_always=False) as fleet,
        Client(fleet.gateway, fleet.token) as client,
    ):
        names = [f"many-{number}" for number in range(count)]
        first = [_program("one", "long", 5), _program("keyed", "hosts", 2, each="host")]
        client.submit([as_file([*first, *(_program(name, "short", 5) for name in names)])])
        for subject, length in (("long", messages), ("hosts", 20 * keys), ("short", 200)):
            bodies = ({"value": 10 + index % 7, "host": index % keys} for index in range(length))
            client.push(subject, [json.dumps(each).encode() for each in bodies])
        for limit in (3, 4):  # the first also loads code
            _edit("a threshold", fleet, client, [_program("one", "long", 5, limit)])
        for n in (50, 100, messages // 2):
            _edit(f"a window of {n:,}", fleet, client, [_program("one", "long", n)])
        _edit(
            f"a window of 10 for {keys:,} keys", fleet, client, [_program("keyed", "hosts", 10, each="host")]
        )
        _edit(
            f"a window of 50 in {count:,} programs",
            fleet,
            client,
            [_program(each, "short", 50) for each in names],
        )


if __name__ == "__main__":
    main()
