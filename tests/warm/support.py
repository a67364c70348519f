"""A gateway's warm-up over a feed in memory."""

import asyncio
from bisect import bisect_left

import msgspec

from baton.compiler import compile_program
from baton.graph.times import format_time
from baton.graph.wildcards import is_pattern
from baton.history.grafts import without_later_stages
from baton.history.understudy import ColdError
from baton.history.warm_up import WarmUp
from baton.protocol import catalogue, codec, formats, subjects
from baton.protocol.catalogue import Share
from baton.protocol.checkpoints import Order, SavedProgram
from baton.protocol.routes import routes
from baton.protocol.warming import bringing, shares_of
from baton.runtime.warming import plan_warm_up
from tests.protocol.world import LANE, Copy, Journal, run

NAME = "it"
X = {"type": "feed", "subject": "x"}


def program(nodes, **keys):
    return {"name": NAME, **keys, "nodes": nodes}


def showing(port, **nodes):
    """A program that reads `x`, and emits that port."""
    return program({"x": X, **nodes, "out": {"type": "output", "x": f"${port}"}})


def tick(feed, *values, subject="x", every=1, **fields):
    for value in values:
        feed.wait(every)
        feed.tick(subject, {"value": value, "time": format_time(feed.now), **fields})


def outputs(feed, output="out"):
    return [each["value"] for each in run(feed).journal.outputs if each["output"] == output]


class MemoryArchive:
    team = "default"

    def __init__(self, feed, trimmed=0):
        self._feed, self._trimmed, self.messages_read = feed, trimmed, 0
        listing = feed.listings.get(NAME)
        self._exists = listing is not None and not listing.removed

    async def open(self):
        return len(self._feed.messages), (
            self._exists and await self.program_at(len(self._feed.messages))
        ) or None

    async def program_at(self, position):
        if position < self._trimmed:
            return None
        copy = Copy("past", self._feed, Journal())
        copy.read(position)
        while copy.hosted(NAME).standing.waiting and copy.lane.position < len(self._feed.messages):
            copy.read(1)
        while copy.lane.behind:
            copy.catch_up()
        return without_later_stages(codec.decode(codec.encode(copy.hosted(NAME).save()), SavedProgram))

    async def doubt(self):
        return None

    async def earliest(self):
        return self._trimmed + 1

    async def edits(self, after, through):
        found = [
            each async for batch in self.entries([subjects.command(LANE)], after, through) for each in batch
        ]
        return [(each.seq, each.command()) for each in found if each.command().definition]

    async def entries(self, read, after, through):
        wanted = routes({each: [each] for each in read}, list(filter(is_pattern, read)))
        stretch = map(self._feed.entry, range(max(after, self._trimmed) + 1, through + 1))
        if found := [each for each in stretch if each.subject in wanted]:
            self.messages_read += len(found)
            yield found

    async def end(self):
        return len(self._feed.messages)

    async def trimmed_through(self):
        return self._trimmed

    async def position_at(self, stamp):
        return max(self._trimmed, bisect_left(self._feed.messages, stamp, key=lambda each: each[0]))

    async def stamp_after(self, position):
        return self._feed.entry(position + 1).stamp if position < len(self._feed.messages) else self._feed.now

    async def last(self, subject, through):
        earlier = map(self._feed.entry, range(through, self._trimmed, -1))
        return next((each for each in earlier if each.subject == subject), None)

    async def seeds(self, compiled, through):
        return {}


class Submit:
    """Its steps are apart, so that a test can put ticks and crashes between them."""

    def __init__(self, feed, definition, trimmed=0, stages=None):
        self._feed, self._definition, self._stages = feed, definition, stages
        known = feed.listings.get(NAME)
        self.plan = plan_warm_up(known and compile_program(known.definition), compile_program(definition))
        self.archive = MemoryArchive(feed, trimmed)
        self.warm_up = WarmUp(self.archive, self.plan) if self.plan.warm else None
        if self.warm_up:
            try:
                asyncio.run(self.warm_up.prepare(float("inf")))
            except ColdError as error:
                self.plan, self.warm_up = self.plan.all_cold(str(error)), None

    def send(self):
        feed = self._feed
        if known := feed.listings.get(NAME):
            listing = catalogue.resubmitted(known, "", self._definition, self._stages)
        else:
            listing = catalogue.created("default", NAME, LANE, "u", self._definition, self._stages)
        feed.listings[NAME] = listing = msgspec.structs.replace(listing, warms=bool(self.warm_up))
        for lane, command in listing.commands({}):
            feed.append(subjects.command(lane), codec.encode(command))
        self._entry = feed.entry(len(feed.messages))
        return self

    def shares(self):
        entry = self._entry
        warmed = asyncio.run(self.warm_up.finish(Order(entry.seq, entry.stamp, entry.command()), entry))
        asyncio.run(self.warm_up.take_stock())
        return shares_of(warmed, formats.FIRST)

    def bring(self, share=Share()):  # noqa: B008
        self._feed.append(self._entry.subject, codec.encode(bringing(share, self._entry.command())))

    def finish(self):
        for share in self.shares() if self.warm_up else ():
            self.bring(share)
        return self


def submit(feed, definition, **options):
    return Submit(feed, definition, **options).send().finish()
