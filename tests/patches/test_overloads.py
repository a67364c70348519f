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


INSIDE = KIND + "  generic: {inputs: {x: any}, nodes: {k: {type: kind, x: $x}}, outputs: {value: $k}}\n"


@pytest.mark.parametrize("patch", ["kind", "generic"])
@pytest.mark.parametrize(
    ("keys", "expected"),
    [
        ("x: [1, 2]", ["int", "int"]),
        ("x: [$x]", ["number"]),
        ("x: [true]", ["any"]),
        ("x: [[$x]]", ["numbers"]),
        ("x: [$x], key: a", ["numbers"]),
        ("x: [$x], key: [a]", ["number"]),
        ("x: $inner", ["any"]),
    ],
)
def test_a_map_chooses_by_what_each_instance_gets(patch, keys, expected):
    nodes = f"""
    nodes:
      x: {{type: feed, subject: x}}
      inner: {{type: map, patch: {patch}, x: [$x]}}
      m: {{type: map, patch: {patch}, {keys}}}
      o: {{type: output, x: {{m: $m, inner: $inner}}}}
    """
    assert outputs(program(INSIDE, nodes), 1.5)[-1] == {"m": expected, "inner": ["number"]}


HALVES = """
patches:
  half:
    - {inputs: {x: int}, nodes: {e: {type: expr, expr: "x // 2"}}, outputs: {value: $e}}
    - {inputs: {x: number}, nodes: {e: {type: expr, expr: "x / 2"}}, outputs: {value: $e}}
"""


@pytest.mark.parametrize(("items", "expected"), [("[3, 2]", [1, 0]), ("[3.0, 2]", [1.75, 0.75])])
def test_a_type_that_widens_from_round_to_round_changes_the_choice(items, expected):
    fold = """\
  fold:
    inputs: [value, item, other]
    nodes: {sum: {type: add, a: $value, b: $item}, h: {type: half, x: $sum}, again: {type: half, x: $value}}
    outputs: {value: $h, other: $again}
"""
    nodes = f"nodes:\n  r: {{type: reduce, patch: fold, value: 0, other: 0, item: {items}}}\n"
    assert value_of("[r, r.other]", HALVES + fold, nodes) == expected


@pytest.mark.parametrize(("start", "expected"), [("7", 1), ("7.0", 0.875)])
def test_a_loop_names_an_overloaded_patch(start, expected):
    patches = """
    patches:
      shrink:
        - inputs: {value: int}
          nodes: {more: {type: expr, expr: "value > 1"}, half: {type: expr, expr: "value // 2"}}
          outputs: {while: $more, value: $half}
        - inputs: {value: number, by: {type: number, default: 2}}
          nodes: {more: {type: expr, expr: "value > 1"}, half: {type: div, a: $value, b: $by}}
          outputs: {while: $more, value: $half}
    """
    nodes = f"nodes:\n  l: {{type: loop, patch: shrink, value: {start}, limit: 9}}\n"
    assert value_of("l", patches, nodes) == expected


def test_a_map_around_a_delay_is_read_for_the_widest_type():
    nodes = """
    nodes:
      x: {type: feed, subject: x}
      before: {type: delay, x: $sum, initial: [3]}
      m: {type: map, patch: half, x: $before}
      sum: {type: add, a: $m, b: $x}
      o: {type: output, x: $sum}
    """
    assert outputs(program(HALVES, nodes), 1.0, 1.0) == [[2.5], [2.25]]


def test_the_faults_of_a_map_of_overloads():
    refused(
        f"""{HALVES}name: p
nodes:
  ①a: {{type: map, patch: half, x: [true]}}
  ②b: {{type: map, patch: half}}
  c: {{type: map, patch: half, ③xx: 1}}
""",
        "①: 'half' cannot take a spread of bool as 'x'; it takes (x: int) or (x: number)",
        "②: 'half' takes (x: int) or (x: number)",
        "③: the map node 'c' has no key 'xx'; did you mean 'x'?",
    )


def test_a_called_patch_does_not_guess_an_overload():
    refused(
        HALVES
        + """\
  f: {inputs: [x], nodes: {①h: {type: half, x: $x}}, outputs: {value: $h}}
name: p
nodes: {e: {type: expr, expr: "②f(1.5)"}}
""",
        "①: 'half' is overloaded, so a called patch that uses it must declare its inputs' types; …",
        "②: the patch 'f' has a fault",
    )


def test_an_operator_that_uses_overloads_and_itself_serves_every_node():
    patches = """\
  "+":
    inputs: {a: {n: number}, b: {n: number}}
    nodes: {sum: {type: expr, expr: "clamp(a.n + b.n, 0, 9)"}, h: {type: half, x: $sum}}
    outputs: {value: {n: $h}}
nodes:
  a: {type: add, a: {n: 1}, b: {n: 2}}
"""
    assert value_of("clamp((a + a).n * 2, 0, 9)", HALVES + patches) == 3
