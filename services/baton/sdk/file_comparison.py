"""Compares what two programs emit over data files, with no fleet."""

from collections.abc import Callable, Sequence

from baton.compiler import Compiled
from baton.graph.times import to_datetime
from baton.history.tally import Tally
from baton.runtime.instance import UNSTARTED
from baton.runtime.pairing import Pairing
from baton.sdk.backtest import Backtest
from baton.sdk.files.options import ReadOptions
from baton.sdk.files.rows import Files
from baton.sdk.inputs import Input, check_names
from baton.v1 import comparison_pb2 as pb


def compare_over_files(
    real: Compiled,
    trial: Compiled,
    inputs: Sequence[Input],
    reading: ReadOptions,
    *,
    since: int | None = None,
    until: int | None = None,
    limit: int | None = None,
    progress: Callable[[pb.ComparisonProgress], object] | None = None,
) -> pb.Comparison:
    """Both begin afresh at their first row, and are compared from `since` on. Raises `DataError`."""
    check_names([real, trial], inputs)
    read = Files(reading)
    old, new = (Backtest(each, inputs, read, None, until) for each in (real, trial))
    pairing, tally, found = Pairing(), Tally([real, trial], limit, since), pb.Comparison()
    runs = {pairing.real: old.emitted(), pairing.trial: new.emitted()}
    while side := pairing.behind:
        side.add(next(runs[side], None))
        found.MergeFrom(tally.add(pairing.pairs()))
        if progress:
            share = (old.rows_done + new.rows_done) / max(1, old.row_count + new.row_count)
            progress(pb.ComparisonProgress(share=share, ticks=new.rows_done, differences=tally.differences))
    found.MergeFrom(tally.end())
    found.name, found.baseline = new.name, pb.BASELINE_FILE
    found.stretch.ticks, found.stretch.cycles = new.rows_done, new.instance.cycle + 1
    if new.instance.clock != UNSTARTED:
        found.stretch.until.FromDatetime(to_datetime(new.instance.clock))
    found.errors.update(new.instance.failures)
    if (failure := _failure(new)) and failure != _failure(old):
        found.stopped = failure
    found.notes.extend(dict.fromkeys([*old.notes, *new.notes]))
    found.notes.extend(f"the old program: {line}" for line in old.troubles())
    found.notes.extend(f"the new program: {line}" for line in new.troubles())
    return found


def _failure(run: Backtest) -> str | None:
    if run.paused:
        return f"it pauses, as {run.paused}"
    return f"it is halted: {run._halt}" if run._halt else None
