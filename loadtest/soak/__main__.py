"""The reference load for a long time, while programs come and go: `python -m loadtest.soak`.

Exits 1 if an output is lost, doubled or wrong, or if over the second half a Baton process grows by more than
5% (and 2 MiB), a stream by more than 15% (and 1 MiB), or nats-server or its store on disk by more than 25%
(and 16 MiB). Growth counts only if the first half outlasts the retention by two minutes. Needs Linux.
"""

import asyncio
import os
import sys
import time
from collections.abc import Callable
from dataclasses import asdict
from typing import Any

import click
import msgspec
import uvloop

from baton.cli.errors import Failure
from baton.cli.local.fleet import LocalFleet
from baton.protocol import subjects
from baton.protocol.accord import Retention
from baton.protocol.entries import Entry
from baton.sdk.client import Client
from baton.store.accord import StoredAccord
from baton.store.connection import Connection
from baton.store.reader import Reader
from loadtest.bench import throwaway_fleet, until_all_is_read
from loadtest.figures import report, show_outputs, show_problems
from loadtest.options import POSITIVE, load_options
from loadtest.reference import Load, as_file
from loadtest.soak.checker import StreamingChecker
from loadtest.soak.gauges import MIB, Sample, growth, take_sample
from loadtest.traffic import Traffic

_SAMPLES = 240
_SETTLE_SECONDS = 0.5
_TRIMMING_SECONDS = 120  # from a message's passing its retention until all that depends on it has gone
_GUEST_SECONDS = 1  # so often one program is submitted, and one removed
_GUESTS = 30


class Soak:
    def __init__(self, fleet: LocalFleet, load: Load, client: Client) -> None:
        self.checker = StreamingChecker(load)
        self.samples: list[Sample] = []
        self.submitted = 0
        self._fleet, self._load, self._client = fleet, load, client
        self._connection = Connection()
        self._traffic = Traffic(self._connection, load, self.checker.sent.append)
        self._positions = dict.fromkeys((subjects.FEED_STREAM, subjects.OUT_STREAM), 0)

    async def run(self, seconds: float, retention: int) -> None:
        connection, checker = self._connection, self.checker
        await connection.open(self._fleet.nats_url, "soak")
        short = Retention(feed_seconds=retention, output_seconds=retention)
        await StoredAccord(connection).change(lambda accord: msgspec.structs.replace(accord, retention=short))
        await self._submit(self._load.definitions())
        async with asyncio.TaskGroup() as group:
            checking = [
                group.create_task(self._read(subjects.FEED_STREAM, checker.feed.append)),
                group.create_task(self._read(subjects.OUT_STREAM, self._see_stored)),
                group.create_task(self._keep_settling()),
            ]
            load = [group.create_task(self._traffic.publish()), group.create_task(self._churn())]
            await self._sample(seconds)
            self._traffic.stopping = True
            await asyncio.wait(load)
            for stream in self._positions:
                await until_all_is_read(self._fleet, connection, stream, lambda s=stream: self._positions[s])
            for task in checking:
                task.cancel()
        checker.settle(everything=True)
        await connection.close()

    async def _submit(self, definitions: list[dict[str, Any]]) -> None:
        self.checker.expect(definitions)
        await asyncio.to_thread(self._client.submit, [as_file(definitions)])

    async def _read(self, stream: str, see: Callable[[Entry], None]) -> None:
        async with Reader(self._connection, stream, 0) as reader:
            while True:
                for entry in await reader.read():
                    see(entry)
                    self._positions[stream] = entry.seq

    def _see_stored(self, entry: Entry) -> None:
        if entry.subject.startswith(subjects.OUTPUTS):
            self.checker.see_output(entry.data)

    async def _keep_settling(self) -> None:
        while True:
            await asyncio.sleep(_SETTLE_SECONDS)
            self.checker.settle()

    async def _churn(self) -> None:
        """No name comes twice, so whatever is kept for a removed program adds up."""
        while not self._traffic.stopping:
            number = self.submitted
            await self._submit(
                [self._load.breakout(number % self._load.programs) | {"name": f"guest-{number}"}]
            )
            self.submitted += 1
            if number >= _GUESTS:
                await asyncio.to_thread(self._client.remove, f"guest-{number - _GUESTS}")
            await asyncio.sleep(_GUEST_SECONDS)

    async def _sample(self, seconds: float) -> None:
        began = time.monotonic()
        for number in range(1, _SAMPLES + 1):
            due = seconds * number / _SAMPLES
            await asyncio.sleep(began + due - time.monotonic())
            self.samples.append(await take_sample(self._fleet, self._connection, due))
            if due // 60 > (due - seconds / _SAMPLES) // 60:
                click.echo(
                    f"minute {due // 60:.0f}: {self.checker.comparison.stored:,} outputs checked", err=True
                )


def _figures(soak: Soak, fleet: LocalFleet, judged: bool) -> dict[str, Any]:
    grown, checker = growth(soak.samples), soak.checker
    problems = [f"the {name} grows" for name, each in grown.items() if judged and each.growth > each.allowed]
    if checker.sent or not checker.comparison.exact:
        problems.append("the stored outputs are not those of the acknowledged ticks")
    problems += [
        f"{log.name} holds a traceback" for log in fleet.logs.iterdir() if "Traceback" in log.read_text()
    ]
    by_minute = {-(-sample.seconds // 60): sample._asdict() for sample in soak.samples}  # the last of each
    return {
        "ticks": checker.ticks,
        "programs_added": soak.submitted,
        "outputs": asdict(checker.comparison),
        "by_minute": list(by_minute.values()),
        "second_half": {name: each._asdict() for name, each in grown.items()},
        "growth_judged": judged,
        "problems": problems,
    }


def _show(figures: dict[str, Any]) -> None:
    heading = (
        "{programs:,} programs on {feeds} feeds, {minutes:g} minutes, retention {retention} s, {cores} cores"
    )
    click.echo(heading.format(**figures["load"]))
    click.echo(f"{figures['ticks']:,} ticks; {figures['programs_added']:,} more programs came, and most went")
    show_outputs(figures["outputs"])
    for part, title, unit in (
        ("memory", "MiB resident", MIB),
        ("storage", "MiB stored", MIB),
        ("messages", "messages", 1),
    ):
        click.echo(f"\n{title}\nminute" + "".join(f"{name:>13}" for name in figures["by_minute"][0][part]))
        for sample in figures["by_minute"]:
            cells = (f"{value / unit:13,.{int(unit > 1)}f}" for value in sample[part].values())
            click.echo(f"{sample['seconds'] / 60:6.3g}" + "".join(cells))
    click.echo(f"\n{'MiB over the second half':26}{'mean':>10}{'growth':>10}{'allowed':>10}")
    for name, row in figures["second_half"].items():
        click.echo(f"{name:26}" + "".join(f"{value / MIB:10.1f}" for value in row.values()))
    if not figures["growth_judged"]:
        click.echo("The run is too short for its retention, so growth is not judged.")
    show_problems(figures["problems"])


@click.command(help=__doc__)
@click.option("--minutes", type=click.FloatRange(min=0, min_open=True), default=20.0, show_default=True)
@click.option(
    "--retention", type=POSITIVE, default=120, show_default=True, help="Seconds, of ticks and outputs."
)
@load_options
def main(
    minutes: float, retention: int, programs: int, feeds: int, seed: int, sync_always: bool, as_json: bool
) -> None:
    load, seconds = Load(programs, feeds, seed), minutes * 60
    with throwaway_fleet(sync_always) as fleet, Client(fleet.gateway, fleet.token) as client:
        soak = Soak(fleet, load, client)
        try:
            uvloop.run(soak.run(seconds, retention))
        except* Failure as failures:
            raise failures.exceptions[0] from None
        figures = _figures(soak, fleet, judged=seconds / 2 >= retention + _TRIMMING_SECONDS)
    run = {"minutes": minutes, "retention": retention, "cores": os.cpu_count()}
    report({"load": asdict(load) | run} | figures, as_json, _show)
    sys.exit(bool(figures["problems"]))


if __name__ == "__main__":
    main()
