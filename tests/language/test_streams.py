"""What the nodes for windows, pacing, conditions and changes give, and when."""

import math
import random
import statistics

import pytest

from baton.graph import limits
from baton.nodes.queues import MOST_WAITS
from baton.runtime.edits import edited
from tests.language.support import at, compiled, drain, report, restored, source, started, tick, values


def run(node, ticks, until=0, shown="$it", of="number"):
    """The outputs as (seconds, value). A tick is of `x`, unless it is a map of feeds."""
    instance = started(
        f"""x: {{type: feed, subject: x, of: {of}}}
        on: {{type: feed, subject: on, of: bool}}
        it: {node}
        o: {{type: output, x: {shown}}}""",
        trigger="any",
    )
    for seconds, value in ticks:
        tick(instance, seconds, **value if isinstance(value, dict) else {"x": value})
    instance.advance(at(until) + 1)
    assert instance.errors == []
    return [(seconds, value) for seconds, _, value in drain(instance)]


# Tumbling windows


def test_a_window_closes_on_the_clock_even_when_empty_and_before_any_tick():
    ticks = [(70, 1.0), (119.999999, 2.0), (120, 4.0), (120, 5.0)]
    got = run("{type: tumbling, x: $x, every: 1m}", ticks, until=240)
    assert got == [(60, []), (120, [1, 2]), (180, [4, 5]), (240, [])]


def test_an_empty_window_has_a_count_and_a_sum_and_nothing_else():
    ports = ("count", "sum", "mean", "min", "max", "first", "last", "median", "percentile", "stdev", "pstdev")
    shown = f"{{{', '.join(f'{port}: $it.{port}' for port in ports)}}}"
    ((_, got),) = run("{type: tumbling, x: $x, every: 1m}", [], until=60, shown=shown)
    assert {port: value for port, value in got.items() if value is not None} == {"count": 0, "sum": 0}


def test_a_window_that_is_joined_late_says_so():
    instance = started("x: {type: feed, subject: x}\no: {type: output, x: $x}")
    program = compiled("""x: {type: feed, subject: x}
        w: {type: tumbling, x: $x, every: 1m}
        o: {type: output, x: [$w.start, $w.end]}
        p: {type: output, x: $w.partial}""")
    instance = edited(instance, program, {})
    instance.start(at(20))
    instance.advance(at(121))
    got = drain(instance)
    assert [value for _, output, value in got if output == "p"] == [True, False]
    assert next(value for _, output, value in got if output == "o") == [
        "2024-03-01T00:00:20Z",
        "2024-03-01T00:01:00Z",
    ]


def test_windows_by_count_and_until_told():
    ticks = [(k, float(k)) for k in range(1, 8)]
    assert run("{type: tumbling, x: $x, n: 3}", ticks, until=999) == [(3, [1, 2, 3]), (6, [4, 5, 6])]
    ticks = [(1, 1.0), (2, {"on": True}), (3, 2.0), (4, {"on": False}), (5, {"on": True, "x": 3.0})]
    assert run("{type: tumbling, x: $x, close: $on}", ticks) == [(2, [1]), (5, [2])]


def test_a_tick_of_a_timer_at_the_close_counts_once_in_the_next_window():
    instance = started("""t: {type: timer, every: 20s}
        w: {type: tumbling, x: $t, every: 1m}
        o: {type: output, x: $w}""")
    instance.advance(at(121))
    assert values(instance) == [[1, 2], [3, 4, 5]]


@pytest.mark.parametrize("offset", [0, 1e12])
def test_window_statistics_are_accurate_and_exact_when_flat(offset):
    chance = random.Random(offset)
    windows = [[offset + chance.random() for _ in range(200)], [1e150] * 200, [offset + 0.1] * 200]
    got = run(
        "{type: tumbling, x: $x, n: 200, p: 90}",
        [(0, x) for window in windows for x in window],
        shown="[$it.sum, $it.mean, $it.stdev, $it.pstdev, $it.median, $it.percentile]",
    )
    exact = (math.fsum, statistics.mean, statistics.stdev, statistics.pstdev, statistics.median)
    for (_, row), window in zip(got, windows, strict=True):
        ninetieth = statistics.quantiles(window, n=10, method="inclusive")[-1]
        assert row == pytest.approx([*(each(window) for each in exact), ninetieth], rel=1e-12, abs=0)
    assert got[2][1][1:] == [offset + 0.1, 0, 0, offset + 0.1, offset + 0.1]


def test_an_error_in_one_window_stops_neither_the_clock_nor_the_next():
    instance = started("""x: {type: feed, subject: x}
        w: {type: tumbling, x: $x, every: 1m}
        o: {type: output, x: $w.sum}""")
    for seconds in (1, 2, 3):
        tick(instance, seconds, x=1e308)
    assert restored(instance).save() == instance.save()
    instance.advance(at(121))
    assert (drain(instance), instance.failures) == ([(120, "o", 0)], {"w": 1})


def test_a_window_keeps_values_only_for_the_ports_that_need_them(monkeypatch):
    monkeypatch.setattr(limits, "WINDOW", 100)
    nodes = "x: {type: feed, subject: x}\nw: {type: tumbling, x: $x, every: 1m}\no: {type: output, x: $w.sum}"
    instance = started(nodes)
    for _ in range(500):
        tick(instance, 1, x=1.0)
    instance = edited(instance, compiled(nodes + "\nm: {type: output, x: $w.median}"), {})
    instance.start(at(2))
    for seconds in [3, *[61] * 101]:
        tick(instance, seconds, x=2.0)
    instance.advance(at(121))
    # The median of the window that was open would be of its last value alone.
    assert sorted(drain(instance)) == [(60, "o", 502), (120, "m", 2), (120, "o", 200)]
    assert instance.failures == {"w": 1}


@pytest.mark.parametrize("p", [0, 12.5, 50, 95, 100])
@pytest.mark.parametrize("size", ["n: 21", "over: 20s"])
def test_a_rolling_percentile(size, p):
    chance, now, ticks = random.Random(p), 0, []
    for _ in range(300):
        ticks.append((now := now + chance.choice((0, 1, 1, 1, 1, 17, 30)), float(chance.randrange(30))))
    node = f"{{type: rolling, x: $x, {size}, p: {p}, partial: true}}"
    for _, got in run(node, ticks, shown="{all: $it, p: $it.percentile, median: $it.median}"):
        ordered = sorted(got["all"])
        rank = p / 100 * (len(ordered) - 1)
        low, high = ordered[math.floor(rank)], ordered[math.ceil(rank)]
        assert got["p"] == pytest.approx(low + (high - low) * (rank % 1))
        assert got["median"] == statistics.median(ordered)


# Changes

METER = [(0, 100), (10, 130), (20, 5), (20, 15), (30, 25)]


def test_diff_is_exact_and_knows_a_counter():
    assert [value for _, value in run("{type: diff, x: $x}", METER, of="int")] == [30, -125, 10, 10]
    assert [value for _, value in run("{type: diff, x: $x, counter: true}", METER, of="int")] == [
        30,
        5,
        10,
        10,
    ]
    assert run("{type: diff, x: $x}", [(0, 2**62), (1, 2**62 + 1)], of="int") == [(1, 1)]


def test_rate_loses_nothing_to_a_reset_or_an_equal_stamp():
    assert run("{type: rate, x: $x, counter: true}", METER, of="int") == [(10, 3), (20, 0.5), (30, 2)]
    assert run("{type: rate, x: $x, per: 1m}", METER[:3], of="int") == [(10, 180), (20, -750)]


def test_a_total_adds_each_tick_once_and_begins_again():
    ticks = [(1, 1.0), (2, {"on": False}), (3, 2.0), (4, {"on": True, "x": 4.0}), (5, 8.0), (6, {"on": True})]
    got = run("{type: total, x: $x, reset: $on}", ticks, shown="{a: $it, b: $it.count, c: $it.final}")
    assert [tuple(value.values()) for _, value in got] == [
        *((1, 1, None), (1, 1, None), (3, 2, None)),
        *((4, 1, 3), (12, 2, None), (0, 0, 12)),
    ]


def test_a_total_does_not_drift():
    assert run("{type: total, x: $x}", [(0, x) for x in (1e18, *[0.1] * 1000, -1e18)])[-1][
        1
    ] == pytest.approx(100)


# Keeping values for later

WORDS = [(0, "a"), (1, "b"), (1, "c"), (11, "d"), (40, "e")]


def test_lag_keeps_any_type():
    assert run("{type: lag, x: $x, n: 2}", WORDS, of="text") == [(1, "a"), (11, "b"), (40, "c")]
    assert run("{type: lag, x: {t: $x.time}}", WORDS[:2], of="text") == [(1, {"t": "2024-03-01T00:00:00Z"})]


def test_defer_gives_every_value_even_of_one_instant():
    got = run("{type: defer, x: $x, by: 10s}", WORDS, until=99, of="text")
    assert got == [(seconds + 10, word) for seconds, word in WORDS]


def test_merge_gives_every_value_once_and_widens_them():
    instance = started(
        """a: {type: feed, subject: a, of: int}
        b: {type: feed, subject: b}
        m: {type: merge, from: [$a, $b]}
        o: {type: output, x: $m}""",
        trigger="any",
    )
    for seconds, ticks in enumerate([{"b": 0.5}, {"a": 1}, {"a": 2, "b": 2.5}, {"b": 2.5}]):
        tick(instance, seconds, **ticks)
    assert repr([(seconds, value) for seconds, _, value in drain(instance)]) == repr(
        [(0.0, 0.5), (1.0, 1.0), (2.0, 2.0), (2.0, 2.5), (3.0, 2.5)]
    )


def test_a_merge_that_feeds_itself_ends_its_instant_with_an_error():
    instance = started("""x: {type: feed, subject: x}
        again: {type: delay, x: $m, initial: 0}
        m: {type: merge, from: [$x, $again]}
        o: {type: output, x: $m}""")
    tick(instance, 0, x=1.0)
    assert instance.advance(at(1), most=2 * MOST_WAITS)
    assert "in a loop" in instance.errors[0].cause


# Pacing


def test_debounce():
    assert run("{type: debounce, x: $x, for: 10s}", WORDS, until=99, of="text") == [(21, "d"), (50, "e")]


@pytest.mark.parametrize(
    ("latest", "passed", "dropped"),
    [
        ("true", [(0, "a"), (10, "c"), (20, "d"), (40, "e")], 1),
        ("false", [(0, "a"), (11, "d"), (40, "e")], 2),
    ],
)
def test_throttle(latest, passed, dropped):
    node = f"{{type: throttle, x: $x, every: 10s, latest: {latest}}}"
    assert run(node, WORDS, until=99, of="text") == passed
    assert run(node, WORDS, until=99, of="text", shown="$it.dropped")[-1][1] == dropped


def test_sample():
    assert run("{type: sample, x: $x, every: 20s}", WORDS, 60, of="text") == [(20, "d"), (40, "e"), (60, "e")]
    assert run("{type: sample, x: $x, n: 2}", WORDS, 60, of="text") == [(1, "b"), (11, "d")]
    ticks = [(0, {"on": True}), (1, 1.0), (2, {"on": True}), (3, 2.0), (4, {"on": False}), (5, {"on": True})]
    assert run("{type: sample, x: $x, when: $on}", ticks) == [(2, 1), (5, 2)]


# Conditions


def test_a_latch_follows_what_arrives_and_not_what_stands():
    ticks = list(enumerate([False, True, False, {"on": True}, True, {"on": True, "x": True}]))
    got = run("{type: latch, set: $x, reset: $on}", ticks, of="bool")
    assert [value for _, value in got] == [False, True, True, False, True, False]


def test_a_streak_is_reached_with_no_further_tick():
    ticks = [(0, True), (4, False), (5, True), (8, True), (20, True), (21, False)]
    got = run("{type: streak, x: $x, for: 10s}", ticks, 99, "{a: $it, b: $it.count, c: $it.seconds}", "bool")
    assert [(seconds, *value.values()) for seconds, value in got] == [
        *((0, False, 1, 0), (4, False, 0, 0), (5, False, 1, 0), (8, False, 2, 3)),
        *((15, True, 2, 10), (20, True, 3, 15), (21, False, 0, 0)),
    ]


def test_a_streak_counts_windows_in_a_row():
    instance = started("""x: {type: feed, subject: x}
        w: {type: tumbling, x: $x, every: 1m}
        few: {type: expr, expr: "w.count < 2"}
        s: {type: streak, x: $few, n: 2}
        o: {type: output, x: $s}""")
    for seconds in (10, 70, 130, 140):
        tick(instance, seconds, x=1.0)
    instance.advance(at(181))
    assert drain(instance) == [(60, "o", False), (120, "o", True), (180, "o", False)]


def test_silence_counts_from_the_start_and_a_tick_at_its_end_is_in_time():
    got = run("{type: silence, x: $x, for: 10s}", [(12, 1.0), (22, 1.0)], until=99)
    assert got == [(10, True), (12, False), (22, False), (32, True)]


def test_a_flapping_alert_pages_twice_and_clears_once_it_is_steady():
    ticks = [(seconds, seconds % 20 == 0) for seconds in range(0, 200, 10)]
    node = "{type: alert, warn: $x, damp: 1m}"
    assert run(node, ticks, 999, of="bool") == [(0, "warn"), (10, "ok"), (20, "warn"), (250, "ok")]
    flapping = run(node, ticks, 999, "$it.flapping", "bool")
    assert [seconds for seconds, value in flapping if value] == list(range(20, 200, 10))
    assert len(run("{type: alert, warn: $x, damp: 1m, flaps: 3}", ticks, 999, of="bool")) == 8


def test_damping_delays_neither_a_rise_nor_the_end_of_a_plain_incident():
    node = "{type: alert, warn: $x, crit: $on, damp: 1m}"
    plain = [(0, True), (1, {"on": True}), (2, {"on": False}), (3, False)]
    assert run(node, plain, 999, of="bool") == [(0, "warn"), (1, "crit"), (2, "warn"), (3, "ok")]
    worse = [(0, True), (1, False), (2, True), (3, False), (4, {"on": True})]
    assert run(node, worse, 999, of="bool") == [(0, "warn"), (1, "ok"), (2, "warn"), (4, "crit")]


@pytest.mark.parametrize(
    ("node", "cause"),
    [
        ("{type: tumbling, x: $x}", "it needs one of 'every'"),
        ("{type: sample, x: $x, n: 2, every: 1s}", "it needs one of 'every'"),
        ("{type: tumbling, x: $x, n: 2, zone: UTC}", "'zone' needs 'every'"),
        ("{type: rolling, x: $x, n: 2, p: 101}", "from 0 to 100"),
        ("{type: correlation, x: $x, y: $x, n: 1}", "from 2 to"),
        ("{type: alert, warn: true, flaps: 2}", "'flaps' needs 'damp'"),
        ("{type: merge, from: [$x, a]}", "must be of one type"),
        ("{type: during, days: mon-fry}", "did you mean 'friday'"),
        ("{type: during, days: [1, 2]}", "name days"),
        ("{type: during, from: 6am}", "a time of day is"),
        ("{type: during, from: '24:00'}", "a day begins at 00:00"),
        ("{type: timer, every: 1s, start: 1.3.2025}", "write a date"),
        ("{type: expr, expr: \"hour(x.time, 'Europe/Berln')\"}", "did you mean 'Europe/Berlin'"),
    ],
)
def test_a_fault_names_its_cause(node, cause):
    (fault,) = report(source(f"x: {{type: feed, subject: x}}\nit: {node}")).faults
    assert fault.startswith("p.yaml:4:")
    assert cause in fault


@pytest.mark.parametrize(
    ("node", "wanted"),
    [
        ("{type: tumbling, x: $e, every: 1m}", [1]),
        ("{type: sample, x: $e, every: 1m}", 2),
        ("{type: silence, x: $e, for: 1m}", True),
    ],
)
@pytest.mark.parametrize("seconds", [60, 61])
def test_an_edit_upstream_as_a_timer_is_due_loses_nothing(node, wanted, seconds):
    def nodes(factor):
        return f"""x: {{type: feed, subject: x}}
            e: {{type: expr, expr: "x * {factor}"}}
            it: {node}
            o: {{type: output, x: $it}}"""

    instance = started(nodes(1))
    tick(instance, 0, x=1.0)
    instance = edited(instance, compiled(nodes(2)), {})
    instance.start(at(seconds))
    instance.advance(at(62))
    assert drain(instance) == [(60, "o", wanted)]
