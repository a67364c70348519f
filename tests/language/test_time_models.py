"""Nodes that go by time, against plain models of their rules: at equal stamps, through restores and edits."""

import random
import statistics
from datetime import timedelta
from itertools import pairwise
from zoneinfo import ZoneInfo

import pytest

from baton.graph import limits
from baton.graph.times import HOUR, SECOND, parse_time, to_datetime
from baton.nodes.queues import MOST_WAITS
from baton.runtime.instance import Instance
from tests.language.support import at, drain, restored, tick, values
from tests.regions.support import after_edit, compiled, errors, started

SPAN, END = 10, 1000


def debounce(arrivals):
    pairs = pairwise([*arrivals, (END, None)])
    return [(time + SPAN, x) for (time, x), (then, _) in pairs if then > time + SPAN]


def throttle(arrivals):
    passed, waiting = [], None
    for time, x in [*arrivals, (END, None)]:
        if waiting and time > passed[-1][0] + SPAN:
            passed.append((passed[-1][0] + SPAN, waiting))
        waiting = x if passed and time < passed[-1][0] + SPAN else None
        passed += [(time, x)] if x and not waiting else []
    return passed


def silence(arrivals):
    changes = []
    for time, then in pairwise([0, *(time for time, _ in arrivals), END]):
        changes += [(time + SPAN, True), (then, False)] if then > time + SPAN else []
    return changes[:-1]


def sample(arrivals):
    return list({end: x for end in range(SPAN, END, SPAN) for time, x in arrivals if time <= end}.items())


def windows(first_end, holds):
    ends = range(first_end, END, SPAN)
    return lambda arrivals: [(end, [x for time, x in arrivals if holds(end - time)]) for end in ends]


MODELS = {
    "debounce, x: $x, for: 10s": debounce,
    "throttle, x: $x, every: 10s": throttle,
    "silence, x: $x, for: 10s": silence,
    "sample, x: $held, every: 10s": sample,
    "defer, x: $x, by: 10s": lambda arrivals: [(time + SPAN, x) for time, x in arrivals],
    "merge, from: [$x, $x]": lambda arrivals: [each for each in arrivals for _ in range(2)],
    "tumbling, x: $x, every: 10s": windows(SPAN, lambda age: 0 < age <= SPAN),
    "tumbling, x: $x, every: 10s, holds: end": windows(0, lambda age: 0 <= age < SPAN),
}


def program(node, least, in_map):
    """A tick of 0 runs the node and gives it no value."""
    patch = f"""p:
      inputs: [raw]
      nodes:
        given: {{type: expr, expr: "raw > {least}"}}
        x: {{type: gate, x: $raw, when: $given}}
        held: {{type: hold, x: $x}}
        it: {{type: {node}}}
      outputs: {{value: $it}}"""
    use = "all: {type: map, patch: p, raw: [$raw]}\nit: {type: expr, expr: 'all[0]'}"
    use = use if in_map else "it: {type: p, raw: $raw}"
    return f"raw: {{type: feed, subject: x}}\n{use}\no: {{type: output, x: $it}}", patch


@pytest.mark.parametrize("in_map", [False, True])
@pytest.mark.parametrize("node", MODELS)
def test_a_node_that_waits(node, in_map):
    chance, now, arrivals, got = random.Random(node), 0, [], []
    instance = started(*program(node, 0, in_map))
    for number in range(1, 150):
        x = float(number) if chance.random() < 0.6 else 0.0
        arrivals += [(now, x)] if x else []
        tick(instance, now, raw=x)
        got += drain(instance)
        instance = restored(instance) if number % 3 == 0 else instance
        if number % 20 == 0:
            instance = after_edit(instance, *program(node, number / 1000, in_map))
        now += chance.choice((0, 0, 0, 5, 5, 10, 15))
    instance.advance(at(END))
    got = [(seconds, value) for seconds, _, value in got + drain(instance)]
    if node.startswith("silence"):
        got = [after for (_, before), after in pairwise([(0, False), *got]) if after[1] != before]
    assert got == MODELS[node](arrivals)


def test_windows_of_windows_add_up_to_the_same_periods():
    instance = started("""x: {type: feed, subject: x}
        minute: {type: tumbling, x: $x, every: 1m}
        hour: {type: tumbling, x: $minute.sum, every: 1h, holds: end}
        o: {type: output, x: $hour.sum}""")
    for seconds, x in {0: 1, 3599: 2, 3600: 4, 7199: 8}.items():
        tick(instance, seconds, x=float(x))
    instance.advance(at(7201))
    assert drain(instance) == [(0, "o", 0), (3600, "o", 3), (7200, "o", 12)]


def test_a_window_that_holds_its_end_takes_the_value_that_closes_it():
    instance = started("""x: {type: feed, subject: x}
        full: {type: expr, expr: "x > 2"}
        w: {type: tumbling, x: $x, close: $full, holds: end}
        o: {type: output, x: $w}""")
    for x in (1.0, 3.0, 4.0, 2.0):
        tick(instance, 0, x=x)
    assert values(instance) == [[1, 3], [4]]


def test_a_debounce_counts_what_it_leaves_out():
    instance = started("""x: {type: feed, subject: x}
        calm: {type: debounce, x: $x, for: 10s}
        o: {type: output, x: $calm.dropped}""")
    for seconds in (0, 1, 11, 30, 31):
        tick(instance, seconds, x=1.0)
    assert values(instance)[-1] == 3


def test_a_merge_loses_nothing_of_many_ticks_with_one_stamp():
    instance = started("""a: {type: feed, subject: x, field: a, of: int}
        b: {type: feed, subject: x, field: b, of: int}
        m: {type: merge, from: [$a, $b]}
        o: {type: output, x: $m}""")
    for number in range(0, 2 * MOST_WAITS, 2):
        tick(instance, 0, a=number, b=number + 1)
    instance.advance(at(1))
    assert (errors(instance), values(instance)) == ([], list(range(2 * MOST_WAITS)))


PAIRS = """x: {type: feed, subject: x}
    y: {type: feed, subject: x, field: y}
    it: {type: correlation, x: $x, y: $y, over: 30s}
    o: {type: output, x: {r: $it, covariance: $it.covariance}}"""


def test_a_correlation_over_a_duration_forgets_spikes_and_knows_flat_stretches():
    chance, now, pairs, instance = random.Random(1), 0, [], started(PAIRS)
    for number in range(600):
        now += 0.125 if 100 < number < 300 else chance.choice((0, 1, 1, 1, 2, 5, 5, 5, 10, 30))
        x = 0.1 if number > 550 else 1e15 if number % 97 == 0 else 1e6 + chance.random()
        pairs.append((now, x, chance.random()))
        tick(instance, now, x=x, y=pairs[-1][2])
        _, xs, ys = zip(*(pair for pair in pairs if pair[0] > now - 30), strict=True)
        wanted = {"r": None, "covariance": None}
        if len(xs) > 1 and now - pairs[0][0] >= 30:
            moves = len(set(xs)) > 1
            wanted["r"] = pytest.approx(statistics.correlation(xs, ys)) if moves else None
            wanted["covariance"] = pytest.approx(statistics.covariance(xs, ys)) if moves else 0
        assert values(instance) == [wanted]
        instance = instance if number % 37 else restored(instance)


def test_a_correlation_that_is_full_leaves_the_pair_out(monkeypatch):
    instance = started(PAIRS)
    monkeypatch.setattr(limits, "WINDOW", 100)
    for number in range(101):
        tick(instance, 0 if number < 50 else 10, x=float(number), y=-2.0 * number)
    tick(instance, 30, x=0.0, y=0.0)
    assert (values(instance)[-1]["r"], instance.failures) == (pytest.approx(-1), {"it": 1})


# The times of day that each names, and whether it keeps its real pace.
SCHEDULES = {
    "30 2 * * *": (lambda hour, minute: (hour, minute) == (2, 30), False),
    "0 30 2 * * *": (lambda hour, minute: (hour, minute) == (2, 30), False),
    "0 */2 * * *": (lambda hour, minute: hour % 2 == minute == 0, False),
    "15,45 0-3,23 * * *": (lambda hour, minute: hour in (0, 1, 2, 3, 23) and minute in (15, 45), False),
    "30 0-23 * * *": (lambda hour, minute: minute == 30, True),
    "@hourly": (lambda hour, minute: minute == 0, True),
    "*/15 0,2,23 * * *": (lambda hour, minute: hour in (0, 2, 23), True),
}
CHANGES = {
    "Europe/Berlin": ("2024-03-30", "2024-10-26"),
    "America/Santiago": ("2024-09-07", "2024-04-06"),  # at midnight
    "Australia/Lord_Howe": ("2024-10-04", "2024-04-05"),  # by half an hour
}


@pytest.mark.parametrize(("zone", "day"), [(zone, day) for zone, days in CHANGES.items() for day in days])
@pytest.mark.parametrize("schedule", SCHEDULES)
def test_a_schedule_against_a_clock_that_is_read_each_quarter_hour(schedule, zone, day):
    (named, keeps_pace), quarter, start = SCHEDULES[schedule], timedelta(minutes=15), parse_time(day)
    times = range(start, start + 60 * HOUR, 900 * SECOND)
    readings = [to_datetime(time).astimezone(ZoneInfo(zone)).replace(tzinfo=None) for time in times]
    wanted, reached = [], readings[0]
    for time, reading in zip(times[1:], readings[1:], strict=True):
        passed = [
            reading - quarter * back for back in range(1 if keeps_pace else (reading - reached) // quarter)
        ]
        wanted += [time] if any(named(each.hour, each.minute) for each in passed) else []
        reached = max(reached, reading)
    nodes = f"p: {{type: cron, schedule: '{schedule}', zone: {zone}}}\no: {{type: output, x: $p}}"
    instance = Instance(compiled(nodes))
    instance.start(start)
    instance.advance(times.stop)
    assert [each.time for each in instance.emitted] == wanted
