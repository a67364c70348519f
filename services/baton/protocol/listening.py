"""How a program takes the feed's messages as ticks, in a lane or anywhere else."""

from collections import Counter
from functools import partial

from baton.graph.types import Value
from baton.graph.values import UnreadableError
from baton.graph.wildcards import is_pattern
from baton.protocol import sources, subjects
from baton.protocol.checkpoints import Standing
from baton.protocol.entries import Entry
from baton.protocol.keying import Keying
from baton.protocol.routes import routes
from baton.runtime.messages import read_time
from baton.runtime.running import Running

Readers = list[tuple[str, tuple[str | None, str]]]  # feed nodes, each with its field and type


def ticks_in(entry: Entry, readers: Readers) -> tuple[list[tuple[str, Value]], UnreadableError | None]:
    ticks, bad = [], None
    for node, reading in readers:
        value = entry.read(reading)
        if type(value) is UnreadableError:
            bad = value
        elif value is not None:
            ticks.append((node, value))
    return ticks, bad


class Listener:
    """A method that takes an entry gives False if it needs the same one again."""

    __slots__ = ("_faults", "_keying", "_wall", "feeds", "instance", "routes", "standing")

    def __init__(self, standing: Standing, instance: Running, faults: Counter[str]) -> None:
        self.standing, self._faults = standing, faults
        self._adopt(instance)

    def _adopt(self, instance: Running) -> None:
        self.instance = instance
        self._wall = instance.compiled.program.clock == "wall"
        self.feeds: dict[str, Readers] = {}
        for feed in instance.compiled.feeds:
            subject = sources.subject_read(self.standing.team, self.standing.uid, feed.subject)
            self.feeds.setdefault(subject, []).append((feed.node, (feed.field, feed.of.name)))
        self.routes = routes(self.feeds, [subject for subject in self.feeds if is_pattern(subject)])
        program = instance.compiled.program
        self._keying = Keying(program, self.standing.team) if program.each else None

    def _advance(self, time: int) -> bool:
        """Fire the timers due before `time`, or some of them; tell whether that was all."""
        raise NotImplementedError

    def _take_for_keys(self, entry: Entry) -> bool:
        """An edit or a shared tick is done once every key has had it, which may take many calls."""
        instance, standing = self.instance, self.standing
        if standing.ticked_by != entry.seq and not self._take(entry):
            return False
        if instance.due >= instance.clock:
            return True
        standing.ticked_by = entry.seq
        return self._advance(instance.clock)

    def _take(self, entry: Entry) -> bool:
        if readers := self.routes.get(entry.subject):
            if entry.is_arrival:
                return sources.take(
                    self.standing.sources, entry, self.feeds, partial(self._tick, readers=readers)
                )
            return self._tick(entry, readers)
        if entry.subject == subjects.CLOCK and self._wall:
            return self._advance(entry.stamp)
        instance = self.instance  # the edit of many keys may have left notices to send
        return instance.due >= instance.clock or self._advance(instance.clock)

    def _tick(self, entry: Entry, readers: Readers) -> bool:
        instance, time = self.instance, entry.stamp
        if not self._wall:
            try:
                time = read_time(entry.message(), entry.stamp)
            except UnreadableError as error:
                self._count_bad(entry, error)
                return True
            time = max(time, instance.clock)  # or a late tick would do a pending round of keys at one go
        ticks, bad = ticks_in(entry, readers)
        if ticks or not bad:
            if instance.due < time and not self._advance(time):
                return False
            if self._keying:
                bad = self._keying.add_key(entry, ticks) or bad
            instance.tick(time, ticks)
        if bad:
            self._count_bad(entry, bad)
        return True

    def _count_bad(self, entry: Entry, error: UnreadableError) -> None:
        self.standing.bad_messages += 1
        self._faults["unreadable_ticks"] += 1
        place = f"for '{self.feeds[entry.subject][0][0]}'" if entry.is_arrival else f"on {entry.subject}"
        self.standing.last_bad_message = f"message {entry.seq} {place}: {error}"
