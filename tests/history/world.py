"""What a `Past` reads, in memory, and a record of the tables that were live."""

from collections import defaultdict
from contextlib import asynccontextmanager, contextmanager
from types import SimpleNamespace

import msgspec
import pytest

from baton.graph.wildcards import Patterns
from baton.history.past import Past
from baton.protocol.accord import Accord
from baton.protocol.directory import Directory, LaneEntry
from baton.protocol.entries import Entry
from baton.protocol.retention import Extent
from baton.protocol.waypoints import StoredWaypoint
from baton.runtime.errors import PausedError
from baton.runtime.instance import Instance
from baton.store.journal import Ends, Stored

BATCH = 7


class Reader:
    def __init__(self, entries):
        self._entries = entries

    async def read_through(self, position):
        entries = [each for each in self._entries if each.seq <= position]
        for start in range(0, len(entries), BATCH):
            yield entries[start : start + BATCH]


class World:
    """Stands for a `Store`, over a `Feed` and a `Journal` for each lane."""

    def __init__(self, feed, journals):
        self.first, self.holes = 1, 0
        self.left = defaultdict(list)  # waypoints, by uid and stage
        self.accord = SimpleNamespace(current=Accord(1))
        self.feed = self.journal = self.checkpoints = self.catalogue = self.waypoints = self
        self._feed, self._journals = feed, journals

    async def past(self, name="p"):
        return await Past.open(self, self._feed.listings[name])

    def keep(self, waypoints):
        for uid, stage, waypoint in waypoints:
            self.left[uid, stage].append(waypoint)

    async def extent(self):
        last = len(self._feed.messages)
        return Extent(self.first, last, last + 1 - self.first - self.holes, 0, self._feed.now)

    async def first_position(self):
        return self.first

    @asynccontextmanager
    async def rationed_reader(self, after, subject):
        entries = map(self._feed.entry, range(max(after + 1, self.first), len(self._feed.messages) + 1))
        yield Reader(
            [
                each
                for each in entries
                if Patterns([subject]).matching(each.subject) or each.subject == subject
            ]
        )

    async def ends(self, lane):
        journal = self._journals[lane]
        last, naming = len(journal.records), journal.naming_position()
        stored = [Stored(journal.record(at), at) if at else None for at in (last, naming)]
        return Ends(*stored) if last else None

    @asynccontextmanager
    async def records(self, lane, after):
        records = enumerate(self._journals[lane].records, 1)
        yield Reader([Entry(at, 0, "", data) for at, data in records if at > after])

    async def get(self, lane, ref):
        return self._journals[lane].checkpoints[ref.id]

    async def directory(self):
        return Directory({lane: LaneEntry(0) for lane in range(len(self._journals))}), 0

    async def around(self, uid, stage, test):
        left = self.left[uid, stage]
        passing, failing = list(filter(test, left)), [each for each in left if not test(each)]
        return passing and StoredWaypoint(passing[-1]), failing and StoredWaypoint(failing[0])

    async def whole(self, stored):
        return stored.waypoint


@contextmanager
def recorded():
    """Gives, by program and cycle, the time, key and table of its last run in the block."""
    tables, run = defaultdict(dict), Instance._run
    undoing = []  # after a failure an instance runs earlier cycles again, to get back to just before it

    def recording(instance, ran, ready):
        cycles = tables[instance.compiled.program.name]
        try:
            run(instance, ran, ready)
        except PausedError as paused:
            cycles[instance.cycle] = instance.clock, instance.key, frozen(paused.table)
            undoing.append(instance._trail.steps)
            raise
        if not (undoing and instance._trail and instance._trail.steps is undoing[-1]):
            cycles[instance.cycle] = instance.clock, instance.key, frozen(instance.table())

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Instance, "_run", recording)
        yield tables


def frozen(table):
    return msgspec.json.encode(table, order="sorted")
