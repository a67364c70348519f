"""What is counted of a program's keys."""

from collections import Counter
from collections.abc import Iterable
from itertools import islice
from typing import Final, NamedTuple

import msgspec

from baton.runtime.keys.pages import Key

_STALE_SHOWN: Final = 8


class Counts(msgspec.Struct):
    begun: int = 0
    refused: int = 0  # messages of new keys, at the cap
    last_refused: str | None = None
    keyless: int = 0  # messages
    expired: int = 0


class Census(NamedTuple):
    field: str
    count: int  # type: ignore[assignment]  # as the API names it
    cap: int
    refused: int
    last_refused: str | None
    keyless: int
    expired: int
    stale: int  # keys with a stale feed
    some_stale: list[str]


class StaleKeys:
    """Kept up as keys run, so that a status need not go through them."""

    def __init__(self, keys: Iterable[Key]) -> None:
        self._names: dict[str, None] = {}
        self._feeds = Counter[str]()
        for key in keys:
            if key.stale:
                self._names[key.name] = None
                self._feeds.update(key.stale)

    def note(self, key: Key, feeds: tuple[str, ...]) -> None:
        if feeds != key.stale:
            self._feeds.subtract(key.stale)
            self._feeds.update(feeds)
            key.stale, self._names[key.name] = feeds, None
            if not feeds:
                del self._names[key.name]

    def __len__(self) -> int:
        return len(self._names)

    def some(self) -> list[str]:
        return sorted(islice(self._names, _STALE_SHOWN))

    def feeds(self) -> list[str]:
        return sorted(+self._feeds)
