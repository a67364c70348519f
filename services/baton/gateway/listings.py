"""A team's listings. Each change goes into the catalogue, then into the feed, and is then marked as sent."""

import asyncio
import random
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Final, NamedTuple

import grpc
import msgspec

from baton.compiler import Compiled, compile_program
from baton.gateway.refusals import RefusedError, not_found
from baton.gateway.tasks import for_each, off_loop
from baton.graph import limits
from baton.graph.faults import ProgramError, printable, suggest
from baton.graph.program import NAME
from baton.protocol import catalogue, subjects
from baton.protocol.catalogue import Listing
from baton.store import Store
from baton.store.catalogue import Versioned
from baton.store.errors import ConflictError, StoreError

ATTEMPTS: Final = 200


class Changed(NamedTuple):
    before: Listing | None
    after: Listing  # `before` itself if there was nothing to do


async def give_way(attempt: int) -> None:
    """Pause after a lost compare-and-set, so that rivals fall out of step."""
    if attempt + 1 == ATTEMPTS:
        raise RefusedError(grpc.StatusCode.ABORTED, "too many changes are competing with this one; try again")
    await asyncio.sleep(random.uniform(0, 0.002 * min(attempt, 25)))


class Listings:
    def __init__(self, store: Store, team: str) -> None:
        self.team = team
        self._store = store
        self._read: Versioned[list[Versioned[Listing]]] = Versioned([], 0)

    async def find(self, name: str, since: int = 0) -> Listing | None:
        """The name's listing, which may be of a removed program; if it was stored after that position."""
        if not NAME.fullmatch(name) or len(name) > limits.NAME_LENGTH:  # it becomes part of a subject
            return None
        found = await self._store.catalogue.get(self.team, name)
        if found and not found.value.sent:
            await self._finish(found)
        return found.value if found and found.version > since else None

    async def require(self, name: str) -> Listing:
        listing = await self.find(name)
        if listing is None or listing.removed:
            advice = suggest(name, [each.name for each in await self.all()])
            raise not_found(f"there is no program '{printable(name[: limits.NAME_LENGTH])}'{advice}")
        return listing

    async def all(self) -> list[Listing]:
        """The programs, by name. Finishes every change that was left half done."""
        # A fleet's status is asked for far more often than its catalogue changes.
        position = await self._store.catalogue.last_position()
        if position != self._read.version:
            self._read = Versioned(await self._store.catalogue.listings(self.team), position)
        found = self._read.value
        await for_each((each for each in found if not each.value.sent), self._finish_if_able)
        return sorted((each.value for each in found if not each.value.removed), key=lambda each: each.name)

    def forget(self) -> None:
        self._read = Versioned([], 0)

    async def change(
        self, name: str, decide: Callable[[Listing | None], Listing], compiled: Compiled | None = None
    ) -> Changed:
        """Replace the listing by what `decide` makes of it, asking again if another change comes first."""
        for attempt in range(ATTEMPTS):
            found = await self._store.catalogue.get(self.team, name)
            before, version = found or (None, 0)
            if found and not found.value.sent:
                await self._finish(found)
            elif (after := decide(before)) is before:
                return Changed(before, after)
            elif stored := await self._put(after, version):
                await self._finish(stored, compiled)
                return Changed(before, after)
            await give_way(attempt)
        raise AssertionError

    async def _put(self, listing: Listing, after: int) -> Versioned[Listing] | None:
        """None if another change came first."""
        try:
            return Versioned(listing, await self._store.catalogue.put(listing, after))
        except StoreError as error:
            # Neither a conflict nor a time-out proves that the write was not stored.
            found = await self._store.catalogue.get(self.team, listing.name)
            if found and catalogue.same_change(found.value, listing):
                return found
            if isinstance(error, ConflictError):
                return None
            raise

    async def _finish_if_able(self, stored: Versioned[Listing]) -> None:
        """One that only another release can compile is left to it, and holds up no other."""
        with suppress(ProgramError):
            await self._finish(stored)

    async def _finish(self, stored: Versioned[Listing], compiled: Compiled | None = None) -> None:
        listing, last_seen = stored.value, {}
        if listing.action == "submit":
            compiled = compiled or await off_loop(partial(compile_program, listing.definition))
            seeded = {
                subjects.feed(self.team, each.subject) for each in compiled.feeds if each.starts_from_last
            }
            last_seen = await self._store.feed.last_seen(seeded)
        for lane, command in listing.commands(last_seen):
            await self._store.feed.send_command(lane, command)
        with suppress(StoreError):  # the change has been made; without its mark it is merely sent again
            await self._store.catalogue.put(msgspec.structs.replace(listing, sent=True), stored.version)
