"""Windows stay accurate on the series that defeat running sums."""

import math
import random
import statistics

import pytest

from baton.graph import limits
from tests.language.support import restored, started, tick, values

EXACT = {
    "mean": statistics.mean,
    "sum": math.fsum,
    "min": min,
    "max": max,
    "median": statistics.median,
    "count": len,
    "stdev": lambda window: statistics.stdev(window) if len(window) > 1 else None,
    "pstdev": statistics.pstdev,
}
SERIES = {
    "large offset": lambda chance, k: 1e12 + chance.random(),
    "spikes": lambda chance, k: 1e150 if k % 211 == 7 else chance.random() * 1e-3,
    "steps": lambda chance, k: (0.1, 1e9 + 0.3, 0.0)[k // 150 % 3],
    "decay": lambda chance, k: 1e100 * 0.5**k,
    "few values": lambda chance, k: float(chance.randint(1, 4)),
}


def rolling(size):
    ports = ", ".join(f"{port}: $w.{port}" for port in ("value", *EXACT))
    return started(f"""x: {{type: feed, subject: x}}
        w: {{type: rolling, x: $x, {size}, partial: true}}
        o: {{type: output, x: {{{ports}}}}}""")


@pytest.mark.parametrize("series", SERIES)
@pytest.mark.parametrize("size", ["n: 5", "n: 100", "over: 60s"])
def test_statistics_are_accurate_and_survive_a_restore(series, size):
    chance, instance, moved = random.Random(series), rolling(size), rolling(size)
    now, seen = 0, []
    for k in range(500):
        now += 100 if k == 400 else chance.choice((0, 0.25, 0.25)) if k > 100 else 4  # it grows, then empties
        seen.append((now, SERIES[series](chance, k)))
        moved = restored(moved) if k % 7 == 0 else moved
        for each in (instance, moved):
            tick(each, now, x=seen[-1][1])
        assert moved.emitted == instance.emitted
        (got,), _ = values(instance), values(moved)
        window = (
            [x for time, x in seen if time > now - 60]
            if "over" in size
            else [x for _, x in seen[-int(size[3:]) :]]
        )
        assert got.pop("value") == window
        for port, exact in EXACT.items():
            assert got[port] == exact(window) or math.isclose(got[port], exact(window), rel_tol=1e-12), port


def test_an_overflow_is_an_error_only_while_it_is_in_the_window():
    instance = rolling("n: 2")
    for second, x in enumerate([1.0, 1e308, 1.7e308, 1.0, 2.0, 4.0]):
        tick(instance, second, x=x)
    assert [got["mean"] for got in values(instance)] == [1, None, None, None, 1.5, 3]


def test_a_window_over_time_is_bounded(monkeypatch):
    monkeypatch.setattr(limits, "WINDOW", 100)
    instance = rolling("over: 1s")
    for second in [0] * 101 + [2]:
        tick(instance, second, x=1.0)
    assert [got["count"] for got in values(instance)][-3:] == [100, None, 1]
    assert "the window would hold more" in instance.errors[0].cause
