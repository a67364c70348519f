"""What NATS and the disk alone take, on this machine and in this run."""

import asyncio
import os
import time
from pathlib import Path

from baton.protocol import subjects
from baton.protocol.accord import Release
from baton.protocol.records import Commit, Frontier, Record
from baton.store.connection import Connection
from baton.store.journal import Journal

_UNUSED_LANE = 1_000_000
_ROUNDS = 200
_PROBE_SECONDS = 0.04


async def bare_writes(connection: Connection) -> list[float]:
    """A bare publish, then a bare atomic commit."""
    journal, position, seconds = Journal(connection), 0, []
    outputs = [(subjects.output("baseline", "bare", "signal"), b"0" * 150)] * 2
    for number in range(1, _ROUNDS + 1):
        record = Record(number, 1, "bare", "bare", Release("none", ""), Frontier(number))
        began = time.perf_counter()
        await connection.append(subjects.feed("baseline", "bare"), b"100.0")
        (position,) = await journal.commit([Commit(_UNUSED_LANE, position, record, outputs, [])])
        seconds.append(time.perf_counter() - began)
        await asyncio.sleep(0.001)
    return seconds


async def probe_disk(folder: Path, seconds: list[float]) -> None:
    """Time one synced byte after another, until cancelled. Every atomic batch waits for several of these."""

    def write() -> float:
        began = time.perf_counter()
        os.pwrite(file, b"0", 0)
        return time.perf_counter() - began

    file = os.open(folder / "probe", os.O_WRONLY | os.O_CREAT | os.O_SYNC)
    while True:
        seconds.append(await asyncio.to_thread(write))
        await asyncio.sleep(_PROBE_SECONDS)
