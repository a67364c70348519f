"""The reference load on a local fleet, with every tick and output kept for the check at the end."""

import asyncio
import gc
import sys
import tempfile
import time
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import Any

import uvloop

from baton.cli.comparison import compare, read_output
from baton.cli.local.fleet import LocalFleet
from baton.cli.local.interrupts import interrupt_once
from baton.protocol import subjects
from baton.protocol.entries import Entry
from baton.sdk.client import Client
from baton.store.connection import Connection
from baton.store.reader import Reader
from loadtest.baseline import bare_writes, probe_disk
from loadtest.cluster import Cluster
from loadtest.expectation import expected_outputs, ticks_by_program
from loadtest.figures import milliseconds, report
from loadtest.reference import Load, as_file
from loadtest.traffic import Tick, Traffic

_SLOW_WINDOW = 50
_LAST_OUTPUTS_SECONDS = 10


class Bench:
    """`start`, then whatever is to be measured, then `stop`. Times are those of `time.perf_counter`."""

    def __init__(self, fleet: LocalFleet, load: Load) -> None:
        self.fleet, self.load = fleet, load
        self.connection = Connection()
        self.ticks: list[Tick] = []
        self.outputs: list[tuple[bytes, float]] = []  # each with the time when it arrived here
        self.records: list[tuple[Entry, float]] = []  # likewise
        self._traffic = Traffic(self.connection, load, self.ticks.append)
        self._disk: list[float] = []
        self._position = 0

    async def start(self) -> None:
        await self.connection.open(self.fleet.nats_url, "benchmark")
        self._bare = await bare_writes(self.connection)
        file = as_file(self.load.definitions())
        with Client(self.fleet.gateway, self.fleet.token) as client:
            began = time.perf_counter()
            await asyncio.to_thread(client.submit, [file])
            self.submitted_in = time.perf_counter() - began
        self._position = await self.connection.last_position(subjects.OUT_STREAM)
        self._reading = asyncio.create_task(self._read())
        self._publishing = asyncio.create_task(self._traffic.publish())
        await asyncio.sleep(_SLOW_WINDOW / self.load.hertz + 1)
        self._probing = asyncio.create_task(probe_disk(self.fleet.directory, self._disk))

    async def _read(self) -> None:
        async with Reader(self.connection, subjects.OUT_STREAM, self._position) as reader:
            while True:
                entries, now = await reader.read(), time.perf_counter()
                for entry in entries:
                    if entry.subject.startswith(subjects.OUTPUTS):
                        self.outputs.append((entry.data, now))
                    elif entry.subject.startswith(subjects.JOURNALS):
                        self.records.append((entry, now))
                self._position = entries[-1].seq

    async def stop(self) -> dict[str, Any]:
        """The figures that every benchmark has: its outputs against those expected, and the baselines."""
        self._traffic.stopping = True
        self._probing.cancel()
        await self._publishing
        await until_all_is_read(self.fleet, self.connection, subjects.OUT_STREAM, lambda: self._position)
        self._reading.cancel()
        async with Reader(self.connection, subjects.FEED_STREAM, 0) as feed:
            stamps = {entry.seq: entry.stamp for entry in await feed.read_to_end()}
        await self.connection.close()
        expected = expected_outputs(self.load, self.ticks, stamps)
        return {
            "ticks": len(self.ticks),
            "outputs": asdict(compare(expected, (data for data, _ in self.outputs))),
            "milliseconds": {
                "bare publish and commit, idle": milliseconds(self._bare),
                "bare synced write, throughout": milliseconds(self._disk),
            },
        }

    def delays(self) -> list[tuple[float, float]]:
        """For each output: when its tick was to be sent, and how long after that it arrived."""
        ticks, delays = ticks_by_program(self.load, self.ticks), []
        for data, arrived in self.outputs:
            output = read_output(data)
            for tick in ticks[output.program][output.cycle - 1 : output.cycle]:
                delays.append((tick.scheduled, arrived - tick.scheduled))
        return delays


async def until_all_is_read(
    fleet: LocalFleet, connection: Connection, stream: str, position: Callable[[], int]
) -> None:
    """`position` tells how far a reader of the stream has come."""
    with Client(fleet.gateway, fleet.token) as client:
        await asyncio.to_thread(client.list)  # answered once the lanes have read the feed and stored all
    end = await connection.last_position(stream)
    async with asyncio.timeout(_LAST_OUTPUTS_SECONDS):
        while position() < end:  # noqa: ASYNC110
            await asyncio.sleep(0.01)


@contextmanager
def throwaway_fleet(sync_always: bool, executors: int = 2, clustered: bool = False) -> Iterator[LocalFleet]:
    interrupt_once()
    with tempfile.TemporaryDirectory(prefix="baton-load-") as directory:
        fleet = LocalFleet(Path(directory), executors, sync_always)
        if clustered:
            fleet.nats = Cluster(Path(directory) / "nats", sync_always=sync_always)
        with fleet:
            yield fleet


def run_bench(
    measure: Callable[[LocalFleet], Awaitable[dict[str, Any]]],
    show: Callable[[dict[str, Any]], None],
    sync_always: bool,
    as_json: bool,
    **layout: Any,
) -> None:
    """Exits 1 if an output is lost, doubled or wrong."""
    gc.disable()  # a collection of the logs would show as the fleet's latency
    with throwaway_fleet(sync_always, **layout) as fleet:
        figures = uvloop.run(measure(fleet))
    report(figures, as_json, show)
    sys.exit(any(figures["outputs"][fault] for fault in ("lost", "doubled", "wrong")))
