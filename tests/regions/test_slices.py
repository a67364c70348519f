"""A stateful node that is given a spread keeps state for each slice."""

import copy
import random

import pytest

from baton.compiler import compile_program
from baton.compiler.examples import FEEDS, example_programs
from baton.graph.regions import can_lift
from baton.runtime.errors import PausedError
from baton.runtime.instance import Instance
from tests.language.support import at, drain, restored, tick, values
from tests.regions.support import after_edit, errors, only_fault, started

PAIR = "a: {type: feed, subject: s, field: a}\nb: {type: feed, subject: s, field: b}\n"
# `xs` is the first `n` of three values, and absent for a negative `n`.
VARYING = """x: {type: feed, subject: s, field: x}
    n: {type: feed, subject: s, field: n, of: int}
    some: {type: expr, expr: "[x, 10 * x, -x][:n]"}
    there: {type: expr, expr: "n >= 0"}
    xs: {type: gate, x: $some, when: $there}
"""
EXAMPLES = example_programs()


def liftable():
    for name, definition in EXAMPLES.items():
        program = compile_program(definition)
        node = program.program.nodes.get("it")
        if node and can_lift(node.outline, program.shape.plan.nodes["it"].rules):
            typed = [port.name for port in node.outline.kind.inputs if port.of]
            wired = [key for key, value in definition["nodes"]["it"].items() if str(value).startswith("$")]
            if set(typed) & set(wired) and not program.shape.plan.nodes["it"].region:
                yield name


def test_the_kinds_that_the_manual_names_are_covered():
    assert {"ema", "rolling", "cross", "alert"} <= set(liftable())


def with_twin(definition):
    """Beside `it`, a `twin` on other feeds, and `both`, which gets the inputs of the two as spreads."""
    nodes = {id: node for id, node in definition["nodes"].items() if id != "shown"}
    ports = list(definition["nodes"]["shown"]["x"])
    twin, both = copy.deepcopy(nodes["it"]), copy.deepcopy(nodes["it"])
    program = compile_program(definition)
    for port, of in program.shape.plan.nodes["it"].takes.items():
        if str(wire := nodes["it"][port]).startswith("$"):
            # Present together with the first, since a spread is present or absent as a whole.
            other = {"number": f"1 - {wire[1:]}", "bool": f"not {wire[1:]}"}.get(str(of), wire[1:])
            nodes[f"other_{port}"] = {"type": "expr", "expr": other}
            twin[port], both[port] = f"$other_{port}", [wire, f"$other_{port}"]
    nodes |= {"twin": twin, "both": both}
    for id in ("it", "twin", "both"):
        nodes[f"show_{id}"] = {"type": "output", "x": {port: f"${id}.{port}" for port in ports}}
    return definition | {"nodes": nodes}, ports


@pytest.mark.parametrize("name", list(liftable()))
def test_each_slice_gives_what_a_node_of_its_own_would(name):
    definition, ports = with_twin(EXAMPLES[name])
    instance, chance = Instance(compile_program(definition)), random.Random(name)
    pulses = instance.compiled.shape.plan.nodes["it"].pulses
    draw = {
        "number": lambda: chance.uniform(-99, 99),
        "int": lambda: chance.randrange(9),
        "text": lambda: "a",
    }
    now, compared = at(0), 0

    def compare():
        table = instance.table()
        for port in ports:
            own = [table[id].get(port) for id in ("it", "twin")]
            had = [each for each in own if each is not None]
            assert table["both"].get(port) == ((had or None) if port in pulses or len(had) == 2 else None), (
                port
            )
        return bool(table["both"])

    for _ in range(150):
        fed = [id for id in FEEDS if id in definition["nodes"]]
        instance.tick(now, [(id, draw.get(FEEDS[id], lambda: chance.random() < 0.6)()) for id in fed])
        compared += compare()
        now += chance.choice((1, 2, 7, 50, 400)) * 1_000_000
        while not instance.advance(now, most=1):
            compare()
        compared += compare()
        if chance.random() < 0.1:
            instance = restored(instance)
    assert compared > 10


def test_shorter_spreads_repeat():
    instance = started(PAIR + "c: {type: cross, a: [$a, $b, $a], b: [0, 5]}\no: {type: output, x: $c.up}")
    tick(instance, 1, a=-1.0, b=0.0)
    tick(instance, 2, a=1.0, b=4.0)
    tick(instance, 3, a=1.0, b=6.0)
    assert values(instance) == [[False] * 3, [True, False, True], [False, True, False]]


def test_slices_come_and_go_at_the_end_and_outlast_an_absence():
    instance = started(
        VARYING + "r: {type: rolling, x: $xs, n: 9, partial: true}\no: {type: output, x: $r.sum}"
    )
    for second, n in enumerate((2, 3, -1, 3, 1, 2, 0, 1)):
        tick(instance, second, x=1.0, n=n)
    assert values(instance) == [[1, 10], [2, 20, -1], [3, 30, -2], [4], [5, 10], [], [1]]


def test_the_whole_is_absent_while_a_new_slice_warms_up():
    instance = started(VARYING + "e: {type: ema, x: $xs, n: 2}\no: {type: output, x: $e}")
    for second, n in enumerate((1, 1, 2, 2)):
        tick(instance, second, x=1.0, n=n)
    assert drain(instance) == [(1, "o", [1]), (3, "o", [1, 10])]


ALERTS = """high: {type: expr, expr: "[a, b] > 5"}
    level: {type: alert, warn: $high, for: 10s}
    o: {type: output, x: {to: $level, slices: $level.keys, all: $level.level}, when: $told}
    told: {type: expr, expr: "len(level) > 0"}"""


def test_each_slice_has_its_own_timer_and_no_pulse_is_lost():
    instance = started(PAIR + ALERTS)
    tick(instance, 0, a=1.0, b=9.0)
    tick(instance, 4, a=9.0, b=9.0)
    instance = restored(instance)
    tick(instance, 20, a=1.0, b=1.0)
    assert drain(instance) == [
        (10, "o", {"to": ["warn"], "slices": [1], "all": ["ok", "warn"]}),
        (14, "o", {"to": ["warn"], "slices": [0], "all": ["warn", "warn"]}),
        (20, "o", {"to": ["ok", "ok"], "slices": [0, 1], "all": ["ok", "ok"]}),
    ]


@pytest.mark.parametrize("settings", ["", ", for: 1s, clear_for: 1h, repeat: 1h, damp: 1h"])
def test_a_slice_that_goes_gives_its_all_clear(settings):
    instance = started(VARYING + ALERTS.replace("[a, b] > 5", "abs(xs) < 5").replace(", for: 10s", settings))
    tick(instance, 0, x=1.0, n=3)
    instance.advance(at(5))
    assert values(instance) == [{"to": ["warn", "warn"], "slices": [0, 2], "all": ["warn", "ok", "warn"]}]
    told = []
    for second, n in enumerate((1, 1, 0, 0), 5):
        tick(instance, second, x=1.0, n=n)
        told += drain(instance)
        instance = restored(instance)
    instance.advance(at(9999))
    assert told + drain(instance) == [
        (5, "o", {"to": ["ok"], "slices": [2], "all": ["warn"]}),
        (7, "o", {"to": ["ok"], "slices": [0], "all": []}),
    ]


@pytest.mark.parametrize(
    ("alert", "told"),
    [
        ("{type: alert, crit: $low}", "ok"),
        ("{type: alert, crit: [false, $low]}", ["ok"]),
        ("{type: map, patch: inner, key: k, low: $low}", ["ok"]),
    ],
)
def test_the_all_clear_of_a_slice_goes_through_the_rest_of_its_patch(alert, told):
    patches = f"""
        inner: {{inputs: [low], nodes: {{a: {{type: alert, warn: $low}}}}, outputs: {{value: $a}}}}
        p:
          inputs: [v]
          nodes:
            low: {{type: expr, expr: "v < 0"}}
            a: {alert}
            told: {{type: expr, expr: "len([a]) > 0"}}
            notice: {{type: gate, x: {{level: $a, of: $v}}, when: $told}}
          outputs: {{value: $notice}}"""
    instance = started(VARYING + "m: {type: map, patch: p, v: $xs}\no: {type: output, x: $m}", patches)
    for second, n in enumerate((3, 1, 1)):
        tick(instance, second, x=1.0, n=n)
    assert drain(instance)[1:] == [(1, "o", [{"level": told, "of": -1}])]


def test_a_pulse_ends_with_its_cycle():
    nodes = (
        PAIR + "c: {type: cross, a: [$a, $b], b: 0}\nt: {type: timer, every: 5s}\no: {type: output, x: $t}"
    )
    instance = started(nodes)
    tick(instance, 1, a=-1.0, b=-1.0)
    tick(instance, 2, a=1.0, b=-1.0)
    assert instance.table()["c"]["up"] == [True, False]
    instance.advance(at(6))
    assert instance.table()["c"]["up"] == [False, False]


def test_spreads_of_spreads_and_windows_that_grow():
    instance = started(PAIR + "r: {type: rolling, x: [[$a, $b], [$b]], n: 200}\no: {type: output, x: $r.sum}")
    for second in range(300):
        tick(instance, second, a=1.0, b=float(second))
    assert values(instance)[-1] == [[200, sum(range(100, 300))], [sum(range(100, 300))]]


def test_a_loop_through_a_delay_turns_a_node_into_slices():
    instance = started(
        PAIR
        + """before: {type: delay, x: $next, initial: 0.0}
        e: {type: ema, x: $before, n: 1}
        next: {type: add, a: $e, b: [$a, $b]}
        o: {type: output, x: $next}"""
    )
    tick(instance, 1, a=1.0, b=2.0)
    tick(instance, 2, a=1.0, b=2.0)
    assert values(instance) == [[1, 2], [2, 4]]


SMOOTH = "e: {type: ema, x: [$a, $b], n: 3, partial: true}\no: {type: output, x: $e}"


def test_an_error_names_its_slice_and_spares_the_others():
    instance = started(PAIR + SMOOTH)
    for second, (a, b) in enumerate([(0.0, 1.5e308), (4.0, -1.5e308), (4.0, 1.5e308)]):
        tick(instance, second, a=a, b=b)
    assert errors(instance) == [("e", "the result is not a finite number, in slice 1")]
    assert values(instance) == [[0, 1.5e308], [3, 1.5e308]]


def test_a_pause_undoes_the_slices_that_had_run():
    instance = started(PAIR + SMOOTH, on_error="pause")
    tick(instance, 1, a=0.0, b=1.5e308)
    before = instance.save()["nodes"]["e"]
    with pytest.raises(PausedError, match="in slice 1"):
        tick(instance, 2, a=4.0, b=-1.5e308)
    assert instance.save()["nodes"]["e"] == before


def test_an_edit_keeps_the_slices_and_newly_wired_ports_know_their_past():
    window = PAIR + "r: {type: rolling, x: [$a, $b], n: 2}\n"
    instance = started(window + "o: {type: output, x: $r.sum}")
    tick(instance, 1, a=1.0, b=5.0)
    instance = after_edit(instance, window + "o: {type: output, x: $r.min}")
    tick(instance, 2, a=2.0, b=7.0)
    assert values(instance) == [[1, 5]]


@pytest.mark.parametrize(("before", "after", "wanted"), [("$a", "[$a]", [8]), ("[$a]", "$a", 8)])
def test_a_node_starts_afresh_when_its_input_becomes_a_spread_or_stops_being_one(before, after, wanted):
    nodes = PAIR + "v: {type: constant, value: %s}\n" + SMOOTH.replace("[$a, $b]", "$v")
    instance = started(nodes % before)
    tick(instance, 1, a=0.0)
    instance = after_edit(instance, nodes % after)
    tick(instance, 2, a=8.0)
    assert values(instance) == [wanted]


def test_slices_multiply_toward_the_limit_on_state():
    nodes = "x: {type: feed, subject: x, window: 1000}\nr: {type: rolling, x: $x.window, n: 20000}"
    cause, place = only_fault(nodes + "\no: {type: output, x: $r.sum}")
    assert "most are in 'r' (20,0" in cause
    assert place.startswith("r:")


def test_more_slices_than_the_cap_are_an_error():
    instance = started(
        """n: {type: feed, subject: n, of: int}
        xs: {type: expr, expr: "range(n)"}
        e: {type: ema, x: $xs, n: 1}
        o: {type: output, x: $e}"""
    )
    tick(instance, 1, n=100_001)
    assert (errors(instance), values(instance)) == (
        [("e", "the spread has 100,001 slices, and the limit is 100,000")],
        [],
    )


@pytest.mark.parametrize(
    ("node", "cause"),
    [
        ("e: {type: ema, x: [one, two], n: 2}", "takes a number, not a spread of text"),
        ("e: {type: alert, warn: [$a]}", "takes a bool, not a spread of number; compare it"),
        ("e: {type: alert, warn: true}\nk: {type: constant, value: $e.keys}", "has no port 'keys'"),
    ],
)
def test_faults(node, cause):
    assert cause in only_fault(PAIR + node)[0]
