"""Large and hostile programs work or are refused; none gives a traceback."""

import random
import sys
import tracemalloc

import pytest

from baton.compiler import compile_program
from baton.graph import limits
from baton.runtime.instance import Instance
from tests.language.support import at, report, source, started, tick, values
from tests.support import ROOT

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
    "spread bomb": (source(doubling("[#, #]", 60)), "more than 1,000,000 values"),
    "struct bomb": (source(doubling("{a: #, b: #}", 15)), "nested too deeply"),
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
    monkeypatch.setattr(limits, "BUILT_VALUES", 12)
    instance = started(f"""x: {{type: feed, subject: x, window: 5}}
        column: {{type: constant, value: [[1], [2], [3]]}}
        it: {{type: expr, expr: "len({product})"}}
        o: {{type: output, x: $it}}""")
    for second in range(5):
        tick(instance, second, x=1.0)
    assert values(instance) == [3] * 4
    assert [(error.node, error.cause) for error in instance.errors] == [
        ("it", "the spread would hold more than 1,000,000 values")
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


@pytest.mark.parametrize("nodes", [chain, many_feeds])
def test_cost_grows_linearly(nodes):
    for small, large in zip(cost(nodes(60)), cost(nodes(300)), strict=True):
        assert large < 6.5 * small


@pytest.mark.parametrize(("nodes", "size"), [(chain, 5000), (many_feeds, 1000)])
def test_large_programs(nodes, size):
    instance = Instance(compile_program({"name": "large", "trigger": "any", "nodes": nodes(size)}))
    instance.tick(at(0), [("a0", 1.0)])
    assert values(instance) == [size]


def check_and_run(content):
    """Whether the file was accepted. Any exception is a failure of the test."""
    found = report(content)
    assert all(fault.startswith("p.yaml:") and fault.isprintable() for fault in found.faults), content
    for program in found.programs:
        instance = Instance(program)
        instance.tick(at(0), [(feed.node, 2.0) for feed in program.feeds if feed.of.name == "number"])
        instance.table()
    return not found.faults


def test_fuzzed_files():
    chance = random.Random(1)
    samples = [path.read_bytes() for path in sorted((ROOT / "tests" / "cases").glob("*/program.yaml"))]
    scraps = [bytes([byte]) for byte in b"{}[]:,\"'$.&*!|>#%\\-?\t\n\r \0\xff0"]
    scraps += [b"null", b"1e999", b"\n---\n", b"[]", b"{}", b"true", b"$x", b"\\ud800", "é".encode()]
    accepted = 0
    for _ in range(3000):
        content = bytearray(chance.choice(samples))
        for _ in range(chance.randint(1, 3)):
            start = chance.randrange(content.find(b"name:") + 1, len(content))
            content[start : start + chance.choice((0, 1, 2, 6))] = chance.choice(scraps)
        accepted += check_and_run(bytes(content))
    assert 0 < accepted < 3000


def test_fuzzed_expressions():
    chance = random.Random(1)
    atoms = [
        "x",
        "x.window",
        "x.time",
        "x.stale",
        "d",
        "s",
        "j",
        "0",
        "2",
        "1.5",
        "'a'",
        "[]",
        "true",
        "1j",
        "é",
    ]
    signs = ["+", "-", "*", "/", "//", "%", "**", "<", "==", "in", "not in", "and", "or", "&", "<<", "@", ","]
    calls = ["abs", "round", "min", "max", "sum", "mean", "len", "any", "log", "-", "not", "~", ""]
    forms = [
        *(f"(# {sign} #)" for sign in signs),
        *(f"{call}({arguments})" for call in calls for arguments in ("#", "#, #")),
        *["[#]", "[#, #]", "#[#]", "(# if # else #)", "# < # < #"] * 4,
    ]

    def expression(depth):
        if chance.random() > depth / 3:
            return chance.choice(atoms)
        first, *rest = chance.choice(forms).split("#")
        return first + "".join(expression(depth - 1) + part for part in rest)

    others = """
        d: {type: delay, x: $it}
        s: {type: constant, value: {a: $x.time}}
        j: {type: feed, subject: x, of: json, initial: [1, {a: b}]}
        words: {type: text, text: '{it}'}
        moved: {type: changed, x: $it}"""
    accepted = sum(check_and_run(source(with_expression(expression(3)) + others)) for _ in range(3000))
    assert 300 < accepted < 3000
