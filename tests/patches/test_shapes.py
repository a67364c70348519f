"""Programs share compiled code only where that cannot change a result."""

import pytest
from click.testing import CliRunner

from baton.cli.check import compile
from tests.patches.support import file, outputs, program

PROGRAM = """
types: {v: {a: number}}
params: {p: {type: number, default: 1}}
patches:
  "+": {inputs: {a: v, b: v}, nodes: {e: {type: expr, expr: "a.a + b.a + 100"}}, outputs: {value: $e}}
  inner: {inputs: [x], nodes: {e: {type: expr, expr: "x * 2 + p"}}, outputs: {value: $e}}
  outer:
    inputs: {x: number, k: {default: 3}}
    nodes: {e: {type: expr, expr: "inner(x) * k"}}
    outputs: {value: $e}
  body: {inputs: [x], nodes: {e: {type: expr, expr: "outer(x) - 5"}}, outputs: {value: $e}}
nodes:
  x: {type: feed, subject: x}
  sum: {type: add, a: {a: $x}, b: {a: 1}}
  called: {type: expr, expr: "outer(x)"}
  mapped: {type: map, patch: body, x: [$x]}
  used: {type: outer, x: $x}
  o: {type: output, x: {sum: $sum, called: $called, mapped: $mapped, used: $used}}
"""


@pytest.mark.parametrize(
    ("old", "new", "expected", "is_shared"),
    [
        ("subject: x", "subject: y", [111, 63, [58], 63], True),
        ("- 5", "- 6", [111, 63, [57], 63], True),
        ("- 5", "+ 5", [111, 63, [68], 63], False),
        ("+ 100", "+ 200", [211, 63, [58], 63], False),
        ("a.a + b.a", "a.a - b.a", [109, 63, [58], 63], False),
        ("x * 2", "x * 4", [111, 123, [118], 123], False),
        ("default: 3", "default: 4", [111, 84, [79], 84], False),
        ("default: 1", "default: 2", [111, 66, [61], 66], False),
        ("patch: body", "patch: inner", [111, 63, [21], 63], False),
    ],
)
def test_a_change_in_a_patch_body_or_operator_shows(old, new, expected, is_shared):
    first, second = program(PROGRAM), program(PROGRAM.replace(old, new))
    assert [list(outputs(each, 10.0)[0].values()) for each in (first, second)] == [
        [111, 63, [58], 63],
        expected,
    ]
    assert (first.shape is second.shape) == is_shared


def test_a_built_in_patch_is_not_taken_for_a_copy_of_it():
    """Only the copy calls the program's own `one`."""
    text = """
    patches:
      one: {inputs: [like], outputs: {value: 5}}
      copy:
        inputs: [a, b, t]
        nodes: {mix: {type: expr, expr: "a * (one(t) - t) + b * t"}}
        outputs: {value: $mix}
      f: {inputs: [x], nodes: {l: {type: FIRST, a: $x, b: 0, t: 0}}, outputs: {value: $l}}
      g: {inputs: [x], nodes: {l: {type: SECOND, a: $x, b: 0, t: 0}}, outputs: {value: $l}}
    nodes:
      x: {type: feed, subject: x}
      e: {type: expr, expr: "[f(x), g(x)]"}
      o: {type: output, x: $e}
    """
    found = [
        outputs(program(text.replace("FIRST", first).replace("SECOND", second)), 1.0)
        for first, second in [("lerp", "copy"), ("copy", "lerp")]
    ]
    assert found == [[[1, 5]], [[5, 1]]]


def test_compile_shows_the_patches_that_are_called(tmp_path):
    (tmp_path / "p.yaml").write_text(file("name: p\n", PROGRAM))
    shown = CliRunner().invoke(compile, [str(tmp_path / "p.yaml")], catch_exceptions=False).stdout
    assert "# The patch 'inner', called with (x: number)\ndef patch_inner(fault, " in shown
    assert "# The patch '+', called with (a: {a: number}, b: {a: number})\n" in shown
    assert shown.count("def patch_outer(") == 1
