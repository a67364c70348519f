from itertools import product

import pytest

from baton.controller import sources
from baton.controller.objects import Applied
from baton.controller.steps import RETRY_SECONDS, Refusal, Step, next_step
from tests.controller.resources import SOURCE, case, program, resource, submitted

EDITED = SOURCE + "trigger: any\n"
REFUSAL = Refusal(sources.digest(resource(EDITED)), "spec.source:1:1: no", 0.0)
PAUSED = program(pause_requested=True)
STRANGER = {"stranger": ("uid", 1)}
CASES = {
    "new": (case(resource(claimed=False), None), Step.CLAIM),
    "claimed": (case(resource(), None), Step.SUBMIT),
    "at rest, after a restart": (case(submitted(), program()), Step.REPORT),
    "edited": (case(submitted(resource(EDITED)), program()), Step.SUBMIT),
    "refused": (case(submitted(resource(EDITED)), program(), refusal=REFUSAL), Step.REPORT),
    "refused long ago": (case(resource(EDITED), None, RETRY_SECONDS, refusal=REFUSAL), Step.SUBMIT),
    "mended": (case(resource(), None, refusal=REFUSAL), Step.SUBMIT),
    "edited by hand": (case(submitted(), program(revision=2)), Step.SUBMIT),
    "removed by hand": (case(submitted(), None), Step.SUBMIT),
    "replaced by hand": (case(submitted(uid="old"), program(), **STRANGER), Step.REPORT),
    "name taken": (case(resource(claimed=False), program()), Step.REPORT),
    "answer lost": (case(resource(), program()), Step.COMPARE),
    "status not yet written": (case(resource(), program(), applied=submitted().status.applied), Step.REPORT),
    "memory older than the status": (case(submitted(), program(), applied=Applied("uid", 0)), Step.REPORT),
    "adopting": (case(resource(adopt=True), program(), **STRANGER), Step.SUBMIT),
    "finalizer lost": (case(submitted(resource(claimed=False)), program()), Step.CLAIM),
    "paused and edited": (case(submitted(resource(EDITED, paused=True)), program()), Step.PAUSE),
    "unpaused": (case(submitted(paused=True), PAUSED), Step.RESUME),
    "unpaused and edited": (case(submitted(resource(EDITED), paused=True), PAUSED), Step.SUBMIT),
    "unpaused but refused": (
        case(submitted(resource(EDITED), paused=True), PAUSED, refusal=REFUSAL),
        Step.REPORT,
    ),
    "paused by hand": (case(submitted(), PAUSED), Step.REPORT),
    "deleted": (case(submitted(resource(deleted=True)), program()), Step.REMOVE),
    "deleted and removed": (case(submitted(resource(deleted=True)), None), Step.RELEASE),
    "deleted but kept": (
        case(submitted(resource(deleted=True, deletion_policy="Keep")), program()),
        Step.RELEASE,
    ),
    "deleted and released": (case(submitted(resource(deleted=True, claimed=False)), program()), Step.NOTHING),
}


@pytest.mark.parametrize("name", CASES)
def test_the_next_step(name):
    given, step = CASES[name]
    assert next_step(given) is step


def test_a_strangers_program_is_only_ever_changed_by_adoption():
    for claimed, deleted, paused, adopt, compared, recorded in product([False, True], repeat=6):
        subject = resource(claimed=claimed, deleted=deleted, paused=paused, adopt=adopt)
        subject = submitted(subject, uid="old", paused=True) if recorded else subject
        step = next_step(case(subject, program(), **STRANGER if compared else {}))
        assert step not in (Step.REMOVE, Step.PAUSE, Step.RESUME)
        assert step is not Step.SUBMIT or (adopt and claimed and not deleted)


@pytest.mark.parametrize(
    ("source", "fault"),
    [
        (SOURCE, None),
        ("- not a map", None),  # the gateway says so
        ("", "spec.source:1:1: the file holds no program"),
        ("nodes: {}\nname: other", "spec.source:2:7: the name must be the resource's, 'one'"),
        (f"{SOURCE}---\n{SOURCE}", "spec.source:5:1: a second program needs a resource of its own"),
    ],
)
def test_a_source_can_change_no_other_program(source, fault):
    assert sources.fault(resource(source)) == fault


@pytest.mark.parametrize(("value", "same"), [("1.0", True), ("1", False), ("true", False)])
def test_definitions_are_compared_exactly(value, same):
    stored = f'{{"nodes": {{"x": {{"value": {value}, "type": "constant"}}}}, "name": "one"}}'
    assert sources.defines(resource(), stored) is same
