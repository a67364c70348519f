"""Reads paired outputs that carry an alert's level as episodes, each from a rise to the all-clear."""

from dataclasses import dataclass, field
from typing import Final

import msgspec

from baton.runtime.outputs import Emitted
from baton.runtime.pairing import Match, Pair

LEVELS: Final = ("ok", "warn", "crit")


@dataclass(slots=True)
class Raised:
    """What one run's alert did in an episode."""

    first: Emitted
    peak: int  # in LEVELS
    rises: int = 1  # from `ok`
    cleared: Emitted | None = None  # None while it is above `ok`


@dataclass(slots=True)
class Episode:
    """It lasts while either run's alert is above `ok`."""

    output: str
    key: str | None
    sides: list[Raised | None] = field(default_factory=lambda: [None, None])  # as in a Pair
    differs: bool = False

    @property
    def match(self) -> Match:
        real, trial = self.sides
        if real and trial:
            return "changed" if self.differs else "same"
        return "gone" if real else "new"

    def note(self, side: int, output: Emitted, level: int) -> None:
        if (raised := self.sides[side]) is None:
            self.sides[side] = Raised(output, level) if level else None
        elif level:
            raised.rises += raised.cleared is not None
            raised.peak, raised.cleared = max(raised.peak, level), None
        else:
            raised.cleared = raised.cleared or output


class Episodes:
    def __init__(self) -> None:
        self.open: dict[tuple[str, str | None], Episode] = {}
        self.plain: set[str] = set()  # output nodes that have emitted something other than a level

    def note(self, pair: Pair) -> Episode | None:
        """Gives the episode that it ends."""
        output, key = place = pair.either.output, pair.either.key
        levels = [(side, each, _level(each.value)) for side, each in enumerate(pair) if each]
        episode = self.open.pop(place, None) or Episode(output, key)
        for side, each, level in levels:
            if level is None:
                self.plain.add(output)
                return None
            episode.note(side, each, level)
        episode.differs |= pair.match != "same"
        if any(each and not each.cleared for each in episode.sides):
            self.open[place] = episode
            return None
        return episode if any(episode.sides) else None


def _level(encoded: bytes) -> int | None:
    """Of a level, or of a struct that has one as a field."""
    value = msgspec.json.decode(encoded)
    fields = value.values() if isinstance(value, dict) else [value]
    return max((LEVELS.index(each) for each in fields if each in LEVELS), default=None)
