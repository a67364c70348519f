"""Tells how a team's deliveries stand, handles its dead letters, and clears up after removed programs."""

import asyncio
import logging
import time
from collections import Counter
from collections.abc import AsyncIterator, Callable
from typing import Final

from baton.gateway.listings import Listings
from baton.gateway.refusals import not_found
from baton.gateway.statuses import timestamp
from baton.gateway.tasks import for_each
from baton.graph import limits
from baton.graph.faults import printable, suggest
from baton.protocol import subjects
from baton.protocol.deliveries import Failure, Letter, Route
from baton.runtime.outputs import read_rendered
from baton.store import Store
from baton.v1 import delivery_pb2 as pb

_LETTERS_AT_ONCE: Final = 32
_SWEEP_SECONDS: Final = 1.0
_IDLE_SECONDS: Final = 4.0
# After a removal, a try under way may still write for so long.
_AFTERMATH_SECONDS: Final = (0, 2, 15, 60, 330)
_log: Final = logging.getLogger(__name__)

Chosen = list[tuple[Route, int]]


class TeamDeliveries:
    def __init__(self, store: Store, listings: Listings) -> None:
        self._store, self._stored, self._listings = store, store.deliveries, listings

    async def standing(self, name: str) -> list[pb.Delivery]:
        among = await self._routes_of(name)
        if not (routes := await self._stored.routes(among)):
            return []
        # Counted before the progress is read, so that an output on its way to a shelf is not counted twice.
        dead = Counter(route for route, _ in await self._stored.seqs(among, "dead"))
        queued = Counter(route for route, _ in await self._stored.seqs(among, "queued"))
        return await for_each(routes, lambda route: self._standing(route, dead[route], queued[route]))

    async def _standing(self, route: Route, dead: int, queued: int) -> pb.Delivery:
        last = await self._store.outputs.last(subjects.output(route.team, route.program, route.node))
        progress, _ = await self._stored.progress(route)
        unread, failure = 0, progress.failure
        if last and not progress.is_retired and (output := read_rendered(last.data)).uid == route.uid:
            unread = max(output.seq - progress.seq, 0)
        return pb.Delivery(
            output=route.node,
            delivered=progress.delivered,
            backlog=unread + queued,
            dead_letters=dead,
            lost=progress.lost,
            last_failure=_described(failure),
            next_try=timestamp(failure.not_before or None) if failure and unread + queued else None,
        )

    async def choose(self, choice: pb.DeadLetterChoice, *, of_any_program: bool = False) -> Chosen:
        if of_any_program and not choice.name:
            uids = {listing.uid for listing in await self._listings.all()}
            found = await self._stored.seqs(Route(self._listings.team), "dead")
            found = [each for each in found if each[0].uid in uids]
        else:
            found = await self._stored.seqs(among := await self._routes_of(choice.name), "dead")
            nodes = [route.node for route in await self._stored.routes(among)]
            if choice.output and choice.output not in nodes:
                node, advice = printable(choice.output[: limits.NAME_LENGTH]), suggest(choice.output, nodes)
                raise not_found(f"'{choice.name}' has no node '{node}' that has had a delivery{advice}")
        seqs = set(choice.seqs)
        return [
            (route, seq)
            for route, seq in found
            if choice.output in ("", route.node) and (not seqs or seq in seqs)
        ]

    async def letters(self, chosen: Chosen) -> AsyncIterator[list[pb.DeadLetter]]:
        async def read(each: tuple[Route, int]) -> pb.DeadLetter | None:
            route, seq = each
            found = await self._stored.letter(route, "dead", seq)
            return found and pb.DeadLetter(
                program=route.program,
                output=route.node,
                seq=seq,
                failure=_described(found.value.failure),
                object_json=found.value.output.decode(),
            )

        for start in range(0, len(chosen), _LETTERS_AT_ONCE):
            yield list(filter(None, await for_each(chosen[start : start + _LETTERS_AT_ONCE], read)))

    async def retry(self, choice: pb.DeadLetterChoice) -> int:
        """One after another, since they are sent in the order in which they were queued."""
        chosen = await self.choose(choice)
        try:
            for route, seq in chosen:
                if found := await self._stored.letter(route, "dead", seq):
                    again = Letter(seq, found.value.output, time.time_ns() // 1000)
                    await self._stored.shelve(route, "queued", again)
                    await self._stored.unshelve(route, "dead", found)
        finally:
            await self._tell_couriers(choice.name)
        return len(chosen)

    async def drop(self, choice: pb.DeadLetterChoice) -> int:
        chosen = await self.choose(choice)
        await for_each(chosen, lambda each: self._stored.drop(each[0], "dead", each[1]))
        await self._tell_couriers(choice.name)
        return len(chosen)

    async def _tell_couriers(self, name: str) -> None:
        """All of the program's: an earlier try of this call may have died before it told them."""
        await for_each(await self._stored.routes(await self._routes_of(name)), self._stored.tell_news)

    async def _routes_of(self, name: str) -> Route:
        listing = await self._listings.require(name)
        return Route(listing.team, listing.name, listing.uid)

    async def keep_sweeping(self, can_write: Callable[[], bool]) -> None:
        """Until cancelled. Any gateway does it, so one that dies in a removal leaves nothing either."""
        seen, changed_at, sweeps = -1, 0.0, list(_AFTERMATH_SECONDS)
        while True:
            await asyncio.sleep(_SWEEP_SECONDS)
            try:
                if not (can_write() and await self._stored.is_in_use()):
                    await asyncio.sleep(_IDLE_SECONDS)
                    continue
                if seen != (seen := await self._store.catalogue.last_position()):
                    changed_at, sweeps = time.monotonic(), list(_AFTERMATH_SECONDS)
                if sweeps and time.monotonic() >= changed_at + sweeps[0]:
                    await self.sweep()
                    del sweeps[0]
            except Exception as error:  # it must not end the gateway
                _log.warning("cannot clear up the deliveries of removed programs: %s", error)

    async def sweep(self) -> None:
        among = Route(self._listings.team)
        if programs := {route._replace(node="*") for route in await self._stored.with_anything(among)}:
            uids = {listing.uid for listing in await self._listings.all()}
            await for_each((each for each in programs if each.uid not in uids), self._forget_if_removed)

    async def _forget_if_removed(self, program: Route) -> None:
        """By the catalogue's leader, as the listings may be from a replica that lags."""
        listing = await self._listings.find(program.program)
        if listing and (listing.removed or listing.uid != program.uid):
            await self._stored.forget(program)


def _described(failure: Failure | None) -> pb.DeliveryFailure | None:
    if failure is None:
        return None
    return pb.DeliveryFailure(
        seq=failure.seq, cause=failure.cause, time=timestamp(failure.at), tries=failure.tries
    )
