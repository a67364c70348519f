"""Finishes what a gateway left half done when it died: a change's command, and the weights of lanes."""

import asyncio
import logging
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Final

from baton.gateway.listings import Listings
from baton.gateway.tasks import off_loop
from baton.gateway.weights import stored_weights
from baton.protocol.catalogue import Listing
from baton.store import Store
from baton.store.errors import ConflictError

_SWEEP_SECONDS: Final = 5.0
_log: Final = logging.getLogger(__name__)


class Sweeper:
    def __init__(self, store: Store, listings: Listings) -> None:
        self._store, self._listings = store, listings
        self._seen = self._counted = 0  # positions of the catalogue
        self._weights: dict[tuple[str, int], dict[int, int]] = {}  # by uid and revision

    async def run(self, can_write: Callable[[], bool]) -> None:
        while True:
            try:
                if can_write():
                    await self.sweep()
            except Exception as error:  # one unreadable listing must not end the gateway
                _log.warning("cannot look for unfinished changes: %s", error)
            await asyncio.sleep(_SWEEP_SECONDS)

    async def sweep(self) -> None:
        before, self._seen = self._seen, await self._store.catalogue.last_position()
        # While it is changing, weight may have been admitted for listings that are still to come.
        has_settled = before == self._seen != self._counted
        if has_settled:
            self._listings.forget()  # they may have been read from a replica that lagged
        await self._listings.all()
        if has_settled:
            await self._recount()
            self._counted = self._seen

    async def _recount(self) -> None:
        """If it crosses a change, the next one puts that right."""
        catalogue = self._store.catalogue
        directory, version = await catalogue.directory()
        listings = [each.value for each in await catalogue.listings() if not each.value.removed]
        weights = await off_loop(partial(self._weigh, listings))
        wrong = {lane: entry for lane, entry in directory.lanes.items() if entry.weight != weights[lane]}
        if wrong and version <= self._seen:
            for lane, entry in wrong.items():
                entry.weight = weights[lane]
            with suppress(ConflictError):
                await catalogue.put_directory(directory, version)

    def _weigh(self, listings: list[Listing]) -> Counter[int]:
        known, self._weights, lanes = self._weights, {}, Counter[int]()
        for listing in listings:
            key = listing.uid, listing.revision
            self._weights[key] = known.get(key) or stored_weights(listing)
            lanes.update(self._weights[key])
        return lanes
