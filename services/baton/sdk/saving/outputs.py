"""A run's outputs as frames, with each value still as JSON."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, Final

import polars as pl

from baton.compiler import Compiled
from baton.graph.terms import Emit
from baton.graph.types import Type
from baton.runtime.outputs import Emitted
from baton.sdk.batches import SCHEMA, Batch, seqs_of

_FRAME_ROWS: Final = 50_000


def output_types(compiled: Compiled) -> dict[str, Type]:
    planned = compiled.shape.plan.nodes.values()
    emitting = (node for node in planned if any(isinstance(rule.term, Emit) for rule in node.rules))
    return {node.id: node.takes["x"] for node in sorted(emitting, key=lambda node: node.id)}


def frame_of(columns: Iterable[Sequence[Any]]) -> pl.DataFrame:
    """`columns` are the fields of `Emitted`."""
    return pl.DataFrame(dict(zip(SCHEMA, columns, strict=True)), schema=SCHEMA)


def gathered(frames: Iterable[pl.DataFrame] = ()) -> pl.DataFrame:
    return pl.concat([pl.DataFrame(schema=SCHEMA), *frames])


def output_frames(batches: Iterable[Batch]) -> Iterator[pl.DataFrame]:
    waiting: list[Emitted] = []
    for batch in batches:
        if isinstance(batch, list):
            waiting += batch
        if len(waiting) >= (_FRAME_ROWS if isinstance(batch, list) else 1):
            yield frame_of(zip(*waiting, strict=True))
            waiting = []
        if isinstance(batch, pl.DataFrame):
            yield batch
    if waiting:
        yield frame_of(zip(*waiting, strict=True))


def numbered(frames: Iterable[pl.DataFrame]) -> Iterator[pl.DataFrame]:
    """With `seq`, which counts for each output node."""
    counts = Counter[str]()
    return (frame.with_columns(seq=seqs_of(frame["output"], counts)) for frame in frames)
