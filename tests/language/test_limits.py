"""Large and hostile programs work or are refused; none gives a traceback."""

import random
import re
import sys
import tracemalloc

import msgpack
import pytest

from baton import compiler
from baton.compiler import compile_program
from baton.graph import limits
from baton.graph.bulk import is_larger
from baton.graph.sizes import size_findings
from baton.runtime.instance import Instance
from tests.language.support import at, report, source, started, tick, values
from tests.language.test_fuzz import expression

FEED = "x: {type: feed, subject: x}\n"


def with_expression(text):
    return f'{FEED}it: {{type: expr, expr: "{text}"}}\no: {{type: output, x: $it}}'


def doubling(value, times):
    lines = [f"a{k + 1}: {{type: constant, value: {value.replace('#', f'$a{k}')}}}" for k in range(times)]
    return "\n".join(["a0: {type: constant, value: 1}", *lines])


ALIASES = "a0: &a0 [1, 1]\n" + "".join(f"a{k + 1}: &a{k + 1} [*a{k}, *a{k}]\n" for k in range(60))
REFUSED = {
    "alias bomb": (ALIASES, "more than 200,000 values"),
    "deep file": ("[" * 100 + "]" * 100, "nested more than 32 deep"),
    "deeper file": ("[" * 100_000, "nest"),
    "spread bomb": (source(doubling("[#, #]", 30)), "the limit is 10,000,000"),
    "struct bomb": (source(doubling("{a: #, b: #}", 15)), "more than 2,000 fields"),
    "brackets": (source(with_expression("(" * 5000 + "x" + ")" * 5000)), "too many nested parentheses"),
    "signs": (source(with_expression("-" * 15_000 + "x")), "too deep"),
    "long sum": (source(with_expression("+".join("x" * 9000))), "write a long sum as sum([a, b, ...])"),
    "long choice": (source(with_expression("1 if x > 0 else " * 1000 + "0")), "too deep"),
    "long expression": (source(with_expression("x or " * 5000 + "x")), "longer than 20,000"),
    "long int": (source(with_expression("9" * 10_000)), "cannot be read"),
    "long text": (source(f"o: {{type: output, x: {'a' * 2**20}}}"), "larger than 768 KiB"),
    "many floats": (
        source(f"x: {{type: feed, subject: x, of: json, initial: {[1.5] * 120_000}}}"),
        "768 KiB",
    ),
    "many seeds": (
        source("\n".join(f"a{k}: {{type: feed, subject: {k:a>250}, start: last}}" for k in range(2000))),
        "768 KiB",
    ),
    "key bomb": (f"a: &a {{? {'k' * 2**16}: 1}}\nb: [{'*a,' * 1000}]", "more than 200,000 values"),
    "wide initial": (
        source(f"x: {{type: feed, subject: x, initial: {2**64}}}"),
        "3:40: this int does not fit",
    ),
    "wide field": (
        source(f"x: {{type: feed, subject: x, field: {-(2**64)}}}"),
        "3:38: this int does not fit",
    ),
    "wide literal": (source(f"o: {{type: output, x: [{2**64}]}}"), "3:25: this int does not fit"),
    "many nodes": (source("\n".join(f"a{k}: 1" for k in range(10_001))), "at most 10,000 nodes"),
    "wide window": (source(FEED + "w: {type: rolling, x: $x, n: 1e9}"), "from 1 to 1,000,000"),
}


@pytest.mark.parametrize("name", REFUSED)
def test_refused(name):
    content, cause = REFUSED[name]
    assert [cause in fault for fault in report(content).faults] == [True]


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("+".join("x" * 160), 160),
        (f"sum([{','.join('x' * 5000)}])", 5000),
        ("".join(f"{k} if x == {k} else " for k in range(79, 0, -1)) + "0", 1),
        (" and ".join(["x > 0"] * 1500), True),
        ("<=".join("x" * 2000), True),
        ("round(" * 79 + "x" + "/1)" * 79, 1),
        ("(x > 0 and " * 79 + "true" + ")" * 79, True),
    ],
    ids=lambda value: str(value)[:20],
)
def test_long_expressions(text, value):
    instance = started(with_expression(text))
    tick(instance, 1, x=1.0)
    assert values(instance) == [value]


def test_text_that_doubles_for_ever_becomes_an_error():
    instance = started(f"""{FEED}before: {{type: delay, x: $twice, initial: a}}
        twice: {{type: text, text: "{{before}}{{before}}{{x.stale}}"}}
        o: {{type: output, x: [$before, $before]}}""")
    for second in range(30):
        tick(instance, second, x=1.0)
    assert {error.cause for error in instance.errors} == {
        f"the text is longer than {limits.TEXT_LENGTH:,} characters",
        f"the output is larger than {limits.OUTPUT_BYTES:,} bytes",
    }


@pytest.mark.parametrize(
    "product",
    ["[x.window] * column", "1 if [x.window] > column else 0", "[x.window] * column if [true] else 0"],
)
def test_nested_spreads_that_multiply_past_the_limit_are_an_error(product, monkeypatch):
    monkeypatch.setattr(limits, "BROADCAST_VALUES", 12)
    instance = started(f"""x: {{type: feed, subject: x, window: 5}}
        column: {{type: constant, value: [[1], [2], [3]]}}
        it: {{type: expr, expr: "len({product})"}}
        o: {{type: output, x: $it}}""")
    for second in range(5):
        tick(instance, second, x=1.0)
    assert values(instance) == [3] * 4
    assert [(error.node, error.cause) for error in instance.errors] == [
        ("it", "the value would hold more than 1,000,000 items or 32 MiB")
    ]


def chain(size):
    nodes = {f"a{k + 1}": {"type": "add", "a": f"$a{k}", "b": 1} for k in range(size - 1)}
    return {"a0": {"type": "feed", "subject": "a"}, **nodes, "o": {"type": "output", "x": f"$a{size - 1}"}}


def many_feeds(size):
    nodes = {
        f"a{k}": {"type": "feed", "subject": f"a{k}", "initial": 1, "max_age": "1h"} for k in range(size)
    }
    nodes |= {f"b{k}": {"type": "rolling", "x": f"$a{k}", "over": "1m", "partial": True} for k in range(size)}
    return nodes | {
        "total": {"type": "expr", "expr": f"sum([{','.join(f'b{k}.max' for k in range(size))}])"},
        "o": {"type": "output", "x": "$total"},
    }


def delays_read_by_one(size):
    """A type has to pass through every delay, and one node reads them all."""
    nodes = {f"d{k}": {"type": "delay", "x": f"$d{k + 1}", "initial": 0} for k in range(size)}
    nodes |= {f"d{size}": {"type": "hold", "x": "$a0"}, "a0": {"type": "feed", "subject": "a"}}
    return nodes | {"o": {"type": "output", "x": [f"$d{k}" for k in range(size)]}}


def ring_of_feeds(size):
    nodes = {f"a{k}": {"type": "feed", "subject": "a", "window": k + 1} for k in range(size)}
    nodes |= {f"d{k}": {"type": "delay", "x": f"$s{(k + 1) % size}", "initial": 0} for k in range(size)}
    return nodes | {f"s{k}": {"type": "add", "a": f"$a{k}.window", "b": f"$d{k}"} for k in range(size)}


def outputs_of_a_wide_struct(size):
    struct = {"type": "gate", "x": {f"k{k}": "$a0.time" for k in range(size)}, "when": False}
    outputs = {f"o{k}": {"type": "output", "x": "$s"} for k in range(size)}
    return outputs | {"a0": {"type": "feed", "subject": "a"}, "s": struct}


def cost(nodes):
    """Calls made and memory taken to compile and run a program, which unlike time do not vary."""
    calls = 0

    def count(*_):
        nonlocal calls
        calls += 1

    tracemalloc.start()
    sys.setprofile(count)
    try:
        instance = Instance(compile_program({"name": "large", "trigger": "any", "nodes": nodes}))
        instance.tick(at(0), [("a0", 1.0)])
        return calls, tracemalloc.get_traced_memory()[1]
    finally:
        sys.setprofile(None)
        tracemalloc.stop()


@pytest.mark.parametrize(
    "nodes", [chain, many_feeds, delays_read_by_one, ring_of_feeds, outputs_of_a_wide_struct]
)
def test_cost_grows_linearly(nodes):
    for small, large in zip(cost(nodes(30)), cost(nodes(150)), strict=True):
        assert large < 6.5 * small


@pytest.mark.parametrize(("nodes", "size"), [(chain, 5000), (many_feeds, 1000)])
def test_large_programs(nodes, size):
    instance = Instance(compile_program({"name": "large", "trigger": "any", "nodes": nodes(size)}))
    instance.tick(at(0), [("a0", 1.0)])
    assert values(instance) == [size]


def test_many_large_windows_are_refused_with_their_total():
    windows = "\n".join(f"w{k}: {{type: rolling, x: $x, n: {10**6 - k}}}" for k in range(1000))
    assert report(source(FEED + windows)).faults == [
        "p.yaml:4:3: the program's windows and spreads would hold 999,501,506 values, and the limit is "
        "10,000,000; most are in 'w0' (1,000,001), 'w1' (1,000,000), 'w2' (999,999), 'w3' (999,998) and "
        "'w4' (999,997)"
    ]


def test_copies_of_a_window_count_as_state():
    def holding(count):
        holds = "\n".join(f"h{k}: {{type: delay, x: $x.window}}" for k in range(count))
        return report(source(f"x: {{type: feed, subject: x, window: 1000000}}\n{holds}")).faults

    assert holding(3) == []
    assert "would hold 12,000,0" in holding(5)[0]


def test_numbers_within_the_static_limit_fit_in_the_saved_state(monkeypatch):
    """The count that a check makes bounds the bytes that are saved, whatever the nodes do with spreads."""
    bytes_a_value, bytes_a_node, bytes_a_port = 24, limits.NAME_LENGTH * 3 + 200, 20
    assert (
        limits.STATE_VALUES * bytes_a_value + limits.NODES * bytes_a_node + limits.PORTS * bytes_a_port
        < limits.STATE_BYTES
    )
    counted = []
    monkeypatch.setattr(limits, "STATE_VALUES", 0)
    monkeypatch.setattr(compiler, "size_findings", lambda *given: counted.extend(size_findings(*given)) or ())
    chance, accepted = random.Random(1), 0
    atoms = ["x", "x.window", "r.value", "d", "[1, 2, 3]", "[[1], [2]]"]
    forms = ["(# + #)", "[#]", "[#, #]", "#[0]", "(# if # > 0 else #)", "max(#)", "len(#)"]
    for _ in range(80):
        counted.clear()
        nodes = f"""x: {{type: feed, subject: x, window: 20}}
            r: {{type: rolling, x: $x, n: 30}}
            d: {{type: delay, x: $it, initial: 1}}
            it: {{type: expr, expr: "{expression(chance, 3, atoms, forms)}"}}
            kept: {{type: changed, x: {{a: $it, a_field_with_a_long_name: [$d, $it, 1]}}}}"""
        if (programs := report(source(nodes)).programs) and counted:
            accepted += 1
            instance = Instance(programs[0])
            for second in range(32):
                tick(instance, second, x=second + 0.5)
            count = int(re.search(r"hold ([\d,]+)", counted[0].cause)[1].replace(",", ""))
            assert len(msgpack.packb(instance.save())) <= 9 * count + 400, nodes
    assert accepted > 20


def test_a_program_of_too_many_terms(monkeypatch):
    monkeypatch.setattr(limits, "PROGRAM_TERMS", 8)
    assert report(source(with_expression("x + 1 + 2"))).faults == []
    assert report(source(with_expression("x + 1 + -x"))).faults == [
        "p.yaml:5:3: a program has at most 8 literals, wires and operators"
    ]


def test_aliases_count_over_all_the_programs_of_a_file():
    one = f"--- [&a [{'1,' * 99}], &b [{'*a,' * 99}], {'*b,' * 18}]\n"
    assert report(one * 1000).faults[-1].endswith("the file holds more than 2,000,000 values; split it")


def test_a_large_type_is_cut_short_in_a_message():
    fields = ", ".join(f"{'k' * 500}{k}: 1" for k in range(900))
    (fault,) = report(
        source(f"x: {{type: constant, value: {{{fields}}}}}\nit: {{type: expr, expr: x + 1}}")
    ).faults
    assert len(fault) < 300


def test_a_shared_value_is_measured_as_if_written_out():
    value = ["abcd", 1.5]
    assert (is_larger({"key": value}, 30), is_larger({"key": value}, 31)) == (True, False)
    for _ in range(100):
        value = [value, value]
    assert is_larger(value, 10_000)
