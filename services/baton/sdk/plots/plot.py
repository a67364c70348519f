"""The plot of a run of one or more programs."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import tzinfo
from typing import BinaryIO, Final, TypeAlias

import polars as pl

from baton.compiler import Compiled
from baton.sdk.backtest import Backtest
from baton.sdk.files.options import DataError
from baton.sdk.plots.figure import draw
from baton.sdk.plots.pictures import Picture, arrange, check_keys
from baton.sdk.plots.probes import Probes
from baton.sdk.plots.traces import input_traces, output_traces

MOST_PROGRAMS: Final = 8

Run: TypeAlias = Callable[[Backtest], Iterable[pl.DataFrame]]


class Plot:
    """Making one checks `show` and `keys`, or raises `DataError`, before anything has run."""

    def __init__(self, backtests: Sequence[Backtest], show: Sequence[str], keys: Sequence[str]) -> None:
        if len(backtests) > MOST_PROGRAMS:
            raise DataError(f"a plot holds at most {MOST_PROGRAMS} programs; choose one with --program NAME")
        programs = [each.instance.compiled for each in backtests]
        self._probes = {
            backtest: Probes(compiled, shown)
            for backtest, compiled, shown in zip(
                backtests, programs, _shared_out(show, programs), strict=True
            )
        }
        self._inputs = {backtest: list(input_traces(backtest)) for backtest in backtests}
        self._outputs: dict[Backtest, list[pl.DataFrame]] = {backtest: [] for backtest in backtests}
        self._keys = keys
        check_keys([trace for traces in self._inputs.values() for trace in traces], keys)

    def noting(self, backtest: Backtest, frames: Iterable[pl.DataFrame]) -> Iterator[pl.DataFrame]:
        """Passes on the outputs of one of the backtests."""
        for frame in frames:
            self._outputs[backtest].append(frame)
            yield frame

    def save(self, file: BinaryIO, format: str, zone: tzinfo, run: Run) -> list[str]:
        """Gives notes on what had to be left out. `run` is for the copies that record ports."""
        pictures = [self._picture(backtest, run) for backtest in self._probes]
        return [note for picture in pictures for note in picture.notes] + draw(pictures, file, format, zone)

    def _picture(self, backtest: Backtest, run: Run) -> Picture:
        probes = self._probes[backtest]
        ports = probes.traces(run(backtest.again(probes.program))) if probes.program else ()
        outputs = output_traces(backtest.instance.compiled, self._outputs[backtest])
        return arrange(backtest.name, [*self._inputs[backtest], *ports, *outputs], self._keys)


def _shared_out(show: Sequence[str], programs: Sequence[Compiled]) -> list[list[str]]:
    """For each program, the expressions that it can show. Each must suit one of them."""
    if len(programs) == 1:
        return [list(show)]
    shown: list[list[str]] = [[] for _ in programs]
    for expression in show:
        refusals = []
        for own, compiled in zip(shown, programs, strict=True):
            try:
                Probes(compiled, [expression])
                own.append(expression)
            except DataError as error:
                refusals.append(f"{compiled.program.name}: {error}")
        if len(refusals) == len(programs):
            raise DataError("\n".join(refusals))
    return shown
