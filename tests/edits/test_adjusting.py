"""What each kind keeps when its settings change."""

import random

import pytest

from baton.nodes import LIBRARY
from baton.runtime.fates import fates
from tests.edits.support import Run
from tests.language.support import compiled

FEED = "x: {type: feed, subject: x}\n"
STATISTICS = "{all: $it, mean: $it.mean, dev: $it.stdev, mid: $it.median, p: $it.percentile, top: $it.max}"
ROLLING = f"it: {{type: rolling, x: $x, SIZE}}\nout: {{type: output, x: {STATISTICS}}}"
PAIRS = """y: {type: expr, expr: "x * x % 7"}
    it: {type: correlation, x: $x, y: $y, SIZE}
    out: {type: output, x: {r: $it, slope: $it.slope}}"""
SLICED = "it: {type: rolling, x: [$x, 1], SIZE}\nout: {type: output, x: {sums: $it.sum}}"
LAG = "it: {type: lag, x: $x, SIZE}\nout: {type: output, x: {was: $it}}"
WINDOW = "it: {type: feed, subject: x, SIZE}\nout: {type: output, x: {all: $it.window}}"
STREAK = (
    'on: {type: expr, expr: "x > 0.1"}\nit: {type: streak, x: $on, SIZE}\nout: {type: output, x: {v: $it}}'
)


def flat(value):
    items = value.values() if isinstance(value, dict) else value if isinstance(value, list) else None
    return [value] if items is None else [leaf for item in items for leaf in flat(item)]


@pytest.mark.parametrize(
    ("nodes", "before", "after", "is_whole"),
    [
        *(
            (nodes, *sizes)
            for nodes in (ROLLING, PAIRS, SLICED)
            for sizes in [
                ("n: 9", "n: 4", True),
                ("n: 100", "n: 5", True),
                ("n: 50", "n: 50, partial: true", True),
                ("over: 20s", "over: 7s", True),
                ("over: 1h", "over: 7s", True),
                ("over: 1h", "n: 5", False),
                ("n: 4", "n: 9", False),
                ("over: 7s", "over: 20s", False),
            ]
        ),
        (ROLLING, "n: 9", "n: 9, p: 10", True),
        (LAG, "n: 9", "n: 2", True),
        (LAG, "n: 2", "n: 6", False),
        (WINDOW, "window: 9", "window: 3", True),
        (STREAK, "n: 9", "n: 2", True),
    ],
)
@pytest.mark.parametrize("key", [None, "a"])
def test_a_resized_window_gives_what_one_of_that_size_would_or_nothing(nodes, before, after, is_whole, key):
    chance, keys, nodes = random.Random(before + after), {"each": "host"} if key else {}, FEED + nodes
    run, model = (Run(nodes.replace("SIZE", size), **keys) for size in (before, after))
    fate = fates(run.program.compiled, model.program.compiled)["it"]
    assert (fate.is_carried, fate.lacks_past) == (True, not is_whole)
    seconds = absent = 0
    for step in range(45):
        if step == 25:
            run.drain(), model.drain()
            run.edit(seconds, before, after)
            if is_whole and not key:
                ours, theirs = (each.program.table()["it"] | {"ticked": 0} for each in (run, model))
                assert flat(ours) == pytest.approx(flat(theirs))
        seconds, x = seconds + chance.choice((0, 1, 3)), chance.random()
        for each in (run, model):
            each.tick(seconds, key, **dict.fromkeys(each.program.awaited(), x))
    for (*_, ours), (*_, theirs) in zip(run.drain(), model.drain(), strict=True):
        if not is_whole and set(flat(ours)) == {None}:
            absent += 1
        else:
            assert flat(ours) == pytest.approx(flat(theirs))
    assert absent < 15


@pytest.mark.parametrize(
    ("node", "before", "after", "told"),
    [
        ("ema, x: $x, SIZE", "n: 1", "n: 3", [(1, 1), (2, 2), (3, 3), (30, 17.75)]),
        ("rate, x: $x, SIZE", "per: 1s", "per: 1m", [(2, 1), (3, 1), (8, 60), (30, pytest.approx(60))]),
        (
            "total, x: $x, SIZE",
            "reset: false",
            "reset: $x.stale",
            [(1, 1), (2, 3), (3, 6), (8, 14), (30, 44)],
        ),
        ("debounce, x: $x, SIZE", "for: 1h", "for: 3s", [(6, 3), (11, 8), (33, 30)]),
        ("throttle, x: $x, SIZE", "every: 1h", "every: 10s", [(1, 1), (11, 8), (30, 30)]),
        ("throttle, x: $x, SIZE", "every: 1h", "every: 2s", [(1, 1), (5, 3), (8, 8), (30, 30)]),
        ("defer, x: $x, SIZE", "by: 1h", "by: 3s", [(5, 1), (5, 2), (6, 3), (11, 8), (33, 30)]),
        ("sample, x: $x, SIZE", "every: 1h", "every: 20s", [(20, 8)]),
        ("sample, x: $x, SIZE", "n: 9", "n: 2", [(8, 8)]),
        ("tumbling, x: $x, SIZE", "every: 1h", "every: 20s", [(20, [1, 2, 3, 8])]),
        (
            "tumbling, x: $x, SIZE",
            "every: 1h",
            "every: 4s",
            [(8, []), (12, [8]), *((at, []) for at in (16, 20, 24, 28)), (32, [30])],
        ),
        ("tumbling, x: $x, SIZE", "n: 9", "n: 4", [(8, [1, 2, 3, 8])]),
        ("tumbling, x: $x, SIZE", "n: 9", "n: 2", [(30, [8, 30])]),
        ("timer, SIZE", "every: 4s", "every: 12s", [(4, 1), (16, 2), (28, 3)]),
        ("cron, SIZE", 'schedule: "4 * * * * *"', 'schedule: "20 * * * * *"', [(4, 1), (20, 2)]),
    ],
)
def test_counts_and_waits_go_on(node, before, after, told):
    run = Run(f"{FEED}it: {{type: {node.replace('SIZE', before)}}}\nout: {{type: output, x: $it}}")
    run.tick(1, x=1.0).tick(2, x=2.0).tick(3, x=3.0).edit(5, before, after)
    run.tick(8, x=8.0).tick(30, x=30.0).wait(34)
    assert [(seconds, value) for seconds, _, value in run.drain()] == told


@pytest.mark.parametrize(
    ("before", "after", "turns"),
    [("1h", "10s", [11]), ("1h", "2s", [5]), ("2s", "10s", [3, 11]), ("2s", "3s", [3]), ("10s", "1h", [])],
)
@pytest.mark.parametrize(
    "nodes",
    [
        "x: {type: feed, subject: x, max_age: AGE}\nout: {type: output, x: 1, when: $x.stale}",
        FEED + "it: {type: silence, x: $x, for: AGE}\nout: {type: output, x: 1, when: $it}",
    ],
)
def test_a_silence_counts_from_the_last_tick(nodes, before, after, turns):
    run = Run(nodes.replace("AGE", before)).tick(1, x=1.0).edit(5, before, after).wait(100)
    assert [seconds for seconds, _, _ in run.drain()] == turns


def test_a_feed_that_loses_its_max_age_shows_its_last_value():
    run = Run("x: {type: feed, subject: x, max_age: 1s}\nsum: {type: add, a: $x, b: 1}").tick(1, x=1.0)
    assert run.edit(5, ", max_age: 1s", "").program.table()["sum"] == {"value": 2}
    assert run.program.stale() == []


def test_a_kind_adjusts_only_what_it_has():
    for kind in LIBRARY.kinds.values():
        assert set(kind.adjustable) <= {each.name for each in (*kind.inputs, *kind.settings)}, kind.name


def test_each_fate_has_its_reason():
    before = """x: {type: feed, subject: a}
        scaled: {type: mul, a: $x, b: 2}
        same: {type: rolling, x: $scaled, n: 3}
        longer: {type: rolling, x: $x, over: 1m}
        timed: {type: rolling, x: $x, n: 3}
        other: {type: hold, x: $x}
        gone: {type: hold, x: $x}"""
    after = """x: {type: feed, subject: b}
        scaled: {type: mul, a: $x, b: 3}
        same: {type: rolling, x: $scaled, n: 3}
        longer: {type: rolling, x: $x, over: 5m}
        timed: {type: rolling, x: $x, over: 1m}
        other: {type: diff, x: $x}
        new: {type: hold, x: $x}"""
    found = fates(compiled(before), compiled(after))
    assert {id: (fate.outcome, fate.why, fate.upstream) for id, fate in found.items()} == {
        "x": ("reset", "subject: a -> b", None),
        "scaled": ("changed", "b changed", None),
        "same": ("kept", "", "scaled"),
        "longer": ("resized", "over: 1m -> 5m; it keeps its values, and fills up from there", "x"),
        "timed": ("reset", "n: 3 -> none, over: none -> 1m", None),
        "other": ("reset", "its type was hold", None),
        "new": ("added", "", None),
        "gone": ("removed", "", None),
    }


def test_keys_take_new_values_as_they_next_run_and_few_revisions_are_kept():
    nodes = """x: {type: feed, subject: x, max_age: 99s}
        w: {type: rolling, x: $x, n: 20, partial: true}
        scaled: {type: mul, a: $w.sum, b: 20}
        out: {type: output, x: [$scaled, $w.count]}
        gone: {type: output, x: 1, when: $x.stale}"""
    run = Run(nodes, each="host")
    for key in "ab" * 20:
        run.tick(1, key, x=1.0)
    kept = []
    for n in range(20, 9, -1):
        run.edit(2, f": {n}", f": {n - 1}").tick(2, "a", x=1.0)
        kept.append(len(run.program.save()["keys"]["earlier"]))
        assert run.drain()[-1] == (2, "out", "a", [(n - 1) ** 2, n - 1])
    assert kept == [1, 2, 3, 4, 5, 6, 7, 8, 0, 1, 2]
    assert run.wait(102).drain() == [(100, "gone", "b", 1), (101, "gone", "a", 1)]
    assert run.tick(102, "b", x=1.0).drain() == [(102, "out", "b", [81, 9])]
