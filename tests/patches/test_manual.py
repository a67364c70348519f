"""The page on patches and the example are true."""

import json
import re

import pytest

from baton.compiler.files import compile_files
from tests.language.support import drain, tick
from tests.patches.support import started
from tests.support import ROOT, baton

PAGE = (ROOT / "docs" / "patches.md").read_text()
PROGRAMS = {text.split()[1]: text for text in re.findall(r"```yaml\n(.*?)```", PAGE, re.DOTALL)}


@pytest.mark.parametrize("name", PROGRAMS)
def test_a_program_passes_its_check(name):
    found = compile_files([(name, PROGRAMS[name].encode())])
    assert (found.faults, found.warnings) == ([], [])


def test_the_smooth_position():
    instance = started(compile_files([("p", PROGRAMS["smooth-position"].encode())]).programs[0])
    tick(instance, 1, x=0.0, y=8.0)
    tick(instance, 2, x=4.0, y=0.0)
    assert [value for _, _, value in drain(instance)] == [{"x": 0, "y": 8}, {"x": 1, "y": 6}]


def test_the_cold_rooms(tmp_path, cache):
    readings = {0: 5, 5: 9, 10: 9.5, 15: 7.8, 20: 6, 50: 6}
    rows = [f"2024-03-01T00:{minute:02}:00Z,{value}" for minute, value in readings.items()]
    (tmp_path / "t.csv").write_text("\n".join(["time,value", *rows]))
    rooms, place = (
        ROOT / "examples/cold-rooms/rooms.yaml",
        {"cwd": tmp_path, "env": {"BATON_CACHE": str(cache)}},
    )
    chosen = ["--set", "site=harbour", "--program", "cold-harbour-vaccines"]
    result = baton("run", rooms, *chosen, "--input", "harbour.vaccines.temperature=t.csv", **place)
    assert (result.returncode, result.stderr) == (0, "")
    lines = [json.loads(line) for line in result.stdout.splitlines()]
    assert [(line["time"][14:16], line["value"]["range"], line["value"]["sensor"]) for line in lines] == [
        ("10", "crit", "ok"),
        ("20", "ok", "ok"),
        ("35", "ok", "warn"),
        ("50", "ok", "ok"),
    ]
    assert lines[0]["value"]["text"] == "vaccines at harbour is at 9.5, and should be from 2 to 8"
    assert (
        baton("check", rooms, rooms.with_name("alarms.yaml"), **place).stdout
        == "3 programs and 1 library are fine\n"
    )
