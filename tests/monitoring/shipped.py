"""The rules and dashboards that Baton ships, as data."""

import json
import re

import yaml

from tests.support import ROOT

RULES_FILE = ROOT / "ops" / "alerts.yaml"
RULES = [rule for group in yaml.safe_load(RULES_FILE.read_text())["groups"] for rule in group["rules"]]
ALERTS = [rule["alert"] for rule in RULES if "alert" in rule]

DASHBOARD_FILES = {path.name: path.read_text() for path in sorted((ROOT / "ops" / "grafana").iterdir())}
DASHBOARDS = {board["uid"]: board for board in map(json.loads, DASHBOARD_FILES.values())}
PANELS = {
    f"{uid}/{panel['title']}": panel
    for uid, board in DASHBOARDS.items()
    for panel in board["panels"]
    if panel["type"] != "row"
}


def selectors(expression):
    """Each metric that it names, with the matchers that follow the name."""
    return re.findall(r"\b((?!baton_release)(?:baton[_:]|process_)[\w:]+|up\b)(\{.*?\})?", expression)
