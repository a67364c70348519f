"""What a soak samples, and how much of it may grow."""

import os
import statistics
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from baton.cli.local.fleet import LocalFleet
from baton.protocol import subjects
from baton.store.connection import Connection
from baton.store.span import Span
from loadtest.processes import resident_bytes

MIB = 2**20
STREAMS = {
    "feed": subjects.FEED_STREAM,
    "out": subjects.OUT_STREAM,
    "checkpoints": subjects.CHECKPOINT_STREAM,
    "waypoints": subjects.WAYPOINT_STREAM,
    "catalogue": subjects.CATALOGUE_STREAM,
}
# Over the second half of a run: a share of the mean, or else these bytes, whichever is more.
_BATON_MEMORY = 0.05, 2 * MIB
_STREAM = 0.15, 1 * MIB  # the rate of outputs wanders with the prices; one never trimmed grows by 67%
_SWINGING = 0.25, 16 * MIB  # nats-server frees memory and disk in large steps


class Sample(NamedTuple):
    seconds: float
    memory: dict[str, int]  # resident bytes of each process
    storage: dict[str, int]  # bytes of each stream, and of the store on disk
    messages: dict[str, int]


class Growth(NamedTuple):
    mean: int
    growth: int
    allowed: int


async def take_sample(fleet: LocalFleet, connection: Connection, seconds: float) -> Sample:
    processes = (*fleet.executors, fleet.gateway_child, fleet.nats)
    memory = {each.name: resident_bytes(each.name, each.process.pid) for each in processes}
    extents = {name: await Span(connection, stream).extent() for name, stream in STREAMS.items()}
    storage = {name: each.size for name, each in extents.items()}
    storage["disk"] = _bytes_on_disk(fleet.nats.directory / "jetstream")
    return Sample(seconds, memory, storage, {name: each.messages for name, each in extents.items()})


def _bytes_on_disk(folder: Path) -> int:
    total = 0
    for parent, _, files in os.walk(folder):
        for file in files:
            with suppress(FileNotFoundError):
                total += Path(parent, file).stat().st_blocks * 512
    return total


def growth(samples: Sequence[Sample]) -> dict[str, Growth]:
    """Along the line that best fits the second half, since trimming makes single samples jump."""
    half = samples[len(samples) // 2 :]
    times = [sample.seconds for sample in half]

    def fitted(values: list[int], share: float, least: int) -> Growth:
        mean, slope = statistics.fmean(values), statistics.linear_regression(times, values).slope
        return Growth(round(mean), round(slope * (times[-1] - times[0])), round(max(mean * share, least)))

    found = {}
    for name in half[0].memory:
        allowance = _SWINGING if name == "nats-server" else _BATON_MEMORY
        found[f"memory of {name}"] = fitted([sample.memory[name] for sample in half], *allowance)
    for name in half[0].storage:
        allowance = _SWINGING if name == "disk" else _STREAM
        found[f"storage of {name}"] = fitted([sample.storage[name] for sample in half], *allowance)
    return found
