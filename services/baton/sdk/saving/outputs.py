"""A run's outputs as frames, with each value still as JSON."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, Final

import polars as pl

from baton.compiler import Compiled
from baton.graph.terms import Emit
from baton.graph.types import Type
from baton.runtime.outputs import Emitted

SCHEMA: Final = pl.Schema(
    {"output": pl.String, "cycle": pl.Int64, "time": pl.Int64, "value": pl.Binary, "key": pl.String}
)
_FRAME_ROWS: Final = 50_000


def output_types(compiled: Compiled) -> dict[str, Type]:
    planned = compiled.shape.plan.nodes.values()
    emitting = (node for node in planned if any(isinstance(rule.term, Emit) for rule in node.rules))
    return {node.id: node.takes["x"] for node in sorted(emitting, key=lambda node: node.id)}


def frame_of(columns: Iterable[Sequence[Any]]) -> pl.DataFrame:
    """`columns` are the fields of `Emitted`."""
    return pl.DataFrame(dict(zip(SCHEMA, columns, strict=True)), schema=SCHEMA)


def output_frames(batches: Iterable[list[Emitted]]) -> Iterator[pl.DataFrame]:
    gathered: list[Emitted] = []
    for batch in batches:
        gathered += batch
        if len(gathered) >= _FRAME_ROWS:
            yield frame_of(zip(*gathered, strict=True))
            gathered = []
    if gathered:
        yield frame_of(zip(*gathered, strict=True))


def numbered(frames: Iterable[pl.DataFrame]) -> Iterator[pl.DataFrame]:
    """With `seq`, which counts for each output node."""
    counts = Counter[str]()
    for frame in frames:
        before = pl.col("output").replace_strict(counts, default=0, return_dtype=pl.Int64)
        yield frame.with_columns(seq=before + pl.int_range(1, pl.len() + 1).over("output"))
        counts.update(dict(frame["output"].value_counts().iter_rows()))
