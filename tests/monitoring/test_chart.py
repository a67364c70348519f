"""The chart ships the rules and dashboards as they are, for its own fleet."""

import json
import subprocess

import pytest

from tests.chart.helm import CHART, RefusedError, container, pods, render, selected
from tests.monitoring.shipped import ALERTS, DASHBOARD_FILES, RULES, selectors
from tests.support import needs_program

pytestmark = needs_program("helm")

MONITOR, RULE = ("PodMonitor", "baton-metrics"), ("PrometheusRule", "baton-rules")


def rules_of(objects):
    return [rule for group in objects[RULE]["spec"]["groups"] for rule in group["rules"]]


@pytest.fixture(scope="module")
def objects(tmp_path_factory):
    """From the packaged chart, which must hold the files too."""
    folder = tmp_path_factory.mktemp("package")
    subprocess.run(["helm", "package", CHART, "--destination", folder], check=True, capture_output=True)
    everything = {part: {"enabled": True} for part in ("podMonitor", "rules", "dashboards")}
    return render("baton", *folder.iterdir(), monitoring=everything | {"labels": {"release": "stack"}})


def test_by_default_the_chart_needs_no_operator():
    assert [name for name, each in render().items() if "monitoring" in each["apiVersion"]] == []


def test_the_pod_monitor_reaches_each_of_batons_roles_and_nothing_else(objects):
    monitor, policy = objects[MONITOR]["spec"], objects["NetworkPolicy", "baton-fleet"]["spec"]
    (among,), (endpoint,) = monitor["selector"]["matchExpressions"], monitor["podMetricsEndpoints"]
    choices = [monitor["selector"]["matchLabels"] | {among["key"]: value} for value in among["values"]]
    roles = {role for labels in choices for role in selected(labels, objects)}
    assert roles == {"executor", "gateway", "controller"}
    assert roles <= selected(policy["podSelector"]["matchLabels"], objects)
    for role in roles:
        ports = {port["name"]: port["containerPort"] for port in container(pods(objects)[role])["ports"]}
        assert {"port": ports[endpoint["port"]]} in policy["ingress"][0]["ports"]


def test_the_rules_read_only_what_the_pod_monitor_scrapes(objects):
    (endpoint,) = objects[MONITOR]["spec"]["podMetricsEndpoints"]
    (job,) = [each["replacement"] for each in endpoint["relabelings"] if each["targetLabel"] == "job"]
    fleet = f'namespace="prod", job="{job}"'
    assert rules_of(objects) == [rule | {"expr": rule["expr"].replace('job!=""', fleet)} for rule in RULES]
    assert all(fleet in matchers for rule in rules_of(objects) for _, matchers in selectors(rule["expr"]))


@needs_program("promtool")
def test_promtool_passes_the_rendered_rules(objects, tmp_path):
    (file := tmp_path / "rules.yaml").write_text(json.dumps(objects[RULE]["spec"]))
    result = subprocess.run(["promtool", "check", "rules", file], capture_output=True, text=True)
    assert f"SUCCESS: {len(RULES)} rules found" in result.stdout, result.stderr


def test_the_dashboards_arrive_unchanged_and_each_object_has_its_labels(objects):
    dashboards = objects["ConfigMap", "baton-dashboards"]
    assert dashboards["data"] == DASHBOARD_FILES
    assert dashboards["metadata"]["labels"]["grafana_dashboard"] == "1"
    assert {objects[name]["metadata"]["labels"]["release"] for name in (MONITOR, RULE)} == {"stack"}


def test_alerts_can_be_left_out_and_can_link_to_the_runbook():
    url = "https://wiki.example/runbook"
    objects = render(monitoring={"rules": {"enabled": True, "disabled": ALERTS[:2], "runbookUrl": url}})
    links = {
        rule["alert"]: rule["annotations"]["runbook_url"] for rule in rules_of(objects) if "alert" in rule
    }
    assert links == {alert: f"{url}#{alert.lower()}" for alert in ALERTS[2:]}


def test_a_misspelt_alert_is_refused():
    with pytest.raises(RefusedError, match="there is no alert named BatonNoExecutors"):
        render(monitoring={"rules": {"enabled": True, "disabled": ["BatonNoExecutors"]}})
