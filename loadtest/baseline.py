"""What NATS alone takes on this machine, at this moment: a bare publish, then a bare atomic commit."""

import asyncio
import time

from baton.protocol import subjects
from baton.protocol.records import Commit, Frontier, Record
from baton.store.connection import Connection
from baton.store.journal import Journal

_UNUSED_LANE = 1_000_000
_ROUNDS = 200


async def bare_writes(connection: Connection) -> list[float]:
    journal, position, seconds = Journal(connection), 0, []
    outputs = [(subjects.output("baseline", "bare", "signal"), b"0" * 150)] * 2
    for number in range(1, _ROUNDS + 1):
        record = Record(number, 1, "bare", "bare", "none", Frontier(number), None)
        began = time.perf_counter()
        await connection.append(subjects.feed("baseline", "bare"), b"100.0")
        (position,) = await journal.commit([Commit(_UNUSED_LANE, position, record, outputs, [])])
        seconds.append(time.perf_counter() - began)
        await asyncio.sleep(0.001)
    return seconds
