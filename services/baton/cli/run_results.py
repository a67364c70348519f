"""Runs backtests, and sends their outputs where the options say."""

import functools
from collections.abc import Iterator, Sequence
from datetime import tzinfo
from typing import TYPE_CHECKING

import click
import polars as pl

from baton.cli.errors import Failure
from baton.cli.progress import with_progress
from baton.cli.result_options import ResultOptions, writing
from baton.sdk.backtest import Backtest
from baton.sdk.saving.formats import PICTURES
from baton.sdk.saving.outputs import output_frames
from baton.sdk.saving.writers import WRITERS

if TYPE_CHECKING:
    from baton.sdk.plots.plot import Plot


def deliver(backtests: Sequence[Backtest], options: ResultOptions, zone: tzinfo) -> None:
    if options.plot is None:
        return _write(backtests, options, None)
    try:
        from baton.sdk.plots.plot import Plot  # matplotlib is slow to load
    except ModuleNotFoundError as error:
        raise Failure(f"--plot needs {error.name}, which is not installed here") from None
    plot = Plot(backtests, options.show, options.keys)
    with writing(options.plot) as file:
        _write(backtests, options, plot)
        again = functools.partial(_frames, purpose=", again for the plot")
        for note in plot.save(file, PICTURES[options.plot.suffix.lower()], zone, again):
            click.echo(note, err=True)


def _write(backtests: Sequence[Backtest], options: ResultOptions, plot: "Plot | None") -> None:
    prints = options.output is None
    with writing(options.output) as file:
        writer = WRITERS[options.format](file, [each.instance.compiled for each in backtests])
        for backtest in backtests:
            if options.format == "jsonl" and not plot:
                file.writelines(with_progress(backtest, backtest.text(), backtest.name, prints=prints))
            else:
                frames = _frames(backtest, prints=prints)
                writer.write(backtest.name, plot.noting(backtest, frames) if plot else frames)
            file.flush()
            for line in backtest.troubles():
                click.echo(f"{backtest.name}: {line}", err=True)
        writer.finish()


def _frames(backtest: Backtest, purpose: str = "", *, prints: bool = False) -> Iterator[pl.DataFrame]:
    return output_frames(with_progress(backtest, backtest.batches(), backtest.name + purpose, prints=prints))
