"""A use of a patch does what its nodes would do if they were written out."""

import random
import re

import pytest

from baton.compiler import compile_program
from baton.graph.files import read_documents
from baton.nodes.shipped import CONTENTS, shipped_patches
from baton.runtime.edits import edited
from tests.language.support import at, drain, tick, values
from tests.patches.support import file, outputs, program, report, started

FEED = "nodes:\n  x: {type: feed, subject: x}\n"
TOTAL = """
patches:
  total:
    inputs: {x: any, from: {default: 0}}
    nodes:
      before: {type: delay, x: $sum, initial: $from}
      sum: {type: add, a: $before, b: $x}
    outputs: {value: $sum, before: $before}
"""


def with_nodes(patches, *nodes):
    return program(patches, FEED + "".join(f"  {node}\n" for node in nodes))


def test_each_use_has_its_own_state_and_types():
    compiled = with_nodes(
        TOTAL,
        "a: {type: total, x: $x}",
        "b: {type: total, x: [$x, $a], from: 100}",
        "o: {type: output, x: {a: $a, was: $a.before, b: $b}}",
    )
    assert outputs(compiled, 1.0, 2.0) == [
        {"a": 1, "was": 0, "b": [101, 101]},
        {"a": 3, "was": 1, "b": [103, 104]},
    ]


def test_inlined_patches_compile_to_the_code_of_their_nodes():
    nested = """
    patches:
      inner: {inputs: {x: number, n: int}, nodes: {w: {type: rolling, x: $x, n: $n}}, outputs: {m: $w.mean}}
      outer:
        inputs: [x]
        nodes: {i: {type: inner, x: $x, n: 3}}
        outputs: {value: {from: $i.m, type: number}}
    """
    inlined = with_nodes(nested, "u: {type: outer, x: $x}", "o: {type: output, x: $u}")
    by_hand = with_nodes("", "u__i__w: {type: rolling, x: $x, n: 3}", "o: {type: output, x: $u__i__w.mean}")
    assert list(inlined.program.nodes) == ["o", "u/i/w", "x"]
    assert re.sub(r"\s+", " ", inlined.shape.source.replace("/", "__")) == re.sub(
        r"\s+", " ", by_hand.shape.source.replace("/", "__")
    )


def test_a_patch_holds_feeds_timers_and_outputs():
    compiled = program("""
    trigger: any
    patches:
      report:
        inputs: {host: text, every: duration, limit: {type: number, default: 90}}
        nodes:
          cpu: {type: feed, subject: "hosts.${host}.cpu", passive: true}
          clock: {type: timer, every: $every}
          line: {type: text, text: "{host}: {cpu} of {limit}, each {every} s"}
          said: {type: output, x: $line, when: $clock.ticked}
    nodes:
      web: {type: report, host: web, every: 10s}
      db: {type: report, host: db, every: 15s, limit: 50}
    """)
    assert [(feed.node, feed.subject) for feed in compiled.feeds] == [
        ("db/cpu", "hosts.db.cpu"),
        ("web/cpu", "hosts.web.cpu"),
    ]
    instance = started(compiled)
    tick(instance, 1, **{"web/cpu": 7.0})
    instance.advance(at(16))
    assert drain(instance) == [
        (10, "web/said", "web: 7.0 of 90.0, each 10.0 s"),
        (15, "db/said", "db: n/a of 50.0, each 15.0 s"),
    ]


def test_an_input_with_no_value_leaves_keys_out():
    patches = """
    patches:
      window:
        inputs: {x: any, n: {default: null}, over: {type: duration, default: null}, when: {default: null}}
        nodes:
          w: {type: rolling, x: $x, n: $n, over: $over, partial: true}
          said: {type: output, x: {sum: $w.sum, n: $n}, when: $when}
    """
    assert outputs(with_nodes(patches, "w: {type: window, x: $x, n: 1}"), 1.0, 2.0)[-1] == {"sum": 2, "n": 1}
    assert outputs(with_nodes(patches, "w: {type: window, x: $x, over: 1h}"), 1.0, 2.0)[-1] == {
        "sum": 3,
        "n": None,
    }
    assert outputs(with_nodes(patches, "w: {type: window, x: $x, n: 1, when: false}"), 1.0) == []


def test_inputs_that_are_passed_on_and_loops_through_patches():
    patches = """
    patches:
      same: {inputs: [x], outputs: {value: $x, pair: [$x, $x], one: 1}}
      earlier: {inputs: [x], nodes: {d: {type: delay, x: $x, initial: 0}}, outputs: {value: $d}}
    """
    compiled = with_nodes(
        patches,
        "e: {type: earlier, x: $s}",
        "sum: {type: add, a: $e, b: $x}",
        "s: {type: same, x: $sum}",
        "o: {type: output, x: {pair: $s.pair, one: $s.one}}",
    )
    assert outputs(compiled, 1.5, 2.0) == [{"pair": [1.5, 1.5], "one": 1}, {"pair": [3.5, 3.5], "one": 1}]


def test_a_declared_type_widens_what_is_given():
    patches = """
    patches:
      count:
        inputs: {items: [any], by: number, since: time}
        nodes: {n: {type: text, text: "{items} {by} {since}"}}
        outputs: {value: {from: $n, type: [text]}}
    """
    compiled = with_nodes(
        patches, "c: {type: count, items: $x, by: 2, since: 2024-03-01}", "o: {type: output, x: $c}"
    )
    assert outputs(compiled, 5.0) == [["[5.0] 2.0 2024-03-01T00:00:00Z"]]


def test_a_patch_hides_a_built_in_type_but_not_from_shipped_patches():
    patches = """
    patches:
      hold: {inputs: [x], outputs: {value: 7}}
      lerp: {inputs: [a, b, t], outputs: {value: 8}}
      min: {inputs: [a, b], outputs: {value: 9}}
    """
    compiled = with_nodes(
        patches,
        "h: {type: hold, x: $x}",
        "s: {type: scale, x: $x, low: 0, high: 10}",
        "e: {type: expr, expr: '[h, lerp(x, 0, 0), min(x, 0), s, clamp(x), scale(x, 0, 10)]'}",
        "o: {type: output, x: $e}",
    )
    assert outputs(compiled, 5.0) == [[7, 8, 9, 0.5, 1, 0.5]]


def test_a_stage_reaches_the_nodes_inside():
    compiled = with_nodes(TOTAL, "a: {type: total, x: [$x], stage: late}", "o: {type: output, x: $a}")
    assert compiled.program.stages == dict.fromkeys(["a/before", "a/sum", "a/x"], "late")


def test_warnings_name_the_use_and_spare_unread_outputs():
    found = report(
        "name: t\n", TOTAL, FEED + "  a: {type: total, x: $x}\n  b: {type: lerp, a: $x, b: 1, t: 0}\n"
    )
    assert [each.split(": ", 2)[2].split(";")[0] for each in found.warnings] == [
        "nothing uses the node 'a'",
        "nothing uses the node 'b'",
    ]


def test_an_edit_keeps_the_state_of_unchanged_nodes_inside_and_after_a_patch():
    def version(factor, last):
        patches = f"""
        patches:
          mean:
            inputs: [x]
            nodes:
              w: {{type: rolling, x: $x, n: 3, partial: true}}
              {last}: {{type: mul, a: $w.sum, b: {factor}}}
            outputs: {{value: ${last}}}
        """
        after = "after: {type: rolling, x: $m, n: 3, partial: true}"
        return with_nodes(patches, "m: {type: mean, x: $x}", after, "o: {type: output, x: $after}")

    instance = started(version(1, "scaled"))
    tick(instance, 1, x=1.0)
    tick(instance, 2, x=2.0)
    instance = edited(instance, version(10, "renamed"), {})
    instance.start(at(2))
    tick(instance, 3, x=3.0)
    assert values(instance) == [[1, 3, 60]]


@pytest.mark.parametrize("seed", range(20))
def test_wrapping_any_nodes_in_a_patch_changes_no_output(seed):
    rng = random.Random(seed)
    nodes = {"x": {"type": "feed", "subject": "x"}}
    for number in range(8):
        a, b, later = rng.choice(list(nodes)), rng.choice(list(nodes)), f"n{rng.randrange(8)}"
        nodes[f"n{number}"] = rng.choice([
            {"type": "expr", "expr": f"{a} / ({b} - 2) if {a} > 1 else {b}"},
            {"type": "ema", "x": f"${a}", "n": 2},
            {"type": "delay", "x": f"${later}", "initial": 1},
            {"type": "default", "x": f"${a}", "else": f"${b}"},
        ])  # fmt: skip
    shown = {"type": "output", "x": {id: f"${id}" for id in nodes}}
    inside = rng.sample(sorted(nodes.keys() - {"x"}), 4)
    outside = [id for id in nodes if id not in inside]
    patch = {
        "inputs": outside,
        "nodes": {id: nodes[id] for id in inside},
        "outputs": {id: f"${id}" for id in inside},
    }
    wrapped = {id: nodes[id] for id in outside} | {
        id: {"type": "constant", "value": f"$use.{id}"} for id in inside
    }
    wrapped |= {"use": {"type": "part"} | {id: f"${id}" for id in outside}, "o": shown}
    xs = [float(rng.randrange(4)) for _ in range(12)]
    expected = outputs(compile_program({"name": "a", "nodes": nodes | {"o": shown}}), *xs)
    assert (
        outputs(compile_program({"name": "a", "patches": {"part": patch}, "nodes": wrapped}), *xs) == expected
    )
    assert len(expected) == len(xs)


@pytest.mark.parametrize(
    ("node", "expected"),
    [
        ("lerp, a: $x, b: 20, t: 0.25", [5, 8, 8.75, 14]),
        ("lerp, a: $x, b: [0, 20], t: 1", [[0, 20]] * 4),
        ("clamp, x: $x, low: 1, high: 10", [1, 4, 5, 10]),
        ("scale, x: $x, low: 4, high: 20, to_high: 100", [-25, 0, 6.25, 50]),
        ("deadband, x: $x, width: 2", [0, 4, 4, 12]),
    ],
)
def test_a_shipped_patch(node, expected):
    assert (
        outputs(with_nodes("", f"it: {{type: {node}}}", "o: {type: output, x: $it}"), 0.0, 4.0, 5.0, 12.0)
        == expected
    )


def test_every_shipped_patch_is_found_and_documented():
    written = [
        name for content in CONTENTS for each in read_documents(content, "") for name in each.data["patches"]
    ]
    assert list(shipped_patches()) == written
    for patch in (each for overloads in shipped_patches().values() for each in overloads):
        assert all(
            [
                patch.doc,
                patch.example,
                *(each.doc for each in (*patch.inputs.values(), *patch.outputs.values())),
            ]
        )


def test_a_program_holds_only_the_patches_that_it_uses():
    compiled = with_nodes(
        file(TOTAL) + "  spare: {outputs: {value: 1}}\n",
        "a: {type: total, x: $x}",
        "o: {type: output, x: $a}",
    )
    assert list(compiled.program.definition["patches"]) == ["total"]


def test_a_body_takes_settings_defaults_patches_and_overloads():
    patches = """
    patches:
      kind:
        - {inputs: {x: text}, outputs: {value: 0}}
        - {inputs: {x: number}, outputs: {value: $x}}
      window:
        inputs: [x, n]
        nodes: {w: {type: rolling, x: $x, n: $n, partial: true}}
        outputs: {sum: $w.sum}
      each:
        inputs: {x: number, n: int, times: {default: 10}}
        nodes:
          k: {type: kind, x: $x}
          w: {type: window, x: $k, n: $n}
          e: {type: expr, expr: "clamp(w.sum * times, 0, 45)"}
        outputs: {value: {sum: $e}}
    """
    compiled = with_nodes(
        patches, "m: {type: map, patch: each, x: [$x, 1], n: 2}", "o: {type: output, x: $m.sum}"
    )
    assert outputs(compiled, 1.0, 2.0, 3.0) == [[10, 10], [30, 20], [45, 20]]


@pytest.mark.parametrize("stage", ["", ", stage: late"])
def test_the_errors_of_a_use_are_caught(stage):
    patches = (
        "patches: {inverse: {inputs: [x], nodes: {d: {type: div, a: 1, b: $x}}, outputs: {value: $d}}}\n"
    )
    nodes = f"i: {{type: inverse, x: $x{stage}}}", "c: {type: catch, of: $i}", "o: {type: output, x: $c.node}"
    assert outputs(with_nodes(patches, *nodes), 1.0, 0.0) == ["i/d"]
