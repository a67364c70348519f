"""Takes the steps that need the gateway, as any client could."""

import logging
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from typing import Final

from msgspec.structs import replace

from baton.controller import notices, sources
from baton.controller.notices import Notice
from baton.controller.objects import Applied
from baton.controller.steps import Case, Refusal, Step
from baton.gateway.tasks import for_each, off_loop
from baton.sdk import errors
from baton.sdk.client import Client
from baton.v1 import baton_pb2 as pb

_WARNINGS: Final = 10
_log: Final = logging.getLogger(__name__)


class Changes:
    def __init__(self, client: Client, post: Callable[[Notice], None]) -> None:
        self._client, self._post = client, post

    async def programs(self) -> dict[str, pb.Program]:
        return {each.name: each for each in await off_loop(self._client.list)}

    async def take(self, steps: Sequence[tuple[Step, Case]]) -> None:
        work = {
            Step.COMPARE: self._compare,
            Step.PAUSE: self._pause,
            Step.RESUME: self._resume,
            Step.REMOVE: self._remove,
        }
        await _call_each([partial(work[step], case) for step, case in steps if step in work])
        sound = []
        for case in (case for step, case in steps if step is Step.SUBMIT):
            if fault := await off_loop(partial(sources.fault, case.resource)):
                _refuse(case, fault)
            else:
                sound.append(case)
        for warm_up in (None, True, False):  # it is an option of the call
            if alike := [case for case in sound if case.resource.spec.warm_up is warm_up]:
                await self._submit(alike)

    async def learn_failures(self, cases: Sequence[Case]) -> None:
        """A listing does not say why a program has stopped, so each is asked once."""

        def learn(case: Case, place: tuple[str, int, int]) -> None:
            case.memory.failure = place, self._client.get(case.name).details.failure

        calls = []
        for case in cases:
            if not (case.own and case.own.state == pb.STATE_FAILED):
                case.memory.failure = None
                continue
            place, known = (case.own.uid, case.own.revision, case.own.cycle), case.memory.failure
            if not (known and known[0] == place and known[1]):
                calls.append(partial(learn, case, place))
        await _call_each(calls)

    def _compare(self, case: Case) -> None:
        program = self._client.get(case.name)
        if sources.defines(case.resource, program.details.definition_json):
            case.memory.applied = Applied(program.uid, program.revision)
        else:
            case.memory.stranger = program.uid, program.revision

    def _pause(self, case: Case) -> None:
        _note(self._client.pause(case.name))

    def _resume(self, case: Case) -> None:
        _note(self._client.resume(case.name))
        case.memory.applied = case.memory.applied and replace(case.memory.applied, paused=False)

    def _remove(self, case: Case) -> None:
        _note(self._client.remove(case.name))

    async def _submit(self, cases: Sequence[Case]) -> None:
        """A fault refuses the whole call, so one that has any is halved until each stands alone."""
        files = [(case.name, case.resource.spec.source.encode()) for case in cases]
        submit = partial(self._client.submit, files, warm_up=cases[0].resource.spec.warm_up)
        try:
            response = await off_loop(partial(submit, force=True))  # the resource rules
        except (errors.UnavailableError, errors.TokenError, errors.RefusedError):
            raise
        except errors.BatonError as error:  # also a source that the gateway fails on
            if len(cases) == 1:
                _refuse(cases[0], "\n".join(_placed(cases[0], line) for line in str(error).splitlines()))
            else:
                await self._submit(cases[: len(cases) // 2])
                await self._submit(cases[len(cases) // 2 :])
            return
        calls = []
        for case, change in zip(cases, response.changes, strict=True):
            self._record(case, change, response.warnings)
            old = case.program
            if case.resource.spec.paused and not (old and old.pause_requested):
                calls.append(partial(self._pause, case))
            elif old and old.state == pb.STATE_FAILED and not old.pause_requested and _is_edit(case, change):
                calls.append(partial(self._resume, case))  # an edit is the way to mend it from git
        await _call_each(calls)

    def _record(self, case: Case, change: pb.Change, warnings: Sequence[str]) -> None:
        _note(change)
        last = case.memory.applied or case.resource.status.applied
        if last and last.digest == case.digest and change.outcome != pb.OUTCOME_UNCHANGED:
            self._post(notices.restored(case.resource, change))
        own = [_placed(case, line) for line in warnings if line.startswith(f"{case.name}:")]
        paused = case.resource.spec.paused or bool(case.applied and case.applied.paused)
        case.memory.applied = Applied(change.uid, change.revision, case.digest, (*own[:_WARNINGS],), paused)
        case.memory.refusal = None


async def _call_each(calls: Sequence[Callable[[], None]]) -> None:
    async def call(each: Callable[[], None]) -> None:
        with suppress(errors.NotFoundError):  # it has just been removed, as the next listing will show
            await off_loop(each)

    await for_each(calls, call)


def _is_edit(case: Case, change: pb.Change) -> bool:
    return change.outcome == pb.OUTCOME_EDITED and not (case.applied and case.applied.digest == case.digest)


def _placed(case: Case, line: str) -> str:
    """A fault or warning under the name of the field, in which its line and column count."""
    file, colon, rest = line.partition(":")
    return f"{sources.FILE}:{rest}" if colon and file == case.name else line


def _refuse(case: Case, faults: str) -> None:
    known = case.memory.refusal
    if not (known and known.faults == faults):
        _log.warning("%s is refused: %s", case.name, faults, extra={"program": case.name})
    case.memory.refusal = Refusal(case.digest, faults, time.monotonic())


def _note(change: pb.Change) -> None:
    if change.outcome != pb.OUTCOME_UNCHANGED:
        outcome = pb.Outcome.Name(change.outcome).removeprefix("OUTCOME_").lower()
        _log.info("%s %s, revision %d", outcome, change.name, change.revision, extra={"program": change.name})
