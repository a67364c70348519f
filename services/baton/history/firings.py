"""Finds a program's stored outputs: the latest, or one by its `seq` or its cycle."""

from collections.abc import Callable
from typing import Final

from baton.protocol import subjects
from baton.protocol.catalogue import Listing
from baton.runtime.outputs import Rendered, read_rendered
from baton.store import Store

# The stream cannot be read backwards, so a key's latest output is looked for among so many, in turn.
SEARCHED: Final = (100, 10_000)


class Firings:
    """Of one output node. Those of an earlier program of the same name come first, and do not count."""

    def __init__(self, store: Store, listing: Listing, node: str) -> None:
        self._store, self._uid = store, listing.uid
        self._subject = subjects.output(listing.team, listing.name, node)
        self.latest: Rendered | None = None
        self.stored_at = 0  # when the latest was
        self._end = 0

    async def open(self) -> "Firings":
        entry = await self._store.outputs.last(self._subject)
        if entry and (found := read_rendered(entry.data)).uid == self._uid:
            self.latest, self.stored_at, self._end = found, entry.stamp, entry.seq
        return self

    async def of_key(self, key: str | None) -> Rendered | None:
        """The latest."""
        if not self.latest or key in (None, self.latest.key):
            return self.latest
        for count in SEARCHED:
            if found := await self._last_from(self.latest.seq - count + 1, key):
                return found
            if count >= self.latest.seq:
                break
        return None

    async def from_seq(self, seq: int) -> Rendered | None:
        """That one, or else the first that is stored after it."""
        return await self._first(lambda each: each.seq >= seq)

    async def in_cycle(self, cycle: int) -> Rendered | None:
        """The first with that number: any others are of an edit that followed."""
        found = await self._first(lambda each: each.cycle >= cycle)
        return found if found and found.cycle == cycle else None

    async def _before(self, wanted: Callable[[Rendered], bool]) -> int:
        return await self._store.outputs.position_before(
            self._subject,
            lambda entry: (each := read_rendered(entry.data)).uid == self._uid and wanted(each),
            self._end,
        )

    async def _first(self, wanted: Callable[[Rendered], bool]) -> Rendered | None:
        if not (self.latest and wanted(self.latest)):
            return None
        entry = await self._store.outputs.next(self._subject, await self._before(wanted))
        return read_rendered(entry.data) if entry else None

    async def _last_from(self, seq: int, key: str | None) -> Rendered | None:
        position, found = await self._before(lambda each: each.seq >= seq), None
        async with self._store.journal.outputs(self._subject, position) as reader:
            async for entries in reader.read_through(self._end):
                for each in (read_rendered(entry.data) for entry in entries):
                    found = each if each.key == key else found
        return found
