"""Schedules, windows and calendar functions in a zone, across its changes of daylight time."""

import json
import random
from datetime import timedelta
from itertools import pairwise
from zoneinfo import ZoneInfo

import pytest

from baton.graph.times import HOUR, LATEST, NEVER, SECOND, parse_time, to_datetime
from baton.runtime.instance import Instance
from tests.language.support import compiled, report, started, tick, values
from tests.language.test_time import AUTUMN, SPRING, local_ticks
from tests.support import ROOT

BERLIN = "Europe/Berlin"


def emitted(nodes, start, hours):
    instance = Instance(compiled(nodes))
    instance.start(parse_time(start))
    instance.advance(parse_time(start) + hours * HOUR + 1)
    return instance.emitted


def local(micros, zone=BERLIN):
    return to_datetime(micros).astimezone(ZoneInfo(zone))


@pytest.mark.parametrize(
    "keys",
    [
        "type: timer, every: 15s",
        "type: timer, every: 15s, start: 2024-01-01",
        "type: cron, schedule: '*/15 * * * * *'",
        "type: cron, schedule: '*/15 * * * * *', start: 2024-10-27T01:00",
    ],
)
def test_every_15_seconds_keeps_its_pace_in_the_repeated_hour(keys):
    ticks = emitted(f"p: {{{keys}, zone: {BERLIN}}}\no: {{type: output, x: $p}}", AUTUMN, 5)
    passes = [local(each.time).fold for each in ticks if local(each.time).hour == 2]
    assert (passes.count(0), passes.count(1)) == (240, 240)
    assert {b.time - a.time for a, b in pairwise(ticks)} == {15 * SECOND}


@pytest.mark.parametrize(
    "keys",
    [
        "type: timer, every: 1d, start: 2024-01-01T02:30",
        "type: timer, every: 1d, start: 2024-03-31T02:30",
        "type: timer, every: 1d, start: 2024-01-01T01:30Z",
        "type: cron, schedule: 30 2 * * *, start: 2024-01-01",
    ],
)
def test_a_daily_half_past_two_runs_once_on_both_change_days(keys):
    node = f"{{{keys}, zone: {BERLIN}}}"
    assert local_ticks(node, SPRING, 48) == "03:00 02:30"
    assert local_ticks(node, AUTUMN, 48) == "02:30 02:30"
    assert local_ticks(node, "2024-10-27T02:10:00+01:00", 25) == "02:30"  # the next day's


@pytest.mark.parametrize("keys", ["type: timer, every: 12h", "type: cron, schedule: '0 6,18 * * *'"])
def test_a_schedule_first_ticks_at_its_start(keys):
    nodes = f"p: {{{keys}, start: 2024-03-03 06:00, zone: {BERLIN}}}\no: {{type: output, x: $p}}"
    ticks = emitted(nodes, "2024-03-01", 72)
    assert [(f"{local(each.time):%d %H}", int(each.value)) for each in ticks] == [("03 06", 1), ("03 18", 2)]


@pytest.mark.parametrize(
    ("every", "zone", "start", "hours", "closes"),
    [
        ("1d", BERLIN, "2024-03-30T00:00+01:00", 71, [24, 47, 71]),
        ("1d", BERLIN, "2024-10-26T00:00+02:00", 73, [24, 49, 73]),
        ("1h", BERLIN, "2024-10-27T00:00+02:00", 5, [1, 2, 3, 4, 5]),
        ("1h", BERLIN, "2024-03-31T00:00+01:00", 4, [1, 2, 3, 4]),
        ("2h", BERLIN, "2024-10-27T00:00+02:00", 7, [2, 5, 7]),
        ("2h", BERLIN, "2024-03-31T00:00+01:00", 5, [2, 3, 5]),
        ("1d", "America/Santiago", "2024-09-07T00:00-04:00", 47, [24, 47]),  # no midnight
        ("1d", "America/Havana", "2024-11-02T00:00-04:00", 49, [24, 49]),  # two
        ("1h", "Asia/Kolkata", "2024-03-01T00:00Z", 2, [0.5, 1.5]),
        ("7d", "UTC", "2024-03-01T00:00Z", 240, [72, 240]),  # Mondays
    ],
)
def test_windows_follow_the_local_clock(every, zone, start, hours, closes):
    nodes = f"""x: {{type: feed, subject: x}}
        w: {{type: tumbling, x: $x, every: {every}, zone: {zone}}}
        o: {{type: output, x: $w.count}}"""
    assert [(each.time - parse_time(start)) / HOUR for each in emitted(nodes, start, hours)] == closes


def changes(keys, start, hours, zone=BERLIN):
    nodes = f"d: {{type: during, {keys}, zone: {zone}}}\no: {{type: output, x: $d}}"
    return [(each.time, each.value == b"true") for each in emitted(nodes, start, hours)]


@pytest.mark.parametrize(
    ("keys", "start", "hours", "wanted"),
    [
        ("days: weekdays, from: 06:00, to: 22:00", "2024-03-01T12:00", 72, "+Fri13:00 -Fri22:00 +Mon06:00"),
        ("days: fri, from: 22:00, to: 6:00", "2024-03-02T01:00", 170, "+Sat02:00 -Sat06:00 +Fri22:00"),
        ("days: [Saturday, sun-mon]", "2024-03-01T12:00", 100, "-Fri13:00 +Sat00:00 -Tue00:00"),
        ("from: 02:30, to: 04:00", SPRING, 12, "-Sat23:59 +Sun03:00 -Sun04:00"),
        ("days: sun, from: 02:10, to: 02:50", SPRING, 172, "-Sat23:59 +Sun02:10 -Sun02:50"),
        ("from: 22:00, to: 02:30", AUTUMN, 12, "+Sat23:59 -Sun02:30"),
        ("from: 08:00, to: 08:00", SPRING, 1000, "+Sat23:59"),
        ("from: 00:00, to: 00:00:30", "2024-02-29T23:00", 1, "+Fri00:00 -Fri00:00"),
    ],
)
def test_during(keys, start, hours, wanted):
    got = [f"{'+' if on else '-'}{local(time):%a%H:%M}" for time, on in changes(keys, start, hours)]
    assert " ".join(got) == wanted


@pytest.mark.parametrize("seed", range(30))
def test_during_agrees_with_the_latest_time_that_the_clock_has_shown(seed):
    chance = random.Random(seed)
    zone, start = chance.choice(
        [
            *((BERLIN, "2024-03-28"), (BERLIN, "2024-10-24"), ("America/Santiago", "2024-09-05")),
            *(("America/Santiago", "2024-04-04"), ("Australia/Lord_Howe", "2024-04-04")),
            ("Pacific/Apia", "2011-12-27"),  # it skipped a day
        ]
    )
    days = chance.sample(range(7), chance.randint(3, 7))
    since, until = (timedelta(minutes=30 * chance.choice((*range(8), 46, 47))) for _ in range(2))
    names = ",".join(("mon", "tue", "wed", "thu", "fri", "sat", "sun")[day] for day in days)
    keys = f"days: '{names}', from: '{since}', to: '{until}'"
    wanted, shown = [], local(0, zone).replace(tzinfo=None)
    for time in range(parse_time(start), parse_time(start) + 144 * HOUR + 1, HOUR // 2):
        shown = max(shown, local(time, zone).replace(tzinfo=None))
        began = shown - since
        into = began - began.replace(hour=0, minute=0)
        on = began.weekday() in days and into < ((until - since) % timedelta(1) or timedelta(1))
        if not wanted or wanted[-1][1] != on:
            wanted.append((time, on))
    assert changes(keys, start, 144, zone) == wanted, (keys, zone)


def test_during_is_right_for_the_first_tick_of_a_feed():
    instance = started("""x: {type: feed, subject: x}
        night: {type: during, from: "22:00", to: "06:00"}
        o: {type: output, x: $x, when: $night}""")
    tick(instance, 0, x=1.0)
    assert values(instance) == [1]


def test_nothing_is_due_at_the_end_of_time():
    instance = Instance(
        compiled(f"""d: {{type: during, from: "06:00", zone: {BERLIN}}}
        t: {{type: timer, every: 1d, start: 2024-01-01, zone: {BERLIN}}}
        w: {{type: tumbling, x: $t, every: 1d, zone: {BERLIN}}}""")
    )
    instance.start(LATEST - 100 * HOUR)
    assert instance.advance(LATEST, most=100)
    assert instance.next_due() == NEVER


def test_the_calendar_functions():
    parts = ("year", "month", "day", "weekday", "hour", "minute", "second")
    instance = started(f"""t: {{type: feed, subject: t, field: at, of: time}}
        z: {{type: feed, subject: t, field: zone, of: text}}
        utc: {{type: expr, expr: "[{", ".join(f"{part}(t)" for part in parts)}]"}}
        there: {{type: expr, expr: "[{", ".join(f"{part}(t, z)" for part in parts)}]"}}
        o: {{type: output, x: {{utc: $utc, there: $there}}}}""")
    for zone in ("Asia/Kolkata", "Mars/Olympus"):
        tick(instance, 0, t=parse_time("2023-12-31T23:15:07"), z=zone)
    utc = [2023, 12, 31, 6, 23, 15, 7]
    assert values(instance) == [{"utc": utc, "there": [2024, 1, 1, 0, 4, 45, 7]}, {"utc": utc, "there": None}]
    assert "no such zone" in instance.errors[0].cause


def test_the_water_leak_example():
    (program,) = report((ROOT / "examples" / "water-leak.yaml").read_text()).programs
    instance, start, litres = Instance(program), parse_time("2024-03-30T00:00+01:00"), 5000.0
    for minute in range(0, 30 * 60, 5):
        leaking = 26 * 60 < minute <= 27 * 60  # on the night on which the clock goes forward
        litres = 0.0 if minute == 600 else litres + (40 if 480 < minute <= 490 else leaking)
        instance.tick(start + minute * 60 * SECOND, [("meter", litres)])
    instance.advance(start + 48 * HOUR)
    assert [
        (f"{local(each.time):%d %H:%M}", each.output, json.loads(each.value)) for each in instance.emitted
    ] == [
        ("31 00:00", "report", {"litres": 80, "readings": 287}),
        ("31 03:35", "page", "warn"),
        ("31 04:05", "page", "ok"),
        ("31 07:55", "sensor", "warn"),
        ("01 00:00", "report", {"litres": 12, "readings": 72}),
    ]
