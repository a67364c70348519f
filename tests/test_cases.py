"""Each folder of tests/cases, run with the command in its program's heading."""

import json
import re
import shlex
from collections import defaultdict

import pytest

from tests.support import ROOT, baton

CASES = sorted(path.parent for path in (ROOT / "tests" / "cases").glob("*/program.yaml"))


def by_output(lines):
    outputs = defaultdict(list)
    for line in map(json.loads, lines.splitlines()):
        outputs[line["output"]].append(line)
    return outputs


def same(got, wanted):
    """Floats agree to 1e-9. All else is exact, so that a large int cannot lose its last digits."""
    if isinstance(wanted, list):
        return isinstance(got, list) and len(got) == len(wanted) and all(map(same, got, wanted))
    if isinstance(wanted, dict):
        return got.keys() == wanted.keys() and all(same(got[key], wanted[key]) for key in wanted)
    if isinstance(wanted, float):
        return got == pytest.approx(wanted, rel=1e-9, abs=0)
    return got == wanted and isinstance(got, bool) == isinstance(wanted, bool)


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.name)
def test_case(case):
    command = re.search(r"^# baton (run .*)$", (case / "program.yaml").read_text(), re.MULTILINE)[1]
    result = baton(*shlex.split(command), cwd=case)
    assert result.returncode == 0, result.stderr

    got, expected = by_output(result.stdout), by_output((case / "expected.jsonl").read_text())
    assert {name: len(lines) for name, lines in got.items()} == {
        name: len(lines) for name, lines in expected.items()
    }
    for name, lines in expected.items():
        for line, wanted in zip(got[name], lines, strict=True):
            assert same({key: line[key] for key in wanted}, wanted), f"{line} is not {wanted}"
