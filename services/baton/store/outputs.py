"""Looks up stored outputs in `BATON_OUT`, without reading through them. A subject may hold wildcards."""

from collections.abc import Callable
from typing import Final

from baton.protocol import subjects
from baton.protocol.entries import Entry
from baton.protocol.retention import Extent
from baton.store.connection import Connection
from baton.store.span import Span

_JOURNALS: Final = "baton.*.*"  # all but the outputs, whose subjects are longer


class Outputs:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self.span = Span(connection, subjects.OUT_STREAM, subjects.output("*", "*", ">"))

    async def extent(self) -> Extent:
        """Of the outputs alone. The server does not size subjects, so the journals' share goes by count."""
        whole, first = await self.span.extent(), await self.span.next(0)
        info = await self._connection.call(f"STREAM.INFO.{subjects.OUT_STREAM}", subjects_filter=_JOURNALS)
        outputs = max(0, whole.messages - sum(info["state"].get("subjects", {}).values()))
        size = whole.size * outputs // max(whole.messages, 1)
        return whole._replace(first=first.seq if first else whole.last + 1, messages=outputs, size=size)

    async def subjects(self, subject: str) -> list[str]:
        """Those that hold an output."""
        return await self._connection.subjects(subjects.OUT_STREAM, subject)

    async def next(self, subject: str, after: int) -> Entry | None:
        return await self.span.next(after, subject)

    async def last(self, subject: str) -> Entry | None:
        return await self._connection.get(subjects.OUT_STREAM, last_by_subj=subject)

    async def last_position(self, subject: str) -> int:
        """0 if it has none."""
        entry = await self.last(subject)
        return entry.seq if entry else 0

    async def position_before(self, subject: str, wanted: Callable[[Entry], bool], end: int) -> int:
        """Just before the first wanted output, or else `end`. All after a wanted one must be wanted too."""
        low, high, found = 0, end, end
        while low < high:
            middle = (low + high) // 2
            entry = await self.next(subject, middle)
            if entry is None:
                high = middle
            elif wanted(entry):
                high, found = middle, min(found, entry.seq - 1)
            else:
                low = entry.seq
        return found
