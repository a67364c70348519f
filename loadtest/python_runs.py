"""Times `Graph.run` on each form of data, beside the engine alone: python -m loadtest.python_runs."""

import random
import time
import timeit
from collections.abc import Callable
from datetime import datetime, timedelta
from itertools import accumulate

import pandas as pd
import polars as pl

import baton
from baton.runtime import running

SIZES = {100: 20, 200_000: 1}  # rows, and of how many runs the best counts


def breakout() -> baton.Graph:
    g = baton.Graph("breakout")
    price = g.feed("price")
    fast, slow = g.rolling(price, n=20), g.rolling(price, n=50)
    g.output(price, when=(fast.mean > slow.mean) & ((price - fast.mean) / fast.stdev > 1.0))
    return g


def ways(g: baton.Graph, rows: int) -> dict[str, Callable[[], object]]:
    chance = random.Random(1)
    values = list(accumulate(chance.gauss() for _ in range(rows)))
    times = [datetime.fromisoformat("2024-03-01T00:00Z") + timedelta(seconds=k) for k in range(rows)]
    pairs = list(zip(times, values, strict=True))
    polars, pandas = pl.DataFrame({"time": times, "value": values}), pd.Series(values, times)

    def engine() -> None:
        tick = running.start(g.compiled()).tick
        for micros, value in enumerate(values):
            tick(micros, [("price", value)])

    def single_ticks() -> None:
        tick = g.start().tick
        for moment, value in pairs:
            tick(moment, {"price": value})

    return {
        "the engine alone": engine,
        "values to a list": lambda: g.run(values).values(),
        "pairs to a list": lambda: g.run(pairs).values(),
        "polars to polars": lambda: g.run(polars).to_polars(),
        "pandas to pandas": lambda: g.run(pandas).to_pandas(),
        "a tick at a time": single_ticks,
    }


if __name__ == "__main__":
    for rows, runs in SIZES.items():
        for name, way in ways(breakout(), rows).items():
            seconds = min(timeit.repeat(way, "gc.enable()", time.process_time, repeat=runs, number=1))
            print(f"{rows:>8,} rows  {name:18}{seconds * 1e3:9.2f} ms")
