"""`expr` and `text`: values, types, absence and errors."""

import json

import pytest

from tests.language.support import drain, started, tick, values

NODES = """
    x: {type: feed, subject: x, window: 3}
    k: {type: feed, subject: x, field: k, of: int}
    gone: {type: gate, x: $x, when: false}
    unknown: {type: expr, expr: "gone > 0"}
    pair: {type: constant, value: {a: $k, at: $x.time, b: $gone}}
"""
ERROR, ABSENT = "error", "absent"


def result(kind, text):
    """With x = 2.5 and k = 7."""
    instance = started(f"{NODES}it: {{type: {kind}, {kind}: {json.dumps(text)}}}")
    tick(instance, 1, x=2.5, k=7)
    return ERROR if instance.failures else instance.table()["it"].get("value", ABSENT)


@pytest.mark.parametrize(
    ("expression", "value"),
    {
        "k + 1": 8, "k + 1.0": 8.0, "k / 7": 1.0, "-k // 2": -4, "-k % 3": 2, "k ** 2": 49.0, "k & 3 | 8": 11,
        "round(x)": 2, "round(2.675, 2)": 2.67, "min(k, x)": 2.5, "max(k, 1)": 7, "log(8, 2)": 3.0,
        "-9223372036854775808 + 1": -(2**63) + 1, "9007199254740993 > 9007199254740992": True,
        "1 < x <= 2.5 < k": True, "1 < k < 3": False, "1 if x > 0 else 2.5": 1.0,
        "'a' + 'b' < 'b'": True, "'b' in 'abc'": True, "k in (1, 7)": True, "k not in [7.0]": False,
        "x.time + 1.5": "2024-03-01T00:00:02.500000Z", "x.time - (x.time - 60)": 60.0,
        "1 / 0": ERROR, "k % 0": ERROR, "9 ** 9 ** 9": ERROR, "2 ** 62 * 1e300": ERROR, "(-8) ** 0.5": ERROR,
        "4611686018427387904 * k": ERROR, "sqrt(-x)": ERROR, "log(0)": ERROR, "x / (x / 0)": ERROR,
        "1 << 999999999999": ERROR,
        "gone + 1": ABSENT, "not unknown": ABSENT, "[1, gone]": ABSENT, "1 / 0 + gone": ABSENT,
        "true or unknown": True, "unknown or true": True, "unknown or false": ABSENT,
        "false and unknown": False, "unknown and false": False, "true and unknown": ABSENT,
        "1 if true else gone": 1.0, "1 if unknown else 1": ABSENT, "1 / 0 if false else 2": 2.0,
        "false and 1 / 0 > 0": False, "1 / 0 > 0 or true": ERROR,
        "[1, 2, 3, 4, 5, 6] + [1, 2, 3, 4]": [2, 4, 6, 8, 6, 8], "[] + [1]": [],
        "[[1, 2], [3]] * [2, 3]": [[2, 4], [9]],
        "1 / [1, 0]": ERROR, "[1, 2] > 1 and true": [False, True], "[true, true] or unknown": [True, True],
        "[true, false] or unknown": ABSENT, "1 / [0, 2] if [0, 2] != 0 else -1": [-1.0, 0.5],
        "1 / [0, 2] if [true, true] else -1": ERROR, "[0, 2] != 0 and 1 / [0, 2] > 0": [False, True],
        "sum([1, k])": 8, "sum(k)": 7, "len(x)": 1, "sum([])": 0, "sum([1, 2] > 1)": 1,
        "sum([[1, 2], [3]])": [3, 3],
        "mean([0.1, 0.1, 0.1])": 0.1, "sum([1e16, 1.0, -1e16])": 1.0, "mean([])": ERROR, "max([])": ERROR,
        "x.window[-1]": 2.5, "x.window[1]": ERROR, "len('abc')": 3, "all(x.window > 0)": True,
    }.items(),
)  # fmt: skip
def test_expression(expression, value):
    assert repr(result("expr", expression)) == repr(value)


@pytest.mark.parametrize(
    ("template", "text"),
    [
        ("{x:.2f} {k:03d} {k:.1f} {x:>5} {k:,}", "2.50 007 7.0   2.5 7"),
        ("{x.ticked} {x.stale:>6} {gone:.1f} {unknown}", "true  false n/a n/a"),
        ("{x.time} {x.time:%H:%M:%S}", "2024-03-01T00:00:01Z 00:00:01"),
        ("{x.window:.0f} {pair}", '[2] {"a": 7, "at": "2024-03-01T00:00:01Z", "b": null}'),
        ("{{x}} ${x} ${{x}}", "{x} $2.5 ${x}"),
        ("$${x}", "$2.5"),
        ("", ""),
    ],
)
def test_text(template, text):
    assert result("text", template) == text


@pytest.mark.parametrize("id", ["max", "sum", "in", "is", "if", "else", "and", "lambda", "from", "none", "t"])
def test_an_id_may_be_a_function_or_a_keyword(id):
    expression = f"max({id}, sum([{id}.value])) if {id} in [1] and {id} > 0 else -{id}"
    instance = started(f"""{id}: {{type: constant, value: 1}}
        it: {{type: expr, expr: '{expression}'}}
        o: {{type: output, x: $it}}""")
    assert values(instance) == [1]


def test_types_settle_around_a_loop():
    instance = started("""
        x: {type: feed, subject: x}
        before: {type: delay, x: $total, initial: 0}
        total: {type: add, a: $before, b: $x}
        earlier: {type: delay, x: $x.time}
        gap: {type: expr, expr: "x.time - earlier"}
        words: {type: text, text: "{before} at {earlier:%S}, {gap:.0f}s ago"}
        o: {type: output, x: $words}""")
    tick(instance, 1, x=0.5)
    tick(instance, 4, x=1.0)
    assert drain(instance) == [(1, "o", "0.0 at n/a, n/as ago"), (4, "o", "0.5 at 01, 3s ago")]
