"""A feed and a journal in memory, and executors' copies of one lane that are stepped by hand."""

import json

import msgspec

from baton.graph.times import SECOND, parse_time
from baton.protocol import catalogue, codec, formats, series, subjects
from baton.protocol.accord import Release
from baton.protocol.checkpoints import opened
from baton.protocol.entries import Entry
from baton.protocol.holding import Event, Holding, Identity
from baton.protocol.records import Record

RELEASE = Release("test", "build")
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
        self.checkpoints = {"": []}
        self.outputs = []
        self.messages = []  # the outputs again, each at the position of its record

    def record(self, position):
        return codec.decode(self.records[position - 1], Record)

    def naming_position(self):
        """Of the last record that has a series; 0 if none has."""
        return next((at for at in range(len(self.records), 0, -1) if self.record(at).series), 0)

    def store(self, commit):
        """Compare-and-set: the record's position, or None if it is refused."""
        if commit.after != len(self.records):
            return None
        self.records.append(codec.encode(commit.record))
        self.outputs += [json.loads(payload) for _, payload in commit.messages]
        self.messages += [Entry(len(self.records), 0, *message) for message in commit.messages]
        return len(self.records)

    def by_output(self):
        found = {}
        for output in self.outputs:
            found.setdefault((output["program"], output["uid"], output["output"]), []).append(output)
        return found

    def values(self, program=None):
        return [each["value"] for each in self.outputs if program in (None, each["program"])]


class Copy:
    def __init__(self, id, feed, journal, torn=(), back=0, release=RELEASE, lane=LANE):
        """It starts `back` checkpoints before the latest."""
        self.id, self.feed, self.journal = id, feed, journal
        named_at = journal.naming_position()
        refs = journal.record(named_at).series if named_at else [series.opening(0)]
        ref = refs[max(0, len(refs) - 1 - back)]
        checkpoint, programs = opened(ref, journal.checkpoints[ref.id])
        self.holding = Holding(lane, Identity(id, release), checkpoint)
        self.lane = self.holding.lane
        for program in programs:
            self.lane.restore(program)
        if named_at:
            self.holding.observe(journal.record(named_at), named_at)
        self.follow()
        self.torn = self.holding.loaded(torn)

    def reloaded(self):
        return Copy(self.id, self.feed, self.journal, self.torn + self.lane.torn)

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
        snapshot = self.holding.snapshot(list(self.lane.save(formats.FIRST)), formats.FIRST)
        ref = msgspec.structs.replace(snapshot.ref, id=str(len(self.journal.checkpoints)))
        self.journal.checkpoints[ref.id] = snapshot.parts
        self.holding.name_checkpoint(
            snapshot, series.extended(self.holding.series, ref, 0, snapshot.landmarks)
        )
        return snapshot.parts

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
