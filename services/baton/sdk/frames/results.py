"""What a run on lists or frames has emitted."""

import importlib
import os
import warnings
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, suppress
from datetime import UTC, tzinfo
from functools import cached_property
from pathlib import Path
from types import NoneType
from typing import Any, BinaryIO, overload

import msgspec
import polars as pl

from baton.graph.faults import listed, suggest
from baton.graph.times import to_datetime
from baton.graph.types import Value
from baton.sdk.backtest import Backtest
from baton.sdk.batches import seqs_of
from baton.sdk.errors import InvalidInputError
from baton.sdk.files.options import DataError
from baton.sdk.outputs import Output
from baton.sdk.runnable import RunWarning
from baton.sdk.saving.drafts import drafting
from baton.sdk.saving.formats import PICTURES, TABLES
from baton.sdk.saving.outputs import gathered, output_frames, output_types
from baton.sdk.saving.writers import WRITERS


class Results(Sequence[Output]):
    """A list of `Output`s, which `values`, `to_polars` and `to_pandas` give faster for one output node."""

    def __init__(self, backtest: Backtest, emit_from: int) -> None:
        # By column, as a million small objects would keep the garbage collector busy.
        self._frame = gathered(output_frames(backtest.batches()))
        if len(self._frame) and self._frame["time"][0] < emit_from:
            self._frame = self._frame.filter(pl.col("time") >= emit_from)
        self._backtest, self._instance = backtest, backtest.instance
        self.errors = [error for errors in backtest.errors.values() for error in errors]  # each node's first
        self.failures = dict(backtest.instance.failures)  # how many each node had
        self.paused = backtest.paused

    def __len__(self) -> int:
        return len(self._frame)

    @overload
    def __getitem__(self, index: int) -> Output: ...
    @overload
    def __getitem__(self, index: slice) -> list[Output]: ...
    def __getitem__(self, index: int | slice) -> Output | list[Output]:
        return self._outputs[index]

    def __iter__(self) -> Iterator[Output]:
        return iter(self._outputs)

    def __repr__(self) -> str:
        return f"<{len(self):,} outputs of {self._instance.compiled.program.name}>"

    def table(self) -> dict[str, dict[str, Value]]:
        """The ports of every node at the end."""
        return self._instance.table()

    def values(self, output: str | None = None) -> list[Value]:
        """Of one output node, which need not be named if it is the only one."""
        return _decoded(self._column("value", output))

    def to_polars(self, output: str | None = None) -> pl.DataFrame:
        """The columns are `time`, with `each` the `key`, and then `value` or the fields of a struct."""
        columns = {name: _series(cells) for name, cells in self._fields(output).items()}
        return pl.DataFrame({"time": self._times(output, "UTC"), **columns})

    def to_pandas(self, output: str | None = None) -> Any:
        """As `to_polars`, with the time as the index."""
        pandas = importlib.import_module("pandas")  # which Baton does not depend on
        index = pandas.DatetimeIndex(self._times(output, None).to_numpy(), tz="UTC", name="time")
        return pandas.DataFrame(self._fields(output), index)

    def write(self, path: str | os.PathLike[str]) -> None:
        """Save the outputs as `baton run --output` does, in a .csv, .parquet or .jsonl file."""
        format, compiled = _format_of(path, TABLES), self._instance.compiled
        with self._drafting(path) as file:
            writer = WRITERS[format](file, [compiled])
            writer.write(compiled.program.name, [self._frame])
            writer.finish()

    def plot(
        self,
        path: str | os.PathLike[str],
        *,
        show: str | Sequence[str] = (),
        keys: str | Sequence[str] = (),
        zone: tzinfo = UTC,
    ) -> None:
        """Draw the run as `baton run --plot` does, in a .png, .svg or .pdf file."""
        from baton.sdk.plots.plot import Plot  # matplotlib is slow to load

        format = _format_of(path, PICTURES)
        show, keys = ([each] if isinstance(each, str) else each for each in (show, keys))
        try:
            plot = Plot([self._backtest], show, keys)
        except DataError as error:
            raise DataError(str(error).removeprefix("--")) from None
        list(plot.noting(self._backtest, [self._frame]))
        with self._drafting(path) as file:
            notes = plot.save(file, format, zone, lambda again: output_frames(again.batches()))
        for note in notes:
            warnings.warn(note, RunWarning, stacklevel=2)

    def _drafting(self, path: str | os.PathLike[str]) -> AbstractContextManager[BinaryIO]:
        target = Path(path).expanduser()
        for rows, *_ in self._backtest.sources:
            if rows.file and rows.file.is_file() and target.is_file() and target.samefile(rows.file):
                raise DataError(f"{path} would replace an input; name another file")
        return drafting(target)

    @cached_property
    def _outputs(self) -> list[Output]:
        output, cycle, time, value, key = self._frame
        seqs, times = seqs_of(output, Counter()).to_list(), map(to_datetime, time.to_list())
        return list(
            map(Output, output.to_list(), seqs, cycle.to_list(), times, _decoded(value), key.to_list())
        )

    def _times(self, output: str | None, zone: str | None) -> pl.Series:
        return self._column("time", output).cast(pl.Datetime("us", zone))

    def _fields(self, output: str | None) -> dict[str, list[Value]]:
        columns = (
            {"key": self._column("key", output).to_list()} if self._instance.compiled.program.each else {}
        )
        values = self.values(output)
        if set(map(type, values)) != {dict}:
            return columns | {"value": values}
        for name in dict.fromkeys(name for value in values for name in value):
            is_taken = name == "time" or name in columns
            columns[f"value.{name}" if is_taken else name] = [value.get(name) for value in values]
        return columns

    def _column(self, name: str, output: str | None) -> pl.Series:
        nodes = list(output_types(self._instance.compiled))
        if output is None and len(nodes) > 1:
            raise InvalidInputError(f"name one of the outputs {listed(nodes)}")
        if output is not None and output not in nodes:
            raise InvalidInputError(
                f"there is no output {output!r}{suggest(output, nodes, or_list='it has')}"
            )
        cells = self._frame[name]
        return cells if len(nodes) == 1 else cells.filter(self._frame["output"] == output)


def _format_of(path: str | os.PathLike[str], formats: Mapping[str, str]) -> str:
    if (suffix := Path(path).suffix.lower()) not in formats:
        raise InvalidInputError(f"{path}: end the name in {listed(formats, 'or')}")
    return formats[suffix]


def _decoded(values: pl.Series) -> list[Value]:
    return msgspec.json.decode(f"[{values.cast(pl.String).str.join(',').item()}]", type=list)


def _series(cells: list[Value]) -> pl.Series:
    """JSON of several shapes stays objects, where polars would convert or drop some of it."""
    if len(kinds := set(map(type, cells)) - {NoneType}) < 2 and not kinds & {list, dict}:
        return pl.Series(cells)
    with suppress(TypeError, ValueError, pl.exceptions.PolarsError):
        if (series := pl.Series(cells, strict=False)).to_list() == cells and bool not in kinds:
            return series
    return pl.Series(cells, dtype=pl.Object)
