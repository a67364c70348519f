"""The chart ships the rules and dashboards as they are, for its own fleet."""

import json
import subprocess

import pytest
import yaml

from tests.monitoring.shipped import ALERTS, DASHBOARD_FILES, RULES, selectors
from tests.support import ROOT, needs_program

pytestmark = needs_program("helm")

CHART = ROOT / "charts" / "baton"
ALL_ON = {"podMonitor": {"enabled": True}, "rules": {"enabled": True}, "dashboards": {"enabled": True}}


def helm_template(chart=CHART, **monitoring):
    command = ["helm", "template", "blue", chart, "--namespace=prod", "--values=-"]
    return subprocess.run(
        command, input=json.dumps({"monitoring": monitoring}), capture_output=True, text=True
    )


def render(chart=CHART, **monitoring):
    result = helm_template(chart, **monitoring)
    assert (result.returncode, result.stderr) == (0, "")
    return [each for each in yaml.safe_load_all(result.stdout) if each]


def named(objects, name):
    (found,) = [each for each in objects if each["metadata"]["name"] == f"blue-baton-{name}"]
    return found


def rules_of(objects):
    return [rule for group in named(objects, "rules")["spec"]["groups"] for rule in group["rules"]]


@pytest.fixture(scope="module")
def objects(tmp_path_factory):
    """From the packaged chart, which must hold the files too."""
    folder = tmp_path_factory.mktemp("package")
    subprocess.run(["helm", "package", CHART, "--destination", folder], check=True, capture_output=True)
    return render(*folder.iterdir(), **ALL_ON, labels={"release": "stack"})


def test_by_default_the_chart_needs_no_operator():
    assert [each["kind"] for each in render() if "monitoring" in each["apiVersion"]] == []


def test_the_pod_monitor_reaches_each_of_batons_roles_and_nothing_else(objects):
    monitor = named(objects, "metrics")["spec"]
    (roles,), (endpoint,) = monitor["selector"]["matchExpressions"], monitor["podMetricsEndpoints"]
    policy = named(objects, "fleet")["spec"]
    workloads = [each for each in objects if each["kind"] in ("Deployment", "StatefulSet")]
    assert {each["kind"] for each in workloads} == {"Deployment", "StatefulSet"}
    for workload in workloads:
        pod = workload["spec"]["template"]
        labels = pod["metadata"]["labels"]
        assert monitor["selector"]["matchLabels"].items() <= labels.items()
        assert (labels[roles["key"]] in roles["values"]) == (workload["kind"] == "Deployment")
        if workload["kind"] == "Deployment":
            ports = {port["name"]: port["containerPort"] for port in pod["spec"]["containers"][0]["ports"]}
            assert policy["podSelector"]["matchLabels"].items() <= labels.items()
            assert {"port": ports[endpoint["port"]]} in policy["ingress"][0]["ports"]


def test_the_rules_read_only_what_the_pod_monitor_scrapes(objects):
    (endpoint,) = named(objects, "metrics")["spec"]["podMetricsEndpoints"]
    (job,) = [each["replacement"] for each in endpoint["relabelings"] if each["targetLabel"] == "job"]
    fleet = f'namespace="prod", job="{job}"'
    assert rules_of(objects) == [rule | {"expr": rule["expr"].replace('job!=""', fleet)} for rule in RULES]
    assert all(fleet in matchers for rule in rules_of(objects) for _, matchers in selectors(rule["expr"]))


@needs_program("promtool")
def test_promtool_passes_the_rendered_rules(objects, tmp_path):
    (file := tmp_path / "rules.yaml").write_text(json.dumps(named(objects, "rules")["spec"]))
    result = subprocess.run(["promtool", "check", "rules", file], capture_output=True, text=True)
    assert f"SUCCESS: {len(RULES)} rules found" in result.stdout, result.stderr


def test_the_dashboards_arrive_unchanged_and_each_object_has_its_labels(objects):
    dashboards = named(objects, "dashboards")
    assert dashboards["data"] == DASHBOARD_FILES
    assert dashboards["metadata"]["labels"]["grafana_dashboard"] == "1"
    assert [named(objects, name)["metadata"]["labels"]["release"] for name in ("metrics", "rules")] == [
        "stack"
    ] * 2


def test_alerts_can_be_left_out_and_can_link_to_the_runbook():
    url = "https://wiki.example/runbook"
    rules = rules_of(render(rules={"enabled": True, "disabled": ALERTS[:2], "runbookUrl": url}))
    links = {rule["alert"]: rule["annotations"]["runbook_url"] for rule in rules if "alert" in rule}
    assert links == {alert: f"{url}#{alert.lower()}" for alert in ALERTS[2:]}


def test_a_misspelt_alert_is_refused():
    result = helm_template(rules={"enabled": True, "disabled": ["BatonNoExecutors"]})
    assert result.returncode
    assert "there is no alert named BatonNoExecutors" in result.stderr
