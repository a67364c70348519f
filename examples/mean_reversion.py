"""A mean-reversion signal for one stock: backtest it on a CSV file, and then run the same graph live.

    python examples/mean_reversion.py backtest prices.csv --column Close
    python examples/mean_reversion.py live

It goes long when the price is far below its recent mean and oversold, short in the opposite case, and flat
once the price is back at the mean. Live, it reads {"value": 101.5} on the subject prices.acme.
"""

import argparse

import polars as pl

import baton
from baton import fn


def strategy(window: int = 20, entry: float = 2.0) -> baton.Graph:
    g = baton.Graph("mean-reversion")
    price = g.feed("prices.acme", id="price")
    recent = g.rolling(price, n=window, id="recent")
    z = g.expr(fn.where(recent.stdev > 0, (price - recent.mean) / recent.stdev, 0), id="z")
    rsi = g.rsi(price, n=14, id="rsi")

    held = g.delay(g.wire("position"), initial=0, id="held")
    kept = fn.where(held * z < 0, held, 0)  # until the price crosses its mean
    wanted = fn.where((z < -entry) & (rsi < 40), 1, fn.where((z > entry) & (rsi > 60), -1, kept))
    position = g.default(wanted, 0, id="position")

    # A bar earns with the position that was taken before it.
    profit = g.total(held * g.diff(price, id="move"), id="profit")
    trade = {"position": position, "price": price, "z": z, "profit": profit}
    g.output(trade, when=position != held, id="trade")
    return g


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    commands = parser.add_subparsers(dest="command", required=True)
    backtest = commands.add_parser("backtest")
    backtest.add_argument("file")
    backtest.add_argument("--column", default="Close")
    commands.add_parser("live")
    options = parser.parse_args()

    g = strategy()
    if options.command == "backtest":
        prices = pl.read_csv(options.file).select(time=pl.first(), value=options.column)
        print(g.run(prices).to_polars().write_csv(), end="")
    else:
        with baton.connect() as client:
            client.submit(g)
            for trade in client.watch(g.name).decoded():
                print(trade.time, trade.value, flush=True)


if __name__ == "__main__":
    main()
