"""A run's outputs as frames, with each value still as JSON."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, Final

import polars as pl

from baton.compiler import Compiled
from baton.graph.terms import Emit
from baton.graph.types import Type
from baton.runtime.outputs import Emitted

_SCHEMA: Final = dict(
    zip(Emitted._fields, (pl.String, pl.Int64, pl.Int64, pl.Binary, pl.String), strict=True)
)
_FRAME_ROWS: Final = 50_000


def output_types(compiled: Compiled) -> dict[str, Type]:
    planned = compiled.shape.plan.nodes.values()
    emitting = (node for node in planned if any(isinstance(rule.term, Emit) for rule in node.rules))
    return {node.id: node.takes["x"] for node in sorted(emitting, key=lambda node: node.id)}


def frame_of(columns: Iterable[Sequence[Any]]) -> pl.DataFrame:
    """`columns` are the fields of `Emitted`."""
    return pl.DataFrame(dict(zip(_SCHEMA, columns, strict=True)), schema=_SCHEMA)


def gathered(frames: Iterable[pl.DataFrame] = ()) -> pl.DataFrame:
    return pl.concat([pl.DataFrame(schema=_SCHEMA), *frames])


def output_frames(batches: Iterable[list[Emitted]]) -> Iterator[pl.DataFrame]:
    waiting: list[Emitted] = []
    for batch in batches:
        waiting += batch
        if len(waiting) >= _FRAME_ROWS:
            yield frame_of(zip(*waiting, strict=True))
            waiting = []
    if waiting:
        yield frame_of(zip(*waiting, strict=True))


def numbered(frames: Iterable[pl.DataFrame]) -> Iterator[pl.DataFrame]:
    """With `seq`, which counts for each output node."""
    counts = Counter[str]()
    for frame in frames:
        before = pl.col("output").replace_strict(counts, default=0, return_dtype=pl.Int64)
        yield frame.with_columns(seq=before + pl.int_range(1, pl.len() + 1).over("output"))
        counts.update(dict(frame["output"].value_counts().iter_rows()))
