"""A fault names the use of a patch, and then the place inside it."""

import copy
import json
import random

import pytest

from baton.compiler import compile_program
from baton.compiler.files import compile_files
from baton.graph.faults import ProgramError
from baton.graph.files import read_documents
from tests.patches.support import VECTORS, file, refused, report


def test_a_mismatch_deep_inside():
    refused(
        """
        name: t
        patches:
          inner: {inputs: [x], nodes: {e: {type: expr, expr: "1 + ③x * 2"}}, outputs: {value: $e}}
          outer: {inputs: [x], nodes: {②i: {type: inner, x: $x}}, outputs: {value: $i}}
        nodes:
          fine: {type: outer, x: 1}
          ①wrong: {type: outer, x: word}
        """,
        "①: '*' cannot take text and an int; …; in the patch 'outer' at ②; in the patch 'inner' at ③",
    )


def test_a_mismatch_inside_a_called_patch():
    refused(
        """
        name: t
        patches:
          half: {inputs: [x], nodes: {e: {type: expr, expr: "②x / 2"}}, outputs: {value: $e}}
        nodes:
          e: {type: expr, expr: "1 + ①half(true)"}
          ③l: {type: lerp, a: true, b: 1, t: 1}
        """,
        "①: '/' cannot take a bool and an int; …; in the patch 'half' at ②",
        "③: '*' cannot take a bool and an int; …; in the built-in patch 'lerp'",
    )


WINDOW = """
name: t
patches:
  window:
    inputs: {⑦x: number, n: {default: 3}, ⑨over: {type: duration, default: null}}
    nodes: {w: {type: rolling, x: $x, n: ⑧$n, over: $over}}
    outputs: {mean: $w.mean}
nodes:
  x: {type: feed, subject: x}
"""


@pytest.mark.parametrize(
    ("node", "fault"),
    [
        ("w: {type: window, x: ①word}", "the input 'x' of 'window' is a number, not text; declared at ⑦"),
        (
            "w: {type: window, x: ①[$x]}",
            "the input 'x' of 'window' is a number, not a spread of number; declared at ⑦",
        ),
        ("①w: {type: window, x: $x, n: 0}", "'n' cannot be 0: …; in the patch 'window' at ⑧"),
        (
            "①w: {type: window, x: $x, n: $x}",
            "'n' cannot be a wire: … a literal or a parameter; in the patch 'window' at ⑧",
        ),
        (
            "w: {type: window, x: $x, over: ①soon}",
            "the input 'over' of 'window' is a duration, but …; declared at ⑨",
        ),
        ("①w: {type: window}", "the window node 'w' needs 'x'"),
        ("w: {type: window, x: 1, ①ovre: 1s}", "the window node 'w' has no key 'ovre'; did you mean 'over'?"),
        ("w: {type: ①windw}", "there is no node type 'windw'; did you mean 'window'?"),
        ("w: {type: window, x: ①$xx}", "there is no node 'xx'; did you mean 'x'?"),
        (
            "w: {type: window, x: 1}\n  h: {type: hold, x: ①$w}",
            "the window node 'w' has no port 'value'; it has mean",
        ),
    ],
)
def test_a_wrong_use(node, fault):
    refused(file(WINDOW) + f"  {node}\n", f"①: {fault}")


@pytest.mark.parametrize(
    ("patch", "fault"),
    [
        ("p: ①5", "a patch is a map with inputs, nodes and outputs"),
        ("①My: {outputs: {value: 1}}", "a patch's name is …; did you mean 'my'?"),
        ("①p: {inputs: [a]}", "the patch 'p' needs nodes or outputs"),
        ("p: {①input: [a], outputs: {value: 1}}", "the patch 'p' has no key 'input'; did you mean 'inputs'?"),
        ("p: {inputs: [a, ①a], outputs: {value: 1}}", "the input 'a' is repeated"),
        ("p: {inputs: [①type], outputs: {value: 1}}", "every node has the key 'type'; rename this input"),
        ("p: {inputs: {a: ①numbr}, outputs: {value: 1}}", "there is no type 'numbr'; did you mean 'number'?"),
        (
            "p: {inputs: {a: ①5}, outputs: {value: 1}}",
            "a type is …; write a default as {type: number, default: 5}",
        ),
        ("p: {inputs: {a: {type: int, ①defualt: 5}}, outputs: {value: 1}}", "…did you mean 'default'?"),
        ("p: {inputs: [a], nodes: {①a: {type: hold, x: 1}}}", "'a' is both an input and a node here"),
        ("p: {outputs: {value: ①$x}}", "there is no node or input 'x'"),
        (
            "p: {inputs: [n], nodes: {w: {type: rolling, x: 1, n: $n, ①m: 1}}}",
            "the rolling node 'w' has no key 'm'…",
        ),
        ("①'+': {inputs: [a, b], outputs: {value: 1}}", "the operator '+' needs … declared as a struct"),
    ],
)
def test_a_patch_is_checked_even_if_it_is_not_used(patch, fault):
    refused(f"name: t\npatches:\n  {patch}\nnodes: {{x: {{type: output, x: 1}}}}", f"①: {fault}")


def test_a_type_cannot_hold_itself():
    refused(
        "name: t\ntypes: {a: [b], b: {next: ①a}}\nnodes: {x: {type: output, x: 1}}",
        "①: the type 'a' cannot hold itself",
    )


def test_an_input_that_is_passed_on_makes_no_endless_wire():
    text = "name: t\npatches: {same: {inputs: [x], outputs: {value: $x}}}\nnodes: {①s: {type: same, x: $s}}"
    refused(text, "①: these nodes form a loop: …")


def chain(depth, width, node):
    patches = {"p0": {"inputs": ["x"], "outputs": {"value": "$x"}}}
    for level in range(1, depth + 1):
        nodes = {f"n{k}": node(f"p{level - 1}") for k in range(width)}
        patches[f"p{level}"] = {"inputs": ["x"], "nodes": nodes, "outputs": {"value": "$n0"}}
    return {
        "name": "a",
        "patches": patches,
        "nodes": {"top": node(f"p{depth}"), "x": {"type": "constant", "value": 1}},
    }


@pytest.mark.parametrize(
    ("definition", "cause"),
    [
        (chain(30, 2, lambda inner: {"type": inner, "x": "$x"}), "more than 10,000 nodes"),
        (chain(40, 1, lambda inner: {"type": inner, "x": "$x"}), "patches nest at most 32 deep"),
        (chain(30, 1, lambda inner: {"type": inner, "x": [1, "$x", "$x"]}), "spreads would hold"),
        (chain(11, 2, lambda inner: {"type": inner, "x": "a" * 30_000}), "more than 16 MiB"),
        (chain(2, 1, lambda inner: {"type": "p2", "x": 1}), "a patch cannot use itself: p2 -> p2"),
        (chain(2, 1, lambda inner: {"type": "expr", "expr": "p2(x)"}), "a patch cannot use itself: p2 -> p2"),
        (chain(12, 5, lambda inner: {"type": "expr", "expr": f"{inner}(x)"}), "more than 50,000 operators"),
        (chain(20, 1, lambda inner: {"type": "expr", "expr": f"{inner}(x)"}), "more than 16 deep"),
    ],
)
def test_recursion_and_explosions_are_refused(definition, cause):
    with pytest.raises(ProgramError, match=cause):
        compile_program(definition)


SOUND = file(
    "name: t-${site}\n",
    VECTORS,
    """
    params:
      site: {type: text, default: a}
      n: {type: int, default: 2}
      at: {type: vec, default: {x: 1, y: 2}}
    instances: [{site: b}, {n: 3}]
    nodes:
      x: {type: feed, subject: $site.x}
      w: {type: rolling, x: $x, n: $n}
      v: {type: lerp, a: $at, b: {x: $w.mean, y: 1}, t: 0.5}
      u: {type: one, like: $v}
      e: {type: expr, expr: "[(v - u).x, clamp(x)][:n]"}
      o: {type: output, x: $e}
    """,
)
JUNK = [
    None,
    5,
    1e999,
    2**70,
    "",
    "$n",
    "$at.x",
    "${n}",
    "vec",
    "one",
    "+",
    "any",
    [],
    {},
    [[]],
    {"type": "one"},
    {"from": 1},
]


def test_a_damaged_program_has_faults_and_never_crashes_the_check():
    assert report(SOUND).faults == []
    (document,) = read_documents(SOUND.encode(), "")
    rng, paths, refusals = random.Random(1), [path for path in document.positions.values if path], 0
    for _ in range(200):
        data = owner = copy.deepcopy(document.data)
        *way, last = rng.choice(paths)
        for key in way:
            owner = owner[key]
        owner[last] = rng.choice(JUNK)
        if isinstance(owner, dict) and rng.random() < 0.3:
            owner[str(rng.choice(JUNK))] = owner.pop(last)
        refusals += bool(compile_files([("p", json.dumps(data).encode())]).faults)
    assert refusals > 150


def test_a_fault_inside_a_body():
    refused(
        """
        name: t
        patches:
          half: {inputs: [x], nodes: {e: {type: expr, expr: "②x / 2"}}, outputs: {value: $e}}
          count: {inputs: [n], nodes: {w: {type: rolling, x: 1, n: ④$n}}, outputs: {n: $w.sum, while: false}}
        nodes:
          ①m: {type: map, patch: half, x: [true]}
          ③l: {type: loop, patch: count, n: 2, limit: 5}
          typo: {type: map, patch: ⑤hafl}
        """,
        "①: '/' cannot take a bool and an int; …; in the patch 'half' at ②",
        "③: 'n' cannot be a wire: …; in the patch 'count' at ④",
        "⑤: there is no patch 'hafl'; did you mean 'half'?",
    )


def test_a_misspelt_call_suggests_a_patch():
    refused(
        """
        patches: {double: {inputs: [x], outputs: {value: $x}}}
        ---
        name: p
        nodes:
          a: {type: expr, expr: "①doubel(1)"}
          b: {type: expr, expr: "②clmap(1)"}
        """,
        "①: there is no function 'doubel'; did you mean 'double'?",
        "②: there is no function 'clmap'; did you mean 'clamp'?",
    )


def test_a_text_node_takes_a_parameter_without_a_dollar():
    text = """
    name: p
    params: {site: {type: text, default: a}, cost: {type: int, default: 5}}
    nodes: {t: {type: text, text: "${cost} ${site:s} ①${site}"}}
    """
    refused(text, "①: a text node fills in {site}, without $; for a $ before it, write ${site:s}")


@pytest.mark.parametrize("is_template", [True, False])
def test_many_programs_of_a_large_patch_are_refused(is_template, monkeypatch):
    monkeypatch.setattr("baton.compiler.files.INLINED_BYTES", 2**20)
    patches = {"p": {"nodes": {"t": {"type": "constant", "value": "x" * 1_000}}}}
    patches["ten"] = {"nodes": {f"n{k}": {"type": "p"} for k in range(10)}}
    nodes = {f"n{k}": {"type": "ten"} for k in range(10)}
    instances = [{"i": i} for i in range(20)]
    programs = [{"name": f"p{i}", "nodes": nodes} for i in range(20)]
    if is_template:
        programs = [{"name": "p${i}", "params": {"i": "int"}, "instances": instances, "nodes": nodes}]
    found = report("\n---\n".join(map(json.dumps, [{"patches": patches}, *programs])))
    assert [fault.split(": ")[1] for fault in found.faults] == [
        "with its patches written out, the file is larger than 1 MiB; split it"
    ]
    assert len(found.programs) <= (1 if is_template else 11)


def test_a_file_holds_only_so_many_libraries():
    assert report("types: {}\n---\n" * 300).faults == ["p.yaml:401:1: there are at most 200 libraries"]
