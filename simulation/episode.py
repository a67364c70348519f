"""One seed: a few eventful seconds, then calm until every lane has caught up, then the checks."""

import asyncio
from collections import Counter
from collections.abc import Callable
from typing import Final, NamedTuple

from baton.protocol import subjects
from baton.protocol.catalogue import Listing
from baton.store.connection import persistently
from simulation import substitutes
from simulation.checks import check_outputs
from simulation.cluster import Cluster
from simulation.faults import Faults
from simulation.ledger import Ledger
from simulation.network import Network
from simulation.releases import ALTERED, FIRST, LATER
from simulation.scheduler import BrokenPromiseError, Process, Scheduler
from simulation.users import Users

_STORM_SECONDS: Final = 1.4
_MOST_CALM_SECONDS: Final = 30.0
_TICKS, _CHANGES, _FAULTS = 9, 2, 3
_LONG_STORMS: Final = 0.08  # the share of seeds that have three times as much


class Outcome(NamedTuple):
    seed: int
    failure: str | None
    totals: Counter[str]
    transcript: list[str] | None


def run_episode(seed: int, *, trace: bool = False) -> Outcome:
    """Call it with Baton's modules `substituted`."""
    scheduler = Scheduler(seed, trace=trace)
    director = Process(scheduler, "operator")
    try:
        scheduler.run(director.start(_Episode(director).play()))
        return Outcome(
            seed, scheduler.failure, +scheduler.totals, scheduler.transcript and scheduler.transcript[:]
        )
    finally:
        scheduler.close()


class _Episode:
    def __init__(self, director: Process) -> None:
        scheduler = self._scheduler = director.scheduler
        self._bounds = substitutes.vary(scheduler.chance)
        network = self._network = Network(scheduler)
        self._store, self._users = network.connect(director), Users(network)
        self._ledger = Ledger(scheduler, lambda record: self._faults.ambush(record))
        network.server.watchers.append(self._ledger.observe)
        names = self._users.names
        # A program that never emits is the hardest for a rehearsal.
        misread = "quiet" if "quiet" in names else scheduler.chance.choice(names)
        self._cluster = Cluster(network, self._ledger, misread)
        self._faults: Faults = Faults(network, self._cluster, self._ledger, self._users)
        scheduler.note(None, f"latency up to {network.latency} s; bounds {self._bounds}")

    async def play(self) -> None:
        await self._storm()
        through = await self._calm()
        misread = self._cluster.misread if ALTERED in self._ledger.releases else None
        # Only these have timers. With a halt ahead, a program takes those one by one, and so falls behind.
        one_by_one, halted = self._bounds["TIMERS_AT_ONCE"] == 1, self._ledger.to_be_halted
        lagged = self._ledger.set_aside | {name for name in ("beat", "hosts") if one_by_one or name in halted}
        check_outputs(self._network.server.feed.history, self._ledger, through, misread, lagged)

    async def _storm(self) -> None:
        chance, users, cluster = self._scheduler.chance, self._users, self._cluster
        await cluster.found(self._store, trimming=self._bounds["_ROUND_SECONDS"] < 1)
        users.tick()
        users.submit_all()
        for _ in range(chance.choice([1, 2])):
            cluster.add(FIRST)
        await asyncio.sleep(0.2)
        self._faults.begin()
        events: list[Callable[[], object]] = [users.tick] * _TICKS
        events += [users.act] * _CHANGES + [self._faults.inject] * _FAULTS
        seconds_apart = _STORM_SECONDS / len(events)
        if self._scheduler.happens(_LONG_STORMS):
            events *= 3
        if ALTERED in cluster.releases and self._scheduler.happens(0.4):
            events.append(lambda: users.through_gateway(cluster.accept))
        if LATER in cluster.releases and self._scheduler.happens(0.6):
            events.append(lambda: users.through_gateway(cluster.finalize))
        if len(cluster.living) == 1:
            events.append(cluster.add)
        chance.shuffle(events)
        await asyncio.sleep(0.3)
        for event in events:
            await asyncio.sleep(chance.expovariate(1 / seconds_apart))
            event()
        self._faults.end()
        self._scheduler.note(None, "the faults stop")

    async def _calm(self) -> int:
        """Gives a feed position that every lane has passed."""
        cluster, deadline = self._cluster, self._scheduler.now + _MOST_CALM_SECONDS
        await self._users.answered()
        await asyncio.sleep(self._network.late_until - self._scheduler.now)
        listings = await persistently(lambda: self._users.finish(self._store))
        through = len(self._network.server.feed.history)
        while obstacle := self._obstacle(listings, through):
            if self._scheduler.now > deadline:
                raise BrokenPromiseError(f"liveness: {obstacle}")
            if ALTERED in self._ledger.releases and not self._ledger.accepted:
                await persistently(lambda: cluster.accept(self._store))
            cluster.ensure_one_can_serve()
            await asyncio.sleep(0.1)
        return through

    def _obstacle(self, listings: list[Listing], through: int) -> str | None:
        copies = {(pod.name, each.lane.id): each for pod in self._cluster.living for each in pod.holdings}
        read = (each.subject for each in self._network.server.feed.history[:through])
        commanded = {int(each.rpartition(".")[2]) for each in read if each.startswith(subjects.COMMANDS)}
        members = [pod.standing for pod in self._cluster.living]
        has_room = any(each.takes_lanes and not each.cordoned for each in members)
        relieved = {each.id for each in members if each.cordoned and has_room}
        for lane in commanded | {lane for listing in listings for lane in listing.lanes}:
            record = self._ledger.last.get(lane)
            holding = copies.get((record.owner or "", lane)) if record else None
            if not (record and holding and holding.owned and holding.record == record):
                return f"lane {lane} has no owner"
            if record.owner in relieved:
                return f"lane {lane} has not left its cordoned owner"
            if holding.lane.position < through or holding.lane.behind or holding.lane.halted:
                return f"lane {lane} has not caught up"
            if any(each.standing.waiting for each in holding.lane.programs.values()):
                return f"lane {lane} waits for a warm-up"
            if holding.spoiled or holding.wants_commit:
                return f"lane {lane} has not committed"
            links = (each.standing.link for each in holding.lane.programs.values())
            if any(link and (link.unconfirmed or link.waits) for link in links):
                return f"lane {lane} waits for its next stage"
            running = {each.standing.uid for each in holding.lane.programs.values()}
            if running != {listing.uid for listing in listings if lane in listing.lanes}:
                return f"lane {lane} does not run what the catalogue lists"
        return None
