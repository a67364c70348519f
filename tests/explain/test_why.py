"""What `why` says, for each cause."""

import pytest

import baton
from baton.runtime.tracing import trace
from baton.runtime.why.answers import why_now, why_then
from baton.runtime.why.following import MOST_REASONS
from baton.runtime.why.naming import NoSuchNodeError
from baton.runtime.why.telling import told
from tests.explain.support import Recording, recording
from tests.language.support import at, report
from tests.sdk.conftest import scratch_library

__all__ = ["scratch_library"]

X = "x: {type: feed, subject: x}\n"
XY = X + "y: {type: feed, subject: y}\n"
WHEN_C = "\nout: {type: output, x: $x, when: $c}"


def now(run, node="", seconds=None):
    latest = trace(run.cycles[-1].moment) if run.cycles else None
    return why_now(run.instance, run.instance.clock if seconds is None else at(seconds), latest, node)


def then(run, node="", index=-1):
    return why_then(trace(run.cycles[index].moment), node)


def brief(text):
    return text.replace("2024-03-01T", "")


def fed(nodes, *xs, **keys):
    run = recording(nodes, **keys)
    for second, x in enumerate(xs, 1):
        run.tick(second, x=x)
    return run


@pytest.mark.parametrize(
    ("expression", "said"),
    [
        ("x > 1 and y < 2", "false: y is 4, not below 2"),
        ("x > 5 and y < 2", "false: x is 3, not above 5; y is 4, not below 2"),
        ("x > 5 or y >= 4", "true: y is 4, at least 4"),
        ("not (x < y)", "false: x is 3, below y at 4"),
        ("5 < x < 9", "false: x is 3, not above 5"),
        ("(x - y) / 2 > 0", "false: (x - y) / 2 is -0.5, not above 0 (x = 3 and y = 4)"),
        ("x - (y - 1) == -x ** 2", "false: x - (y - 1) is 0, not -x ** 2 at -9 (x = 3 and y = 4)"),
        ("x > 9 if y > 0 else true", "false: y is 4, above 0; x is 3, not above 9"),
        ("x + 1e-9 <= 3", "false: x + 1e-09 is 3.000000001, above 3 (x = 3)"),
        ("x in [1, y]", "false: x is 3, not in [1, y] at [1, 4] (y = 4)"),
        ("any([x, y][1:] > 5)", "false: any([x, y][1:] > 5), with x = 3 and y = 4"),
    ],
)
def test_the_part_of_an_expression_that_decided(expression, said):
    run = recording(XY + f'c: {{type: expr, expr: "{expression}"}}' + WHEN_C, trigger="all")
    fired = "fired" if said.startswith("true") else "did not fire"
    assert then(run.tick(1, x=3.0, y=4.0)).verdict == f"out {fired} in cycle 1: c is {said}"


def test_the_numbers_are_there_as_data():
    cause = now(fed(X + 'c: {type: expr, expr: "x > 5"}' + WHEN_C, 3.0)).cause
    part = {"expression": "x > 5", "value": False, "operator": ">", "left": 3.0, "right": 5}
    assert (cause.node, cause.facts) == ("c", {"parts": [part], "values": {"x": 3.0}})


def test_a_window_that_is_filling_is_found_behind_other_nodes():
    nodes = (
        X + "r: {type: rolling, x: $x, n: 20}\n"
        'd: {type: sub, a: $x, b: $r.mean}\nc: {type: expr, expr: "d > 1"}'
    )
    answer = now(fed(nodes + WHEN_C, *[1.0] * 12))
    assert answer.verdict == "out is not firing: r is still filling: 12 of 20 values"
    assert [(each.depth, each.node) for each in answer.reasons] == [(0, "out"), (1, "c"), (2, "d"), (3, "r")]
    assert answer.cause.facts == {"has": 12, "needs": 20}


def test_a_producer_that_is_waited_for():
    run = recording(XY + "out: {type: output, x: [$x, $y]}", trigger="all")
    assert now(run).verdict == "out is not firing: x has never ticked"
    assert (
        "waits for a tick of y, which has never ticked, to go with that of x"
        in now(run.tick(1, x=1.0)).verdict
    )
    assert now(run.tick(2, y=1.0)).fired
    assert "which last ticked at 00:00:02Z (1m ago)" in brief(
        now(run.tick(3, x=2.0), seconds=62).reasons[-1].text
    )


def test_a_stale_feed_behind_a_default():
    run = fed(
        "x: {type: feed, subject: x, of: bool, max_age: 30s}\nc: {type: default, x: $x, else: false}"
        + WHEN_C,
        True,
    )
    assert [(timer.due, timer.what) for timer in now(run).timers] == [(at(31), "goes stale (max_age 30s)")]
    run.advance(at(40))
    assert brief(now(run, seconds=61).verdict).endswith(
        "is stale: its last tick was at 00:00:01Z (1m ago), and max_age is 30s"
    )


def test_an_error_in_this_cycle_or_an_earlier_one():
    nodes = (
        XY + 'r: {type: expr, expr: "1 + 2 / x"}\nout: {type: output, x: $r, when: true}\n'
        "o: {type: output, x: $y}"
    )
    run = fed(nodes, 0.0)
    for answer in (now(run, "out"), now(run.tick(2, y=1.0), "out")):
        assert answer.verdict == "out is not firing: r failed: division by zero in 2 / x (x = 0)"
        assert [(each.node, each.code, each.count) for each in answer.dropped] == [
            ("out", "missed", 1),
            ("r", "errors", 1),
        ]
    assert (
        then(run, "out").summary
        == "it was skipped; it runs only on a tick of x, and this cycle came from a tick of y"
    )


ALERT = """x: {type: feed, subject: x}
    hot: {type: expr, expr: "x > 90"}
    cool: {type: expr, expr: "x < 80"}
    a: {type: alert, crit: $hot, crit_clear: $cool, for: 10s, clear_for: 20s, repeat: 1m}
    out: {type: output, x: $a}"""


def test_an_alert_through_its_life():
    run, said = recording(ALERT), []
    for second, x in [
        (1, 50),
        (2, 95),
        (6, 96),
        (13, None),
        (14, 99),
        (73, None),
        (74, 85),
        (75, 70),
        (96, None),
    ]:
        run.advance(at(second)) if x is None else run.tick(second, x=float(x))
        said.append(brief(now(run).summary))
    assert said == [
        "a is ok; hot is false: x is 50, not above 90",
        "a turns crit at 00:00:12Z (in 10s), having held for 0s of 10s; hot is true: x is 95, above 90",
        "a turns crit at 00:00:12Z (in 6s), having held for 4s of 10s; hot is true: x is 96, above 90",
        "a rose to crit after 10s; hot is true: x is 96, above 90",
        "a is already at crit, and will repeat that at 00:01:12Z (in 58s); hot is true: x is 99, above 90",
        "a repeated crit, as it does every 1m; hot is true: x is 99, above 90",
        "a stays at crit until crit_clear is true; cool is false: x is 85, not below 80",
        "a stays at crit until 00:01:35Z (in 20s), having been clear for 0s of 20s; "
        "hot is false: x is 70, not above 90",
        "a fell to ok after 20s; hot is false: x is 70, not above 90",
    ]
    assert [timer.what for timer in then(run, index=-2).timers] == ["clears crit (clear_for)", "repeats crit"]


def test_a_flapping_alert():
    run = fed(X + 'c: {type: expr, expr: "x > 1"}\na: {type: alert, warn: $c, damp: 1m}', 2.0, 0.0, 2.0, 0.0)
    assert brief(now(run, "a").verdict).startswith("a is flapping, and stays at warn until 00:01:04Z")


def test_a_closed_gate_and_a_throttle():
    nodes = 'c: {type: expr, expr: "x > 1"}\ng: {type: gate, x: $x, when: $c}\n'
    run = fed(
        X + nodes + "t: {type: throttle, x: $g, every: 1m, latest: false}\nout: {type: output, x: $t}",
        2.0,
        3.0,
    )
    assert (
        brief(now(run).summary)
        == "the throttle t dropped 3: it passes one value every 1m, and opens at 00:01:01Z (in 59s)"
    )
    assert now(run).dropped[0].text == "1 value at the throttle t"
    assert now(run.tick(3, x=0.0)).summary == "the gate g is closed; c is false: x is 0, not above 1"


INSIDE = """
name: test
patches:
  watch:
    inputs: [reading]
    nodes:
      hot: {type: expr, expr: "reading > 90"}
      a: {type: alert, crit: $hot, for: 10s}
    outputs: {value: $a}
nodes:
  x: {type: feed, subject: x}
  host: {type: feed, subject: x, field: host, of: text}
  one: {type: watch, reading: $x}
  all: {type: map, patch: watch, key: $host, reading: $x}
  both: {type: expr, expr: "[x, x - 10] > 90"}
  sliced: {type: alert, warn: $both, for: 5s}
  out: {type: output, x: $all}
"""


def test_patches_keys_and_slices_are_looked_into():
    run = (
        Recording(report(INSIDE).programs[0])
        .tick(1, x=95.0, host="a.b")
        .tick(2, x=95.0, host="db")
        .tick(3, x=1.0, host="db")
    )
    assert brief(now(run).summary).startswith("all[a.b]/a turns crit at 00:00:11Z (in 8s)")
    assert [(timer.node, timer.due) for timer in now(run).timers] == [("all[a.b]/a", at(11))]
    assert now(run, "all[db]/hot").verdict == "all[db]/hot is false: all[db]/reading is 1, not above 90"
    assert now(run, "all/a").node == now(run, "all[a.b]").node == "all[a.b]/a"
    assert now(run, "one").verdict == "one/a is ok; one/hot is false: x is 1, not above 90"
    assert then(run, "sliced[0]", 1).cause.code == "holding"
    assert then(run, "sliced[1]", 1).verdict.startswith("sliced[1] is ok; both is [true, false]")


@pytest.mark.parametrize(
    ("name", "advice"),
    [
        ("slicd", "no node 'slicd'; did you mean 'sliced'"),
        ("x.tiked", "no port 'tiked'; did you mean 'ticked'"),
        ("x.window", "nothing reads 'x.window'"),
        ("all[dbb]", "no slice or key 'dbb'; did you mean 'db'"),
        ("all/hott", "did you mean 'all/hot'"),
        ("one.value", "name it alone, or one of its nodes: one/a and one/hot"),
        ("\x1b" * 5000, "has no node '\\x1b"),
    ],
    ids=lambda each: each[:9],
)
def test_a_wrong_name_gets_advice(name, advice):
    with pytest.raises(NoSuchNodeError) as refusal:
        now(Recording(report(INSIDE).programs[0]).tick(1, x=1.0, host="db"), name)
    assert advice in str(refusal.value)


def test_a_long_way_to_the_cause_is_cut_short():
    chain = "".join(f"n{at + 1}: {{type: add, a: $n{at}, b: 1}}\n" for at in range(1200))
    answer = now(recording("n0: {type: feed, subject: x}\n" + chain + "out: {type: output, x: $n1200}"))
    assert answer.verdict == "out is not firing: n0 (x) has never ticked"
    assert len(answer.reasons) <= MOST_REASONS
    assert answer.reasons[4].text == "and so on, through 1,194 nodes"


def test_a_trace_says_why_nodes_were_skipped_or_have_no_value():
    nodes = XY + "k: {type: constant, value: 1}\nr: {type: ema, x: $x, n: 3}\nout: {type: output, x: $y}"
    traced = trace(fed(nodes, 1.0).cycles[-1].moment)
    causes, notes = told(traced)
    assert causes == [("tick", "x")]
    assert {step.node: note.text for step, note in zip(traced.steps, notes, strict=True)} == {
        "k": "it runs only at its start",
        "x": "",
        "r": "r is still filling: 1 of 3 values",
        "y": "y has never ticked",
        "out": "it runs only on a tick of y",
    }


def test_a_custom_node_is_told_by_its_inputs(scratch_library):
    @baton.node
    def is_round(x: float) -> bool:
        return 10 % x == 0

    run = fed(X + "c: {type: is_round, x: $x}" + WHEN_C, 3.0)
    assert now(run).summary == "c is false: is_round, given x = 3"
    assert now(run.tick(2, x=0.0)).summary.startswith("c failed: ZeroDivisionError")


HOT = X + 'warm: {type: expr, expr: "x > 1"}\nhot: {type: expr, expr: "x > 5"}\n'


@pytest.mark.parametrize("asks", ["a == a.level", "a == a"])
def test_the_verdict_goes_past_a_test_for_a_pulse(asks):
    nodes = HOT + f'a: {{type: alert, crit: $hot}}\nc: {{type: expr, expr: "{asks}"}}' + WHEN_C
    run = fed(nodes, 9.0)
    assert now(run).summary == "a rose to crit; hot is true: x is 9, above 5"
    assert now(run.tick(2, x=9.0), "c").reasons[0].text == "c has no value: a has no value"


def test_the_verdict_goes_past_a_change():
    assert now(fed(HOT + "c: {type: changed, x: $hot}" + WHEN_C, 1.0, 9.0)).summary == (
        "c is true: hot is true, and was false; hot is true: x is 9, above 5"
    )


def test_of_two_holds_the_one_that_ends_first_is_told():
    run = fed(HOT + "a: {type: alert, warn: $warm, crit: $hot, for: 10s}", 2.0, 9.0)
    assert brief(now(run, "a").verdict).startswith("a turns warn at 00:00:11Z")


def test_a_filling_window_is_told_beside_a_false_condition():
    nodes = X + 'r: {type: rolling, x: $x, n: 3}\nc: {type: expr, expr: "r.mean > 0 and x > 5"}'
    answer = now(fed(nodes + WHEN_C, 1.0))
    assert answer.summary == "c is false: x is 1, not above 5; r.mean has no value"
    assert answer.reasons[-1].text == "r is still filling: 1 of 3 values"


@pytest.mark.parametrize(
    ("node", "said"),
    [
        ("{type: select, from: [$r.mean, $twice]}", "twice is 8: x * 2, with x = 4"),
        (
            "{type: default, x: $r.mean, else: -1}",
            "c is -1, as a fallback; r is still filling: 2 of 3 values",
        ),
        ("{type: lag, x: $x}", "c is 3: x as it was 1 value earlier"),
    ],
)
def test_a_value_is_put_down_to_where_it_came_from(node, said):
    nodes = X + f"r: {{type: rolling, x: $x, n: 3}}\ntwice: {{type: mul, a: $x, b: 2}}\nc: {node}\n"
    assert now(fed(nodes + "out: {type: output, x: $c}", 3.0, 4.0)).summary == said


def test_a_stale_feed_is_not_blamed_for_an_output_that_it_fired():
    run = recording(XY.replace("x}", "x, max_age: 5s}") + "out: {type: output, x: 1, when: $x.stale}")
    assert now(run.tick(9, y=1.0)).summary.startswith("nothing that it reads is new; x is stale")
