"""What the store's tests write and read."""

import asyncio
from contextlib import asynccontextmanager

from baton.protocol import subjects
from baton.protocol.accord import Release
from baton.protocol.records import Commit, Frontier, Record
from baton.store import Store
from baton.store.errors import ConflictError

X = subjects.feed("default", "x")


@asynccontextmanager
async def opened(url):
    store = await Store.open(url, "test")
    try:
        yield store
    finally:
        await store.close()


def commit(lane, after, writer, outputs):
    record = Record(1, 1, writer, writer, Release("test", ""), Frontier(0))
    return Commit(lane, after, record, [(f"baton.out.default.p{lane}.out", writer.encode())] * outputs, [])


async def stored_outputs(store, lane=None):
    subject = "baton.out.>" if lane is None else f"baton.out.default.p{lane}.out"
    async with store.journal.outputs(subject, 0) as reader:
        return [entry.data.decode() for entry in await reader.read_to_end()]


async def race(stores, lane, rounds):
    """Give the outputs of each round's one winner, and the codes with which the others were refused."""
    after, winners, codes = 0, [], set()
    for round in range(rounds):
        outputs = round % 3  # with none, a commit is no batch
        tries = [each.journal.commit([commit(lane, after, str(n), outputs)]) for n, each in enumerate(stores)]
        results = await asyncio.gather(*tries, return_exceptions=True)
        (winner,) = (n for n, result in enumerate(results) if not isinstance(result, ConflictError))
        (after,) = results.pop(winner)
        winners += [str(winner)] * outputs
        codes |= {error.code for error in results}
    return winners, codes


def numbers(start, stop, width=0):
    return [b"%*d" % (width, number) for number in range(start, stop)]


async def read(reader, count):
    entries = []
    while len(entries) < count:
        entries += await reader.read()
    return [entry.data for entry in entries]


async def read_through(reader, position):
    return [entry async for entries in reader.read_through(position) for entry in entries]


def is_creation(frame):
    return ".CONSUMER.CREATE." in frame.subject
