"""What a run on lists or frames has emitted."""

import importlib
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from itertools import count
from types import NoneType
from typing import Any, overload

import msgspec
import polars as pl

from baton.graph.faults import listed, suggest
from baton.graph.terms import Emit
from baton.graph.times import to_datetime
from baton.graph.types import Value
from baton.runtime.outputs import Emitted
from baton.sdk.backtest import Backtest
from baton.sdk.errors import InvalidInputError
from baton.sdk.outputs import Output


class Results(Sequence[Output]):
    """A list of `Output`s, which `values`, `to_polars` and `to_pandas` give faster for one output node."""

    def __init__(self, backtest: Backtest, emit_from: int) -> None:
        # By column, as a million small objects would keep the garbage collector busy.
        self._columns: dict[str, list[Any]] = {name: [] for name in Emitted._fields}
        for batch in backtest.emitted():
            if batch and batch[0].time < emit_from:
                batch = [each for each in batch if each.time >= emit_from]
            for column, cells in zip(self._columns.values(), zip(*batch, strict=True), strict=False):
                column += cells
        self._instance = backtest.instance
        self.errors = [error for errors in backtest.errors.values() for error in errors]  # each node's first
        self.failures = dict(backtest.instance.failures)  # how many each node had
        self.paused = backtest.paused

    def __len__(self) -> int:
        return len(self._columns["time"])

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

    @cached_property
    def _outputs(self) -> list[Output]:
        columns, counts = self._columns, defaultdict[str, Iterator[int]](lambda: count(1))
        seqs = (next(counts[node]) for node in columns["output"])
        times, values = map(to_datetime, columns["time"]), _decoded(columns["value"])
        return list(map(Output, columns["output"], seqs, columns["cycle"], times, values, columns["key"]))

    def _times(self, output: str | None, zone: str | None) -> pl.Series:
        return pl.Series(self._column("time", output), dtype=pl.Int64).cast(pl.Datetime("us", zone))

    def _fields(self, output: str | None) -> dict[str, list[Value]]:
        columns = {"key": self._column("key", output)} if self._instance.compiled.program.each else {}
        values = self.values(output)
        if set(map(type, values)) != {dict}:
            return columns | {"value": values}
        for name in dict.fromkeys(name for value in values for name in value):
            is_taken = name == "time" or name in columns
            columns[f"value.{name}" if is_taken else name] = [value.get(name) for value in values]
        return columns

    def _column(self, name: str, output: str | None) -> list[Any]:
        planned = self._instance.compiled.shape.plan.nodes.values()
        nodes = sorted(node.id for node in planned if any(isinstance(rule.term, Emit) for rule in node.rules))
        if output is None and len(nodes) > 1:
            raise InvalidInputError(f"name one of the outputs {listed(nodes)}")
        if output is not None and output not in nodes:
            raise InvalidInputError(
                f"there is no output {output!r}{suggest(output, nodes, or_list='it has')}"
            )
        cells = self._columns[name]
        if len(nodes) == 1:
            return cells
        return [cell for cell, node in zip(cells, self._columns["output"], strict=True) if node == output]


def _decoded(values: list[bytes]) -> list[Value]:
    return msgspec.json.decode(b"[%b]" % b",".join(values), type=list)


def _series(cells: list[Value]) -> pl.Series:
    """JSON of several shapes stays objects, where polars would convert or drop some of it."""
    if len(kinds := set(map(type, cells)) - {NoneType}) < 2 and not kinds & {list, dict}:
        return pl.Series(cells)
    with suppress(TypeError, ValueError, pl.exceptions.PolarsError):
        if (series := pl.Series(cells, strict=False)).to_list() == cells and bool not in kinds:
            return series
    return pl.Series(cells, dtype=pl.Object)
