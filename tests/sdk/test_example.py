"""The Python example on a published series, against a loop over pandas and TA-Lib."""

import io

import pandas as pd
import talib

from tests.sdk.support import python
from tests.support import ROOT, SHARED_DATA, needs_shared_data


@needs_shared_data
def test_mean_reversion():
    file = SHARED_DATA / "finance-charts-apple.csv"
    price = pd.read_csv(file)["AAPL.Close"]
    scores = (price - price.rolling(20).mean()) / price.rolling(20).std()
    held, profit, trades = 0, 0.0, []
    for now, move, z, rsi in zip(price, price.diff().fillna(0), scores, talib.RSI(price, 14), strict=True):
        profit += held * move
        position = 1 if z < -2 and rsi < 40 else -1 if z > 2 and rsi > 60 else held * (held * z < 0)
        if position != held:
            trades.append({"position": position, "price": now, "z": z, "profit": profit})
        held = position

    result = python(ROOT / "examples/mean_reversion.py", "backtest", file, "--column", "AAPL.Close")
    assert (result.stderr, len(trades) > 20) == ("", True)
    found = pd.read_csv(io.StringIO(result.stdout)).drop(columns="time")
    pd.testing.assert_frame_equal(found, pd.DataFrame(trades), rtol=1e-9)
