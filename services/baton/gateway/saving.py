"""Stores the programs of one submit, in batches, once they have been checked."""

import secrets
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from functools import partial
from typing import Final

import msgspec

from baton.compiler import Compiled, compile_program
from baton.compiler.stages import stage_names
from baton.gateway import weights
from baton.gateway.guards import Save
from baton.gateway.listings import MOST_AT_ONCE, Changed, Found, Listings, Wish, listing_in
from baton.gateway.refusals import StaleError, faulty
from baton.gateway.tasks import for_each, off_loop
from baton.gateway.warm_jobs import WARM_UPS_AT_ONCE, Job, Together
from baton.graph.faults import Fault
from baton.protocol import catalogue
from baton.protocol.catalogue import Listing, Stages
from baton.protocol.directory import weights_of
from baton.runtime.recuts import recut_faults
from baton.store import Store

_BATCH_BYTES: Final = 2**20  # of definitions
_BATCHES_AT_ONCE: Final = 2  # one is prepared while NATS stores the other


class Saving:
    """`found` are the listings against which the programs were checked, and `jobs` their warm-ups."""

    def __init__(self, store: Store, listings: Listings, found: Found, jobs: Mapping[str, Job] = {}) -> None:
        self._store, self._listings, self._found, self._jobs = store, listings, found, jobs
        self._lanes: dict[str, list[int]] = {}
        self._weights: dict[str, list[int]] = {}

    async def store(self, saves: list[Save]) -> dict[str, Changed]:
        gains = await self._admit(saves)
        # Those that can be refused as stale come first and together, so that a refusal changes nothing.
        changes = await self._change(guarded) if (guarded := [each for each in saves if each.guard]) else []
        batches = self._batches(each for each in saves if not each.guard)
        for more in await for_each(batches, self._change, _BATCHES_AT_ONCE):
            changes += more
        await weights.reweigh(self._store, changes, gains)
        return {each.after.name: each for each in changes}

    async def _admit(self, saves: list[Save]) -> Counter[int]:
        """Gives what to take off the lanes again: weight counts on admission, even if a rival comes first."""
        lanes = {
            each.name: was.lanes if (was := listing_in(self._found, each.name)) else [] for each in saves
        }
        loads = await off_loop(lambda: {each.name: weights_of(each.compiled) for each in saves})
        growing = [each.compiled for each in saves if len(lanes[each.name]) < len(loads[each.name])]
        admitted = await weights.admit(self._store, growing, lanes, loads) if growing else {}
        gains = Counter[int]()
        for name, its in admitted.items():
            for stage in range(len(lanes[name]), len(its)):
                gains[its[stage]] -= loads[name][stage]
        self._lanes, self._weights = lanes | admitted, loads
        return gains

    def _batches(self, saves: Iterable[Save]) -> Iterator[list[Save]]:
        batch, size, jobs = list[Save](), 0, 0
        for save in saves:
            batch.append(save)
            size += len(msgspec.msgpack.encode(save.compiled.program.definition))
            jobs += save.name in self._jobs and self._jobs[save.name].replays
            if len(batch) == MOST_AT_ONCE or size > _BATCH_BYTES or jobs == WARM_UPS_AT_ONCE:
                yield batch
                batch, size, jobs = [], 0, 0
        if batch:
            yield batch

    async def _change(self, batch: list[Save]) -> list[Changed]:
        warming = Together(
            self._store, {it.name: self._jobs[it.name] for it in batch if it.name in self._jobs}
        )
        await warming.prepare()
        now = await self._store.catalogue.now()
        wishes = [
            Wish(each.name, partial(self._decide, each, now, secrets.token_hex(8)), each.compiled)
            for each in batch
        ]
        changes = await self._listings.change(wishes, self._found)
        await warming.follow(changes)
        return changes

    def _decide(self, save: Save, now: int, uid: str, listing: Listing | None) -> Listing:
        if objection := save.objection(listing):
            raise StaleError([objection])
        name, compiled, lanes = save.name, save.compiled, self._lanes[save.name]
        definition, stages = compiled.program.definition, _stages(compiled, listing, lanes)
        more = {"origin": msgspec.structs.replace(save.origin, time=now), "weights": self._weights[name]}
        if listing is None:
            after = catalogue.created(self._listings.team, name, lanes[0], uid, definition, stages, **more)
        else:
            checked = listing_in(self._found, name)
            if not (checked and checked.number == listing.number) and (
                faults := faults_of_recut(listing, compiled)
            ):
                raise faulty([str(each) for each in faults])
            after = catalogue.resubmitted(listing, uid, definition, stages, **more)
        if after is listing:
            is_stale = save.guard and save.guard.objection(name, listing)
            return listing if is_stale else catalogue.reworded(listing, save.origin.text)
        return self._jobs[name].marked(listing, after) if name in self._jobs else after


def faults_of_recut(listing: Listing | None, compiled: Compiled) -> list[Fault]:
    if listing is None or listing.removed or not listing.stages:
        return []
    return list(recut_faults(compile_program(listing.definition), compiled))


def _stages(compiled: Compiled, listing: Listing | None, admitted: list[int]) -> Stages:
    """A stage never changes lane, and one that is new takes that which was admitted for it."""
    if len(admitted) == 1:
        return {}
    names, kept = stage_names(compiled), listing.lanes if listing else []
    return dict(zip(names, [*kept, *admitted[len(kept) :]], strict=False)) if len(names) > 1 else {}
