import msgspec
import pytest
import yaml
from msgspec.structs import replace

from baton.controller import sources
from baton.controller.statuses import status_of, unreachable
from baton.controller.steps import SETTLE_SECONDS, Memory, Refusal, examine
from baton.v1 import baton_pb2 as pb
from tests.controller.resources import case, program, resource, submitted
from tests.support import ROOT

RUNNING = replace(submitted(), status=status_of(case(submitted(), program()), "first"))


def conditions(status):
    return {each.type: each for each in status.conditions}


@pytest.mark.parametrize(
    ("fields", "type", "status", "reason"),
    [
        ({}, "Ready", "True", "Running"),
        ({"running_revision": 0}, "Ready", "False", "CatchingUp"),
        ({"state": pb.STATE_NO_EXECUTOR}, "Ready", "False", "NoExecutor"),
        ({"state": 99}, "Ready", "False", "Unknown"),
        ({"state": pb.STATE_FAILED}, "Halted", "True", "Failed"),
        ({"state": pb.STATE_PAUSED, "pause_requested": True}, "Ready", "False", "Paused"),
        ({"feed_risk": pb.RISK_NEAR}, "TicksLost", "False", "AtRisk"),
        ({"lost_messages": 3}, "TicksLost", "True", "Expired"),
    ],
)
def test_conditions(fields, type, status, reason):
    found = conditions(status_of(case(submitted(), program(**fields)), "now"))[type]
    assert (found.status, found.reason, found.observed_generation) == (status, reason, 1)


def test_a_refused_edit_shows_its_faults_and_what_still_runs():
    edited = submitted(resource("name: one"))
    refusal = Refusal(sources.digest(edited), "spec.source:1:1: no nodes", 0)
    status = status_of(case(edited, program(), refusal=refusal), "now")
    assert (status.state, status.revision, status.applied) == ("Running", 1, edited.status.applied)
    assert conditions(status)["Accepted"].message == refusal.faults
    assert "revision 1" in conditions(status)["Ready"].message


def test_running_and_moving_change_nothing():
    busy = program(cycle=900, emitted=40, errors=2, unread=5, executor="other", waiting_for=["x"])
    assert status_of(case(RUNNING, busy), "later") == RUNNING.status


def test_a_passing_state_shows_only_once_it_has_lasted():
    memory, pending = Memory(), program(state=pb.STATE_PENDING)
    moments = [(0, pending), (5, program()), (12, pending), (12 + SETTLE_SECONDS, pending)]
    *early, late = (status_of(examine(RUNNING, found, memory, now), "later") for now, found in moments)
    assert early == [RUNNING.status] * 3
    times = {type: each.last_transition_time for type, each in conditions(late).items()}
    assert (late.state, times["Ready"], times["Accepted"]) == ("Pending", "later", "first")


def test_an_unreachable_fleet_is_written_once_and_ownership_is_kept():
    status = unreachable(RUNNING, None, "later")
    assert (conditions(status)["Ready"].status, status.applied) == ("Unknown", RUNNING.status.applied)
    assert unreachable(replace(RUNNING, status=status), None, "later still") == status


def test_the_crd_keeps_every_field():
    """Kubernetes drops any other, and the status would then be written again and again."""

    def dropped(value, schema):
        if isinstance(value, dict):
            known = schema["properties"]
            inner = [each for key in value.keys() & known for each in dropped(value[key], known[key])]
            return [*(value.keys() - known), *inner]
        return dropped(value[0], schema["items"]) if value and isinstance(value, tuple) else []

    crd = yaml.safe_load((ROOT / "charts/baton/crds/programs.yaml").read_text())
    written = msgspec.to_builtins({"spec": RUNNING.spec, "status": RUNNING.status})
    assert dropped(written, crd["spec"]["versions"][0]["schema"]["openAPIV3Schema"]) == []
