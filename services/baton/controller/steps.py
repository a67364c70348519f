"""Decides what to do next about one resource. No I/O.

Only a resource that is being deleted ever leads to a removal, and only of the program whose uid it holds.
The finalizer goes on before a program is created, and so marks a name that was free.
"""

from dataclasses import dataclass
from enum import Enum, auto
from typing import Final, NamedTuple

from msgspec.structs import replace

from baton.controller import sources
from baton.controller.objects import FINALIZER, Applied, Resource
from baton.v1 import baton_pb2 as pb

RETRY_SECONDS: Final = 60.0  # a refused source may be accepted after an upgrade or `rollout finalize`
SETTLE_SECONDS: Final = 10.0
_PASSING: Final = (pb.STATE_PENDING, pb.STATE_CATCHING_UP, pb.STATE_NO_EXECUTOR)


class Step(Enum):
    CLAIM = auto()  # add the finalizer
    RELEASE = auto()  # take it off
    COMPARE = auto()  # is this the program of a submission whose answer was lost?
    SUBMIT = auto()
    PAUSE = auto()
    RESUME = auto()
    REMOVE = auto()
    REPORT = auto()  # bring the status up to date
    NOTHING = auto()


FLEET_STEPS: Final = (Step.COMPARE, Step.SUBMIT, Step.PAUSE, Step.RESUME, Step.REMOVE)


class Refusal(NamedTuple):
    digest: str
    faults: str
    at: float


@dataclass
class Memory:
    """What the controller has learnt of a resource. Losing it costs only a few calls."""

    applied: Applied | None = None  # the status may not have it yet
    refusal: Refusal | None = None
    stranger: tuple[str, int] | None = None  # the uid and revision of a program that proved to be another's
    failure: tuple[tuple[str, int, int], str] | None = None  # the uid, revision and cycle, and the reason
    passing_since: float | None = None


class Case(NamedTuple):
    resource: Resource
    memory: Memory
    program: pb.Program | None  # of that name
    applied: Applied | None  # only if `program` is the resource's own
    digest: str
    refusal: str | None
    settling: bool  # its state may be no more than a moment of a hand-over

    @property
    def name(self) -> str:
        return self.resource.metadata.name

    @property
    def own(self) -> pb.Program | None:
        return self.program if self.applied else None

    @property
    def is_name_taken(self) -> bool:
        return bool(self.program and not self.applied and not self.resource.spec.adopt)

    @property
    def is_submitted(self) -> bool:
        """Whether the program's latest revision is this source."""
        if not (self.program and self.applied):
            return False
        return (self.applied.digest, self.applied.revision) == (self.digest, self.program.revision)


def examine(resource: Resource, program: pb.Program | None, memory: Memory, now: float) -> Case:
    """Also brings `memory` up to date."""
    applied = None
    records = [each for each in (memory.applied, resource.status.applied) if each]
    if program and (records := [each for each in records if each.uid == program.uid]):
        latest = max(records, key=lambda each: each.revision)
        paused = resource.spec.paused or (latest.paused and program.pause_requested)
        memory.applied = applied = replace(latest, paused=paused)
    digest, refusal = sources.digest(resource), memory.refusal
    faults = (
        refusal.faults if refusal and refusal.digest == digest and now - refusal.at < RETRY_SECONDS else None
    )
    if not (program and program.state in _PASSING):
        memory.passing_since = None
    elif memory.passing_since is None:
        memory.passing_since = now
    settling = memory.passing_since is not None and now - memory.passing_since < SETTLE_SECONDS
    return Case(resource, memory, program, applied, digest, faults, settling)


def next_step(case: Case) -> Step:
    metadata, spec, program, own = case.resource.metadata, case.resource.spec, case.program, case.own
    claimed = FINALIZER in metadata.finalizers
    if claimed and program and not own and case.memory.stranger != (program.uid, program.revision):
        return Step.COMPARE
    if metadata.deletion_timestamp:
        if not claimed:
            return Step.NOTHING
        return Step.REMOVE if own and spec.deletion_policy == "Remove" else Step.RELEASE
    if case.is_name_taken:
        return Step.REPORT
    if not claimed:
        return Step.CLAIM
    # An edit comes after a pause and before a resume, so that no tick meets the wrong revision.
    if own and spec.paused and not own.pause_requested:
        return Step.PAUSE
    if not case.is_submitted:
        return Step.REPORT if case.refusal else Step.SUBMIT
    if case.applied and case.applied.paused and not spec.paused:
        return Step.RESUME
    return Step.REPORT
