"""A patch for each slice, or for each key."""

import random

import pytest

from baton.runtime.errors import PausedError
from tests.language.support import at, drain, report, restored, tick, values
from tests.regions.support import after_edit, errors, only_fault, started, written

PATCHES = """
    sum_of:
      inputs: [v, scale]
      nodes:
        w: {type: rolling, x: $v, n: 3, partial: true}
        scaled: {type: mul, a: $w.sum, b: $scale}
      outputs: {value: $scaled}
    inverse:
      inputs: [v]
      nodes: {ratio: {type: div, a: 1, b: $v}}
      outputs: {value: $ratio}
    watch:
      inputs: [v]
      nodes:
        high: {type: expr, expr: "v > 5"}
        level: {type: alert, warn: $high, for: 10s}
      outputs: {value: $level, level: $level.level}
"""
PAIR = "a: {type: feed, subject: s, field: a}\nb: {type: feed, subject: s, field: b}\n"
KEYED = "k: {type: feed, subject: s, field: k, of: text}\nx: {type: feed, subject: s, field: x}\n"
SHOWN = "\no: {type: output, x: {keys: $m.keys, values: $m}}"


def gathered(instance):
    return [dict(zip(each["keys"], each["values"], strict=True)) for each in values(instance)]


def test_slices_broadcast_and_know_their_index():
    patch = """
        p:
          inputs: [v, step, all, index]
          nodes: {e: {type: expr, expr: "v + step * index + sum(all)"}}
          outputs: {value: $e}"""
    instance = started(
        PAIR + "m: {type: map, patch: p, v: [$a, $b, 0], step: [10, 100], all: [[$a, $b]]}" + SHOWN, patch
    )
    tick(instance, 1, a=1.0, b=2.0)
    assert gathered(instance) == [{0: 4, 1: 105, 2: 23}]


def test_only_what_is_downstream_of_a_tick_runs_inside():
    nodes = """x: {type: feed, subject: x}
        scale: {type: feed, subject: scale, initial: 1}
        m: {type: map, patch: sum_of, v: [$x, 1], scale: $scale}
        o: {type: output, x: $m}"""
    instance = started(nodes, PATCHES, trigger="any")
    tick(instance, 1, x=5.0)
    tick(instance, 2, scale=10.0)
    tick(instance, 3, x=1.0)
    assert values(instance) == [[5, 1], [50, 10], [60, 20]]


def test_a_patch_without_state_shows_its_result_from_the_start_and_after_a_pulse():
    nodes = """x: {type: feed, subject: x, initial: 2}
        t: {type: timer, every: 5s}
        v: {type: expr, expr: "[x, 4] if x.ticked else [x]"}
        m: {type: map, patch: inverse, v: $v}"""
    instance = started(nodes, PATCHES)
    assert instance.table()["m"] == {"value": [0.5]}
    tick(instance, 1, x=1.0)
    assert instance.table()["m"] == {"value": [1, 0.25]}
    instance.advance(at(6))
    assert instance.table()["m"] == {"value": [1]}


@pytest.mark.parametrize(("gaps", "wanted"), [("absent", []), ("skip", [{1: 0.5}])])
def test_an_error_inside_counts_once_with_its_place(gaps, wanted):
    nodes = PAIR + f"m: {{type: map, patch: inverse, v: [$a, $b, $a], gaps: {gaps}}}\n"
    instance = started(nodes + "any: {type: expr, expr: len(m) > 0}" + SHOWN[:-1] + ", when: $any}", PATCHES)
    tick(instance, 1, a=0.0, b=2.0)
    assert errors(instance) == [("m/ratio", "division by zero, in slice 0")]
    assert instance.table()["m/ratio"] == {"value": [None, 0.5, None]}
    assert gathered(instance) == wanted


def test_each_key_has_its_own_state():
    instance = started(KEYED + "m: {type: map, patch: sum_of, key: $k, v: $x, scale: 1}" + SHOWN, PATCHES)
    chance, seen = random.Random(1), {}
    for second in range(300):
        key, x = chance.choice("qwertyuiop"), float(chance.randrange(9))
        seen.setdefault(key, []).append(x)
        tick(instance, second, k=key, x=x)
        (got,) = gathered(instance)
        assert list(got.items()) == [(each, sum(seen[each][-3:])) for each in sorted(seen)]
        instance = restored(instance) if chance.random() < 0.1 else instance
    assert instance.table()["m/scaled"] == {"value": got}


def test_a_spread_of_keys_takes_the_state_along():
    nodes = """k: {type: feed, subject: s, field: k, of: int, window: 2}
        m: {type: map, patch: sum_of, key: $k.window, v: [1, 10], scale: 1}"""
    instance = started(nodes + SHOWN, PATCHES)
    for second, key in enumerate((7, 8, 7, 7)):
        tick(instance, second, k=key)
    assert errors(instance) == [("m", "the key 7 comes twice in one cycle")] * 2
    assert gathered(instance) == [{}, {7: 1, 8: 10}, {7: 11, 8: 11}, {7: 11, 8: 11}]


def test_the_patch_can_read_its_key():
    patch = 'p: {inputs: [key, v], nodes: {t: {type: text, text: "{key}={v}"}}, outputs: {value: $t}}'
    instance = started(KEYED + "m: {type: map, patch: p, key: $k, v: $x}\no: {type: output, x: $m}", patch)
    tick(instance, 1, k="b", x=1.0)
    tick(instance, 2, k="a", x=2.0)
    assert values(instance) == [["b=1.0"], ["a=2.0", "b=1.0"]]


WATCHED = (
    KEYED
    + """m: {type: map, patch: watch, key: $k, v: $x, expire: 30s}
    told: {type: expr, expr: "len(m) > 0"}
    o: {type: output, x: {keys: $m.keys, values: $m}, when: $told}"""
)


def test_each_key_has_its_own_timers():
    instance = started(WATCHED, PATCHES)
    for second, key, x in [(0, "a", 9.0), (1, "b", 9.0), (1, "c", 9.0), (2, "d", 9.0), (10, "d", 0.0)]:
        tick(instance, second, k=key, x=x)
    instance = restored(instance)
    instance.advance(at(20))
    assert drain(instance) == [
        (10, "o", {"keys": ["a"], "values": ["warn"]}),
        (11, "o", {"keys": ["b", "c"], "values": ["warn", "warn"]}),
    ]


def test_an_idle_key_expires_unless_its_alert_is_open():
    instance = started(WATCHED, PATCHES)
    for second, key, x in [(0, "open", 9.0), (0, "idle", 0.0), (0, "busy", 0.0), (30, "busy", 0.0)]:
        tick(instance, second, k=key, x=x)
    instance.advance(at(31))
    assert instance.table()["m"]["level_keys"] == ["busy", "open"]
    tick(instance, 100, k="open", x=0.0)
    assert gathered(instance) == [{"open": "warn"}, {"open": "ok"}]
    instance.advance(at(131))
    assert instance.save()["nodes"]["m"]["memory"]["instances"] == []


def test_an_open_alert_need_not_hold_its_key_for_ever():
    instance = started(WATCHED.replace("30s", "30s, expire_alerting: 1m"), PATCHES)
    tick(instance, 0, k="gone", x=9.0)
    for second, keys in [(60, ["gone"]), (61, [])]:
        instance = restored(instance)
        instance.advance(at(second))
        assert instance.table()["m"]["level_keys"] == keys


def test_a_key_past_the_cap_is_refused_and_the_others_go_on():
    nodes = KEYED + "m: {type: map, patch: inverse, key: $k, v: $x, limit: 1, expire: 5s}" + SHOWN
    instance = started(nodes, PATCHES)
    for second, key in [(0, "a"), (1, "b"), (2, "x" * 1001), (9, "b")]:
        tick(instance, second, k=key, x=1.0)
    assert [cause.split(";")[0][:45] for _, cause in errors(instance)] == [
        "there is no room for the key 'b' beside 1",
        "the key '" + "x" * 36,
    ]
    assert gathered(instance) == [{"a": 1}] * 3 + [{}, {"b": 1}]


def test_a_tick_runs_one_instance_among_many():
    instance = started(WATCHED.replace("expire: 30s", "limit: 2000"), PATCHES)
    for key in range(2000):
        tick(instance, key / 1000, k=str(key), x=9.0)
    body, runs = instance.compiled.shape.bodies["m"], []
    cycle = body.cycle
    body.cycle = lambda *arguments: (runs.append(1), cycle(*arguments))
    try:
        tick(instance, 3, k="7", x=9.0)
        instance.advance(at(10.0015))
    finally:
        body.cycle = cycle
    assert (len(runs), len(instance.emitted)) == (3, 2)


NESTED = (
    PATCHES
    + """
    both_ways:
      inputs: [v]
      nodes: {inner: {type: map, patch: watch, v: [$v, $minus]}, minus: {type: mul, a: $v, b: -1}}
      outputs: {value: $inner.level}
    inverses:
      inputs: [v]
      nodes: {inner: {type: map, patch: inverse, v: [1, $v]}}
      outputs: {value: $inner}
"""
)


def test_maps_nest_with_their_timers():
    instance = started(KEYED + "m: {type: map, patch: both_ways, key: $k, v: $x}" + SHOWN, NESTED)
    tick(instance, 0, k="a", x=9.0)
    tick(instance, 5, k="b", x=-9.0)
    instance = restored(instance)
    instance.advance(at(99))
    assert gathered(instance) == [
        {"a": ["warn", "ok"], "b": ["ok", "ok"]},
        {"a": ["warn", "ok"], "b": ["ok", "warn"]},
    ]
    assert instance.table()["m/inner/high"] == {"value": {"a": [True, False], "b": [False, True]}}


def test_a_pause_names_the_whole_place_and_an_edit_mends_it():
    nodes = KEYED + "m: {type: map, patch: inverses, key: $k, v: $x}" + SHOWN
    instance = started(nodes, NESTED, on_error="pause")
    tick(instance, 1, k="a", x=2.0)
    with pytest.raises(
        PausedError, match=r"'m/inner/ratio' .*: division by zero, in slice 1, for the key 'b'"
    ) as paused:
        tick(instance, 2, k="b", x=0.0)
    assert paused.value.table["m/v"] == {"value": {"a": 2, "b": 0}}
    assert instance.table()["m/v"] == {"value": {"a": 2}}
    instance = after_edit(instance, nodes, NESTED.replace("type: div", "type: add"), on_error="pause")
    tick(instance, 2, k="b", x=0.0)
    assert gathered(instance) == [{"a": [2, 3], "b": [2, 1]}]


SUMS = KEYED + "m: {type: map, patch: sum_of, key: $k, v: $x, scale: 1}" + SHOWN


@pytest.mark.parametrize(
    ("old", "new", "wanted"),
    [
        ("", "", {"a": 3, "b": 5}),
        ("scale: 1}", "scale: 2}", {"a": 6, "b": 5}),
        ("scale: 1}", "scale: 1, limit: 50, expire: 1h}", {"a": 3, "b": 5}),
        ("type: mul", "type: add", {"a": 4, "b": 6}),
        ("n: 3", "n: 1", {"a": 2, "b": 5}),
        ("key: $k", "key: a", {"a": 2}),
    ],
)
def test_an_edit_keeps_the_state_of_what_is_unchanged_inside(old, new, wanted):
    instance = started(SUMS, PATCHES)
    tick(instance, 1, k="a", x=1.0)
    tick(instance, 2, k="b", x=5.0)
    instance = after_edit(instance, SUMS.replace(old, new), PATCHES.replace(old, new))
    tick(instance, 3, k="a", x=2.0)
    assert gathered(instance) == [wanted]


@pytest.mark.parametrize("before", ["", ", expire: 1h"])
def test_a_shorter_expiry_does_not_turn_the_clock_back(before):
    instance = started(SUMS.replace("scale: 1", f"scale: 1{before}"), PATCHES)
    tick(instance, 1, k="a", x=1.0)
    tick(instance, 100, k="b", x=5.0)
    drain(instance)
    instance = after_edit(instance, SUMS.replace("scale: 1", "scale: 1, expire: 10s"), PATCHES)
    instance.advance(at(105))
    assert drain(instance) == [(100, "o", {"keys": ["b"], "values": [5]})]


def test_an_edit_that_puts_a_timer_off_inside_starts_no_cycle_at_its_old_time():
    instance = started(WATCHED, PATCHES)
    tick(instance, 0, k="a", x=9.0)
    instance = after_edit(instance, WATCHED, PATCHES.replace("for: 10s", "for: 20s"))
    assert instance.next_due() == at(20)


def test_instances_share_the_room_for_text():
    patch = 'p: {inputs: [v, i], nodes: {t: {type: expr, expr: "v + v"}}, outputs: {value: $i}}'
    nodes = """x: {type: feed, subject: x, of: text}
        is: {type: expr, expr: "range(2000)"}
        m: {type: map, patch: p, v: $x, i: $is}"""
    instance = started(nodes, patch)
    tick(instance, 1, x="a" * 1000)
    assert errors(instance) == []
    tick(instance, 2, x="a" * 100_000)
    assert errors(instance) == [
        ("m/t", "the value is larger than the node's share of the program's 256 MiB, in slice 0")
    ]


def test_gathered_texts_are_bounded():
    nodes = """x: {type: feed, subject: x, of: text}
        is: {type: expr, expr: "range(100)"}
        m: {type: map, patch: p, v: $x, i: $is}"""
    instance = started(
        nodes, "p: {inputs: [v, i], nodes: {c: {type: constant, value: $v}}, outputs: {value: $c}}"
    )
    tick(instance, 1, x="a" * 1_000_000)
    assert ([node for node, _ in errors(instance)], instance.table()["m"]) == (["m"], {})


@pytest.mark.parametrize(
    ("inner", "use", "cause", "place"),
    [
        ("{type: expr, expr: v and true}", "", "'and' needs a bool", "v and true"),
        ("{type: feed, subject: y}", "", "cannot be inside a map", "n: "),
        ("{type: hold, x: $v}, o: {type: output, x: $v}", "", "give its value as an output", "o: "),
        ("{type: hold, x: $v}", ", key: {a: $x}", "a key is text, an int", "{a: $x}"),
        ("{type: hold, x: $v}", ", expire: 1m", "'expire' needs a 'key'", "1m"),
        (
            "{type: ema, x: $v, n: 2}, r: {type: rolling, x: $v, n: 20000}",
            ", key: $x",
            "most are in 'm' (20,0",
            "m: ",
        ),
    ],
)
def test_faults(inner, use, cause, place):
    patch = f"p: {{inputs: [v], nodes: {{n: {inner}}}, outputs: {{value: $n}}}}"
    found, rest = only_fault(f"x: {{type: feed, subject: x}}\nm: {{type: map, patch: p, v: $x{use}}}", patch)
    assert cause in found
    assert rest.startswith(place)


def test_an_unused_node_inside_is_a_warning():
    patch = (
        "p: {inputs: [v], nodes: {n: {type: hold, x: $v}, idle: {type: hold, x: $v}}, outputs: {value: $n}}"
    )
    (warning,) = report(written(KEYED + "m: {type: map, patch: p, key: $k, v: $x}" + SHOWN, patch)).warnings
    assert "nothing uses the node 'idle'" in warning


def test_maps_nest_only_so_deep():
    def patches(depth):
        level = (
            "p{}: {{inputs: [v], nodes: {{m: {{type: map, patch: p{}, v: $v}}}}, outputs: {{value: $m}}}}\n"
        )
        innermost = "p0: {inputs: [v], nodes: {h: {type: hold, x: $v}}, outputs: {value: $h}}\n"
        return innermost + "".join(level.format(each, each - 1) for each in range(1, depth + 1))

    instance = started("it: {type: p8, v: 1}\no: {type: output, x: $it}", patches(8))
    assert values(instance) == [[[[[[[[[1]]]]]]]]]
    assert "nest at most 8 deep" in only_fault("it: {type: p9, v: 1}", patches(9))[0]
