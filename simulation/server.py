"""JetStream's streams, with compare-and-set, atomic batches and purges."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from functools import lru_cache
from typing import Any, Final, NamedTuple

from baton.graph.times import SECOND, format_time, parse_time
from baton.protocol import subjects
from baton.protocol.entries import Entry
from baton.store.connection import EXPECT_LAST
from baton.store.errors import ConflictError, StoreError
from simulation.scheduler import Scheduler

START: Final = parse_time("2024-03-01T00:00:00Z")
_COMMITS: Final = subjects.committed_as("baton.")


class Message(NamedTuple):
    seq: int
    stamp: int
    subject: str
    data: bytes


class Publication(NamedTuple):
    subject: str
    data: bytes
    headers: dict[str, str]


@lru_cache(maxsize=4096)
def matches(pattern: str, subject: str) -> bool:
    if "*" not in pattern and ">" not in pattern:
        return pattern == subject
    return bool(re.fullmatch(re.escape(pattern).replace(r"\*", "[^.]+").replace(">", ".+"), subject))


class Stream:
    def __init__(self) -> None:
        self.history: list[Message] = []  # all that was ever stored, for the checks
        self.held: dict[int, Message] = {}
        self.waiting: dict[str, list[Callable[[], None]]] = defaultdict(list)  # readers, by their filter
        self._last: dict[str, int] = {}

    def last_on(self, subject: str) -> int:
        """0 again once the subject has been emptied."""
        return seq if (seq := self._last.get(subject, 0)) in self.held else 0

    def append(self, stamp: int, subject: str, data: bytes) -> Message:
        message = Message(len(self.history) + 1, stamp, subject, data)
        self.history.append(message)
        self.held[message.seq], self._last[subject] = message, message.seq
        for pattern in [each for each in self.waiting if matches(each, subject)]:
            for wake in self.waiting.pop(pattern):
                wake()
        return message

    def after(self, position: int, pattern: str) -> Iterator[Message]:
        held = self.held
        for message in self.history[position:]:
            if message.seq in held and (pattern == ">" or matches(pattern, message.subject)):
                yield held[message.seq]

    def get(
        self, seq: int = 0, last_by_subj: str = "", next_by_subj: str = "", start_time: str = ""
    ) -> Entry | None:
        if next_by_subj:
            since = parse_time(start_time) if start_time else 0
            found = next(
                (each for each in self.after(max(seq - 1, 0), next_by_subj) if each.stamp >= since), None
            )
        else:
            found = self.held.get(seq or self.last_on(last_by_subj))
        return found and Entry(*found)

    def purge(self, filter: str = "", seq: int = 0) -> int:
        gone = [each.seq for each in self.after(0, filter or ">") if each.seq < seq or not seq]
        for each in gone:
            del self.held[each]
        return len(gone)

    def state(self, subjects_filter: str = "") -> dict[str, Any]:
        return {
            "first_seq": next(iter(self.held), len(self.history) + 1 if self.history else 0),
            "last_seq": len(self.history),
            "messages": len(self.held),
            "bytes": sum(len(each.data) for each in self.held.values()),
            "subjects": Counter(each.subject for each in self.after(0, subjects_filter)),
        }


class Server:
    def __init__(self, scheduler: Scheduler) -> None:
        self.streams: dict[str, Stream] = defaultdict(Stream)
        self.feed, self.out = self.streams[subjects.FEED_STREAM], self.streams[subjects.OUT_STREAM]
        self.checkpoints = self.streams[subjects.CHECKPOINT_STREAM]
        self.skew = 0.0  # of the present leader's clock
        self.watchers: list[Callable[[str, list[Message]], None]] = []  # told who has stored what
        self._scheduler = scheduler
        self._batches: dict[str, list[Publication]] = defaultdict(list)

    @property
    def stamp(self) -> int:
        return START + round((self._scheduler.now + self.skew) * SECOND)

    def change_leader(self, skew: float) -> None:
        self.skew = skew
        self._batches.clear()

    def abandon(self, headers: dict[str, str]) -> None:
        self._batches.pop(headers["Nats-Batch-Id"], None)

    def publish(self, sender: str, publications: list[Publication]) -> int | None:
        """One message, or the next few of a batch. Gives the last position, or None while a batch is open."""
        headers = publications[-1].headers
        if id := headers.get("Nats-Batch-Id"):
            self._batches[id] += publications
            if len(self._batches[id]) != int(headers["Nats-Batch-Sequence"]):
                del self._batches[id]
                raise StoreError("JetStream: atomic publish batch is incomplete")
            if "Nats-Batch-Commit" not in headers:
                return None
            publications = self._batches.pop(id)
        stream, stamp = self._stream_for(publications[0].subject), self.stamp
        rewritten = [(each.subject.replace(_COMMITS, "baton."), each) for each in publications]
        for subject, each in rewritten:
            if EXPECT_LAST in each.headers and int(each.headers[EXPECT_LAST]) != stream.last_on(subject):
                total = "refused commits" if stream is self.out else None
                self._scheduler.note(total, f"{sender} is refused: it has not seen the last of {subject}")
                raise ConflictError("JetStream: wrong last sequence")
        stored = []
        for subject, each in rewritten:
            if subject.startswith("baton.catalogue."):
                stream.held.pop(stream.last_on(subject), None)
            stored.append(stream.append(stamp, subject, each.data))
        for watcher in self.watchers:
            watcher(sender, stored)
        return stored[-1].seq

    def call(self, operation: str, arguments: dict[str, Any]) -> dict[str, Any]:
        verb, _, name = operation.rpartition(".")
        stream = self.streams[name]
        if verb == "STREAM.PURGE":
            if purged := stream.purge(**arguments):
                self._scheduler.note(f"purges of {name}", f"{purged} messages are purged: {arguments}")
            return {"purged": purged}
        assert verb == "STREAM.INFO", operation
        config = {"max_age": 0, "max_bytes": -1}
        return {"state": stream.state(**arguments), "config": config, "ts": format_time(self.stamp)}

    def _stream_for(self, subject: str) -> Stream:
        if subject.startswith(_COMMITS):
            return self.out
        if subject.startswith("baton.checkpoint."):
            return self.checkpoints
        return (
            self.streams[subjects.CATALOGUE_STREAM] if subject.startswith("baton.catalogue.") else self.feed
        )
