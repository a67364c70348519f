"""Works out a resource's status. No I/O, and nothing in it that changes as a program merely runs."""

from collections.abc import Iterable
from typing import Final

from msgspec.structs import replace

from baton.controller.objects import Applied, Condition, Resource, Status
from baton.controller.steps import Case
from baton.v1 import baton_pb2 as pb

_MESSAGE_LENGTH: Final = 8_000
_STATES: Final = {
    pb.STATE_RUNNING: ("Running", ""),
    pb.STATE_CATCHING_UP: ("CatchingUp", "it is reading the ticks that it missed"),
    pb.STATE_PAUSED: ("Paused", "it is paused; `baton resume` resumes it"),
    pb.STATE_FAILED: ("Halted", "it has stopped; see the condition Halted"),
    pb.STATE_PENDING: ("Pending", "no executor has reported on it yet"),
    pb.STATE_NO_EXECUTOR: ("NoExecutor", "no executor is up that can run it; its ticks are kept"),
}
_UNKNOWN: Final = "Unknown", "the fleet reports a state that this release does not know"


def status_of(case: Case, time: str) -> Status:
    """The resource's present status if there is nothing to write."""
    resource, own = case.resource, case.own
    accepted = _accepted(case)
    conditions = [accepted, _ready(case, accepted)]
    if own:
        conditions += _paused(case, own), _halted(case, own), _ticks_lost(own)
    old, new = (
        resource.status,
        Status(
            observed_generation=resource.metadata.generation,
            state=_STATES.get(own.state, _UNKNOWN)[0] if own else None,
            revision=own.revision if own else None,
            applied=case.applied or resource.status.applied,
            conditions=_dated(resource, conditions, time),
        ),
    )
    # Or each hand-over would write the statuses of a whole lane twice.
    same_spec = (old.applied, old.conditions[:1]) == (new.applied, new.conditions[:1])
    return old if case.settling and same_spec else new


def unreachable(resource: Resource, applied: Applied | None, time: str) -> Status:
    """Conditions other than Ready stay as they were last known."""
    message = "the controller's calls to the gateway fail; its log says why"
    ready = _dated(resource, [Condition("Ready", "Unknown", "FleetUnreachable", message)], time)
    old = resource.status
    conditions = {each.type: each for each in old.conditions + ready}
    return replace(old, state="Unknown", applied=applied or old.applied, conditions=(*conditions.values(),))


def readiness(resource: Resource) -> str:
    return next((each.status for each in resource.status.conditions if each.type == "Ready"), "Unknown")


def _accepted(case: Case) -> Condition:
    if case.is_name_taken:
        message = (
            f"the fleet has a program '{case.name}' that this resource did not create, and it is left alone; "
            "choose another name, or set spec.adopt to take it over"
        )
        return Condition("Accepted", "False", "NameTaken", message)
    if case.applied and case.is_submitted:
        return Condition("Accepted", "True", "Submitted", "\n".join(case.applied.warnings))
    return Condition("Accepted", "False", "Invalid", case.refusal or "")


def _ready(case: Case, accepted: Condition) -> Condition:
    """True if the program is as the spec asks, which may be paused."""
    own = case.own
    if accepted.status != "True" or not own:
        kept = f"; the fleet keeps revision {own.revision}" if own else ""
        return Condition("Ready", "False", accepted.reason, f"the source is not accepted{kept}")
    if own.state == pb.STATE_PAUSED and case.resource.spec.paused:
        return Condition("Ready", "True", "Paused")
    if own.state == pb.STATE_RUNNING and own.running_revision != own.revision:
        return Condition("Ready", "False", "CatchingUp", "it has yet to read as far as the edit")
    return Condition("Ready", str(own.state == pb.STATE_RUNNING), *_STATES.get(own.state, _UNKNOWN))


def _paused(case: Case, own: pb.Program) -> Condition:
    if not own.pause_requested:
        return Condition("Paused", "False", "NotPaused")
    return Condition("Paused", "True", "BySpec" if case.applied and case.applied.paused else "ByHand")


def _halted(case: Case, own: pb.Program) -> Condition:
    if own.state != pb.STATE_FAILED:
        return Condition("Halted", "False", "NotHalted")
    return Condition("Halted", "True", "Failed", case.memory.failure[1] if case.memory.failure else "")


def _ticks_lost(own: pb.Program) -> Condition:
    if own.lost_messages:
        message = "messages left the feed before it had read them; `baton status` counts them"
        return Condition("TicksLost", "True", "Expired", message)
    if own.feed_risk == pb.RISK_NEAR:
        message = "its unread messages will soon leave the feed; resume it, or raise `baton retention`"
        return Condition("TicksLost", "False", "AtRisk", message)
    return Condition("TicksLost", "False", "NoneLost")


def _dated(resource: Resource, conditions: Iterable[Condition], time: str) -> tuple[Condition, ...]:
    since = {(each.type, each.status): each.last_transition_time for each in resource.status.conditions}
    return tuple(
        replace(
            each,
            message=each.message[:_MESSAGE_LENGTH],
            observed_generation=resource.metadata.generation,
            last_transition_time=since.get((each.type, each.status), time),
        )
        for each in conditions
    )
