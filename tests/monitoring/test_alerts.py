"""Each alert keeps to one fleet, and has its tests and its entry in the runbook."""

import re
import subprocess

import pytest
import yaml

from tests.monitoring.shipped import ALERTS, RULES, RULES_FILE, selectors
from tests.support import ROOT, needs_program

CASES_FILE = ROOT / "ops" / "alerts_test.yaml"


@needs_program("promtool")
@pytest.mark.parametrize(
    "arguments", [("check", "rules", RULES_FILE), ("test", "rules", CASES_FILE)], ids=["check", "test"]
)
def test_promtool_passes_the_rules(arguments):
    result = subprocess.run(["promtool", *arguments], capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr


def test_each_alert_has_a_case_that_fires_and_one_that_does_not():
    cases = [
        case for test in yaml.safe_load(CASES_FILE.read_text())["tests"] for case in test["alert_rule_test"]
    ]
    found = {(case["alertname"], bool(case["exp_alerts"])) for case in cases}
    assert found == {(alert, fires) for alert in ALERTS for fires in (True, False)}


def test_the_runbook_has_an_entry_for_each_alert_with_its_severity():
    entries = re.findall(r"^### (\w+)\n\n\*\*(\w+)\.\*\*", (ROOT / "docs" / "runbook.md").read_text(), re.M)
    assert entries == [
        (rule["alert"], rule["labels"]["severity"].title()) for rule in RULES if "alert" in rule
    ]


@pytest.mark.parametrize("rule", RULES, ids=lambda rule: rule.get("alert") or rule["record"])
def test_a_rule_keeps_fleets_apart(rule):
    expression = rule["expr"]
    assert {matchers[:8] for _, matchers in selectors(expression)} == {'{job!=""'}
    assert not re.search(r"\b(sum|min|max|avg|count|group) ?\(", expression)
    assert all(kept.startswith("namespace, job") for kept in re.findall(r"\b(?:by|on) \((.*?)\)", expression))
