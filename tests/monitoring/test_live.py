"""Every query of the dashboards and rules, against a real Prometheus that scrapes a real fleet."""

import re

import pytest

from tests.monitoring.scene import NODE_ERRORS, UNREADABLE_TICKS, played
from tests.monitoring.shipped import DASHBOARDS, PANELS, RULES, selectors
from tests.support import eventually, needs_program

pytestmark = needs_program("prometheus")

# Nothing in the scene has to raise these, so a zero will do.
CALM = {
    "baton-fleet/Lanes without an owner",
    "baton-fleet/Lag",
    "baton-fleet/Lag in time",
    "baton-fleet/Lag in messages",
    "baton-fleet/Programs in trouble/about to lose ticks",
    "baton-fleet/Programs in trouble/have lost ticks",
    "baton-fleet/Failed commits",
    "baton-rollout/Held back",
    "baton-rollout/Messages lost",
}


@pytest.fixture(scope="module")
def scene(tmp_path_factory):
    with played(tmp_path_factory.mktemp("scene")) as playing:
        yield playing


def drawn(scene, panel, **variables):
    targets = PANELS[panel]["targets"]
    return {
        name: values for each in targets for name, values in scene.prometheus.draw(each, **variables).items()
    }


@pytest.mark.parametrize("panel", PANELS)
def test_each_query_of_a_panel_has_data(scene, panel):
    for target in PANELS[panel]["targets"]:
        is_calm = bool(CALM & {panel, f"{panel}/{target['legendFormat']}"})

        def has_data(target=target, is_calm=is_calm):
            values = [value for series in scene.prometheus.draw(target).values() for value in series]
            assert all(0 <= value < float("inf") for value in values)
            return values and (is_calm or max(values) > 0)

        assert eventually(has_data)


@pytest.mark.parametrize("board", DASHBOARDS)
def test_the_variables_offer_the_fleets_and_releases(scene, board):
    expected = {"namespace": [], "fleet": ["ours", "theirs"], "release": ["new", "old"]}
    for variable in DASHBOARDS[board]["templating"]["list"][1:]:
        selector, label = re.fullmatch(r"label_values\((.+), (\w+)\)", variable["query"]).groups()
        match = {"match[]": scene.prometheus.expand(selector)}
        assert scene.prometheus.api(f"label/{label}/values", **match) == expected[variable["name"]]


def test_the_figures_count_one_fleet(scene):
    expected = {
        "baton-fleet/Executors": 1,
        "baton-fleet/Programs": scene.programs,
        "baton-fleet/Failed programs": 1,
        "baton-fleet/Lanes without an owner": 0,
        "baton-rollout/Releases": 1,
    }
    for panel, figure in expected.items():
        assert eventually(lambda panel=panel, figure=figure: [*drawn(scene, panel).values()] == [[figure]])


def test_lanes_and_latency_show_both_releases(scene):
    lanes = drawn(scene, "baton-rollout/Lanes by release")
    assert max(lanes["old"]) == scene.lanes
    assert eventually(lambda: drawn(scene, "baton-rollout/Lanes by release")["new"][-1] == scene.lanes)
    for release in ("old", "new"):

        def has_latency(release=release):
            heat = drawn(scene, "baton-rollout/Cycle latency of $release", release=release)
            lines = drawn(scene, "baton-rollout/Cycle latency by release")
            return any(heat.get("+Inf", [])) and any(lines.get(f"p99 {release}", []))

        assert eventually(has_latency)


def test_each_move_shows_once_though_it_came_before_the_first_scrape(scene):
    def counted(counter):
        return scene.prometheus.value(f'max_over_time({counter}{{job="ours"}}[1h])')

    def shown(panel, legend):
        series = drawn(scene, f"baton-rollout/{panel}")
        return sum(sum(values) for name, values in series.items() if name.startswith(legend))

    for counter, panels in {
        "baton_handover_pause_seconds_count": {
            "Moves": "handed",
            "Hand-over pauses": "+Inf",
            "Hand-overs": "",
        },
        "baton_claims_total": {"Moves": "claimed", "Claims": ""},
    }.items():
        for panel in panels.items():
            assert eventually(lambda panel=panel, counter=counter: shown(*panel) == counted(counter) > 0)


def test_each_error_shows_once_though_shadows_and_rehearsals_meet_it_again(scene):
    errors = drawn(scene, "baton-fleet/Errors in programs")
    assert {name: sum(values) for name, values in errors.items()} == {
        "node errors": NODE_ERRORS + 1,
        "unreadable ticks": UNREADABLE_TICKS,
    }


def test_the_heavy_program_is_the_slowest(scene):
    assert eventually(lambda: [*drawn(scene, "baton-fleet/Slowest cycles")][:1] == ["heavy"])


def test_each_series_that_a_rule_reads_exists(scene):
    for metric, matchers in {each for rule in RULES for each in selectors(rule["expr"])}:
        if not metric.startswith("baton_controller"):  # it needs a cluster
            assert eventually(lambda query=metric + matchers: scene.prometheus.value(f"count({query})"))


def test_the_rules_run_and_see_the_trouble_in_each_fleet(scene):
    def active():
        alerts = scene.prometheus.api("alerts")["alerts"]
        return {(alert["labels"]["alertname"], alert["labels"].get("job")) for alert in alerts}

    trouble = {
        (name, job) for name in ("BatonProgramsHalted", "BatonProcessDown") for job in ("ours", "theirs")
    }
    absences = {"BatonNotScraped", "BatonNoExecutor", "BatonNoGateway", "BatonLanesWithoutOwner"}
    assert eventually(lambda: trouble <= (now := active()) and not absences & {name for name, _ in now})
    groups = scene.prometheus.api("rules")["groups"]
    assert [rule["health"] for group in groups for rule in group["rules"]] == ["ok"] * len(RULES)
