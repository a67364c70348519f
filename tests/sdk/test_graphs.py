"""Building programs with calls and operators."""

import inspect
import math
import operator
import random
import subprocess
import sys
from datetime import timedelta

import numpy as np
import pytest

import baton
from baton import Graph, GraphError, fn
from baton.compiler.files import compile_files
from baton.nodes import LIBRARY
from baton.runtime import running
from baton.sdk.graphs.graph import GraphWarning
from tests.support import ROOT

TEXTS = [
    *(
        "$x",
        "$$x",
        "$",
        "a $x b",
        "${x}",
        "$$",
        "5$",
        "{x}",
        "{{",
        "}",
        "x",
        "1e3",
        "010",
        "no",
        "null",
        "~",
        "",
    ),
    *("'''", '"""', "\\", "a\nb", "\x00\x85\u2028\ufeff", "é😀", "a: b, #c", "x if x else x", " x ", "&&"),
]


def line():
    return sys._getframe(1).f_lineno


def test_a_graph_is_an_ordinary_definition():
    g = Graph("breakout", clock="data")
    price = g.feed("prices.acme", max_age=timedelta(minutes=5))
    fast = g.rolling(price, n=np.int64(20), id="fast")
    g.output(g.default(price, else_=0), when=(fast.mean > 1) & ~price.stale, id="signal")
    (default,) = (id for id in g.definition()["nodes"] if id.startswith("default_"))
    assert g.to_yaml().replace(default, "d") == (
        "name: breakout\nclock: data\nnodes:\n"
        '  prices_acme: {type: feed, subject: prices.acme, max_age: "5m"}\n'
        "  fast: {type: rolling, x: $prices_acme, n: 20}\n"
        "  d: {type: default, x: $prices_acme, else: 0}\n"
        '  signal_when: {type: expr, expr: "(fast.mean > 1) and (not prices_acme.stale)"}\n'
        "  signal: {type: output, x: $d, when: $signal_when}\n"
    )


@pytest.mark.filterwarnings("ignore::baton.sdk.runnable.RunWarning")
def test_random_expressions_give_what_python_gives():
    chance = random.Random(5)
    binary = [operator.add, operator.sub, operator.mul, operator.truediv, operator.floordiv, operator.mod]

    def tree(depth):
        if not depth:
            return lambda x: x
        left, right, number = tree(depth - 1), tree(chance.randrange(depth)), chance.choice([-2, 3, -0.5])
        apply = chance.choice(binary)
        return chance.choice(
            [
                lambda x: apply(left(x), right(x)),
                lambda x: apply(number, left(x)),
                lambda x: apply(left(x), np.float64(number).item()),
                lambda x: (-2) ** round(left(x) % 3),
                lambda x: -(abs(left(x)) ** 2),
            ]
        )

    compared = 0
    for _ in range(60):
        g, function = Graph("random"), tree(4)
        g.output(function(g.feed("x")))
        try:
            expected = [pytest.approx(function(1.75))]
        except ZeroDivisionError:
            expected = []
        assert g.run([1.75]).values() == expected
        compared += len(expected)
    assert compared > 30


def test_functions_choices_and_spreads():
    g = Graph("functions")
    x = g.feed("x", window=3)
    chosen = fn.where(fn.is_in(x, [1, 9]) | (x == 16), "odd", "even")
    g.output({"root": np.float64(2) * fn.sqrt(x), "top": fn.max([x, 5]), "first": x.window[0], "is": chosen})
    assert g.run([9, 4]).values()[1] == {"root": 4, "top": 5, "first": 9, "is": "even"}


def test_a_long_sum_and_a_shared_operand_stay_within_the_limits():
    g = Graph("long")
    doubled = x = g.feed("x")
    for _ in range(60):
        doubled = doubled + doubled
    g.output([sum(x * k for k in range(1000)), doubled])
    assert g.run([1]).values() == [[499_500, 2.0**60]]


def test_a_loop_goes_through_a_wire_to_a_later_node():
    g = Graph("total")
    g.output(g.expr(g.delay(g.wire("total"), initial=0) + g.feed("x"), id="total"))
    assert g.run([1, 2, 3]).values() == [1, 3, 6]


def test_literals_stay_literals():
    g = Graph("texts")
    x = g.feed("x", of="text")
    for number, text in enumerate(TEXTS):
        forms = {"input": text, "operand": x + text, "filled": f"{text}{x}{text}", "text": g.text(text)}
        g.output({**forms, text: 1}, id=f"o{number}")
    results = g.run(["!"])
    for number, text in enumerate(TEXTS):
        forms = {"input": text, "operand": f"!{text}", "filled": f"{text}!{text}", "text": text}
        assert results.values(f"o{number}") == [{**forms, text: 1}]
    report = compile_files([("texts.yaml", g.to_yaml().encode())])
    assert report.programs[0].program.definition == g.definition()


def test_an_edited_script_keeps_the_state_of_unchanged_nodes():
    def script(symbols, extra):
        g = Graph("edited")
        for symbol in symbols:
            price = g.feed(f"prices.{symbol}", window=1 + extra * (symbol == "b"))
            longer = [g.rolling(price, n=9, partial=True).count] if extra else []
            usual = g.rolling(price * 2, over=timedelta(hours=1) if extra else "60m", partial=True)
            high = g.alert(warn=price > 5 - extra, id=f"high_{symbol}")
            g.output({"sum": usual.sum, "news": high, "longer": longer}, id=symbol)
        return g.compiled()

    old = running.start(script(["a", "b"], 0))
    old.tick(0, [("prices_a", 10.0), ("prices_b", 1.0)])
    new = running.edit(old, script(["c", "b", "a"], 1), {})
    new.start(1)
    new.tick(2, [("prices_a", 20.0), ("prices_b", 2.0)])
    assert {each.output: each.value for each in new.emitted} == {
        "a": b'{"sum":60.0,"news":null,"longer":[1]}',
        "b": b'{"sum":6.0,"news":null,"longer":[1]}',
    }


def test_a_named_node_and_an_alert_outlive_an_edit_of_what_they_read():
    @baton.patch
    def summed(g, x):
        return g.rolling(x, n=9, partial=True).sum

    def script(n, limit):
        g = Graph("edited")
        high = g.rolling(g.feed("x"), n=n, partial=True).max
        kept = g.rolling(high, n=9, partial=True, id="kept").sum, summed(high, id="patched")
        g.output({"sums": kept, "news": g.alert(warn=high > limit)})
        return g

    live = script(2, 5).start()
    assert live.tick(0, {"x": 7})[0].value == {"sums": [7, 7], "news": "warn"}
    live = script(3, 6).start(live.save())
    assert live.tick(1, {"x": 1})[0].value == {"sums": [8, 8], "news": "ok"}


def test_naming_a_node_changes_no_result():
    @baton.patch
    def failure(g, x):
        return g.catch(x)

    def values(named):
        g = Graph("named", trigger="any")
        x, y = g.feed("x"), g.feed("y")
        ratio, pulse = g.div(x, y), g.cross(x, y).up
        calls = [
            *(("merge", [g.ema(x, 2), g.ema(y, 2)]), ("hold", g.gate(x, pulse)), ("changed", pulse)),
            *(("catch", ratio), (failure, ratio), ("delay", ratio), ("rate", ratio)),
        ]
        g.output({f"n{k}": g.node(*call, id=f"n{k}" if named else None) for k, call in enumerate(calls)})
        live, chance = g.start(), random.Random(1)
        return [live.tick(k, {chance.choice("xy"): chance.randrange(4)}) for k in range(60)]

    assert values(named=True) == values(named=False)


def test_faults_point_at_the_python_that_made_them():
    g = Graph("faulty")
    word = g.feed("word", of="text")
    bad, first = word * 2.5, line()
    g.output((bad + 1) > 2)
    second = g.ema(g.feed("x"), 0) is None or line()
    with pytest.raises(GraphError) as caught:
        g.run([])
    places = [text.split(": ")[0] for text in str(caught.value).splitlines()[::2]]
    assert places == [f"{__file__}:{first}", f"{__file__}:{second}"]
    assert "'*' cannot take text and a number" in str(caught.value)
    assert "    bad, first = word * 2.5, line()" in str(caught.value)


def test_a_warning_points_there_too():
    g = Graph("idle")
    _, here = g.feed("x"), line()
    with pytest.warns(GraphWarning, match="nothing uses the node 'x'") as warned:
        g.check()
    assert (warned[0].filename, warned[0].lineno) == (__file__, here)


@pytest.mark.parametrize(
    ("misuse", "cause"),
    [
        (lambda g, x: x > 1 and x < 2, "neither true nor false"),
        (lambda g, x: 1 < x < 2, "neither true nor false"),
        (lambda g, x: max(x, 1), r"fn\.max"),
        (lambda g, x: 1 in x, r"fn\.is_in"),
        (lambda g, x: sum(x), "has no items"),
        (lambda g, x: math.sqrt(x), r"fn\.sqrt"),
        (lambda g, x: np.sum(x.window), "numpy's sum cannot take a wire"),
        (lambda g, x: g.rolling(x, 3), "give n=, over=.* by name"),
        (lambda g, x: [g.alert(warn=x > 1), g.alert(warn=x > 2)], "the id 'alert' is taken"),
        (lambda g, x: x + None, "None is no value"),
        (lambda g, x: x + math.nan, "must be finite"),
        (lambda g, x: g.output({1, 2}), "not a set"),
        (lambda g, x: g.output({1: x}), "a field is named by"),
        (lambda g, x: g.ema(x), "missing a required argument: 'n'"),
        (lambda g, x: g.ema(x, 3, parital=True), "did you mean 'partial'"),
        (lambda g, x: g.ema(x, x), "'n' is a setting"),
        (lambda g, x: g.feed(f"prices.{x}"), "'subject' is a setting"),
        (lambda g, x: x + Graph("other").feed("x"), "another graph"),
        (lambda g, x: g.text(f"{Graph('other').feed('y')}"), "another graph"),
        (lambda g, x: [g.output(x), g.output(-x)], "the id 'output' is taken"),
    ],
)
def test_a_misuse_is_refused_at_once(misuse, cause):
    g = Graph("misused")
    with pytest.raises(GraphError, match=f"^{__file__}:{misuse.__code__.co_firstlineno}: .*{cause}"):
        misuse(g, g.feed("x"))


def test_a_slip_in_a_name_gets_a_suggestion():
    g = Graph("slips")
    for slip, meant in [
        (lambda: g.roling, "rolling"),
        (lambda: g.feed("x").stael, "stale"),
        (lambda: fn.sqr, "sqrt"),
    ]:
        with pytest.raises(AttributeError, match=f"did you mean '{meant}'"):
            slip()


def test_every_kind_has_a_call_with_its_keys():
    g = Graph("calls")
    for name, kind in LIBRARY.kinds.items():
        parameters = {each.removesuffix("_") for each in inspect.signature(getattr(g, name)).parameters}
        assert parameters > {key.name for key in (*kind.inputs, *kind.settings)}, name


def test_the_signatures_are_current():
    written = subprocess.check_output([sys.executable, ROOT / "ops/python_calls.py"])
    stub = "services/baton/sdk/graphs/calls.pyi"
    assert (ROOT / stub).read_bytes() == written, f"run: python ops/python_calls.py > {stub}"
