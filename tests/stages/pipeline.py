"""The lanes of a pipeline on one feed in memory, with their relays, stepped by hand."""

import json

from baton.compiler import compile_program
from baton.compiler.stages import stage_names
from baton.protocol import catalogue, codec, subjects
from baton.protocol.records import Halt
from baton.protocol.relaying import Parcels, Receipts
from tests.protocol import world


class Feed(world.Feed):
    def submit(self, definition):
        """Stage n is in lane n."""
        names, name, uid = (
            stage_names(compile_program(definition)),
            definition["name"],
            f"{definition['name']}-uid",
        )
        stages = {each: lane for lane, each in enumerate(names)} if len(names) > 1 else {}
        if name in self.listings:
            self.send(catalogue.resubmitted(self.listings[name], uid, definition, stages))
        else:
            self.send(catalogue.created("default", name, 0, uid, definition, stages))

    def send(self, listing):
        self.listings[listing.name] = listing
        for lane, command in listing.commands({}):
            self.append(subjects.command(lane), codec.encode(command))


class Owner(world.Copy):
    """It runs one lane, and relays as an executor does."""

    def __init__(self, id, lane, feed, journal, torn=()):
        super().__init__(id, feed, journal, torn, lane=lane)
        self._relays = {}

    def relay(self):
        """Whether there was anything to send."""
        before = len(self.feed.messages)
        for stage in (each for each in self.lane.programs.values() if each.standing.link):
            new = Parcels(stage, self.holding), Receipts(stage)
            parcels, receipts = self._relays.setdefault((stage, stage.standing.revision), new)
            for parcel in parcels.take() if parcels.is_due() else ():
                self.feed.append(parcels.subject, codec.encode(parcel))
            if receipts.is_due():
                self.feed.append(receipts.subject, codec.encode(receipts.take()))
        return len(self.feed.messages) > before


class Pipeline:
    def __init__(self, lanes=4):
        self.feed = Feed()
        self.journals = [world.Journal() for _ in range(lanes)]
        self.owners = [
            Owner("first", lane, self.feed, each).claim() for lane, each in enumerate(self.journals)
        ]
        self.replaced = []  # they may still run, but commit nothing

    def replace(self, lane, halts=()):
        """Its owner dies, and another loads it from its last checkpoint."""
        self.replaced.append(old := self.owners[lane])
        torn, id = [*old.torn, *old.lane.torn, *halts], f"heir{len(self.replaced)}"
        self.owners[lane] = Owner(id, lane, self.feed, self.journals[lane], torn).claim()

    def set_back(self, lane):
        """As when a stage cannot be saved: it is halted in the state of its last checkpoint."""
        owner = self.owners[lane]
        standing = self.stage(lane).standing
        self.replace(lane, [Halt(standing.uid, standing.halts + 1, 0, 0, owner.lane.position, "too large")])

    def stir(self, chance):
        """Some lane does a little of its work, or dies."""
        lane = chance.randrange(len(self.owners))
        owner, step = self.owners[lane], chance.random()
        if step < 0.4:
            owner.read(chance.randint(1, 30))
            owner.catch_up(chance.randint(0, 30))
        elif step < 0.7:
            owner.relay()
        elif step < 0.85:
            owner.commit(chance.choice((1, 1000)))
        elif step < 0.95:
            if owner.holding.can_checkpoint:
                owner.checkpoint()
                owner.commit()
        else:
            self.replace(lane)

    def finish(self, but=()):
        owners = [each for lane, each in enumerate(self.owners) if lane not in but]
        while sum(each.finish().relay() for each in owners):
            pass
        assert not any(each.lane.torn for each in owners)
        return self

    def stage(self, lane, name="p"):
        return self.owners[lane].hosted(name)

    def outputs(self):
        """In the order of their storing, as a lane that is no longer the last stores no more."""
        return [json.loads(each.data) for journal in self.journals for each in journal.messages]

    def values(self):
        return [each["value"] for each in self.outputs()]
