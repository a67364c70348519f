"""Reads hand-overs, and how long each paused its lane, from the lanes' journals."""

from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

from baton.protocol import codec
from baton.protocol.entries import Entry
from baton.protocol.records import Record


class HandOver(NamedTuple):
    lane: int
    giver: str
    taker: str
    release: str  # the taker's
    position: int  # how far the giver had come in the feed
    at: int  # when the baton was stored, in microseconds
    pause: int  # microseconds from then until the taker's first record was stored

    @property
    def pause_ms(self) -> float:
        return self.pause / 1000


class JournalWatch:
    """Give it the records of any lanes, each lane's in stored order."""

    def __init__(self) -> None:
        self.written: Counter[str] = Counter()  # records, by the name of the release
        self._batons: dict[str, tuple[Record, int]] = {}

    def see(self, entry: Entry) -> HandOver | None:
        """The hand-over that this record completes, if any."""
        record = codec.decode(entry.data, Record)
        self.written[record.release.name] += 1
        passed = self._batons.pop(entry.subject, None)
        # A baton that names nobody is the last executor's farewell, and the wait after it no hand-over.
        if record.owner not in (None, record.writer):
            self._batons[entry.subject] = record, entry.stamp
        if passed is None:
            return None
        (baton, at), lane = passed, int(entry.subject.rpartition(".")[2])
        return HandOver(
            lane,
            baton.writer,
            record.writer,
            record.release.name,
            baton.frontier.position,
            at,
            entry.stamp - at,
        )


def read_handovers(entries: Iterable[Entry]) -> list[HandOver]:
    return [each for each in map(JournalWatch().see, entries) if each]
