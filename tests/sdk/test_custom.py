"""Functions and kinds that are declared outside Baton."""

import math
import sys
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from typing import Annotated, Any, Literal, NamedTuple

import msgspec
import numpy as np
import pytest

import baton
from baton import Graph, GraphError, fn
from baton.nodes.registry import operator
from baton.sdk.runnable import RunWarning
from tests.sdk.support import graph_of, restored

pytestmark = pytest.mark.usefixtures("scratch_library")


def test_a_function_is_called_only_for_new_inputs_across_a_restore_too():
    calls = []

    @baton.node
    def costly(x: Any, scale: float = 2.0) -> str:
        calls.append(x)
        return repr(x) * int(scale)

    g = graph_of(costly, "json")
    live, emitted, long = g.start(), [], list(range(100))
    for second, x in enumerate([1, 1, True, True, 1.0, long, long, 1]):
        emitted += live.tick(second, {"x": x})
        live = restored(g, live)
    assert list(map(repr, calls)) == list(map(repr, [1, True, 1.0, long, 1]))
    assert [each.value for each in emitted[:5]] == ["11", "11", "TrueTrue", "TrueTrue", "1.01.0"]


def test_a_function_with_constant_inputs_is_called_once():
    calls = []

    @baton.node
    def model(size: int) -> int:
        calls.append(size)
        return size

    g = Graph("test")
    g.output(g.feed("x") * g.model(3))
    assert (g.run([1, 2]).values(), calls) == ([3, 6], [3])


def test_a_remembered_failure_counts_again_without_a_call():
    calls = []

    @baton.node
    def picky(x: float) -> float:
        calls.append(x)
        raise KeyError("no\nway")

    with pytest.warns(RunWarning, match=r"node 'it' failed in cycle \d.*KeyError: 'no\\nway'"):
        assert graph_of(picky).run([1, 1]).failures == {"it": 2}
    assert calls == [1]


@dataclass
class Seen:
    times: dict[int, datetime] = field(default_factory=dict)
    total: float = 0.0


class Summary(NamedTuple):
    total: float
    idle: float | None


def test_state_and_ports_survive_a_restore_at_every_tick():
    @baton.node
    def summary(state: Seen, now: datetime, x: int, *, patience: timedelta = timedelta(0)) -> Summary:
        before, state.times[x] = state.times.get(x), now
        state.total += np.float64(x)
        return Summary(state.total, before and (now - before - patience).total_seconds())

    g = Graph("test")
    it = g.summary(g.feed("x", of="int"), patience="1s")
    g.output({"whole": it, "total": it.total})
    live, values = g.start(), []
    for second, x in enumerate([1, 2, 2, 1]):
        values += [each.value for each in live.tick(second, {"x": x})]
        live = restored(g, live)
    assert values == g.run([(0, 1), (1, 2), (2, 2), (3, 1)]).values()
    assert values[0] == {"whole": {"total": 1, "idle": None}, "total": 1}
    assert values[3] == {"whole": {"total": 6, "idle": 2}, "total": 6}


@pytest.mark.parametrize(
    ("hint", "result", "expected"),
    [
        (float, 2, 2.0),
        (float, np.float32(0.5), 0.5),
        (int, np.int64(3), 3),
        (bool, np.True_, True),
        (list[float], np.arange(2), [0.0, 1.0]),
        (list[str], ("a",), ["a"]),
        (dict, {"a": (np.int8(1), None)}, {"a": [1, None]}),
        (datetime, datetime(2024, 3, 1, tzinfo=UTC), "2024-03-01T00:00:00Z"),
        (float, "1", ValueError("it gave '1', which is not a number")),
        (float, True, ValueError("it gave True, which is not a number")),
        (float, math.nan, ValueError("the result is not a finite number")),
        (float, None, ValueError("it gave None")),
        (float, object(), ValueError("a value of type object that is not a number")),
        (int, 1.0, ValueError("not an int")),
        (int, 2**63, ValueError("not an int")),
        pytest.param(int, 10**5000, ValueError("not an int"), id="huge"),
        (str, "\ud800", ValueError("not text")),
        pytest.param(str, "x" * 1_000_001, ValueError("larger than 1,000,000"), id="long"),
        (list[int], [1, None], ValueError("list that is not a spread of int")),
        (Any, {1: 2}, ValueError("not json")),
        (Any, [math.inf], ValueError("not json")),
        (Summary, 3, ValueError("not a struct")),
    ],
)
def test_a_result_is_checked(hint, result, expected):
    @baton.node
    def gives(x: float) -> hint:
        return result

    live = graph_of(gives).start()
    values = [each.value for each in live.tick(0, {"x": 1})]
    if isinstance(expected, ValueError):
        assert values == []
        assert str(expected) in live.errors[0].cause
    else:
        assert repr(values) == repr([expected])


def test_an_exit_is_an_error_and_other_branches_go_on():
    @baton.node
    def leaves(x: float) -> float:
        sys.exit(3)

    g = graph_of(leaves)
    g.output(g.wire("x"), id="other")
    live = g.start()
    assert [each.output for each in live.tick(0, {"x": 1})] == ["other"]
    assert live.errors[0].cause == "SystemExit: 3"


def test_a_function_cannot_change_what_others_read():
    @baton.node
    def spoils(xs: list[float], extra: dict) -> int:
        xs.clear()
        extra["a"].clear()
        return 0

    g = Graph("test", trigger="any")
    xs, extra = g.feed("x", window=2).window, g.feed("j", of="json", initial={"a": [1]})
    g.output({"first": g.spoils(xs, extra), "xs": xs, "extra": extra})
    assert g.run({"x": [5], "j": []}).values() == [{"first": 0, "xs": [5], "extra": {"a": [1]}}]


def test_an_input_that_may_be_none_sees_absence():
    @baton.node
    def is_missing(x: float | None) -> bool:
        return x is None

    g = Graph("test")
    x = g.feed("x")
    g.output(g.is_missing(g.gate(x, x > 0)))
    assert g.run([1, -1]).values() == [False, True]


def test_inputs_and_settings_are_checked_before_it_runs():
    @baton.node
    def band(x: float, *, side: Literal["up", "down"], n: Annotated[int, msgspec.Meta(ge=1)] = 1) -> float:
        return x + n * (1 if side == "up" else -1)

    assert graph_of(band, side="down", n=2).run([5]).values() == [3]
    for arguments, cause in [
        ({"side": "left"}, "'side' cannot be 'left': invalid enum value"),
        ({"side": "up", "n": 0}, "'n' cannot be 0: expected int >= 1"),
        ({"side": "up", "of": "text"}, "takes a number, not text"),
    ]:
        with pytest.raises(GraphError, match=cause):
            graph_of(band, **arguments).check()


@dataclass(frozen=True)
class Still:
    total: float = 0.0


@dataclass
class Names:
    names: set[str] = field(default_factory=set)


def untyped(x) -> float: ...
def of_a_set(x: set[int]) -> float: ...
def with_a_frozen_state(state: Still, x: float) -> float: ...
def with_a_set(state: Names, x: float) -> float: ...
def with_a_clock(now: datetime) -> float: ...
def with_a_type(type: float) -> float: ...
def Loud(x: float) -> float: ...
async def waiting(x: float) -> float: ...


@pytest.mark.parametrize(
    ("function", "cause"),
    [
        (untyped, "'x' needs a type annotation"),
        (of_a_set, "set is no type of a port"),
        (with_a_frozen_state, "'state' is a dataclass that is not frozen"),
        (with_a_set, "cannot hold a set"),
        (with_a_clock, "also has 'state'"),
        (with_a_type, "the key 'type' is taken"),
        (Loud, "small letters"),
        (waiting, "declared with `producer`"),
    ],
)
def test_a_function_that_cannot_be_a_node_is_refused(function, cause):
    with pytest.raises(TypeError, match=cause):
        baton.node(function)


def test_a_name_of_batons_stays_batons(caplog):
    @baton.node
    def ema(x: float) -> float:
        return 0.0

    @baton.node
    def clamp(x: float) -> float:  # which Baton has as a patch
        return 0.0

    @operator("lerp()")
    @operator("+")
    def plus(a: float, b: float) -> float:
        return 0.0

    assert "Baton has a node type named 'ema'" in caplog.text
    assert all(words in caplog.text for words in ("named 'clamp'", "'+' is taken", "'lerp()' is taken"))
    with pytest.raises(GraphError, match="has taken the name 'ema'"):
        graph_of(ema)
    g = Graph("test")
    g.output(g.ema(g.clamp(g.feed("x")) + 1, 1))
    assert g.run([1]).values() == [2]


def test_a_notebook_can_declare_a_function_again():
    for factor in (2, 3):

        @baton.node
        def times(x: float, *, factor: int = factor) -> float:
            return x * factor

        assert graph_of(times).run([1]).values() == [factor]


def test_a_function_of_expressions_is_guarded_too():
    @operator("gamma()")
    def gamma(x: float) -> float:
        return math.gamma(x)

    g = Graph("test")
    g.output(fn.gamma(g.feed("x")))
    with pytest.warns(RunWarning, match="ValueError"):
        assert g.run([4, 0]).values() == [6]


@dataclass
class Sum:
    total: float = 0.0


@pytest.mark.filterwarnings("ignore::baton.sdk.runnable.RunWarning")
def test_each_key_slice_and_instance_has_its_own_state_and_catch_reads_the_message():
    @baton.node
    def summed(state: Sum, x: float) -> float:
        if x < 0:
            raise ValueError("below zero")
        state.total += x
        return state.total

    @baton.patch
    def inner(g, item):
        return g.summed(item)

    g = Graph("test", each="host")
    x = g.feed("x")
    one, mapped = g.summed(x), g.map(inner, item=[x, 1])
    g.output([{"one": one, "sliced": g.summed([x, 1]), "mapped": mapped, "why": g.catch(one)}])
    live, values = g.start(), []
    for second, (host, x) in enumerate([("a", 1), ("b", 5), ("a", 2), ("b", -1)]):
        values += [each.value[0] for each in live.tick(second, {"x": x}, host)]
        live = restored(g, live)
    assert values[2] == {"one": 3, "sliced": [3, 2], "mapped": [3, 2], "why": None}
    assert (values[3]["one"], values[3]["why"]) == (None, "ValueError: below zero")


async def test_a_producer_gives_plain_data_whether_it_waits_or_blocks():
    @baton.producer(name="quotes")
    async def get_quotes(outside: object, *, depth: int = 1) -> Summary:
        return Summary(np.float32(depth), outside)

    @baton.producer(secrets=["token"])
    def count(*, token: str) -> int:
        return np.int64(len(token))

    g = Graph("test", trigger="any")
    g.output([g.quotes("1s", depth=2, field="total", id="a"), g.count("{secret.x}", "1s", id="b")])
    a, b = (g.compiled().program.nodes[id] for id in "ab")
    assert await a.outline.kind.fetch(a.settings, 7) == {"total": 2, "idle": 7}
    assert (b.outline.kind.fetch(b.settings, None), b.settings["of"]) == (10, "int")
    with pytest.raises(TypeError, match="a producer has no inputs"):
        baton.producer(with_a_type)
