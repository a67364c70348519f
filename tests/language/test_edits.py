"""Edits of a running program, and `on_error: pause`."""

import random
from contextlib import suppress

import pytest

from baton.compiler import compile_program
from baton.graph.faults import ProgramError
from baton.runtime.edits import edited
from baton.runtime.errors import PausedError
from baton.runtime.instance import Instance
from tests.language import generator
from tests.language.support import at, compiled, drain, restored, started, tick, values

FEED = "x: {type: feed, subject: x}\n"


def edit(instance, seconds, nodes, **keys):
    instance = edited(restored(instance), compiled(nodes, **keys), {})
    instance.start(at(seconds))
    return instance


def test_unchanged_nodes_keep_their_state_and_rewired_ones_start_afresh():
    nodes = (
        FEED
        + """kept: {type: rolling, x: $x, n: 3, partial: true}
        other: {type: rolling, x: INPUT, n: 3, partial: true}
        out: {type: output, x: [$kept.sum, $other.sum]}"""
    )
    instance = started(nodes.replace("INPUT", "$x"))
    tick(instance, 1, x=1.0)
    instance = edit(instance, 2, nodes.replace("INPUT", "$x.last"))
    tick(instance, 3, x=2.0)
    assert values(instance) == [[3, 2]]


def test_newly_wired_ports_know_the_past():
    nodes = "x: {type: feed, subject: x, window: 2}\nw: {type: rolling, x: $x, n: 3}\n"
    instance = started(nodes + "out: {type: output, x: $w.sum}")
    for second in (1, 2, 3):
        tick(instance, second, x=second * 10.0)
    instance = edit(instance, 4, nodes + "both: {type: constant, value: {a: $w.median, b: $x.window}}")
    assert instance.table()["both"] == {"value": {"a": 20, "b": [20, 30]}}


def test_timers_keep_their_times_and_new_ones_count_from_the_edit():
    nodes = """every: {type: timer, every: 10s}
        beat: {type: output, x: $every}
        x: {type: feed, subject: x, of: bool}
        level: {type: alert, warn: $x, for: 7s}
        page: {type: output, x: $level}
        """
    instance = started(nodes)
    tick(instance, 1, x=True)
    instance = edit(instance, 4, nodes + "new: {type: timer, every: 10s}\nfresh: {type: output, x: $new}")
    instance.advance(at(15))
    assert drain(instance) == [(8, "page", "warn"), (10, "beat", 1), (14, "fresh", 1)]


def test_the_clock_does_not_go_back_for_a_timer_that_an_edit_overtakes():
    nodes = "every: {type: timer, every: 10s}\nbeat: {type: output, x: $every}\n"
    instance = edit(started(nodes), 25, nodes + "hello: {type: output, x: hi}")
    instance.advance(at(26))
    assert [second for second, _, _ in drain(instance)] == [10, 10, 20]


def test_a_constant_output_is_emitted_again_only_if_it_changed():
    nodes = "c: {type: constant, value: VALUE}\na: {type: output, x: $c}\nb: {type: output, x: 5}"
    instance = started(nodes.replace("VALUE", "1"))
    assert sorted(values(instance)) == [1, 5]
    assert drain(edit(instance, 1, nodes.replace("VALUE", "1"))) == []
    assert drain(edit(instance, 1, nodes.replace("VALUE", "2"))) == [(1, "a", 2)]


def test_a_new_threshold_emits_nothing_until_the_next_tick():
    nodes = (
        FEED
        + "c: {type: constant, value: VALUE}\nsum: {type: add, a: $x, b: $c}\nout: {type: output, x: $sum}"
    )
    instance = started(nodes.replace("VALUE", "1"))
    tick(instance, 1, x=1.0)
    instance = edit(instance, 2, nodes.replace("VALUE", "10"))
    assert (instance.table()["sum"], drain(instance)) == ({"value": 11}, [])


@pytest.mark.parametrize(("of", "kept"), [("number", {"value": 7.0}), ("text", {})])
def test_a_kept_value_widens_with_its_input_or_is_dropped(of, kept):
    instance = started("x: {type: feed, subject: x, of: int}\nlast: {type: hold, x: $x}")
    tick(instance, 1, x=7)
    instance = edit(instance, 2, f"x: {{type: feed, subject: x, of: {of}}}\nlast: {{type: hold, x: $x}}")
    assert repr(instance.table()["last"]) == repr(kept)


def test_a_seed_takes_the_place_of_initial():
    program = compiled("x: {type: feed, subject: x, start: last, initial: 1}")
    instance = Instance(program, seeds={"x": 5.0})
    instance.start(at(0))
    assert instance.table()["x"]["value"] == 5


def test_random_edits_keep_cycles_and_time_in_order():
    edits = 0
    for seed in range(20):
        chance, definition = random.Random(seed), generator.program(seed)
        instance, emitted = Instance(compile_program(definition)), []
        for message in generator.messages(definition, seed, 30):
            instance.tick(message.time, generator.ticks(definition, message))
            emitted += instance.emitted
            instance.emitted.clear()
            id = chance.choice([id for id, node in definition["nodes"].items() if node["type"] != "feed"])
            others = [
                node for node in generator.program(chance.random())["nodes"].values() if "field" not in node
            ]
            changed = definition | {"nodes": definition["nodes"] | {id: chance.choice(others)}}
            with suppress(ProgramError):
                instance = edited(restored(instance), compile_program(changed), {})
                instance.start(instance.clock)
                definition, edits = changed, edits + 1
        order = [(each.cycle, each.time) for each in emitted]
        assert order == sorted(order) == sorted(order, key=lambda each: each[1]), seed
    assert edits > 50


PAUSING = (
    FEED
    + """w: {type: rolling, x: $x, n: 1000, partial: true}
    early: {type: output, x: $w.count}
    inverse: {type: expr, expr: "w.count * 0 + 1 / x"}
    late: {type: output, x: $inverse}"""
)


@pytest.mark.parametrize("good_ticks", [0, 3, 500])
def test_a_pause_undoes_the_failed_cycle_which_runs_again_after_an_edit(good_ticks):
    instance = started(PAUSING, on_error="pause")
    for _ in range(good_ticks):
        tick(instance, 1, x=1.0)
    before, emitted = instance.save(), list(instance.emitted)
    for attempt in (1, 2):
        with pytest.raises(
            PausedError, match=rf"'inverse' failed in cycle {good_ticks + 1},.*by zero"
        ) as paused:
            tick(instance, 2, x=0.0)
        assert paused.value.table["w"] == {"count": good_ticks + 1}
        assert paused.value.table["inverse"] == {}
        assert (instance.save(), instance.emitted) == (before | {"failures": {"inverse": attempt}}, emitted)
    instance = edit(instance, 1, PAUSING.replace("1 / x", "1 / (x + 1)"), on_error="pause")
    tick(instance, 2, x=0.0)
    assert drain(instance) == [(2, "early", good_ticks + 1), (2, "late", 1)]


def test_a_pause_in_cycle_0_starts_again_after_an_edit():
    nodes = "bad: {type: div, a: 1, b: DIVISOR}\nhello: {type: output, x: hi}\nout: {type: output, x: $bad}"
    instance = Instance(compiled(nodes.replace("DIVISOR", "0"), on_error="pause"))
    with pytest.raises(PausedError):
        instance.start(at(0))
    instance = edit(instance, 0, nodes.replace("DIVISOR", "2"), on_error="pause")
    assert (instance.cycle, drain(instance)) == (0, [(0, "hello", "hi"), (0, "out", 0.5)])
