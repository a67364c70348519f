"""The language's manual and the examples are true."""

import re
import subprocess
import sys

import pytest

from baton.graph.times import HOUR, format_time
from baton.nodes import LIBRARY
from baton.runtime.instance import Instance
from tests.language.support import at, drain, report, tick
from tests.support import ROOT

FUNCTIONS, STREAMS = ((ROOT / "docs" / page).read_text() for page in ("functions.md", "streams.md"))
LANGUAGE = (ROOT / "docs" / "language.md").read_text()
PROGRAMS = {path.name: path.read_text() for path in sorted((ROOT / "examples").glob("*.yaml"))}
PROGRAMS |= {
    text.split()[1]: text
    for text in re.findall(r"```yaml\n(.*?)```", LANGUAGE + FUNCTIONS + STREAMS, re.DOTALL)
}


def test_the_node_reference_is_current():
    written = subprocess.check_output([sys.executable, ROOT / "ops" / "node_reference.py"])
    current = (ROOT / "docs" / "nodes.md").read_bytes()
    assert current == written, "run: python ops/node_reference.py > docs/nodes.md"


def test_every_function_is_documented():
    assert [
        name for name in LIBRARY.operators if name.endswith("()") and name[:-1] not in LANGUAGE + FUNCTIONS
    ] == []


@pytest.mark.parametrize("name", PROGRAMS)
def test_a_program_passes_its_check(name):
    found = report(PROGRAMS[name])
    assert (found.faults, found.warnings) == ([], [])


def example(name):
    instance = Instance(report(PROGRAMS[name]).programs[0])
    instance.start(at(0))
    return instance


def test_overheating():
    instance = example("overheating.yaml")
    for minute in range(0, 100, 5):
        tick(instance, minute * 60, temperature=95.0 if minute < 30 else 88.0 if minute < 90 else 80.0)
    instance.advance(at(0) + 2 * HOUR)
    assert [(second / 60, value) for second, _, value in drain(instance)] == [
        (10, {"level": "warn", "message": "The press is at 95.0 °C"}),
        (70, {"level": "warn", "message": "The press is at 88.0 °C"}),
        (90, {"level": "ok", "message": "The press is at 80.0 °C"}),
        (110, "warn"),
    ]


def test_thermostat():
    instance = example("thermostat.yaml")
    for second, room in enumerate([19.0, 20.2, 20.6, 19.8]):
        tick(instance, second, room=room)
    tick(instance, 4, target=22.0)
    tick(instance, 5, room=19.8)
    assert drain(instance) == [(0, "heater", True), (2, "heater", False), (5, "heater", True)]


def test_daily_energy():
    instance = example("daily-energy.yaml")
    for hour in range(1, 50):
        tick(instance, hour * 3600, meter=hour * 0.5)
    instance.advance(at(0) + 100 * HOUR)
    assert [(format_time(at(second)), value) for second, _, value in drain(instance)] == [
        ("2024-03-02T23:00:00Z", {"kwh": 12, "reading": 23.5}),
        ("2024-03-03T23:00:00Z", {"kwh": 1, "reading": 24.5}),
    ]
