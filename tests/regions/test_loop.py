"""Regions that repeat within a cycle: `loop` and `reduce`."""

import pytest

from baton.runtime.errors import PausedError
from tests.language.support import at, restored, tick, values
from tests.regions.support import after_edit, errors, only_fault, started

PATCHES = """
    collatz:
      inputs: [value, peak]
      nodes:
        more: {type: expr, expr: "value != 1"}
        parity: {type: expr, expr: "value % 2"}
        way: {type: switch, x: $value, case: $parity, cases: 2}
        half: {type: expr, expr: "way.out0 // 2"}
        more_than_triple: {type: expr, expr: "3 * way.out1 + 1"}
        next: {type: select, from: [$half, $more_than_triple]}
        higher: {type: expr, expr: "max(peak, next)"}
      outputs: {while: $more, value: $next, peak: $higher}
    steps:
      inputs: [start]
      nodes: {run: {type: loop, patch: collatz, value: $start, peak: $start, limit: 200}}
      outputs: {value: $run.rounds}
    total_steps:
      inputs: [value, upto, index]
      nodes:
        more: {type: expr, expr: "index < upto"}
        start: {type: add, a: $index, b: 1}
        count: {type: steps, start: $start}
        sum: {type: add, a: $value, b: $count}
      outputs: {while: $more, value: $sum}
    down:
      inputs: [n, value]
      nodes:
        more: {type: expr, expr: "n != 0"}
        less: {type: sub, a: $n, b: 1}
        sum: {type: expr, expr: "value + 1 / (n - 10)"}
      outputs: {while: $more, n: $less, value: $sum}
    digits:
      inputs: [value, digit]
      nodes: {next: {type: expr, expr: "10 * value + digit"}}
      outputs: {value: $next}
"""
N = "n: {type: feed, subject: n, of: int}\n"
COLLATZ = (
    N
    + """l: {type: loop, patch: collatz, value: $n, peak: $n, limit: 111}
    o: {type: output, x: [$l, $l.peak, $l.rounds]}"""
)
DOWN = N + "l: {type: loop, patch: down, n: $n, value: 0, limit: 50}\no: {type: output, x: $l}"


def run(instance, *ns):
    for n in ns:
        tick(instance, 1, n=n)
    return values(instance)


def test_a_loop_holds_a_switch_and_may_run_no_round():
    assert run(started(COLLATZ, PATCHES), 6, 1, 27) == [[1, 16, 8], [1, 1, 0], [1, 9232, 111]]


def test_reaching_the_bound_is_an_error_unless_it_is_to_stop_there():
    instance = started(COLLATZ, PATCHES)
    assert run(instance, 0, 2) == [[1, 2, 1]]
    assert errors(instance) == [("l", "'while' is still true after 111 rounds, the loop's limit")]
    assert run(started(COLLATZ.replace("111", "2, at_limit: stop"), PATCHES), 6) == [[10, 10, 2]]


def test_a_loop_in_a_branch():
    nodes = """parity: {type: expr, expr: "n % 2"}
        way: {type: switch, x: $n, case: $parity, cases: 2}
        l: {type: steps, start: $way.out1}
        either: {type: select, from: [$l, -1]}
        o: {type: output, x: $either}"""
    instance = started(N + nodes, PATCHES)
    assert (run(instance, 3, 4, 7), errors(instance)) == ([7, -1, 16], [])


def test_loops_nest_in_loops_and_maps():
    nodes = """l: {type: loop, patch: total_steps, value: 0, upto: $n, limit: 100}
        m: {type: map, patch: steps, start: [1, 2, $n]}
        o: {type: output, x: {total: $l, each: $m}}"""
    assert run(started(N + nodes, PATCHES), 4) == [{"total": 0 + 1 + 7 + 2, "each": [0, 1, 2]}]


def test_nested_bounds_multiply():
    cause, place = only_fault(
        N + "l: {type: loop, patch: total_steps, value: 0, upto: $n, limit: 100000}", PATCHES
    )
    assert "one cycle would go through" in cause
    assert place.startswith("l:")


def test_a_carried_value_widens():
    (value,) = run(started(DOWN, PATCHES), 0)
    assert repr(value) == "0.0"
    assert run(started(DOWN, PATCHES), 2) == [1 / -8 + 1 / -9]


def test_the_rest_of_a_round_does_not_run_once_while_is_false():
    instance = started(DOWN, PATCHES.replace("(n - 10)", "n"))
    assert (run(instance, 2), errors(instance)) == ([1.5], [])


def test_an_error_names_its_round():
    instance = started(DOWN, PATCHES)
    assert (run(instance, 12), errors(instance)) == ([], [("l/sum", "division by zero, in round 2")])
    instance = started(DOWN, PATCHES, on_error="pause")
    with pytest.raises(PausedError, match="in round 2") as paused:
        run(instance, 12)
    assert paused.value.table["l/n"] == {"value": 10}


def test_the_table_shows_the_last_round_and_survives():
    instance = started(COLLATZ, PATCHES)
    run(instance, 4)
    table = instance.table()
    assert (table["l/way"], table["l/more"]) == ({"out0": 2}, {"value": False})
    assert restored(instance).table() == after_edit(instance, COLLATZ, PATCHES).table() == table
    run(instance, 1)
    assert instance.table()["l/way"] == {}


def test_a_loop_shows_its_result_from_the_start_and_after_a_pulse():
    nodes = """n: {type: feed, subject: n, of: int, initial: 4}
        t: {type: timer, every: 5s}
        start: {type: expr, expr: "8 if n.ticked else n"}
        l: {type: loop, patch: collatz, value: $start, peak: 0, limit: 9}"""
    instance = started(nodes, PATCHES)
    rounds = [instance.table()["l"]["rounds"]]
    tick(instance, 1, n=2)
    rounds.append(instance.table()["l"]["rounds"])
    instance.advance(at(6))
    assert [*rounds, instance.table()["l"]["rounds"]] == [2, 3, 1]


def test_outputs_are_swapped_at_once():
    patch = """
        fibonacci:
          inputs: [a, b]
          nodes: {sum: {type: add, a: $a, b: $b}}
          outputs: {while: true, a: $b, b: $sum}"""
    nodes = "l: {type: loop, patch: fibonacci, a: 0, b: $n, limit: 10, at_limit: stop}\n"
    assert run(started(N + nodes + "o: {type: output, x: $l.a}", patch), 1) == [55]


def test_reduce():
    nodes = """ds: {type: expr, expr: "range(n)"}
        r: {type: reduce, patch: digits, value: 9, digit: $ds}
        o: {type: output, x: $r}"""
    instance = started(N + nodes, PATCHES)
    assert run(instance, 4, 0, 30) == [90123, 9]
    assert errors(instance) == [("r/next", "int overflow, in slice 18")]


@pytest.mark.parametrize(
    ("patch", "cause", "place"),
    [
        ("nodes: {s: {type: add, a: $v, b: 1}}, outputs: {v: $s}", "needs an output 'while'", "l: "),
        ("nodes: {s: {type: add, a: $v, b: 1}}, outputs: {while: $s}", "gives an int as 'while'", "l: "),
        (
            "nodes: {s: {type: add, a: $v, b: 1}}, outputs: {while: true, w: $s}",
            "no input of that name",
            "l: ",
        ),
        ("nodes: {s: {type: text, text: a}}, outputs: {while: true, v: $s}", "gives it back as text", "$n"),
        ("nodes: {s: {type: hold, x: $v}}, outputs: {while: true, v: $s}", "'s' keeps state", "s: "),
        ("nodes: {s: {type: constant, value: [$v]}}, outputs: {while: true, v: $s}", "nested more than", "["),
    ],
)
def test_faults(patch, cause, place):
    found, rest = only_fault(N + "l: {type: loop, patch: p, v: $n, limit: 5}", f"p: {{inputs: [v], {patch}}}")
    assert cause in found
    assert rest.startswith(place)


def test_the_bound_is_required():
    assert "needs 'limit'" in only_fault(COLLATZ.replace(", limit: 111", ""), PATCHES)[0]
