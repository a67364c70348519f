"""A team's listings. Each change goes into the catalogue, then into the feed, and is then marked as sent."""

import asyncio
import random
from collections.abc import Callable, Collection, Mapping, Sequence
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
from baton.protocol.archives import Archive, Revision
from baton.protocol.catalogue import Listing
from baton.store import Store
from baton.store.catalogue import Replacement, Versioned
from baton.store.errors import ConflictError, StoreError

ATTEMPTS: Final = 200
MOST_AT_ONCE: Final = 500  # a batch has up to 1,000 messages, and an edit takes two
_LOOKED_UP_SINGLY: Final = 500  # more names than these are found sooner by reading every listing

Found = Mapping[str, Versioned[Listing]]  # by name


class Changed(NamedTuple):
    before: Listing | None
    after: Listing  # `before` itself if there was nothing to do


class Wish(NamedTuple):
    name: str
    decide: Callable[
        [Listing | None], Listing
    ]  # may refuse, and is asked again if another change comes first
    compiled: Compiled | None = None


def listing_in(found: Found, name: str) -> Listing | None:
    return found[name].value if name in found else None


async def give_way(attempt: int) -> None:
    """Pause after a lost compare-and-set, so that rivals fall out of step."""
    if attempt + 1 == ATTEMPTS:
        raise RefusedError(grpc.StatusCode.ABORTED, "too many changes are competing with this one; try again")
    await asyncio.sleep(random.uniform(0, 0.002 * min(attempt, 25)))


class Listings:
    def __init__(self, store: Store, team: str) -> None:
        self.team = team
        self._store = store
        self._read: Versioned[Found] = Versioned({}, 0)

    async def find(self, name: str, since: int = 0) -> Listing | None:
        """The name's listing, which may be of a removed program; if it was stored after that position."""
        if not NAME.fullmatch(name) or len(name) > limits.NAME_LENGTH:  # it becomes part of a subject
            return None
        found = await self._store.catalogue.get(self.team, name)
        if found and not found.value.sent:
            await self._finish([found])
        return found.value if found and found.version > since else None

    async def require(self, name: str) -> Listing:
        listing = await self.find(name)
        if listing is None or listing.removed:
            advice = suggest(name, [each.name for each in await self.all()])
            raise not_found(f"there is no program '{printable(name[: limits.NAME_LENGTH])}'{advice}")
        return listing

    async def look_up(self, names: Collection[str]) -> Found:
        """The listings that these valid names have, each with its command in the feed."""
        if len(names) > _LOOKED_UP_SINGLY:
            every = await self._every()
            found = {name: every[name] for name in names if name in every}
        else:
            each_one = await for_each(names, partial(self._store.catalogue.get, self.team))
            found = {each.value.name: each for each in each_one if each}
        if unsent := [[each] for each in found.values() if not each.value.sent]:
            found |= {each.value.name: each for (each,) in await for_each(unsent, self._finish)}
        return found

    async def all(self) -> list[Listing]:
        """The programs, by name. Finishes every change that was left half done."""
        found = (await self._every()).values()
        await for_each((each.value.name for each in found if not each.value.sent), self._finish_if_able)
        return sorted((each.value for each in found if not each.value.removed), key=lambda each: each.name)

    async def _every(self) -> Found:
        """A fleet's status is asked for far more often than its catalogue changes, so only news is read."""
        known, read_at = self._read
        position = await self._store.catalogue.last_position()
        if position < read_at:  # the stream has been made anew
            known, read_at = {}, 0
        if position != read_at:
            news = await self._store.catalogue.listings(self.team, after=read_at)
            known = {**known, **{each.value.name: each for each in news}}
            self._read = Versioned(known, position)
        return known

    def forget(self) -> None:
        self._read = Versioned({}, 0)

    async def revisions(self, listing: Listing) -> list[Revision]:
        """Those that are kept, oldest first, up to the listing's own."""
        return await off_loop(partial((await self._store.catalogue.archive(listing)).revisions, listing))

    async def change(self, wishes: Sequence[Wish], found: Found | None = None) -> list[Changed]:
        """Replace each listing by what its wish makes of it: all, or none. `found` saves the first look."""
        for attempt in range(ATTEMPTS):
            if attempt or found is None:
                found = await self.look_up([each.name for each in wishes])
            changes, due = [], []
            for wish in wishes:
                before, version = found.get(wish.name) or (None, 0)
                if (after := wish.decide(before)) is not before:
                    due.append((Changed(before, after), version))
                # A listing that keeps its number differs only in its text, which is nothing to a lane.
                changes.append(Changed(before, before if before and before.number == after.number else after))
            if not due:
                return changes
            if stored := await self._put(await self._with_archives(due)):
                await self._finish(stored, {each.name: each.compiled for each in wishes})
                return changes
            await give_way(attempt)
        raise AssertionError

    async def _with_archives(self, due: list[tuple[Changed, int]]) -> list[Replacement]:
        """An edit adds the revision that it replaces, and a removal empties what there is."""

        def extend() -> dict[str, Archive]:
            each = zip(edited, found, strict=True)
            return {listing.name: archive.with_latest(listing, format) for listing, archive in each}

        archives = {new.name: Archive() for (_, new), _ in due if new.removed and new.revision > 1}
        if edited := [
            old for (old, new), _ in due if old and old.uid == new.uid and old.revision < new.revision
        ]:
            found, format = await for_each(edited, self._store.catalogue.archive), self._store.format
            archives |= await off_loop(extend)
        return [Replacement(new, version, archives.get(new.name)) for (_, new), version in due]

    async def _put(self, replacements: list[Replacement]) -> list[Versioned[Listing]] | None:
        """None if another change came first."""
        try:
            return await self._store.catalogue.put_all(replacements)
        except StoreError as error:
            # Neither a conflict nor a time-out proves that the write was not stored.
            if own := await self._own([each.listing for each in replacements if not each.listing.sent]):
                return own
            if isinstance(error, ConflictError):
                return None
            raise

    async def _own(self, listings: list[Listing]) -> list[Versioned[Listing]]:
        """What is left of a batch, if it was stored. Whoever has replaced a part of it has finished that."""
        found = await for_each(
            (each.name for each in listings), partial(self._store.catalogue.get, self.team)
        )
        own = []
        for stored, listing in zip(found, listings, strict=True):
            if stored is None or stored.value.number < listing.number:
                return []
            if catalogue.same_change(stored.value, listing):
                own.append(stored)
        return own

    async def _finish_if_able(self, name: str) -> None:
        """It looks again, as the change was most likely just under way."""
        with suppress(ProgramError):  # left to the release that can compile it, and holding up no other
            await self.find(name)

    async def _finish(
        self, stored: list[Versioned[Listing]], compiled: Mapping[str, Compiled | None] = {}
    ) -> list[Versioned[Listing]]:
        """Gives those that it has sent, as they are now stored."""
        unsent = [each for each in stored if not each.value.sent]
        seeded = [await self._seeded(listing, compiled.get(listing.name)) for listing, _ in unsent]
        wanted, last_seen = sorted(set[str]().union(*seeded)), dict[str, int]()
        for seen in await for_each(([each] for each in wanted), self._store.feed.last_seen):
            last_seen |= seen
        await self._store.catalogue.send(
            command
            for (listing, _), its in zip(unsent, seeded, strict=True)
            for command in listing.commands({subject: last_seen[subject] for subject in its})
        )
        return await self._mark_sent(unsent) if unsent else []

    async def _seeded(self, listing: Listing, compiled: Compiled | None) -> list[str]:
        """The subjects from whose last messages it starts."""
        if listing.action != "submit":
            return []
        compiled = compiled or await off_loop(partial(compile_program, listing.definition))
        return [subjects.feed(self.team, each.subject) for each in compiled.feeds if each.starts_from_last]

    async def _mark_sent(self, stored: list[Versioned[Listing]]) -> list[Versioned[Listing]]:
        """The changes have been made; without its mark one is merely sent again."""
        marks = [Replacement(msgspec.structs.replace(each, sent=True), version) for each, version in stored]
        try:
            return await self._store.catalogue.put_all(marks)
        except StoreError as error:
            if len(stored) == 1 or not isinstance(error, ConflictError):
                return stored
        return [each for (each,) in await for_each(([each] for each in stored), self._mark_sent)]
