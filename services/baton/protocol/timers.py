"""The earliest timer of each program in a lane."""

import heapq
from collections.abc import Mapping

from baton.graph.times import NEVER
from baton.protocol.hosted import Hosted


class Timers:
    """An entry is left in place when its timer moves, and told apart when it comes up."""

    def __init__(self, programs: Mapping[str, Hosted]) -> None:
        self.queued = 0  # how many times a timer has been set
        self._programs = programs
        self._heap: list[tuple[int, str]] = []

    def queue(self, hosted: Hosted) -> None:
        if hosted.due < hosted.queued_due:
            self.queued += 1
            hosted.queued_due = hosted.due
            heapq.heappush(self._heap, (hosted.due, key_of(hosted)))

    def any_before(self, time: int) -> bool:
        return bool(self._heap) and self._heap[0][0] < time

    def pop(self) -> Hosted | None:
        due, key = heapq.heappop(self._heap)
        hosted = self._programs.get(key)
        if hosted is None or hosted.queued_due != due:
            return None
        hosted.queued_due = NEVER
        return hosted

    def next_due(self) -> int:
        asked = set()  # once each: a program with many keys does a share of its search at each call
        while self._heap:
            due, key = self._heap[0]
            hosted = self._programs.get(key)
            if hosted and hosted.queued_due == due:
                if key not in asked:
                    asked.add(key)
                    hosted.instance.due = hosted.instance.next_due()
                if hosted.due == due:
                    return due
            self.pop()
            if hosted:
                self.queue(hosted)
        return NEVER


def key_of(hosted: Hosted) -> str:
    """Under which its lane keeps it."""
    return f"{hosted.standing.team}.{hosted.standing.name}"
