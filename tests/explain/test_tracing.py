"""A traced cycle is the cycle that ran, at its end and after each step."""

import json
import random

import pytest

from baton.compiler import compile_program
from baton.compiler.examples import example_programs
from baton.compiler.stepped import stepped_cycle
from baton.graph.faults import ProgramError
from baton.runtime import running, tables, tracing
from baton.runtime.keys import KEY
from baton.runtime.tracing import Outcome, trace
from tests.explain.support import Recording, played, recording
from tests.language import generator
from tests.language.support import at, compiled
from tests.regions.test_against_reference import flat_and_wrapped
from tests.regions.test_sparing_changes_nothing import Varied

SAMPLES = {"number": (1.0, 8.0, 9.5, 0.0), "int": (1, 3, 4, 2), "bool": (True, False), "text": ("a", "b")}


def random_programs(seed):
    """Plain, with branches and chains, and inside a `map`; some pause on an error."""
    on_error = {"on_error": "pause"} if seed % 4 == 0 else {}
    for definition in (generator.program(seed), Varied(random.Random(seed)).program("varied")):
        try:
            yield compile_program(definition | on_error)
        except ProgramError:
            continue
    if seed % 3 == 0:
        yield compile_program(flat_and_wrapped(seed)[1])


def example_cycles(definition, count=12):
    run, chance = Recording(compile_program(definition)), random.Random(1)
    for number in range(count):
        feeds = [feed for feed in run.instance.compiled.feeds if chance.random() < 0.7]
        run.tick(7 * number, **{feed.node: chance.choice(SAMPLES.get(feed.of.name, [1])) for feed in feeds})
    return run


def check(lived):
    moment, nothing = lived.moment, {next(iter(lived.moment.compiled.shape.plan.nodes)): {}}
    plain, stepped = trace(moment), trace(moment, nothing)
    assert (plain.table(), plain.emitted, plain.errors) == (lived.table, lived.emitted, lived.errors)
    assert plain.table(len(plain.steps)) == lived.table
    assert plain.instance.save() == lived.saved
    assert bool(stepped.paused) == bool(plain.paused)
    if not plain.paused:
        assert (stepped.table(), stepped.emitted) == (lived.table, lived.emitted)
        assert sorted(stepped.errors) == sorted(lived.errors)
        assert stepped.instance.save() == lived.saved
    return plain


@pytest.mark.parametrize("first", range(0, 60, 20))
def test_random_programs_end_as_they_did_live(first):
    outcomes = set()
    for seed in range(first, first + 20):
        for program in random_programs(seed):
            for lived in played(program, seed, 10, key="k" if seed % 2 else None)[:12]:
                outcomes |= {step.outcome for step in check(lived).steps}
    assert outcomes >= {Outcome.TICKED, Outcome.RAN, Outcome.FAILED, Outcome.SKIPPED}


def test_every_kind_and_shipped_patch_ends_as_it_did_live():
    traces = [check(each) for it in example_programs().values() for each in example_cycles(it, 4).cycles[:5]]
    assert len(traces) > 100


def test_the_table_after_a_step_is_the_one_that_the_stepped_code_has_there():
    compared = 0
    for seed in range(1, 24, 2):
        for program in random_programs(seed):
            for lived in played(program, seed, 5)[-2:]:
                traced, unchained = trace(lived.moment), tracing._unchained(program)
                ticked = [step.number for step in traced.steps if step.outcome is Outcome.TICKED]
                seen = {}

                def cycle(table, ran, now, fault, log, program=program, unchained=unchained, seen=seen):
                    def passed(number):
                        seen[number] = tables.view_table(unchained, table)

                    program.shape.reveal(table, 1, fault)
                    stepped_cycle(program.shape)(table, ran, now, fault, log, passed, set())

                lived.moment.drive(lived.moment.restored(tracing._with_cycle(program, cycle)))
                for step in range(max(ticked, default=1), len(traced.steps)):  # ticks are all shown ahead
                    assert traced.table(step) == seen[step], f"seed {seed}, step {step}"
                    compared += 1
    assert compared > 200


NODES = """
    x: {type: feed, subject: x, window: 2}
    y: {type: feed, subject: y}
    twice: {type: mul, a: $x, b: 2}
    ratio: {type: div, a: $twice, b: $y}
    half: {type: div, a: $y, b: 2}
    out: {type: output, x: {ratio: $ratio, window: $x.window}}
"""


def last_moment(nodes=NODES, y=4.0, **keys):
    return (
        recording(nodes, trigger="any", **keys)
        .tick(1, x=1.0, y=1.0)
        .tick(2, y=y)
        .tick(3, x=6.0)
        .cycles[-1]
        .moment
    )


def values(traced):
    return [json.loads(each.value) for each in traced.emitted]


def test_steps_tell_what_ran_and_step_0_is_before_the_tick():
    traced = trace(last_moment())
    outcomes = {step.node: step.outcome for step in traced.steps}
    assert outcomes == {
        "x": "ticked",
        "y": "skipped",
        "twice": "ran",
        "half": "skipped",
        "ratio": "ran",
        "out": "ran",
    }
    assert traced.table(0)["x"]["value"] == 1.0
    at_twice = traced.table(traced.numbers["twice"])
    assert (at_twice["x"]["value"], at_twice["twice"], at_twice["ratio"]) == (
        6.0,
        {"value": 12.0},
        {"value": 0.5},
    )


def test_a_paused_cycle_ends_at_the_node_that_failed():
    traced = trace(last_moment(y=0.0, on_error="pause"))
    assert [(step.node, step.outcome) for step in traced.steps[-2:]] == [
        ("ratio", "failed"),
        ("out", "not_reached"),
    ]
    assert (traced.paused.cause, traced.emitted, traced.table()["half"]) == (
        "division by zero",
        [],
        {"value": 0.0},
    )


def test_a_change_is_seen_by_the_steps_after_it():
    moment = last_moment()
    assert values(trace(moment, {"twice": {"value": 100.0}})) == [{"ratio": 25.0, "window": [1.0, 6.0]}]
    late = trace(moment, {"twice": {"value": 100.0}}, after=trace(moment).numbers["ratio"])
    assert values(late) == [{"ratio": 3.0, "window": [1.0, 6.0]}]


def test_a_changed_tick_is_in_the_window_and_skipped_nodes_follow_a_change():
    traced = trace(last_moment(), {"x": {"value": 8.0}, "y": {"value": 2.0}})
    assert (values(traced), traced.table()["half"]) == (
        [{"ratio": 8.0, "window": [1.0, 8.0]}],
        {"value": 1.0},
    )
    traced.instance.tick(at(4), [("x", 1.0)])
    assert values(traced)[-1]["window"] == [8.0, 1.0]


def test_a_change_gets_through_a_chain_and_an_idle_branch():
    moment = last_moment("""
        x: {type: feed, subject: x}
        y: {type: feed, subject: y}
        shut: {type: gate, x: [$x, $x], when: false}
        a: {type: add, a: $shut, b: 1}
        b: {type: mul, a: $a, b: 2}
        c: {type: add, a: $b, b: 1}
        out: {type: output, x: $c}
    """)
    assert moment.compiled.shape.layout.elided
    traced = trace(moment, {"a": {"value": [1.0, 2.0]}})
    assert (values(traced), traced.table()["b"]) == ([[3.0, 5.0]], {"value": [2.0, 4.0]})


def test_a_changed_program_differs_in_one_cycle_of_one_key():
    program = compiled("x: {type: feed, subject: x}\nout: {type: output, x: $x}", each="host")
    keyed = running.start(tracing.changed(program, 3, {"x": {"value": 0.5}}))
    for second, key in enumerate("aaaa"):
        keyed.tick(at(second), [(KEY, key), ("x", 7.0)])
    assert {each.cycle: each.value for each in keyed.emitted} == {2: b"7.0", 3: b"0.5", 4: b"7.0", 5: b"7.0"}
