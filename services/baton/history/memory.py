"""What a gateway remembers of its latest replays, so that a step to a nearby cycle reads and runs little."""

import asyncio
import time
from bisect import bisect_left
from collections.abc import Hashable
from itertools import chain
from typing import Final, NamedTuple
from weakref import WeakKeyDictionary, ref

from baton.history.replay import Start
from baton.history.starts import Stretch, Test
from baton.protocol.entries import Entry
from baton.protocol.waypoints import Waypoint
from baton.store import Store

_MOST_PROGRAMS: Final = 8
_KEPT_SECONDS: Final = 120.0
_MOST_BYTES: Final = 8 * 2**20  # of a program's bookmarks, and again of its entries and of its checkpoints
_MOST_BOOKMARKS: Final = 512
_ENTRY_BYTES: Final = 400  # in memory, besides its payload


class Reel(NamedTuple):
    """All entries of some subjects between two positions."""

    subjects: frozenset[str]
    after: int
    through: int
    entries: list[Entry]


class Memory:
    """Of one program. Whatever is oldest goes first."""

    def __init__(self) -> None:
        self.opened: dict[tuple[int, str], Waypoint | None] = {}
        self.stretches: dict[int, Stretch] = {}
        self.quiet: dict[int, int] = {}  # by the number of a command: a position before the next
        self.asked: int | None = None  # the cycle that was last
        self.prepared = range(0)  # cycles
        self.preparing: asyncio.Task[None] | None = None
        self.used_at = time.monotonic()
        self._reels: list[tuple[Reel, int]] = []
        self._bookmarks: dict[tuple[int, int], tuple[Start, Waypoint | None]] = {}  # each with the next

    def reel_at(self, subjects: frozenset[str], place: int) -> Reel | None:
        found = (each for each, _ in self._reels if each.after <= place < each.through)
        return next((each for each in found if each.subjects == subjects), None)

    def keep_reel(self, reel: Reel) -> None:
        self._reels.append((reel, _ENTRY_BYTES + sum(_ENTRY_BYTES + len(each.data) for each in reel.entries)))
        excess = sum(size for _, size in self._reels) - _MOST_BYTES
        while excess > 0:
            excess -= self._reels.pop(0)[1]

    def bookmark(self, test: Test) -> tuple[Start | None, bool]:
        """The last that passes the test, and whether its replay went on to one that fails it."""
        places = sorted(self._bookmarks)
        index = bisect_left(places, True, key=lambda each: not test(self._bookmarks[each][0].waypoint))
        if not index:
            return None, False
        start, following = self._bookmarks[places[index - 1]]
        return start, following is not None and not test(following)

    def keep_bookmarks(self, starts: list[Start]) -> None:
        """They follow each other in one replay."""
        kept = self._bookmarks
        for start, following in zip(starts, chain(starts[1:], [None]), strict=False):
            _, known = kept.pop(start.order, (None, None))
            kept[start.order] = start, following.waypoint if following else known
        excess = sum(len(each.waypoint.program) for each, _ in kept.values()) - _MOST_BYTES
        while len(kept) > _MOST_BOOKMARKS or (excess > 0 and len(kept) > 1):
            excess -= len(kept.pop(next(iter(kept)))[0].waypoint.program)

    def tidy(self) -> None:
        self.used_at = time.monotonic()
        opened = self.opened
        if (
            len(opened) > _MOST_BOOKMARKS
            or sum(len(each.program) for each in opened.values() if each) > _MOST_BYTES
        ):
            opened.clear()


_MEMORIES: Final[WeakKeyDictionary[Store, dict[Hashable, Memory]]] = WeakKeyDictionary()


def memory_of(store: Store, program: Hashable) -> Memory:
    """`program` tells apart all that a replay depends on besides the feed."""
    memories = _MEMORIES.setdefault(store, {})
    if (memory := memories.pop(program, None)) is None:
        _forget_if_idle(memories, program, memory := Memory())
    memories[program] = memory
    memory.tidy()
    if len(memories) > _MOST_PROGRAMS:
        del memories[next(iter(memories))]
    return memory


def _forget_if_idle(memories: dict[Hashable, Memory], program: Hashable, memory: Memory) -> None:
    reference = ref(memory)  # so that one which is pushed out goes at once

    def look() -> None:
        if (held := reference()) and memories.get(program) is held:
            if (left := held.used_at + _KEPT_SECONDS - time.monotonic()) > 0:
                asyncio.get_running_loop().call_later(left, look)
            else:
                del memories[program]

    asyncio.get_running_loop().call_later(_KEPT_SECONDS, look)
