"""A stream, or some of its subjects, as its leader has it: how far it reaches, and trimming it."""

from collections.abc import AsyncIterator
from functools import partial

from baton.graph.times import format_time, parse_time
from baton.protocol.entries import Entry
from baton.protocol.retention import Extent
from baton.store.connection import Connection


class Span:
    def __init__(self, connection: Connection, stream: str, subject: str = ">") -> None:
        self._connection, self._stream, self._subject = connection, stream, subject

    async def extent(self) -> Extent:
        """Of the whole stream."""
        info = await self._connection.call(f"STREAM.INFO.{self._stream}")
        state, config = info["state"], info["config"]
        return Extent(
            first=state["first_seq"] if state["messages"] else state["last_seq"] + 1,
            last=state["last_seq"],
            messages=state["messages"],
            size=state["bytes"],
            now=parse_time(info["ts"]),
            max_age=config["max_age"] // 1000,
            max_bytes=max(config["max_bytes"], 0),
        )

    async def next(self, after: int, subject: str | None = None) -> Entry | None:
        return await self._connection.get(self._stream, seq=after + 1, next_by_subj=subject or self._subject)

    async def each(self, after: int, subject: str | None = None) -> AsyncIterator[Entry]:
        """Slower than a Reader, but never behind, as a Reader's replica may be."""
        while entry := await self.next(after, subject):
            yield entry
            after = entry.seq

    async def aged_through(self, extent: Extent, age: int) -> int:
        """Every message up to this position was older than `age` when `extent` was taken."""
        since, get = max(extent.now - age, 0), partial(self._connection.get, self._stream)
        if young := await get(start_time=format_time(since), next_by_subj=self._subject):
            return min(young.seq - 1, extent.last)
        # A server that cannot read its store finds no message either, so all go only if the last is seen old.
        last = await get(last_by_subj=self._subject)
        return min(last.seq, extent.last) if last and last.stamp <= since else extent.first - 1

    async def trim(self, through: int) -> None:
        # Given no subject, the server drops whole blocks and does not look at each message.
        await self._connection.purge(self._stream, self._subject.removeprefix(">"), through + 1)
