"""A feed and a journal in memory, and executors' copies of one lane that are stepped by hand."""

import json

from baton.graph.times import SECOND, parse_time
from baton.protocol import catalogue, codec, subjects
from baton.protocol.checkpoints import Checkpoint
from baton.protocol.entries import Entry
from baton.protocol.holding import Event, Holding, Identity
from baton.protocol.records import CheckpointRef, Record

LANE = 0
START = parse_time("2024-03-01T00:00:00Z")


class Feed:
    def __init__(self):
        self.now = START
        self.messages = []
        self.listings = {}

    def entry(self, seq):
        return Entry(seq, *self.messages[seq - 1])

    def wait(self, seconds):
        self.now += round(seconds * SECOND)

    def append(self, subject, data):
        self.messages.append((self.now, subject, data))

    def tick(self, subject, body):
        data = body if isinstance(body, bytes) else json.dumps(body).encode()
        self.append(subjects.feed("default", subject), data)

    def mark(self):
        self.append(subjects.CLOCK, b"")

    def submit(self, definition):
        name, uid = definition["name"], f"u{len(self.messages)}"
        if name in self.listings:
            self.send(catalogue.resubmitted(self.listings[name], uid, definition))
        else:
            self.send(catalogue.created("default", name, LANE, uid, definition))

    def pause(self, name):
        self.send(catalogue.paused(self.listings[name]))

    def resume(self, name, silently=False):
        self.send(catalogue.resumed(self.listings[name], silently=silently))

    def remove(self, name):
        self.send(catalogue.removed(self.listings[name]))

    def send(self, listing):
        self.listings[listing.name] = listing
        self.append(subjects.command(LANE), codec.encode(listing.command({})))


class Journal:
    def __init__(self):
        self.records = []
        self.checkpoints = []
        self.outputs = []

    def record(self, position):
        return codec.decode(self.records[position - 1], Record)

    def store(self, commit):
        """Compare-and-set: the record's position, or None if it is refused."""
        if commit.after != len(self.records):
            return None
        self.records.append(codec.encode(commit.record))
        self.outputs += [json.loads(payload) for _, payload in commit.messages]
        return len(self.records)

    def by_output(self):
        found = {}
        for output in self.outputs:
            found.setdefault((output["program"], output["uid"], output["output"]), []).append(output)
        return found

    def values(self, program=None):
        return [each["value"] for each in self.outputs if program in (None, each["program"])]


class Copy:
    def __init__(self, id, feed, journal):
        self.id, self.feed, self.journal = id, feed, journal
        named = journal.record(len(journal.records)).checkpoint if journal.records else None
        checkpoint, programs = Checkpoint(0, {}, 0, 0, {}), []
        if named:
            first, *programs = journal.checkpoints[named.chunks[0]]
            checkpoint = codec.decode(first, Checkpoint)
        self.holding = Holding(LANE, Identity(id, "test"), checkpoint)
        self.lane = self.holding.lane
        for program in programs:
            self.lane.restore(program)
        self.follow()
        self.holding.loaded()

    def follow(self, most=None):
        for position in range(self.holding.journal_position + 1, len(self.journal.records) + 1)[:most]:
            self.holding.observe(self.journal.record(position), position)

    def read(self, most=None):
        for seq in range(self.lane.position + 1, len(self.feed.messages) + 1)[:most]:
            if not self.lane.pass_over(entry := self.feed.entry(seq)):
                self.lane.apply(entry)

    def catch_up(self, steps=1):
        for _ in range(steps):
            for hosted in list(self.lane.behind.values()):
                entry = self.feed.entry(hosted.standing.position + 1)
                if not self.lane.pass_over_apart(hosted, entry):
                    self.lane.apply_apart(hosted, entry)

    def checkpoint(self):
        snapshot = self.holding.snapshot(list(self.lane.save()))
        self.journal.checkpoints.append(snapshot.parts)
        self.holding.name_checkpoint(snapshot, CheckpointRef([len(self.journal.checkpoints) - 1], 0))

    def commit(self, most=1000):
        commit = self.holding.propose(most, 2**20)
        if position := self.journal.store(commit):
            self.holding.observe(commit.record, position)
        else:
            self.read_back()

    def read_back(self):
        if last := len(self.journal.records):
            self.holding.observe_last(self.journal.record(last), last)

    def claim(self):
        self.follow()
        self.holding.move(Event.CLAIM)
        self.commit()
        return self

    def finish(self):
        """Read all of the feed, and store all that comes of it."""
        self.read()
        while self.lane.behind:
            self.catch_up()
        while self.holding.wants_commit:
            self.commit()
        return self

    def hosted(self, name):
        return self.lane.programs[f"default.{name}"]


def run(feed):
    """One owner that nothing disturbs."""
    return Copy("only", feed, Journal()).claim().finish()
