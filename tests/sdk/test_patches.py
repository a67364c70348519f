"""Patches, parameters, libraries and stages, from Python."""

from datetime import timedelta

import pytest

import baton
from baton import Graph, GraphError, fn
from baton.compiler.files import compile_files
from tests.sdk.test_graphs import TEXTS, line


@baton.patch
def band(g, x, width=1, over=timedelta(seconds=2)):
    middle = g.rolling(x, over=over, partial=True).mean
    return {"low": middle - width, "high": middle + width}


@baton.patch
def is_outside(g, x):
    before = band(g.delay(x), 2)
    return (x < before.low) | (x > before.high)


def test_patches_nest_and_each_use_has_its_own_state():
    g = Graph("nested")
    x = g.feed("x")
    g.output({"x": is_outside(x), "tenth": is_outside(x / 10), "top": band(x, over=timedelta(hours=1)).high})
    assert g.run([0, 1, 8], every="1s").values()[-1] == {"x": True, "tenth": False, "top": 4}


def test_a_patch_may_only_emit():
    @baton.patch
    def page(g, x):
        g.output(x, id="sent")

    g = Graph("emitting")
    page(g.feed("x"))
    assert g.run([1]).values("page/sent") == [1]


def test_built_in_patches_have_calls():
    g = Graph("shipped")
    g.output(g.clamp(g.lerp(g.feed("x"), 10, 0.5), high=7))
    assert g.run([0, 10]).values() == [5, 7]


def test_map_and_loop_take_a_patch():
    @baton.patch
    def halve(g, value, floor=1):
        return {"while": value > floor, "value": value / 2}

    @baton.patch
    def running(g, item):
        return g.total(item)

    g = Graph("regions")
    x = g.feed("x")
    sums = g.map(running, item=[x, 1, 2])
    g.output({"rounds": g.loop(halve, 100, value=x).rounds, "sums": sums[:2], "all": fn.sum(sums)})
    assert g.run([8, 2]).values()[1] == {"rounds": 1, "sums": [10, 2], "all": 16}


def test_a_fault_in_a_patch_points_at_the_use_and_the_definition():
    @baton.patch
    def shout(g, x):
        return {"value": x + "!", "line": line()}

    defined = line() - 2
    g = Graph("faulty")
    _, used = g.output(shout(g.feed("x"))), line()
    with pytest.raises(GraphError, match=f"^{__file__}:{used}: .*'shout' at {__file__}:{defined}\n"):
        g.check()


def test_parameters_fill_inputs_and_settings():
    g = Graph("template")
    symbol, n, age = g.param("symbol", type=str), g.param("n", 2), g.param("age", timedelta(hours=1))
    price = g.feed(f"prices.{symbol}", max_age=age, id="price")
    g.output(f"{symbol} {g.rolling(price, n=n).sum / n}")
    with pytest.raises(GraphError, match="the parameter 'symbol' has no value"):
        g.check()
    acme = g.with_params("acme", symbol="acme", n=3)
    assert acme.run({"prices.acme": [1, 2, 6]}, every="1s").values()[-1] == "acme 3.0"
    report = compile_files([("t", g.to_yaml().encode())], params={"symbol": "acme", "n": 3})
    assert report.programs[0].program.definition == acme.definition() | {"name": "template"}


@pytest.mark.parametrize("has_parameter", [False, True])
def test_texts_stay_texts_in_settings_parameters_and_patches(has_parameter):
    @baton.patch
    def same(g, x):
        return x

    g = Graph("texts", trigger="any")
    if has_parameter:
        g.param("x", "filled")
    feeds = [g.feed(f"s{k}", of="text", initial=text) for k, text in enumerate(TEXTS)]
    params = [g.param(f"p{k}", text) for k, text in enumerate(TEXTS)] if has_parameter else TEXTS
    g.output([feeds, [g.node(same, text) for text in TEXTS], params, TEXTS], when=g.feed("go") > 0)
    assert g.start().tick(0, {"go": 1})[0].value == [TEXTS] * 4


def test_a_library_is_imported_and_the_definition_stands_alone(tmp_path):
    (library := tmp_path / "lib.yaml").write_text(
        "patches: {twice: {inputs: [x], nodes: {y: {type: mul, a: $x, b: 2}}, outputs: {value: $y}}}"
    )
    g = Graph("importing", imports=[library])
    g.output(g.node("twice", x=g.feed("x")))
    assert g.run([2]).values() == [4]
    library.unlink()
    assert compile_files([g.as_file()]).faults == []


def test_a_stage_changes_neither_ids_nor_outputs():
    def build(first, second):
        g = Graph("staged")
        with g.stage(first):
            mean = g.rolling(g.feed("x"), n=2).mean
        with g.stage(second):
            g.output(mean * 2)
        return g

    staged, whole = build("smooth", "emit"), build(None, None)
    assert staged.definition()["nodes"].keys() == whole.definition()["nodes"].keys()
    assert sorted(staged.compiled().program.stages.values()) == ["emit", "emit", "smooth", "smooth"]
    assert staged.run([1, 2, 3]).values() == whole.run([1, 2, 3]).values() == [3, 5]
