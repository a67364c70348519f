"""Publishes ticks, and changes programs through gateways that may die halfway."""

import asyncio
import json
from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import partial
from itertools import count
from typing import Final

from baton.gateway.changes import Changes
from baton.gateway.guards import Save
from baton.gateway.listings import Listings, listing_in
from baton.gateway.refusals import RefusedError
from baton.gateway.saving import Saving, faults_of_recut
from baton.gateway.warm_ups import WarmUps
from baton.graph.times import format_time
from baton.protocol import codec, subjects
from baton.protocol.catalogue import Command, Listing
from baton.store import Store
from baton.store.connection import persistently
from baton.store.errors import StoreError
from baton.v1.warm_up_pb2 import WARM_UP_MODE_UNSPECIFIED
from simulation import programs
from simulation.network import Network
from simulation.scheduler import Process
from simulation.server import Publication
from simulation.substitutes import compiled

_TEAM: Final = subjects.DEFAULT_TEAM
_ACTIONS: Final = (*["edit", "pause", "resume"] * 3, "resume silently", "resume silently", "remove", "repeat")


class Users:
    def __init__(self, network: Network) -> None:
        self._network, self._scheduler, self._chance = network, network.scheduler, network.scheduler.chance
        self.names = [
            *self._chance.sample(
                ["echo", "quiet", "dated", "hosts", programs.STAGED], self._chance.choice([1, 2])
            ),
            *self._chance.sample(["beat", "fragile"], self._chance.choice([1, 1, 2])),
        ]
        self._gateways: list[Process] = []
        self._numbers = count(1)

    def tick(self) -> None:
        server, subject = self._network.server, self._chance.choice("ab")
        value = self._chance.randrange(12)
        message = {"value": value, "host": value % 3, "time": format_time(server.stamp)}
        data = b"not JSON" if self._scheduler.happens(0.03) else json.dumps(message).encode()
        server.publish("publisher", [Publication(subjects.feed(_TEAM, subject), data, {})])

    def submit_all(self) -> None:
        variants = {name: self._variant() if name == programs.STAGED else 0 for name in self.names}
        self.through_gateway(partial(_submit, variants))

    def act(self) -> None:
        name, action = self._chance.choice(self.names), self._chance.choice(_ACTIONS)
        if action == "repeat":
            self._repeat_commands(name)
        else:
            self.ask(name, action)
        if action == "remove":
            self._network.process.call_later(self._chance.uniform(0, 0.5), self._repeat_commands, name)

    def ask(self, name: str, action: str) -> None:
        gateway = self.through_gateway(partial(self._change, name, action))
        self._scheduler.note(None, f"{gateway.name} is asked to {action} {name}")
        if self._scheduler.happens(0.2):
            self._network.process.call_later(
                self._chance.uniform(0, 6 * self._network.latency), self._kill, gateway
            )

    def through_gateway(self, work: Callable[[Store], Awaitable[object]]) -> Process:
        async def serve() -> None:
            with suppress(StoreError, RefusedError):
                await persistently(store.accord.read)
                await work(store)

        gateway = Process(self._scheduler, f"g{next(self._numbers)}")
        store = self._network.connect(gateway)
        gateway.start(serve())
        self._gateways.append(gateway)
        return gateway

    async def answered(self) -> None:
        """Until every gateway has finished or died."""
        while self._gateways:
            await asyncio.sleep(0.05)
            self._gateways = [each for each in self._gateways if not each.dead]

    async def finish(self, store: Store) -> list[Listing]:
        """Complete what gateways left half done, and resume every program."""
        listings = Listings(store, _TEAM)
        changes = Changes(store, listings)
        for listing in await listings.all():
            await changes.resume(listing.name, silently=False)
            await self._check_revisions(listing, listings)
        return await listings.all()

    async def _check_revisions(self, listing: Listing, listings: Listings) -> None:
        """Each is kept just as its lane was told it, wherever gateways died."""
        stored = (
            each for each in self._network.server.feed.history if each.subject.startswith(subjects.COMMANDS)
        )
        commands = (codec.decode(each.data, Command) for each in stored)
        told = {
            each.revision: each.definition for each in commands if each.uid == listing.uid and each.definition
        }
        kept = {each.number: each.definition for each in await listings.revisions(listing)}
        if kept != told:
            self._scheduler.fail(f"revisions: {listing.name} keeps {sorted(kept)}, and ran {sorted(told)}")

    async def _change(self, name: str, action: str, store: Store) -> None:
        changes = Changes(store, Listings(store, _TEAM))
        if action == "edit":
            await _submit({name: self._variant()}, store)
        elif action == "pause":
            await changes.pause(name)
        elif action == "remove":
            await changes.remove(name)
        else:
            await changes.resume(name, silently=action == "resume silently")

    def _variant(self) -> int:
        return self._chance.randrange(programs.VARIANTS)

    def _kill(self, gateway: Process) -> None:
        if not gateway.dead:
            self._scheduler.note("gateway deaths", f"{gateway.name} dies")
            gateway.kill()

    def _repeat_commands(self, name: str) -> None:
        """As gateways do that have slept since they read the catalogue. The oldest comes last."""
        server = self._network.server
        for old in list(server.feed.after(0, f"{subjects.COMMANDS}*"))[::-1]:
            if codec.decode(old.data, Command).name == name:
                self._scheduler.note("repeated commands", f"the command at {old.seq} is sent again")
                server.publish("a slow gateway", [Publication(old.subject, old.data, {})])


async def _submit(variants: dict[str, int], store: Store) -> None:
    checked = [compiled(programs.definition(*each)) for each in variants.items()]
    listings = Listings(store, _TEAM)
    found = await listings.look_up(variants)
    known = [listing_in(found, name) for name in variants]
    if not any(map(faults_of_recut, known, checked)):
        jobs = await WarmUps(store, _TEAM).plan(checked, known, WARM_UP_MODE_UNSPECIFIED)
        await Saving(store, listings, found, jobs).store(list(map(Save, checked)))
