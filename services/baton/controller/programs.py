"""Brings the fleet's programs into line with the resources, in rounds of one listing each."""

import asyncio
import logging
import time
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any, Final, NamedTuple

from baton.controller import metrics, statuses
from baton.controller.api import Api, ApiError, timestamp
from baton.controller.changes import Changes
from baton.controller.mirror import Mirror
from baton.controller.objects import API_VERSION, FINALIZER, GROUP, Object, Resource, Status
from baton.controller.pacing import Backoff, until
from baton.controller.steps import FLEET_STEPS, Case, Memory, Step, examine, next_step
from baton.gateway.tasks import for_each
from baton.sdk.errors import BatonError

_ROUND_SECONDS: Final = 5.0
_SETTLING_ROUND_SECONDS: Final = 1.0
_LEAST_REST_SECONDS: Final = 0.1
_CHANGES_IN_A_ROUND: Final = 250
_UNREACHABLE_SECONDS: Final = 30.0  # after so long, statuses say so
_DEFINITION: Final = f"/apis/apiextensions.k8s.io/v1/customresourcedefinitions/programs.{GROUP}"
_log: Final = logging.getLogger(__name__)


class _Write(NamedTuple):
    resource: Resource
    changes: Mapping[str, Any]
    part: str = ""


class Programs:
    def __init__(self, api: Api, changes: Changes, namespace: str, selector: str) -> None:
        self._api, self._changes, self._namespace = api, changes, namespace
        self._news = asyncio.Event()
        path = f"/apis/{API_VERSION}/namespaces/{namespace}/programs"
        self.mirror = Mirror(api, path, Resource, self._news, labelSelector=selector)
        self._memories: dict[str, Memory] = {}  # by the resource's uid
        self._failing_since: float | None = None
        self._listing_seconds = 0.0

    async def run(self) -> None:
        backoff = Backoff("applying programs")
        while True:
            try:
                wait = _ROUND_SECONDS if self.mirror.trouble else await self._round()
            except (ApiError, BatonError) as error:
                await backoff.failed(error)
                continue
            backoff.succeeded()
            # Every executor answers a listing, so no flurry of edits may keep them at it.
            await asyncio.sleep(min(_LEAST_REST_SECONDS + 2 * self._listing_seconds, _ROUND_SECONDS))
            await until(self._news, wait)

    async def _round(self) -> float:
        """Gives the time until the next, if no resource changes."""
        resources = list(self.mirror.items.values())
        uids = (each.metadata.uid for each in resources)
        self._memories = {uid: self._memories.get(uid) or Memory() for uid in uids}
        counts = Counter(map(statuses.readiness, resources))
        for ready in ("True", "False", "Unknown"):
            metrics.RESOURCES.labels(ready).set(counts[ready])
        if not resources:
            return _ROUND_SECONDS
        try:
            cases = await self._examine(resources)
        except BatonError:
            await self._write(self._unreachable(resources))
            raise
        steps = [(next_step(case), case) for case in cases]
        changes = [(step, case) for step, case in steps if step in FLEET_STEPS]
        writes = [write for step, case in steps if (write := _write_for(step, case))]
        try:
            await self._change(changes[:_CHANGES_IN_A_ROUND], writes)
        except BatonError:
            await self._write(writes + self._unreachable([case.resource for _, case in changes]))
            raise
        self._failing_since = None
        await self._write(writes)
        metrics.ROUNDS.inc()
        if changes:
            return 0
        return _SETTLING_ROUND_SECONDS if any(case.settling for case in cases) else _ROUND_SECONDS

    async def _examine(self, resources: Sequence[Resource]) -> list[Case]:
        began = time.monotonic()
        programs, now = await self._changes.programs(), time.monotonic()
        self._listing_seconds = now - began
        cases = [
            examine(each, programs.get(each.metadata.name), self._memories[each.metadata.uid], now)
            for each in resources
        ]
        await self._changes.learn_failures(cases)
        return cases

    async def _change(self, changes: Sequence[tuple[Step, Case]], writes: list[_Write]) -> None:
        if not changes:
            return
        # The mirror may be behind, and an old spec would undo what another controller has just applied.
        present = {_edition(each) for each in (await self.mirror.fetch())[0].values()}
        changes = [(step, case) for step, case in changes if _edition(case.resource) in present]
        removals = [case for step, case in changes if step is Step.REMOVE]
        if removals and await self._is_swept_away():
            _log.warning(
                "%d programs are kept, as their namespace or the CRD is being deleted", len(removals)
            )
            writes += [_finalizers(case.resource, claimed=False) for case in removals]
            changes = [(step, case) for step, case in changes if step is not Step.REMOVE]
        await self._changes.take(changes)

    async def _is_swept_away(self) -> bool:
        """Deleting either of these deletes every resource, which is no request to lose their state."""
        paths = _DEFINITION, f"/api/v1/namespaces/{self._namespace}"
        return any([(await self._api.get(path, Object)).metadata.deletion_timestamp for path in paths])

    def _unreachable(self, resources: Sequence[Resource]) -> list[_Write]:
        self._failing_since = self._failing_since or time.monotonic()
        if time.monotonic() - self._failing_since < _UNREACHABLE_SECONDS:
            return []
        found = (
            _status(each, statuses.unreachable(each, self._memories[each.metadata.uid].applied, timestamp()))
            for each in resources
        )
        return [write for write in found if write]

    async def _write(self, writes: Sequence[_Write]) -> None:
        """One that is refused, as by an admission policy, holds up no other."""
        refusals = []

        async def write(each: _Write) -> None:
            metadata = each.resource.metadata
            if self.mirror.items.get(metadata.name) is not each.resource:
                return
            try:
                path = f"{self.mirror.path}/{metadata.name}{each.part}"
                await self._api.patch(path, metadata.resource_version, each.changes)
            except ApiError as error:
                if error.is_outage:
                    raise
                if error.code not in (404, 409):  # else the watch brings the news, and another round
                    refusals.append(error)

        await for_each(writes, write)
        if refusals:
            raise refusals[0]


def _write_for(step: Step, case: Case) -> _Write | None:
    if step is Step.REPORT:
        return _status(case.resource, statuses.status_of(case, timestamp()))
    if step in (Step.CLAIM, Step.RELEASE):
        return _finalizers(case.resource, claimed=step is Step.CLAIM)
    return None


def _status(resource: Resource, status: Status) -> _Write | None:
    return None if status == resource.status else _Write(resource, {"status": status}, "/status")


def _finalizers(resource: Resource, *, claimed: bool) -> _Write:
    others = [each for each in resource.metadata.finalizers if each != FINALIZER]
    return _Write(resource, {"metadata": {"finalizers": [*others, FINALIZER] if claimed else others}})


def _edition(resource: Resource) -> tuple[str, int]:
    return resource.metadata.uid, resource.metadata.generation
