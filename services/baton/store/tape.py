"""Reads stretches of a stream by subject. Recent ones are read whole and kept, as many ask for the same."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Callable, Collection
from contextlib import suppress
from operator import attrgetter
from typing import Final

from baton.graph.wildcards import Patterns, is_pattern
from baton.protocol.entries import Entry
from baton.store.reader import Reader

_WHOLE_MESSAGES: Final = 100_000
_MOST_BYTES: Final = 256 * 2**20
_ENTRY_BYTES: Final = 400  # in memory, besides its payload
_position: Final = attrgetter("seq")


class _TooMuchError(Exception):
    pass


class Tape:
    def __init__(
        self, reader: Callable[[int, str | None], Reader], filed_under: Callable[[str], str]
    ) -> None:
        """`filed_under` gives the subject, with any wildcard, by which a message is asked for."""
        self._reader, self._filed_under = reader, filed_under
        self._start_at(0)

    def _start_at(self, position: int) -> None:
        self._after = self._through = position
        self._held: dict[str, list[Entry]] = defaultdict(list)
        self._room = _MOST_BYTES

    async def between(self, after: int, through: int, subjects: Collection[str]) -> list[Entry] | None:
        """None if that is too much to hold."""
        found: list[Entry] = []
        if subjects and max(through, self._through) - after <= _WHOLE_MESSAGES:
            with suppress(_TooMuchError):
                await self._cover(after, through)
                for held in (self._held[subject] for subject in self._filed(subjects)):
                    found += held[
                        bisect_right(held, after, key=_position) : bisect_right(held, through, key=_position)
                    ]
                return sorted(found, key=_position)
            self._start_at(through)
        with suppress(_TooMuchError):
            room = _MOST_BYTES
            for subject in subjects:
                entries, room = await self._read(after, through, subject, room)
                found += entries
            return sorted({each.seq: each for each in found}.values(), key=_position)  # wildcards may overlap
        return None

    def _filed(self, subjects: Collection[str]) -> set[str]:
        patterns = [each for each in subjects if is_pattern(each)]
        matching = filter(Patterns(patterns).matching, self._held) if patterns else ()
        return {*subjects, *matching}

    async def _cover(self, after: int, through: int) -> None:
        if after > self._through or through - self._after > 2 * _WHOLE_MESSAGES:
            self._start_at(after)
        if after < self._after:
            for subject, entries in (await self._read_whole(after, self._after)).items():
                self._held[subject][:0] = entries
            self._after = after
        if through > self._through:
            for subject, entries in (await self._read_whole(self._through, through)).items():
                self._held[subject] += entries
            self._through = through

    async def _read_whole(self, after: int, through: int) -> dict[str, list[Entry]]:
        entries, self._room = await self._read(after, through, None, self._room)
        filed = defaultdict(list)
        for entry in entries:
            filed[self._filed_under(entry.subject)].append(entry)
        return filed

    async def _read(
        self, after: int, through: int, subject: str | None, room: int
    ) -> tuple[list[Entry], int]:
        found = []
        async with self._reader(after, subject) as reader:
            async for entries in reader.read_through(through):
                found += entries
                if (room := room - sum(_ENTRY_BYTES + len(entry.data) for entry in entries)) < 0:
                    raise _TooMuchError
        return found, room
