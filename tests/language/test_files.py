"""Program files are YAML 1.2 or JSON."""

import json

import pytest

from baton.runtime.instance import Instance
from tests.language.support import at, report, source, started, values


@pytest.mark.parametrize(
    ("written", "value"),
    [
        *((word, word) for word in ("no", "on", "Off", "y", "2024-03-01", "12:30", "1_000", "0b1", "=")),
        *(("010", 10), ("0o10", 8), ("0x1F", 31), ("1e3", 1000.0), ("-.5", -0.5), ("True", True)),
        *(("'1'", "1"), ("!!str 1", "1"), ("$$5", "$5"), ("$$o", "$o"), ("US$ 5", "US$ 5")),
        ("{a: null, 1: [], no: {}}", {"a": None, "1": [], "no": {}}),
        ("[&one [1], *one]", [[1], [1]]),
        ("[[1], [2.5], 3]", [[1.0], [2.5], [3.0]]),
    ],
)
def test_a_literal(written, value):
    assert repr(values(started(f"o: {{type: output, x: {written}}}"))) == repr([value])


@pytest.mark.parametrize("style", [{}, {"indent": "\t"}, {"separators": (",", ":")}, {"ensure_ascii": False}])
def test_json(style):
    value = {"text": 'a "b" / \\ud83d\\ude00 😀 é', "number": 1e-07, "large": 1e22}
    found = report(json.dumps({"name": "a", "nodes": {"o": {"type": "output", "x": value}}}, **style))
    instance = Instance(found.programs[0])
    instance.start(at(0))
    assert values(instance) == [value]


def test_several_programs_with_directives_and_empty_documents():
    first, second = (source("o: {type: output, x: 1}", name=name) for name in "ab")
    found = report(f"%YAML 1.2\n---\n{first}---\n# nothing here\n---\n{second}...\n")
    assert ([each.program.name for each in found.programs], found.faults) == (["a", "b"], [])


@pytest.mark.parametrize(
    ("content", "fault"),
    [
        ("```yaml\nname: a\n```\n", "p.yaml:1:1: this line is Markdown; remove it"),
        ('// mine\n{\n  "name": "a"\n}', "p.yaml:1:1: a comment starts with #, not //"),
        ("name:\xa0a\nnodes: {}", "p.yaml:1:6: this is a no-break space; type a plain one"),
    ],
)
def test_what_pasting_leaves_behind_is_named(content, fault):
    assert report(content).faults[-1] == fault
