"""Finds the programs that take most of an executor's time, from the watchdog's samples."""

import heapq
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Final
from weakref import WeakKeyDictionary

from baton.protocol.hosted import Hosted

LISTED: Final = 10
_FADE: Final = 0.98  # for each ranking; with one every 5 s, a sample counts half after 3 minutes
# A newcomer must beat a listed program clearly, or chance would give each of many equal ones its own series.
_LEAD_FACTOR: Final = 1.5
_LEAD_SECONDS: Final = 0.2


@dataclass(eq=False)
class Usage:
    team: str
    name: str
    first_cycle: int
    cycles: int = 0
    seconds: float = 0.0
    recent_seconds: float = 0.0

    def reach(self, cycle: int) -> None:
        self.cycles = max(self.cycles, cycle - self.first_cycle + 1)  # a pause undoes a cycle


class Profile:
    def __init__(self) -> None:
        self.slowest: list[Usage] = []
        self._usages: WeakKeyDictionary[Hosted, Usage] = WeakKeyDictionary()

    def charge(self, hosted: Hosted, seconds: float) -> None:
        standing, cycle = hosted.standing, hosted.instance.cycle
        usage = self._usages.setdefault(hosted, Usage(standing.team, standing.name, cycle))
        usage.reach(cycle)
        usage.seconds += seconds
        usage.recent_seconds += seconds

    def seconds_of(self, hosted: Hosted) -> float:
        return usage.seconds if (usage := self._usages.get(hosted)) else 0.0

    def rank(self, programs: Iterable[Hosted]) -> None:
        """Choose `slowest` from these."""
        usages = {hosted: usage for hosted in programs if (usage := self._usages.get(hosted))}
        self.slowest = heapq.nlargest(LISTED, usages.values(), key=self._score)
        for hosted, usage in usages.items():
            usage.reach(hosted.instance.cycle)
            usage.recent_seconds *= _FADE

    def _score(self, usage: Usage) -> float:
        seconds = usage.recent_seconds
        return seconds * _LEAD_FACTOR + _LEAD_SECONDS if usage in self.slowest else seconds
