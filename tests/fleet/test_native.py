"""Executors on the native tier, and releases between the tiers."""

from baton.sdk.client import Client
from tests.fleet.conftest import fleet_without_tracebacks
from tests.fleet.user import User, metrics
from tests.protocol.test_troops import watcher
from tests.support import eventually

NAMES = ("a", "b", "c")


def native_programs(fleet):
    samples = [sample for executor in fleet.executors for sample in metrics(executor)]
    return sum(each.value for each in samples if each.name == "baton_native_programs")


def test_programs_go_from_tier_to_tier_through_releases_with_no_tick_missed(tmp_path, monkeypatch):
    monkeypatch.setenv("BATON_ENGINE", "python")
    with fleet_without_tracebacks(tmp_path) as fleet, Client(fleet.gateway, fleet.token) as client:
        user = User(client)
        definitions = [watcher(name, limit=0.0, n=1) for name in NAMES]
        for each in definitions:
            each["nodes"]["x"]["max_age"] = "1h"
        user.submit(*definitions)
        with user.ticking(["x"]) as rounds:
            monkeypatch.setenv("BATON_ENGINE", "native")
            fleet.rollout("native")  # its rehearsal compares the tiers too
            eventually(lambda: native_programs(fleet) == len(NAMES), 120)
            monkeypatch.setenv("BATON_ENGINE", "python")
            fleet.rollout("python")
        for name in NAMES:

            def means(name=name):
                return [each["value"] for each in user.outputs(name) if each["output"] == "mean"]

            eventually(lambda: len(means()) >= len(rounds))
            assert means() == list(range(1, len(rounds) + 1))
        assert native_programs(fleet) == 0
