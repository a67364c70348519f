"""What an executor exports."""

import random
import re
import time
from importlib import import_module

import pytest
from prometheus_client import REGISTRY

from baton.executor.metrics import Metrics
from baton.executor.profile import LISTED, Profile
from baton.protocol.accord import Release
from baton.protocol.differences import Findings
from baton.protocol.members import Member
from tests.fleet.user import counting
from tests.monitoring.shipped import RULES, selectors
from tests.protocol.world import Feed, run
from tests.support import ROOT

SAMPLE_SECONDS = 0.02


def exported(metrics):
    return [sample for family in metrics.collect() for sample in family.samples]


def of_member(**standing):
    return Metrics(lambda: Member("one", "v1", 0, **standing))


@pytest.fixture(scope="module")
def programs():
    feed = Feed()
    for number in range(300):
        feed.submit(counting(f"p{number}", "x"))
    return list(run(feed).lane.programs.values())


def names(families):
    return {family.name + "_total" * (family.type == "counter") for family in families}


def registered(role):
    import_module(f"baton.{role}.metrics")
    return {name for name in names(REGISTRY.collect()) if name.startswith(f"baton_{role}")}


def test_the_manual_lists_each_metric_and_no_other():
    listed = re.findall(r"^\| `(baton_\w+)", (ROOT / "docs" / "monitoring.md").read_text(), re.M)
    assert set(listed) == names(of_member().collect()) | registered("gateway")


def test_the_controller_has_what_the_rules_read_of_it():
    read = {name for rule in RULES for name, _ in selectors(rule["expr"]) if "controller" in name}
    assert set() < read <= registered("controller")


def test_every_series_names_the_release_and_the_executor(programs):
    metrics = of_member()
    for hosted in programs:
        metrics.profile.charge(hosted, SAMPLE_SECONDS)
    metrics.profile.rank(programs)
    samples = exported(metrics)
    assert {(each.labels["baton_release"], each.labels["executor"]) for each in samples} == {("v1", "one")}
    assert len({each.labels["program"] for each in samples if "program" in each.labels}) == LISTED


@pytest.mark.parametrize(
    ("state", "metrics"),
    [
        ("starting", Metrics(lambda: None)),
        ("rehearsing", of_member(rehearsal=Findings())),
        ("held_back", of_member(rehearsal=Findings(done=True, against=[Release("v0", "")]))),
        ("held_back", of_member(rehearsal=Findings(), misfit="the fleet is newer")),
        ("serving", of_member()),
        ("cordoned", of_member(cordoned=True)),
        ("draining", of_member(cordoned=True, draining=True)),
    ],
)
def test_an_executor_is_in_one_state(state, metrics):
    states = [each for each in exported(metrics) if each.name == "baton_executor_state"]
    assert [each.labels["state"] for each in states if each.value] == [state]


def test_the_longest_pause_is_that_of_the_last_two_minutes(monkeypatch):
    pauses, chance, seen = of_member().handover_pause, random.Random(1), {}
    for now in range(0, 3000, 7):
        monkeypatch.setattr(time, "monotonic", lambda now=now: now)
        if chance.random() < 0.1:
            pauses.observe(seen.setdefault(now, chance.random()))
        assert pauses.recent_peak() == max((seen[at] for at in seen if at > now - 120), default=0)


def rankings(profile, programs, rounds, heavy=None):
    """The names listed after each 5 s, in which equal programs take half a core, and `heavy` 2% of one."""
    chance = random.Random(2)
    for _ in range(rounds):
        for hosted in chance.choices(programs, k=125) + ([heavy] * 5 if heavy else []):
            profile.charge(hosted, SAMPLE_SECONDS)
        profile.rank(programs)
        yield [usage.name for usage in profile.slowest]


def test_equal_programs_do_not_take_turns_in_the_list_for_an_hour(programs):
    assert len({name for listed in rankings(Profile(), programs, 720) for name in listed}) <= 3 * LISTED


def test_a_program_that_turns_heavy_is_listed_within_a_minute_and_goes_with_its_lane(programs):
    profile = Profile()
    *_, before = rankings(profile, programs, 200)
    heavy = next(hosted for hosted in programs if hosted.standing.name not in before)
    *_, after = rankings(profile, programs, 12, heavy)
    assert heavy.standing.name in after
    profile.rank(hosted for hosted in programs if hosted is not heavy)
    assert heavy.standing.name not in [usage.name for usage in profile.slowest]
