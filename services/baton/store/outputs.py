"""Looks up stored outputs in `BATON_OUT`, without reading through them. A subject may hold wildcards."""

from collections.abc import Callable

from baton.protocol import subjects
from baton.protocol.entries import Entry
from baton.store.connection import Connection


class Outputs:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection

    async def subjects(self, subject: str) -> list[str]:
        """Those that hold an output."""
        return await self._connection.subjects(subjects.OUT_STREAM, subject)

    async def next(self, subject: str, after: int) -> Entry | None:
        return await self._connection.get(subjects.OUT_STREAM, seq=after + 1, next_by_subj=subject)

    async def last_position(self, subject: str) -> int:
        """0 if it has none."""
        entry = await self._connection.get(subjects.OUT_STREAM, last_by_subj=subject)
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
