"""Decides which programs of a submit warm up."""

import time
from collections.abc import Mapping, Sequence
from typing import Final, TypeGuard

from baton.compiler import Compiled, compile_program
from baton.gateway.tasks import off_loop
from baton.gateway.warm_jobs import Job
from baton.graph.faults import ProgramError
from baton.history.lookback import Archive
from baton.history.warm_up import NO_HISTORY, subjects_of
from baton.protocol.catalogue import Listing
from baton.runtime.warming import WarmUpPlan, plan_warm_up
from baton.store import Store
from baton.v1 import warm_up_pb2 as pb

_SUBMIT_SECONDS: Final = 300.0  # for all of its programs


class WarmUps:
    def __init__(self, store: Store, team: str) -> None:
        self._store, self._team = store, team
        self._is_used: dict[str, bool] = {}  # by subject

    async def plan(
        self,
        programs: Sequence[Compiled],
        known: Sequence[Listing | None],
        mode: pb.WarmUpMode.ValueType,
        olds: Mapping[str, Compiled] = {},
    ) -> dict[str, Job]:
        """By name, for those with nodes that lack a past. `olds` are any that have been compiled already."""
        if mode == pb.WARM_UP_MODE_NEVER:
            return {}
        pairs = [
            (compiled, listing)
            for compiled, listing in zip(programs, known, strict=True)
            if (listing.definition != compiled.program.definition if _exists(listing) else mode)
        ]
        plans = await off_loop(lambda: [_plan(*each, olds) for each in pairs]) if pairs else []
        jobs, deadline = {}, time.monotonic() + _SUBMIT_SECONDS
        for (compiled, listing), plan in zip(pairs, plans, strict=True):
            if plan.warm or plan.cold:
                is_vain = plan.warm and not await self._has_history(plan, listing)
                left = plan.all_cold(NO_HISTORY) if is_vain else plan
                archive = Archive(self._store, self._team, listing if _exists(listing) else None)
                jobs[compiled.program.name] = Job(archive, left, listing, deadline)
        return jobs

    async def _has_history(self, plan: WarmUpPlan, listing: Listing | None) -> bool:
        """A quick way out, as many programs may be edited before their feeds have begun."""
        if plan.runs_on_timers:
            return True
        for subject in set(subjects_of(plan, self._team, listing.uid if _exists(listing) else None).values()):
            if subject not in self._is_used:
                self._is_used[subject] = await self._store.feed.last(subject) is not None
            if self._is_used[subject]:
                return True
        return False


def _exists(listing: Listing | None) -> TypeGuard[Listing]:
    return listing is not None and not listing.removed


def _plan(new: Compiled, listing: Listing | None, olds: Mapping[str, Compiled]) -> WarmUpPlan:
    if not _exists(listing):
        return plan_warm_up(None, new)
    try:
        return plan_warm_up(olds.get(listing.name) or compile_program(listing.definition), new)
    except ProgramError:  # the edit is to mend what this release cannot run
        return WarmUpPlan(new)
