"""Timers and cron schedules: no tick is lost or doubled, across daylight time and restarts."""

from zoneinfo import ZoneInfo

import pytest

from baton.graph.times import HOUR, parse_time, to_datetime
from baton.runtime.instance import Instance
from tests.language.support import at, compiled, drain, restored, started, tick, values

SPRING, AUTUMN = "2024-03-30T23:59:59+01:00", "2024-10-26T23:59:59+02:00"


def local_ticks(node, start, hours, zone="Europe/Berlin"):
    """The local times of a producer's ticks, with a restore every ten minutes."""
    instance = Instance(compiled(f"p: {node}\no: {{type: output, x: $p}}"))
    instance.start(parse_time(start))
    emitted = []
    for sixth in range(1, hours * 6 + 1):
        instance = restored(instance)
        instance.tick(parse_time(start) + sixth * HOUR // 6, [])
        emitted += instance.emitted
    assert [int(each.value) for each in emitted] == list(range(1, len(emitted) + 1))
    return " ".join(f"{to_datetime(each.time).astimezone(ZoneInfo(zone)):%H:%M}" for each in emitted)


@pytest.mark.parametrize(
    ("schedule", "start", "hours", "times"),
    [
        ("30 2 * * *", SPRING, 48, "03:00 02:30"),
        ("30 2 * * *", AUTUMN, 48, "02:30 02:30"),
        ("30 1-3 * * *", SPRING, 12, "01:30 03:00 03:30"),
        ("30 1-3 * * *", AUTUMN, 12, "01:30 02:30 03:30"),
        ("0 2,3 * * *", SPRING, 12, "03:00"),
        ("30 * * * *", SPRING, 4, "00:30 01:30 03:30 04:30"),
        ("30 * * * *", AUTUMN, 5, "00:30 01:30 02:30 02:30 03:30"),
        ("*/30 * * * *", "2024-10-27T01:45:00+02:00", 3, "02:00 02:30 02:00 02:30 03:00 03:30"),
        ("30 2 * * *", "2024-10-27T02:10:00+01:00", 12, ""),  # started in the repeated hour's second pass
        ("15 30 9 * * *", SPRING, 24, "09:30"),
    ],
)
def test_cron_across_daylight_time(schedule, start, hours, times):
    assert local_ticks(f"{{type: cron, schedule: '{schedule}', zone: Europe/Berlin}}", start, hours) == times


def test_a_day_without_a_midnight():
    node = "{type: cron, schedule: '@daily', zone: America/Santiago}"
    assert local_ticks(node, "2024-09-06T12:00:00-04:00", 72, "America/Santiago") == "00:00 01:00 00:00"


@pytest.mark.parametrize(("start", "times"), [(SPRING, "00:59 01:59 03:59"), (AUTUMN, "00:59 01:59 02:59")])
def test_a_timer_keeps_real_time(start, times):
    assert local_ticks("{type: timer, every: 1h}", start, 4) == times


def test_a_timer_does_not_drift_and_catches_up_in_slices():
    instance = started("p: {type: timer, every: 100ms}\no: {type: output, x: $p}")
    assert not instance.advance(at(1000.05), most=7)
    assert values(instance) == [1, 2, 3, 4, 5, 6, 7]
    assert instance.advance(at(1000.05))
    assert drain(instance)[-1] == (1000, "o", 10_000)


def test_ticks_at_an_instant_come_before_its_timers_which_share_a_cycle():
    instance = started(
        """x: {type: feed, subject: x, max_age: 10s}
        a: {type: timer, every: 10s}
        b: {type: timer, every: 5s}
        o: {type: output, x: {x: $x.ticked, stale: $x.stale, a: $a.ticked, b: $b.ticked}}""",
        trigger="any",
    )
    tick(instance, 10, x=1.0)
    instance.advance(at(10) + 1)
    assert [[name for name, true in value.items() if true] for value in values(instance)] == [
        ["b"],
        ["x"],
        ["a", "b"],
    ]


def test_a_late_tick_counts_at_the_present_clock():
    instance = started("x: {type: feed, subject: x}\no: {type: output, x: $x.time}", clock="data")
    tick(instance, 9)
    tick(instance, 5, x=1.0)
    assert drain(instance) == [(9, "o", "2024-03-01T00:00:09Z")]
