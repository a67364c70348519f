"""The types at a use choose among a patch's overloads."""

import pytest

from baton.compiler import compile_program
from tests.patches.support import file, outputs, program, refused, value_of

KIND = """
patches:
  kind:
    - {inputs: {x: any}, outputs: {value: any}}
    - {inputs: {x: number}, outputs: {value: number}}
    - {inputs: {x: int}, outputs: {value: int}}
    - {inputs: {x: [number]}, outputs: {value: numbers}}
    - {inputs: {x: [any]}, outputs: {value: spread}}
    - {inputs: {x: json}, outputs: {value: json}}
    - {inputs: {x: {a: any}}, outputs: {value: struct}}
    - {inputs: {x: text, y: text}, outputs: {value: texts}}
"""


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        ("1", "int"),
        ("1.5", "number"),
        ("[1]", "numbers"),
        ('["a"]', "spread"),
        ("true", "any"),
        ('{"a": 1}', "struct"),
    ],
)
def test_the_narrowest_is_chosen_for_a_node_and_for_a_call(given, expected):
    assert (
        value_of(f"[k, kind({given})]", KIND, f"nodes:\n  k: {{type: kind, x: {given}}}\n") == [expected] * 2
    )


def test_an_overload_with_state_uses_another():
    compiled = program("""
    patches:
      smooth:
        - inputs: {x: number, n: int}
          nodes: {w: {type: rolling, x: $x, n: $n, partial: true}}
          outputs: {value: $w.mean}
        - inputs: {x: {a: number, b: number}, n: int}
          nodes: {a: {type: smooth, x: $x.a, n: $n}, b: {type: smooth, x: $x.b, n: $n}}
          outputs: {value: {a: $a, b: $b}}
    nodes:
      x: {type: feed, subject: x}
      again: {type: smooth, x: $both.a, n: 2}
      both: {type: smooth, x: {a: $x, b: 1}, n: 2}
      o: {type: output, x: {both: $both, again: $again}}
    """)
    assert outputs(compiled, 2.0, 6.0)[-1] == {"both": {"a": 4, "b": 1}, "again": 3}


@pytest.mark.parametrize(("of", "expected"), [("int", "int"), ("number", "number")])
@pytest.mark.parametrize("initial", [", initial: 0", ""])
def test_a_type_that_widens_around_a_loop_changes_the_choice(of, expected, initial):
    compiled = program(f"""
    patches:
      pass:
        - {{inputs: {{x: int}}, outputs: {{value: $x, kind: int}}}}
        - {{inputs: {{x: number}}, outputs: {{value: $x, kind: number}}}}
    nodes:
      x: {{type: feed, subject: x, of: {of}}}
      before: {{type: delay, x: $sum{initial}}}
      passed: {{type: pass, x: $before}}
      some: {{type: default, x: $passed, else: 0}}
      sum: {{type: add, a: $some, b: $x}}
      o: {{type: output, x: {{kind: $passed.kind, sum: $sum}}}}
    """)
    assert outputs(compiled, 1, 2)[-1] == {"kind": expected, "sum": 3}


def test_a_long_chain_of_overloaded_uses():
    step = {"nodes": {"next": {"type": "add", "a": "$x", "b": 1}}, "outputs": {"value": "$next"}}
    nodes = {f"n{k}": {"type": "step", "x": f"$n{k - 1}" if k else "$x"} for k in range(400)}
    nodes |= {"x": {"type": "feed", "subject": "x"}, "o": {"type": "output", "x": "$n399"}}
    patches = {"step": [step | {"inputs": {"x": of}} for of in ("int", "number")]}
    assert outputs(compile_program({"name": "a", "patches": patches, "nodes": nodes}), 0.5) == [400.5]


def test_port_names_alone_tell_no_overloads_apart():
    refused(
        """
        name: t
        patches:
          area:
            - ②{inputs: {radius: number}, outputs: {value: 1}}
            - ①{inputs: {side: number}, outputs: {value: 2}}
        nodes: {a: {type: area, side: 1}}
        """,
        "①: 'area' is defined twice for the same types, …; defined at ②",
    )


PAIR = """
name: t
patches:
  pair:
    - {inputs: {a: int, b: number}, outputs: {value: 1}}
    - {inputs: {a: number, b: int}, outputs: {value: 2}}
nodes:
"""


@pytest.mark.parametrize(
    ("node", "fault"),
    [
        (
            "①p: {type: pair, a: 1, b: 1}",
            "for an int as 'a' and an int as 'b', 'pair' could be each of (a: int, …",
        ),
        (
            "①p: {type: pair, a: x, b: 1}",
            "'pair' cannot take text as 'a' and an int as 'b'; it takes (a: int, …",
        ),
        ("①p: {type: pair, a: 1}", "the pair node 'p' takes (a: int, b: number) or (a: number, b: int)"),
        ("p: {type: expr, expr: '①pair(1, 1)'}", "for an int and an int, 'pair()' could be each of …"),
        ("p: {type: expr, expr: '①pair(1)'}", "pair() takes (a: int, b: number), not 1 argument(s)"),
        (
            "p: {type: expr, expr: '①deadband(1, 1)'}",
            "the patch 'deadband' has state, so it is no function; …",
        ),
        ("e: {type: expr, expr: '①1 + true'}\n  p: {type: pair, a: $e, b: $e}", "'+' cannot take …"),
    ],
)
def test_a_use_that_no_one_overload_fits(node, fault):
    refused(file(PAIR) + f"  {node}\n", f"①: {fault}")
