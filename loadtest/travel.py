"""Times `baton table` on programs that have run a million cycles, on a fleet with other traffic."""

import asyncio
import json
import os
import random
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import click

from baton.cli.local.fleet import LocalFleet
from baton.cli.local.variants import Replace, make_variant
from baton.graph.times import SECOND, format_time
from baton.protocol import subjects
from baton.sdk.client import Client
from baton.store import Store
from baton.store.connection import Connection
from loadtest.figures import cpu_seconds, json_option, milliseconds, report, show_problems, show_times
from loadtest.options import POSITIVE
from loadtest.reference import RARE, Load, as_file
from loadtest.traffic import Traffic

COLD_MILLISECONDS = 500
STEP_MILLISECONDS = 50
_BATCH = 5_000
_TIMERS_A_TICK = 100_000
_STEPS = 10
_NO_WAYPOINTS = Replace("protocol/trailing.py", "_STRIDE: Final = ", "_STRIDE: Final = 10**15 * ")


def subjects_of(story: str) -> list[str]:
    """The subjects that take turns while a program gets its ticks: its own, and those of other traffic."""
    others = 4 if story == "sparse" else 0
    return [
        subjects.feed(subjects.DEFAULT_TEAM, each) for each in (story, *map("other{}".format, range(others)))
    ]


def definition_of(story: str) -> dict[str, Any]:
    definition = Load(least_threshold=RARE).breakout(0) | {"name": story}
    nodes = definition["nodes"]
    nodes["price"]["subject"] = story
    if story == "timers":
        nodes["clock"], nodes["beat"] = nodes["price"], {"type": "timer", "every": "1s"}
        nodes["price"] = {"type": "expr", "expr": "clock + beat * 7919 % 101"}
        definition |= {"clock": "data", "trigger": "any"}
    return definition


async def tell(url: str, story: str, cycles: int, chance: random.Random) -> None:
    await (connection := Connection()).open(url, "travel")
    own, *others = subjects_of(story)
    if story == "timers":
        for second in (*range(0, cycles, _TIMERS_A_TICK), cycles):
            tick = {"value": 1, "time": format_time(second * SECOND)}
            await connection.append(own, json.dumps(tick).encode())
    else:
        for done in range(0, cycles, each := _BATCH // (len(others) + 1)):
            for left in reversed(range(min(each, cycles - done))):
                price = b"%.4f" % chance.gauss(100, 1)
                for subject in others:
                    await connection.client.publish(subject, price)
                # An ack for each message would cost more than all the rest.
                await (connection.send if left else connection.append)(own, price)
    await connection.close()


async def stored_bytes(url: str) -> dict[str, int]:
    store = await Store.open(url, "travel")
    sizes = {
        "feed": (await store.feed.extent()).size,
        "waypoints": (await store.waypoints.span.extent()).size,
    }
    await store.close()
    return sizes


@contextmanager
def other_traffic(url: str, load: Load) -> Iterator[None]:
    stop = threading.Event()

    async def publish() -> None:
        await (connection := Connection()).open(url, "traffic")
        traffic = Traffic(connection, load, lambda tick: None)
        publishing = asyncio.create_task(traffic.publish())
        await asyncio.to_thread(stop.wait)
        traffic.stopping = True
        await publishing
        await connection.close()

    (thread := threading.Thread(target=lambda: asyncio.run(publish()))).start()
    try:
        yield
    finally:
        stop.set()
        thread.join()


class Run:
    def __init__(self, fleet: LocalFleet, client: Client, cycles: int, picks: int, seed: int) -> None:
        self.times: dict[str, list[float]] = {}
        self.fleet, self.client, self._cycles, self._picks = fleet, client, cycles, picks
        self._chance = random.Random(seed)
        self._environment = os.environ | {
            "BATON_SERVER": fleet.gateway,
            "BATON_TOKEN": fleet.token,
            # An installed package has its bytecode, which a checkout may lack.
            "PYTHONDONTWRITEBYTECODE": "",
            "PYTHONPYCACHEPREFIX": str(fleet.directory / "bytecode"),
        }

    def timed(self, row: str, call: Callable[[], Any]) -> Any:
        began = time.perf_counter()
        result = call()
        self.times.setdefault(row, []).append(time.perf_counter() - began)
        return result

    def command(self, *arguments: str) -> None:
        command = [sys.executable, "-m", "baton", *arguments]
        subprocess.run(command, env=self._environment, check=True, stdout=subprocess.DEVNULL)

    def live(self, story: str) -> float:
        """Gives the executor's CPU time for a cycle, in microseconds."""
        self.client.submit([as_file([definition_of(story)])])
        began = self.executor_seconds()
        asyncio.run(tell(self.fleet.nats_url, story, self._cycles, self._chance))
        while self.client.get(story).cycle < self._cycles:
            time.sleep(0.2)
        return (self.executor_seconds() - began) / self._cycles * SECOND

    def executor_seconds(self) -> float:
        return cpu_seconds(self.fleet.executors[0].process.pid)

    def executor_load(self, work: Callable[[], object]) -> float:
        spent, began = self.executor_seconds(), time.monotonic()
        work()
        return (self.executor_seconds() - spent) / (time.monotonic() - began)

    def travel(self, story: str) -> None:
        """Each pick lies in a part of its own, so that the gateway remembers nothing near it."""
        client, part = self.client, self._cycles // (2 * self._picks)
        starts = self._chance.sample(range(0, part * 2 * self._picks, part), 2 * self._picks)
        picks = [start + self._chance.randrange(_STEPS, max(part // 2, _STEPS + 1)) for start in starts]
        gateway = self.fleet.gateway_child.process.pid
        for number, cycle in enumerate(picks[::2]):
            began = cpu_seconds(gateway)
            table = self.timed(f"{story}: cold, SDK", partial(client.table, story, cycle=cycle))
            self.times.setdefault(f"{story}: cold, gateway's CPU", []).append(cpu_seconds(gateway) - began)
            move = (client.previous_cycle, client.next_cycle)[number % 2]
            for _ in range(_STEPS):
                table = self.timed(f"{story}: next cycle, SDK", partial(move, table))
            self.timed(f"{story}: next step, SDK", partial(client.previous_step, table))
        for cycle in picks[1::2]:
            self.timed(f"{story}: cold, CLI", partial(self.command, "table", story, "--cycle", str(cycle)))
        self.timed(f"{story}: latest, SDK", partial(client.table, story))

    def baseline(self, story: str) -> None:
        """Apart from the rest, as these calls ask the executor."""
        for _ in range(self._picks):
            self.timed("baseline: status, SDK", partial(self.client.get, story))
            self.timed("baseline: status, CLI", partial(self.command, "status", story))


@contextmanager
def started(cycles: int, picks: int, seed: int, *changes: Replace) -> Iterator[Run]:
    with tempfile.TemporaryDirectory() as folder:
        code = make_variant(Path(folder, "code"), *changes) if changes else None
        with (
            LocalFleet(Path(folder), executors=1, sync_always=False, code=code) as fleet,
            Client(fleet.gateway, fleet.token) as client,
        ):
            yield Run(fleet, client, cycles, picks, seed)


def measure(cycles: int, picks: int, stories: list[str], load: Load) -> dict[str, Any]:
    with started(cycles, picks, load.seed, _NO_WAYPOINTS) as run:
        costs = {f"{stories[0]} with no waypoints": round(run.live(stories[0]), 2)}
    with started(cycles, picks, load.seed) as run:
        fleet, client = run.fleet, run.client
        costs |= {story: round(run.live(story), 2) for story in stories}
        client.submit([as_file(load.definitions())])
        for command in ("table", "status"):
            run.command(command, "--help")
        with other_traffic(fleet.nats_url, load):
            time.sleep(8)  # until their windows are full, and they emit
            left_alone = run.executor_load(lambda: time.sleep(3))
            meanwhile = run.executor_load(lambda: list(map(run.travel, stories)))
            run.baseline(stories[0])
        searching = time.perf_counter()
        found = list(client.history(stories[0], first=0, last=(searched := cycles // 10), where="price < 0"))
        rate = searched / (time.perf_counter() - searching)
        stored = asyncio.run(stored_bytes(fleet.nats_url))
    times = {row: milliseconds(seconds) for row, seconds in sorted(run.times.items())}
    limits = {
        row: STEP_MILLISECONDS if "next" in row else COLD_MILLISECONDS
        for row in times
        if "baseline" not in row
    }
    problems = [f"{row} took over {limit} ms" for row, limit in limits.items() if times[row]["max"] > limit]
    return {
        "cycles": cycles,
        "times": times,
        "executor_microseconds_a_cycle": costs,
        "executor_load": {"left_alone": round(left_alone, 3), "during_calls": round(meanwhile, 3)},
        "cycles_searched_a_second": round(rate),
        "stored_bytes": stored,
        "problems": problems + ["a search found what is not there"] * bool(found),
    }


def show(figures: dict[str, Any]) -> None:
    click.echo(f"Programs of {figures['cycles']:,} cycles each")
    show_times(figures["times"])
    costs = ", ".join(f"{story} {cost:g}" for story, cost in figures["executor_microseconds_a_cycle"].items())
    click.echo(f"\nThe executor's CPU time for a cycle, in microseconds: {costs}")
    click.echo(
        "Its load: {left_alone:.1%} left alone, {during_calls:.1%} during the calls".format(
            **figures["executor_load"]
        )
    )
    click.echo(f"A search reads {figures['cycles_searched_a_second']:,} cycles a second")
    click.echo("Stored: {feed:,} bytes of feed, {waypoints:,} of waypoints".format(**figures["stored_bytes"]))
    show_problems(figures["problems"])


@click.command(help=__doc__)
@click.option("--cycles", type=click.IntRange(min=1000), default=1_000_000, show_default=True)
@click.option("--picks", type=click.IntRange(1, 40), default=20, show_default=True, help="Of each kind.")
@click.option(
    "--story",
    "stories",
    type=click.Choice(["burst", "sparse", "timers"]),
    multiple=True,
    help="Ticks in a burst, each among four other messages, or timers. By default all three.",
)
@click.option("--programs", type=POSITIVE, default=200, show_default=True, help="Others that run meanwhile.")
@click.option("--feeds", type=POSITIVE, default=Load.feeds, show_default=True, help="Theirs.")
@click.option("--seed", default=0, show_default=True)
@json_option
def main(cycles: int, picks: int, stories: list[str], as_json: bool, **load: int) -> None:
    figures = measure(cycles, picks, list(stories) or ["burst", "sparse", "timers"], Load(**load))
    report(figures, as_json, show)
    sys.exit(bool(figures["problems"]))


if __name__ == "__main__":
    main()
