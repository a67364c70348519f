"""Indicators and windows on published series, against TA-Lib and pandas."""

import json

import numpy as np
import pandas as pd
import pytest
import talib

from baton.runtime import running
from tests.language.support import compiled, report
from tests.support import ROOT, SHARED_DATA, needs_shared_data

pytestmark = needs_shared_data


@pytest.fixture(scope="module")
def apple():
    frame = pd.read_csv(SHARED_DATA / "finance-charts-apple.csv", index_col=0, parse_dates=True)
    return frame.rename(columns={"AAPL.Close": "x", "AAPL.Volume": "y"})[["x", "y"]].astype(float)


def series(name):
    frame = pd.read_csv(SHARED_DATA / name, index_col=0, parse_dates=True).sort_index(kind="stable")
    return frame.rename(columns={"value": "x"}).astype(float)


def run(program, frame):
    """The structs that it emits, by their time."""
    instance = running.start(program)
    for time, row in zip(frame.index.as_unit("us").asi8.tolist(), frame.to_dict("records"), strict=True):
        instance.tick(time, list(row.items()))
    assert instance.errors == []
    times = pd.to_datetime([each.time for each in instance.emitted], unit="us")
    return pd.DataFrame([json.loads(each.value) for each in instance.emitted], times, dtype=float)


def ports(node, frame, *names):
    feeds = "".join(f"{column}: {{type: feed, subject: s, field: {column}}}\n" for column in frame)
    shown = ", ".join(f"{name}: $it.{name}" for name in names)
    return run(compiled(f"{feeds}it: {node}\no: {{type: output, x: {{{shown}}}}}"), frame)


def assert_close(got, wanted, tolerance=1e-9):
    """Also absent in the same places."""
    np.testing.assert_allclose(got, wanted, rtol=tolerance, atol=tolerance)


@pytest.mark.parametrize("n", [2, 14, 100])
def test_rsi(apple, n):
    assert_close(ports(f"{{type: rsi, x: $x, n: {n}}}", apple, "value").value, talib.RSI(apple.x, n))


def test_bollinger_bands(apple):
    got = ports("{type: bollinger, x: $x}", apple, "upper", "middle", "lower")
    assert_close(got.T, talib.BBANDS(apple.x, 20, 2, 2))


def test_macd(apple):
    def ema(values, span):
        return values.ewm(span=span, adjust=False, min_periods=span).mean()

    got = ports("{type: macd, x: $x}", apple, "value", "signal", "histogram")
    line = ema(apple.x, 12) - ema(apple.x, 26)
    assert_close(got.T, [line, ema(line, 9), line - ema(line, 9)])
    assert_close(got[300:].T, [each[300:] for each in talib.MACD(apple.x)])


@pytest.mark.parametrize("n", [30, 200])
def test_correlation(apple, n):
    got = ports(f"{{type: correlation, x: $x, y: $y, n: {n}}}", apple, "value", "covariance", "slope")
    covariance = apple.x.rolling(n).cov(apple.y)
    assert_close(
        got.T, [talib.CORREL(apple.x, apple.y, n), covariance, covariance / apple.x.rolling(n).var()], 1e-7
    )


def test_correlation_forgets_a_spike_and_knows_a_flat_series():
    frame = series("ec2_disk_write_bytes_1ef3de.csv").assign(y=lambda each: np.arange(len(each)) % 7 + 1e12)
    got = ports("{type: correlation, x: $x, y: $y, n: 12}", frame, "value", "covariance")[11:]
    xs, ys = (np.lib.stride_tricks.sliding_window_view(each, 12) for each in (frame.x, frame.y - 1e12))
    flat = xs.min(1) == xs.max(1)
    assert flat.sum() > 3000
    assert got.value[flat].isna().all()
    assert (got.covariance[flat] == 0).all()
    assert_close(
        got.value[~flat], [np.corrcoef(x, y)[0, 1] for x, y in zip(xs[~flat], ys[~flat], strict=True)]
    )


def test_a_rolling_percentile_over_uneven_times():
    frame = series("speed_t4013.csv")
    got = ports("{type: rolling, x: $x, over: 3h, p: 95, partial: true}", frame, "percentile")
    assert_close(got.percentile, frame.x.rolling("3h").quantile(0.95))


@pytest.mark.parametrize(("every", "rule"), [("1d", "1D"), ("1h", "1h")])
def test_windows_with_gaps_and_two_changes_of_daylight_time(every, rule):
    frame = series("ambient_temperature_system_failure.csv")
    node = f"{{type: tumbling, x: $x, every: {every}, zone: America/New_York, p: 90}}"
    names = ["count", "sum", "mean", "min", "max", "first", "last", "median"]
    got = ports(node, frame, *names, "stdev", "percentile").dropna(subset="count")
    windows = frame.x.tz_localize("UTC").tz_convert("America/New_York").resample(rule, label="right")
    wanted = windows.agg([*names, "std"]).assign(percentile=windows.quantile(0.9))[:-1]  # the last is open
    assert (wanted["count"] == 0).any()
    assert list(got.index) == list(wanted.index.tz_convert(None))
    assert_close(got, wanted)


def test_changes_and_totals():
    frame = series("nyc_taxi.csv")[:2000]
    for node, wanted in {
        "diff": frame.x.diff(),
        "rate, per: 1h": frame.x.diff() * 2,
        "lag, n: 48": frame.x.shift(48),
        "total": frame.x.cumsum(),
    }.items():
        assert_close(ports(f"{{type: {node}, x: $x}}", frame, "value").value, wanted)


def test_the_oversold_example(apple):
    (program,) = report((ROOT / "examples" / "oversold.yaml").read_text()).programs
    got = run(program, apple[["x"]].rename(columns={"x": "close"}))
    upper, _, lower = talib.BBANDS(apple.x, 20, 2, 2)
    strength, histogram = talib.RSI(apple.x), talib.MACD(apple.x)[2]
    turns = (histogram > 0) & (histogram.shift() < 0)
    wanted, armed = [], False
    for day, close in apple.x.items():
        if armed and turns[day]:
            wanted.append(day)
        armed = (armed or (close < lower[day] and strength[day] < 35)) and not (
            turns[day] or close > upper[day]
        )
    assert list(got.index) == wanted
    assert len(wanted) >= 5
    assert_close(got.T, [apple.x[wanted], strength[wanted], upper[wanted]])
