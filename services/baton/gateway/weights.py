"""Finds lanes for new programs, and keeps the directory's weights in step with the listings."""

import logging
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from typing import Final, TypeVar

from baton.compiler import Compiled, compile_program
from baton.gateway.listings import ATTEMPTS, Changed, give_way
from baton.gateway.refusals import RefusedError
from baton.gateway.tasks import off_loop
from baton.graph.faults import ProgramError
from baton.protocol.catalogue import Listing
from baton.protocol.directory import Directory, first_feed, weights_in
from baton.store import Store
from baton.store.errors import ConflictError, StoreError

_T = TypeVar("_T")
_log: Final = logging.getLogger(__name__)


async def admit(
    store: Store, programs: list[Compiled], lanes: Mapping[str, list[int]], weights: Mapping[str, list[int]]
) -> dict[str, list[int]]:
    """The lanes of all stages of each program, given those that it has."""

    def admit_all(directory: Directory) -> dict[str, list[int]]:
        named = ((each.program.name, each) for each in ordered)
        return {
            name: directory.admit_stages(each, lanes[name], position, weights[name]) for name, each in named
        }

    ordered = sorted(programs, key=first_feed)  # so that a feed's programs fill few lanes
    position = await store.feed.last_position()
    return await _edit_directory(store, admit_all)


async def reweigh(store: Store, changes: Iterable[Changed], gains: Counter[int]) -> None:
    """Add `gains` to the lanes, and what the changes made of their weights. It steers placement alone."""

    def count() -> None:
        for before, after in changes:
            if after is not before:
                gains.update(stored_weights(after))
                gains.subtract(stored_weights(before) if before else {})

    def apply(directory: Directory) -> None:
        for lane, gain in gains.items():
            directory.reweigh(lane, gain)

    await off_loop(count)
    try:
        if any(gains.values()):
            await _edit_directory(store, apply)
    except (StoreError, RefusedError) as error:
        _log.warning("the weights of lanes were not brought up to date: %s", error)


def stored_weights(listing: Listing) -> dict[int, int]:
    """By lane. They are worked out for one that a backup has made from a command, if it can be compiled."""
    if listing.weights or listing.removed:
        return dict(zip(listing.lanes, listing.weights, strict=False))
    with suppress(ProgramError):
        return weights_in(listing.lanes, compile_program(listing.definition))
    return {}


async def _edit_directory(store: Store, edit: Callable[[Directory], _T]) -> _T:
    for attempt in range(ATTEMPTS):
        directory, version = await store.catalogue.directory()
        result = edit(directory)
        with suppress(ConflictError):
            await store.catalogue.put_directory(directory, version)
            return result
        await give_way(attempt)
    raise AssertionError
