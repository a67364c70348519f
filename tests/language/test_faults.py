"""What `baton check` says about a bad program: every fault, where it is, and nothing that follows from it."""

import json
import re

import pytest

from tests.language.support import report, source
from tests.support import baton

FEED = "x: {type: feed, subject: x}\n"

# Each is a node beside the feed `x`, with a » at each fault's position, and then parts of their causes.
NODES = [
    ("a: {type: »roling, x: $x}", "no node type 'roling'; did you mean 'rolling'?"),
    ("a: {type: »[1]}", "the types are add, alert"),
    ("»a: {x: $x}", "needs a type"),
    ("»a: 5", "needs a type"),
    ("a: {type: feed, »subjct: a}", "no key 'subjct'; did you mean 'subject'?"),
    ("a: {type: hold, x: $x, »colour: red}", "its keys are type, x and stage"),
    ("a: {type: hold, x: $x, »x: 1}", "the key 'x' is repeated; it first stands on line 4"),
    ("a: {type: expr, expr: max(x, »1)}", "a text with a comma needs quotes"),
    ("»a: {type: ema, x: $x}", "the ema node 'a' needs 'n'"),
    ("»Fast-1: {type: hold, x: $x}\nb: {type: hold, x: $Fast-1}", "did you mean 'fast_1'?"),
    ("a: {type: ema, x: $x, n: »0}", "'n' cannot be 0: it must be a whole number from 1"),
    ("a: {type: ema, x: $x, n: »$x}", "'n' cannot be a wire"),
    ("a: {type: ema, x: $x, n: 2, partial: »yes}", "'partial' cannot be 'yes': it must be true or false"),
    ("a: {type: timer, every: »30}", "a number and a unit"),
    ("a: {type: timer, every: »0s}", "at least 1ms"),
    ("a: {type: timer, every: »99999d}", "at most 100 years"),
    ("a: {type: cron, schedule: »'61 * * * *'}", "bad minute"),
    ("a: {type: cron, schedule: »'0 0 31 2 *'}", "write minute, hour"),
    ("a: {type: cron, schedule: '@daily', zone: »Europe/Berln}", "did you mean 'Europe/Berlin'?"),
    ("a: {type: cron, schedule: '@daily', zone: »../../etc}", "a zone is named like"),
    ("a: {type: feed, subject: »a..b}", "words joined by dots"),
    ("a: {type: feed, subject: a, of: »numbr}", "did you mean 'number'?"),
    ("a: {type: feed, subject: a, initial: »warm}", "'warm' is not a number"),
    ("a: {type: feed, subject: a, of: json, initial: »[.inf]}", "is not json"),
    ("»a: {type: rolling, x: $x, n: 2, over: 5s}", "either 'n', a count, or 'over'"),
    ("»a: {type: alert}", "needs 'warn', 'crit' or both"),
    ("a: {type: alert, warn: true, crit_clear: »true}", "'crit_clear' needs 'crit'"),
    ("a: {type: hold, x: »$xx}", "no node 'xx'; did you mean 'x'?"),
    ("a: {type: hold, x: [{b: »$x.stal}]}", "no port 'stal'; did you mean 'stale'?"),
    ("a: {type: cross, a: $x, b: 1}\nb: {type: hold, x: »$a}", "no port 'value'; it has up and down"),
    ("a: {type: output, x: $x}\nb: {type: hold, x: »$a}", "wire to its input instead"),
    ("a: {type: switch, x: 1, case: 0, cases: 2}\nb: {type: hold, x: »$a.out2}", "no port 'out2'"),
    ("a: {type: hold, x: 'it is »$x now'}", 'use a text node, {type: text, text: "... {x}"}'),
    ("a: {type: hold, x: »$5}", "write $$ to start a text with $"),
    ("a: {type: hold, x: »null}", "a value is missing"),
    ("a: {type: hold, x: ».nan}", "must be finite"),
    ("a: {type: hold, x: »9223372036854775808}", "does not fit in 64 bits"),
    ("a: {type: hold, x: »[1, one]}", "must be of one type, but here are an int and text"),
    ("a: {type: select, from: »$x}", "must be a list"),
    ("a: {type: gate, x: $x, when: »$x}", "takes a bool, not a number; compare it"),
    ("a: {type: gate, x: $x, when: »x > 1}", "a condition goes in an expr node"),
    ("a: {type: output, x: 1, when: »[true]}", "takes a bool, not a spread of bool"),
    ("a: {type: switch, x: 1, case: »$x, cases: 2}", "takes an int, not a number"),
    ("»a: {type: add, a: x, b: 1}", "a wire starts with $"),
    ("»a: {type: default, x: $x, else: none}", "here are a number and text"),
    ("a: {type: hold, x: »$a}", "form a loop: a -> a; put a delay"),
    ("a: {type: add, a: $x, b: $b}\nb: {type: hold, x: »$a}", "form a loop: a -> b -> a"),
    ("a: {type: delay, x: $b, initial: 0}\nb: {type: constant, value: »[$a]}", "a type cannot hold itself"),
    ("a: {type: expr, expr: '1 + »y'}", "no node 'y'"),
    ("a: {type: expr, expr: \"'é' == 'ü' or »y\"}", "no node 'y'"),
    ("a: {type: expr, expr: '1 + »sqr(x)'}", "no function 'sqr'; did you mean 'sqrt'?"),
    ("a: {type: expr, expr: '»sqrt(x, 2)'}", "takes 1 argument(s), not 2"),
    ("a: {type: expr, expr: 'x > »$x'}", "names a node without $"),
    ("a: {type: expr, expr: 'x > 1 »&& x < 2'}", "write 'and'"),
    ("a: {type: expr, expr: 'x »= 1'}", "write =="),
    ("a: {type: expr, expr: '2 * »(x + 1'}", "was never closed"),
    ("a: {type: expr, expr: '1 + (»x + true)'}", "'+' cannot take a number and a bool"),
    ("a: {type: expr, expr: '»x and true'}", "'and' needs a bool"),
    ("a: {type: expr, expr: '»x is None'}", "use a default node"),
    ("a: {type: expr, expr: '»x > 1,000'}", "a comma stands alone"),
    ("a: {type: expr, expr: '»x.window.__class__'}", "has no field '__class__'"),
    ("a: {type: expr, expr: '»__import__(\"os\")'}", "no function '__import__'"),
    ("a: {type: expr, expr: '»[y for y in x]'}", "cannot hold"),
    ("a: {type: expr, expr: »''}", "an expression is a text"),
    ("a: {type: text, text: 'is {»y}'}", "no node 'y'"),
    ("a: {type: text, text: 'is {»x:d}'}", "the format 'd' does not suit a number"),
    ("a: {type: text, text: 'is {»x:999999999f}'}", "at most 1,000"),
    ("a: {type: text, text: 'is {»x.time:%s}'}", "a time takes codes such as"),
    ("a: {type: text, text: 'is {»x + 1}'}", "compute in an expr node"),
    ("a: {type: text, text: 'is {»x!r}'}", "braces hold a node"),
    ("a: {type: text, text: 'is »$x'}", "fills in {x}, not $x"),
    ("a: {type: text, text: »'is {x'}", "write {{ or }} for a brace"),
    ("a: {type: text, text: »{x}}", "a text in quotes"),
    ("»a: {type: timer, every: 1s}\nb: {type: add, a: $a, b: $x}", "must state its trigger"),
    (
        """»a: {type: feed, subject: a}
        b: {type: add, a: $a, b: $x}
        c: {type: »rollin, x: $x}
        d: {type: expr, expr: "c.mean > 1 and »e.up"}
        f: {type: ema, x: »$nowhere, n: »-1}
        g: {type: expr, expr: "»b + 'one'"}
        h: {type: expr, expr: "g + g == 'two' and f - x.time > 3"}""",
        *("trigger", "'rollin'", "no node 'e'", "no node 'nowhere'", "cannot be -1", "cannot take"),
    ),
]

FILES = [
    ("»", "holds no program"),
    ("»- a\n- b", "a program is a map"),
    ("»nodes: {a: {type: constant, value: 1}}", "the program needs 'name'"),
    ("name: »My Program\nnodes: {a: {type: constant, value: 1}}", "did you mean 'my-program'?"),
    ("name: a\n»node: {a: {type: constant, value: 1}}", "did you mean 'nodes'?"),
    ("name: a\nnodes: »[]", "a map from ids to nodes"),
    ("name: a\nclock: »date\nnodes: {a: {type: constant, value: 1}}", "did you mean 'data'?"),
    (
        "name: a\n»triger: all\nnodes: {a: {type: timer, every: 1s}, b: {type: timer, every: 2s},"
        " c: {type: add, a: $a, b: $b}}",
        "did you mean 'trigger'?",
    ),
    ("name: a\nnodes:\n»\ta: {type: constant, value: 1}", "a tab cannot indent YAML"),
    ("name: a\nnodes:\n  a: {type: constant\n  b»: 1", "that starts on line 3"),
    ("name: a\nnodes: {a: {type: cron, schedule: »@daily}}", "starts with @ needs quotes"),
    ("name: a\n  nodes»: {}", "check the indentation"),
    ("name: a\nnodes: »*missing", "no anchor &missing"),
    ("name: a\nnodes: &all {a: »*all}", "no anchor &all is complete"),
    ("name: a\nnodes: »!!python/object:os.system {}", "the tag"),
    ("name: é»\x07", "control characters"),
    ('name: a\n»"\\e[2J\\n": 1\nnodes: {a: {type: constant, value: 1}}', r"no key '\x1b[2J\n'"),
    ('{"name": "a",\n "nodes": {"a": {"type": "hold", "x": »"$b"}}}', "no node 'b'"),
    ('{"name": "a", »"name": "b", "nodes": {"a": {"type": "hold", "x": 1}}}', "is repeated"),
    ('{"name": "\\u»d8zz\\udczz"}', "hexdecimal"),
    (
        "name: a\nnodes: {a: {type: hold, x: »$b}}\n---\nname: »a\nnodes: {a: {type: hold, x: 1}}\n"
        "---\n{a: »]",
        *("no node 'b'", "also used at p.yaml:1", "did not find expected node content"),
    ),
]


def check(marked, causes, save=str.encode):
    lines = marked.split("\n")
    places = [
        f"p.yaml:{number}:{found.start() + 1 - earlier}"
        for number, line in enumerate(lines, 1)
        for earlier, found in enumerate(re.finditer("»", line))
    ]
    faults = report(save(marked.replace("»", ""))).faults
    assert [fault.split(": ")[0] for fault in faults] == places, faults
    for fault, cause in zip(faults, causes, strict=True):
        assert cause in fault


@pytest.mark.parametrize("case", NODES, ids=lambda case: case[1])
def test_a_fault_in_a_node(case):
    check(source(FEED + case[0]), case[1:])


@pytest.mark.parametrize("case", FILES, ids=lambda case: case[1])
@pytest.mark.parametrize(
    "save", [str.encode, lambda text: text.replace("\n", "\r\n").encode("utf-8-sig")], ids=["unix", "windows"]
)
def test_a_fault_in_a_file(case, save):
    check(case[0], case[1:], save)


def test_another_encoding_is_named():
    check("name: a\n# caf»é", ["this is not UTF-8"], lambda text: text.encode("latin-1"))


@pytest.mark.parametrize(
    ("nodes", "warning"),
    [
        (FEED, "3:3: warning: nothing uses the node 'x'"),
        ("x: {type: feed, subject: x, passive: true}\no: {type: output, x: $x}", "no cycle ever reads"),
        (
            "x: {type: feed, subject: baton.feed.default.x}\no: {type: output, x: $x}",
            "3:28: warning: a feed's",
        ),
        (FEED + "d: {type: delay, x: $sum}\nsum: {type: add, a: $d, b: $x}", "give it an 'initial'"),
    ],
)
def test_a_warning_is_no_fault(nodes, warning):
    found = report(source(nodes))
    assert found.faults == []
    assert [warning in each for each in found.warnings] == [True]


def test_the_command(tmp_path):
    good, bad = tmp_path / "good.json", tmp_path / "bad.yaml"
    good.write_text(json.dumps({"name": "a", "nodes": {"o": {"type": "output", "x": "😀"}}}, indent="\t"))
    bad.write_text(source("a: {type: hold, x: $b}"))
    fine, faulty, missing = baton("check", good), baton("check", good, bad), baton("check", tmp_path / "no")
    assert (fine.returncode, fine.stdout, fine.stderr) == (0, "1 program is fine\n", "")
    assert (faulty.returncode, faulty.stdout, faulty.stderr) == (2, "", f"{bad}:3:22: there is no node 'b'\n")
    assert (missing.returncode, missing.stderr) == (2, f"{tmp_path / 'no'}: No such file or directory\n")
