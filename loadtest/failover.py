"""Kills executors under the reference load, and times each failover: `python -m loadtest.failover`.

A failover lasts from the signal until every lane of the victim has a journal record by a new owner whose
frontier has passed the last tick sent before the signal.

Exits 1 if an output is lost, doubled or wrong. Times are reported, and never fail the run.
"""

import asyncio
import os
import random
import signal
import time
from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any

import click

from baton.cli.errors import Failure
from baton.cli.local.children import LocalExecutor
from baton.protocol import codec, subjects
from baton.protocol.records import Record
from baton.sdk.client import Client
from loadtest.bench import Bench, run_bench
from loadtest.figures import milliseconds, show_outputs, show_times
from loadtest.members import member_id
from loadtest.options import POSITIVE, load_options
from loadtest.reference import Load

_PATIENCE_SECONDS = 60
_POLL_SECONDS = 0.1
_SETTLED_POLLS = 10
_AROUND_SECONDS = 0.5  # ticks from this long before a kill, to this long after its failover, count as near it


@dataclass
class Failover:
    signalled: float
    claimed: float  # when the last of its lanes had any record by a new owner
    caught_up: float
    lanes: int


async def measure(bench: Bench, kills: int, freeze: bool, phase_seconds: float) -> dict[str, Any]:
    fleet, chance, failovers = bench.fleet, random.Random(bench.load.seed), []
    await bench.start()
    with Client(fleet.gateway, fleet.token) as client:
        for number in range(1, kills + 1):
            await _settled(client, fleet.executors)
            await asyncio.sleep(chance.uniform(0, phase_seconds))
            lanes = await _settled(client, fleet.executors, polls=1)
            victim = chance.choice([each for each in fleet.executors if lanes[member_id(each)]])
            failovers.append(last := await _fail(bench, victim, lanes[member_id(victim)], freeze))
            took = last.caught_up - last.signalled
            click.echo(f"failover {number} of {kills}: {last.lanes} lanes in {took * 1000:.0f} ms", err=True)
            await asyncio.sleep(_AROUND_SECONDS)
            victim.process.kill()
            await asyncio.to_thread(fleet.stop_executor, victim)
            await asyncio.to_thread(fleet.add_executor, victim.release)
    figures = await bench.stop()

    delays = sorted(bench.delays())
    figures["milliseconds"] |= {
        "tick to output, throughout": milliseconds([delay for _, delay in delays]),
        "signal to last lane claimed": milliseconds([each.claimed - each.signalled for each in failovers]),
        "failover": milliseconds([each.caught_up - each.signalled for each in failovers]),
        "latest output around a failover": milliseconds([_latest(delays, each) for each in failovers]),
    }
    run = {"kills": kills, "signal": "SIGSTOP" if freeze else "SIGKILL", "cores": os.cpu_count()}
    return {"load": asdict(bench.load) | run} | figures


async def _settled(
    client: Client, executors: Sequence[LocalExecutor], polls: int = _SETTLED_POLLS
) -> dict[str, Sequence[int]]:
    """Each executor's lanes, once all are owned and none has been moving for so many polls."""
    ids, still, deadline = set(map(member_id, executors)), 0, time.monotonic() + _PATIENCE_SECONDS
    while time.monotonic() < deadline:
        status = await asyncio.to_thread(client.fleet_status)
        lanes = {each.id: each.lanes for each in status.executors}
        moving = status.unowned_lanes or any(
            each.offered_lanes or each.shadowed_lanes for each in status.executors
        )
        still = 0 if moving or lanes.keys() != ids else still + 1
        if still >= polls:
            return lanes
        await asyncio.sleep(_POLL_SECONDS)
    raise Failure(f"The fleet did not settle in {_PATIENCE_SECONDS} s. It stands so:\n{status}")


async def _fail(bench: Bench, victim: LocalExecutor, lanes: Sequence[int], freeze: bool) -> Failover:
    id, waiting = member_id(victim), set(map(subjects.journal, lanes))
    seen, last_tick, signalled = len(bench.records), bench.ticks[-1], time.perf_counter()
    victim.process.send_signal(signal.SIGSTOP if freeze else signal.SIGKILL)
    claims, caught_up = {}, signalled
    while waiting:
        if time.perf_counter() > signalled + _PATIENCE_SECONDS:
            raise Failure(f"No executor went on with {', '.join(sorted(waiting))} in {_PATIENCE_SECONDS} s.")
        await asyncio.sleep(_POLL_SECONDS)
        if not last_tick.position:
            continue
        for entry, arrived in bench.records[seen:]:
            if entry.subject in waiting and (record := codec.decode(entry.data, Record)).writer != id:
                claims.setdefault(entry.subject, arrived)
                marks = (position - 1 for position, _ in record.frontier.behind.values())
                if min(marks, default=record.frontier.position) >= last_tick.position:
                    waiting.remove(entry.subject)
                    caught_up = arrived
        seen = len(bench.records)
    return Failover(signalled, max(claims.values()), caught_up, len(lanes))


def _latest(delays: Sequence[tuple[float, float]], failover: Failover) -> float:
    first = bisect_left(delays, (failover.signalled - _AROUND_SECONDS,))
    last = bisect_left(delays, (failover.caught_up + _AROUND_SECONDS,))
    return max((delay for _, delay in delays[first:last]), default=0.0)


def _show(figures: dict[str, Any]) -> None:
    heading = "{programs:,} programs on {feeds} feeds, {kills} times {signal}, {cores} cores"
    click.echo(f"{heading.format(**figures['load'])}\n{figures['ticks']:,} ticks")
    show_outputs(figures["outputs"])
    show_times(figures["milliseconds"])


@click.command(help=__doc__)
@click.option("--kills", type=POSITIVE, default=40, show_default=True)
@click.option("--freeze", is_flag=True, help="Send SIGSTOP, so that the victim's connections stay open.")
@click.option(
    "--phase",
    type=click.FloatRange(min=0),
    default=1.5,
    show_default=True,
    help="Wait up to so many seconds before each kill, so that checkpoints of every age are met.",
)
@load_options
def main(
    kills: int,
    freeze: bool,
    phase: float,
    programs: int,
    feeds: int,
    seed: int,
    sync_always: bool,
    as_json: bool,
) -> None:
    load = Load(programs, feeds, seed)
    run_bench(lambda fleet: measure(Bench(fleet, load), kills, freeze, phase), _show, sync_always, as_json)


if __name__ == "__main__":
    main()
