"""Where programs are stopped by their owner: for throwing, for being too slow or too large, or for damage.

Unlike a pause, a halt does not follow from the feed, so the journal names it and every replay stops there
too. A halted program counts as behind its lane, so its outputs have the same marks in a copy that ran on.
"""

from collections.abc import Container, Iterable
from typing import Final

from baton.protocol.checkpoints import Standing
from baton.protocol.records import Halt

_MOST_REMEMBERED: Final = 500  # only a replay from an old checkpoint meets those before


class Halts:
    def __init__(self) -> None:
        self.unrecorded: list[Halt] = []  # met in this copy, and in no journal record yet
        self._recorded: dict[tuple[str, int], Halt] = {}
        self._planned: dict[tuple[str, int], Halt] = {}

    def next_for(self, standing: Standing) -> Halt | None:
        """If this copy must stop before the journal's halt, its own takes that one's number."""
        key = standing.uid, standing.halts + 1
        return min(
            filter(None, (self._recorded.get(key), self._planned.get(key))),
            key=lambda halt: halt.place,
            default=None,
        )

    def plan(self, halt: Halt) -> None:
        self._planned[_key(halt)] = halt

    def meet(self, halt: Halt) -> Halt:
        """Gives the one that holds there."""
        self._planned.pop(_key(halt), None)
        if self._is_news(halt):
            self.unrecorded.append(halt)
            return halt
        return self._recorded[_key(halt)]

    def learn(self, recorded: Iterable[Halt]) -> bool:
        """Take in a journal record's, and tell whether this copy had reckoned with them all."""
        news = {_key(halt): halt for halt in recorded if self._is_news(halt)}
        expected = all(halt in self.unrecorded for halt in news.values())
        self._recorded |= news
        self.unrecorded = list(filter(self._is_news, self.unrecorded))
        return expected

    def _is_news(self, halt: Halt) -> bool:
        return _key(halt) not in self._recorded or halt.place < self._recorded[_key(halt)].place

    def all(self) -> list[Halt]:
        return [*self._recorded.values(), *self.unrecorded][-_MOST_REMEMBERED:]

    def forget_all_but(self, uids: Container[str]) -> None:
        self._recorded = {key: halt for key, halt in self._recorded.items() if halt.uid in uids}


def _key(halt: Halt) -> tuple[str, int]:
    return halt.uid, halt.number
