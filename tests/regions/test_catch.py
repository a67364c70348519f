"""Errors as data."""

import pytest

from tests.language.support import at, drain, restored, tick, values
from tests.regions.support import errors, only_fault, started

RATIO = "x: {type: feed, subject: x}\nratio: {type: div, a: 1, b: $x}\n"
SHOWN = "\no: {type: output, x: [$c.node, $c]}"
PATCH = """
    p:
      inputs: [v]
      nodes: {r: {type: div, a: 1, b: $v}, s: {type: add, a: $r, b: 1}}
      outputs: {value: $s}"""


def test_its_ports():
    instance = started(RATIO + "c: {type: catch, of: $ratio}")
    assert instance.table()["c"] == {"failing": False, "count": 0}
    tick(instance, 1, x=0.0)
    latest = {"cause": "division by zero", "node": "ratio"}
    assert instance.table()["c"] == {"value": "division by zero", "failing": True, "count": 1, **latest}
    instance = restored(instance)
    tick(instance, 2, x=0.0)
    tick(instance, 3, x=1.0)
    assert instance.table()["c"] == {"failing": False, "count": 2, **latest}
    assert instance.failures == {"ratio": 2}


def test_a_program_alerts_on_a_node_that_keeps_failing():
    nodes = (
        "c: {type: catch, of: $ratio}\na: {type: alert, crit: $c.failing, for: 5s}\no: {type: output, x: $a}"
    )
    instance = started(RATIO + nodes)
    for second, x in [(0, 0.0), (1, 1.0), (2, 0.0), (20, 1.0)]:
        tick(instance, second, x=x)
    assert drain(instance) == [(7, "o", "crit"), (20, "o", "ok")]


def test_an_error_is_not_told_again_when_another_node_runs():
    nodes = "t: {type: timer, every: 5s}\nlate: {type: expr, expr: 1 // (t - 2)}\n"
    instance = started(RATIO + nodes + "c: {type: catch, of: [$ratio, $late]}" + SHOWN, trigger="any")
    tick(instance, 1, x=0.0)
    instance.advance(at(16))
    assert [(second, node) for second, _, (node, _) in drain(instance)] == [(1, "ratio"), (10, "late")]


@pytest.mark.parametrize(
    ("node", "wanted"),
    [
        ("{type: p, v: $x}", ["it/r", "division by zero"]),
        ("{type: map, patch: p, v: [1, $x]}", ["it", "'r': division by zero, in slice 1"]),
        ("{type: expr, expr: '1 / ([1, x] * 2) + 1'}", ["it", "division by zero"]),
    ],
)
def test_errors_inside(node, wanted):
    instance = started(
        f"x: {{type: feed, subject: x}}\nit: {node}\nc: {{type: catch, of: $it}}" + SHOWN, PATCH
    )
    for x in (1.0, 0.0, 1.0):
        tick(instance, 1, x=x)
    assert (values(instance), len(errors(instance))) == ([wanted], 1)


@pytest.mark.parametrize(
    ("of", "cause"),
    [
        ("ratio", "must be a node, such as $ratio"),
        ("$x.time", "leave out any port"),
        ("$rato", "did you mean 'ratio'"),
        ("$o", "catch the node that it reads"),
        ("$c", "form a loop"),
    ],
)
def test_faults(of, cause):
    assert cause in only_fault(RATIO + f"c: {{type: catch, of: {of}}}\no: {{type: output, x: $ratio}}")[0]


def test_catching_large_patches_many_times_is_refused():
    inner = ", ".join(f"n{each}: {{type: add, a: $v, b: 1}}" for each in range(201))
    nodes = "it: {type: p, v: 1}\n" + "".join(f"c{each}: {{type: catch, of: $it}}\n" for each in range(100))
    cause, _ = only_fault(nodes, f"p: {{inputs: [v], nodes: {{{inner}}}, outputs: {{value: $n0}}}}")
    assert "watch at most 20,000 nodes" in cause


def test_a_use_can_be_caught_inside_a_map():
    guarded = """
    guarded:
      inputs: [v]
      nodes: {it: {type: p, v: $v}, c: {type: catch, of: $it}}
      outputs: {value: $c.count}"""
    nodes = (
        "x: {type: feed, subject: x}\nm: {type: map, patch: guarded, v: [1, $x]}\no: {type: output, x: $m}"
    )
    instance = started(nodes, PATCH + guarded)
    tick(instance, 1, x=0.0)
    assert values(instance) == [[0, 1]]
