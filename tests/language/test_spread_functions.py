"""The functions that reduce, arrange and make spreads."""

import random

import numpy as np
import pytest

from baton.nodes.operators.statistics import percentile_of
from tests.language.support import report, source, started, tick, values

AROUND = """
    s: {type: constant, value: [3, 1, 2, 3]}
    names: {type: constant, value: [c, a, b, d]}
    points: {type: constant, value: [{x: 1, y: 2}, {y: 2, x: 1}, {x: 0, y: 5}]}
    columns: {type: constant, value: {name: $names, big: [true, false], unit: kg}}
"""


def computed(expression):
    instance = started(f'{AROUND}it: {{type: expr, expr: "{expression}"}}\no: {{type: output, x: $it}}')
    return instance.errors[0].cause if instance.errors else next(iter(values(instance)), None)


@pytest.mark.parametrize(
    ("expression", "wanted"),
    [
        ("sort(s)", [1, 2, 3, 3]),
        ("sort(names)", ["a", "b", "c", "d"]),
        ("sort(2.5)", [2.5]),
        ("sort([])", []),
        ("sort(names, s)", ["a", "b", "c", "d"]),
        ("sort(names, -s)", ["c", "d", "b", "a"]),
        ("sort([[1], [2, 3]], [1.5, 0])", [[2, 3], [1]]),
        ("sort(names, [1])", "the spread and its keys differ in length"),
        ("top(s, 3)", [3, 3, 2]),
        ("top(names, 2, s)", ["c", "d"]),
        ("top(points, 1, [0, 1, 2])", [{"x": 0, "y": 5}]),
        ("bottom(s, 9)", [1, 2, 3, 3]),
        ("bottom(names, 0, s)", []),
        ("top(range(99), 3, range(99) % 50)", [49, 48, 98]),
        ("bottom(range(99), 3, range(99) % 50)", [0, 50, 1]),
        ("top(s, -1)", "an argument is out of range"),
        ("filter(names, s > 2)", ["c", "d"]),
        ("filter(s, [false, true])", [1, 3]),
        ("filter(s, [])", []),
        ("reverse(s)", [3, 2, 1, 3]),
        ("unique(s)", [3, 1, 2]),
        ("len(unique(points))", 2),
        ("len(unique([[0.0], [-0.0]]))", 1),
        ("concat(s, 0.5)", [3.0, 1.0, 2.0, 3.0, 0.5]),
        ("concat(range(1000000), 1)", "the value would hold more than 1,000,000 items or 32 MiB"),
        ("cumsum(s)", [3, 4, 6, 9]),
        ("cumsum([1e18, 1.0, -1e18])[-1]", 1.0),
        ("cumsum([9223372036854775807, 1])", "int overflow"),
        ("range(3)", [0, 1, 2]),
        ("range(2, 4)", [2, 3]),
        ("range(5, 0, -2)", [5, 3, 1]),
        ("range(1, 2, 0)", "an argument is out of range"),
        ("len(range(1000000))", 1_000_000),
        (
            "range(-9223372036854775807, 9223372036854775807)",
            "the value would hold more than 1,000,000 items or 32 MiB",
        ),
        ("zip(s, [0, 9])", [[3, 0], [1, 9], [2, 0], [3, 9]]),
        ("zip(s, [])", []),
        ("zip(names, s)[0]", ["c", 3]),
        ("sum(zip(s, s))", [6, 2, 4, 6]),
        ("zip(columns)[1]", {"name": "a", "big": False, "unit": "kg"}),
        ("product(s)", 18),
        ("product([])", 1),
        ("product([1e300, 1e300, 0.0])", 0.0),
        ("product([4294967296, 4294967296])", "int overflow"),
        ("[argmin(s), argmax(s)]", [1, 0]),
        ("argmax([])", "the spread is empty"),
        ("median(s)", 2.5),
        ("median([[1], [2, 4]])", [1.0, 3.0]),
        ("percentile(s, [0, 50, 100])", [1.0, 2.5, 3.0]),
        ("percentile([-1.7e308, 1.7e308], 50)", 0.0),
        ("percentile(s, 100.5)", "an argument is out of range"),
        ("percentile([], 5)", "the spread is empty"),
        ("[stdev([1, 2, 3]), pstdev([1, 3]), stdev([0.1, 0.1, 0.1])]", [1.0, 1.0, 0.0]),
        ("stdev([1])", None),
    ],
)
def test_a_function(expression, wanted):
    assert repr(computed(expression)) == repr(wanted)


def test_percentiles_are_numpys():
    chance = random.Random(1)
    for _ in range(500):
        items, p = [chance.gauss(9, 1) for _ in range(chance.randint(1, 30))], chance.uniform(0, 100)
        assert percentile_of([0], items, p) == pytest.approx(np.percentile(items, p), rel=1e-14)


@pytest.mark.parametrize(
    "expression", ["sort(points)", "filter(s, s)", "range(1.5)", "concat(s, names)", "zip(s)"]
)
def test_the_wrong_types_are_refused(expression):
    (fault,) = report(source(f'{AROUND}it: {{type: expr, expr: "{expression}"}}')).faults
    assert "cannot take" in fault


def test_a_spread_can_grow_around_a_loop():
    instance = started("""x: {type: feed, subject: x}
        before: {type: delay, x: $best, initial: []}
        best: {type: expr, expr: "top(concat(before, x), 2)"}
        o: {type: output, x: $best}""")
    for x in (1.0, 5.0, 3.0, 2.0):
        tick(instance, 0, x=x)
    assert values(instance) == [[1], [5, 1], [5, 3], [5, 3]]


@pytest.mark.parametrize(
    ("expression", "initial", "accepted"),
    [
        ("zip(before, before)", "[1]", False),
        ("zip(before, ['a'])", "[1]", False),
        ("zip({'a': before})", "[]", False),
        ("zip({'a': before.a})", "[{a: 1}]", True),
        ("zip(before, [x])[0]", "[1]", True),
        ("concat(before, before)", "[1]", True),
    ],
)
def test_the_check_of_a_loop_that_builds_on_itself_ends(expression, initial, accepted):
    found = report(
        source(f"""x: {{type: feed, subject: x}}
        before: {{type: delay, x: $it, initial: {initial}}}
        it: {{type: expr, expr: "{expression}"}}""")
    )
    assert len(found.faults) == (not accepted)
