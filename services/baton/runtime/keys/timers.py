"""Which key's timer comes next."""

import heapq
from collections.abc import Mapping
from typing import Final

from baton.graph.times import NEVER
from baton.runtime.keys.pages import Key

_SPARE_ENTRIES: Final = 64


class Timers:
    """A key stands here under `queued`, which is no later than it is due: a tick only puts most timers off.

    Keys that are due at one instant come in the order in which they began.
    """

    def __init__(self, keys: Mapping[str, Key]) -> None:
        self._keys = keys
        self._rebuild()

    def _rebuild(self) -> None:
        self._heap = [(key.queued, key.number, key) for key in self._keys.values() if key.queued < NEVER]
        heapq.heapify(self._heap)

    def queue(self, key: Key, due: int) -> None:
        """An entry that this replaces stays in the heap, unless it is the first."""
        if due == key.queued:
            return
        heap, key.queued = self._heap, due
        if heap and heap[0][2] is key:
            heapq.heappop(heap)
        if due < NEVER:
            heapq.heappush(heap, (due, key.number, key))
            if len(heap) > 2 * len(self._keys) + _SPARE_ENTRIES:
                self._rebuild()

    def first(self) -> Key | None:
        heap = self._heap
        while heap and heap[0][0] != heap[0][2].queued:
            heapq.heappop(heap)
        return heap[0][2] if heap else None
