import pytest

from baton.executor import pacing


@pytest.mark.parametrize(("rest", "slice"), [(0.002, 0.001), (0.012, 0.006), (1.0, 0.01)])
async def test_gentle_work_gets_a_third_of_the_time_even_if_its_rests_run_long(monkeypatch, rest, slice):
    times = iter([0, 0, rest, rest, rest + 0.9 * slice, rest + 1.1 * slice])
    monkeypatch.setattr(pacing, "perf_counter", lambda: next(times))
    pace = pacing.Pace(gentle=True)
    await pace.rest()
    assert [pace.is_due(), pace.is_due()] == [False, True]
