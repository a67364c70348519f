"""What goes into a backtest and what comes out, some at a time; and outputs as JSON lines."""

from collections import Counter
from typing import Final, NamedTuple, TypeAlias

import polars as pl

from baton.runtime.instance import Ticks
from baton.runtime.outputs import Emitted, render
from baton.sdk.files.cells import format_times
from baton.sdk.files.rows import Rows

UID: Final = "run"
ERRORS_KEPT: Final = 3  # for each node
SCHEMA: Final = dict(zip(Emitted._fields, (pl.String, pl.Int64, pl.Int64, pl.Binary, pl.String), strict=True))

Batch: TypeAlias = list[Emitted] | pl.DataFrame  # the native tier gives frames


class Source(NamedTuple):
    rows: Rows
    nodes: list[str]  # that read its columns
    key_tick: Ticks


def as_list(batch: Batch) -> list[Emitted]:
    return batch if isinstance(batch, list) else list(map(Emitted, *(each.to_list() for each in batch)))


def seqs_of(outputs: pl.Series, counts: Counter[str]) -> pl.Series:
    """Each output's number for its node. `counts` has how many came before, and is brought up to date."""
    number = pl.int_range(1, pl.len() + 1)
    if len(outputs) and (outputs == outputs[0]).all():
        seqs, more = number + counts[outputs[0]], {outputs[0]: len(outputs)}
    else:
        before = pl.col("output").replace_strict(counts, default=0, return_dtype=pl.Int64)
        seqs, more = before + number.over("output"), dict(outputs.value_counts().iter_rows())
    numbered = outputs.to_frame().select(seqs).to_series()
    counts.update(more)
    return numbered


class Lines:
    """Numbers a program's outputs, and writes them as `render` does."""

    def __init__(self, program: str) -> None:
        self._program, self._counts = program, Counter[str]()

    def each(self, emitted: list[Emitted]) -> list[bytes]:
        lines, counts = [], self._counts
        for one in emitted:
            counts[one.output] = seq = counts[one.output] + 1
            lines.append(render(self._program, UID, seq, one))
        return lines

    def text(self, batch: Batch) -> bytes:
        if isinstance(batch, list) or batch.is_empty() or batch["key"].count():
            return b"\n".join([*self.each(as_list(batch)), b""])
        output, cycle, time, value, _ = batch
        line = pl.concat_str(
            *(pl.lit(f'{{"program":"{self._program}","uid":"{UID}","output":"'), output),
            *(pl.lit('","seq":'), seqs_of(output, self._counts), pl.lit(',"cycle":'), cycle),
            *(
                pl.lit(',"time":"'),
                format_times(time),
                pl.lit('","value":'),
                value.cast(pl.String),
                pl.lit("}\n"),
            ),
        )
        text: bytes = pl.select(line.str.join("").cast(pl.Binary)).item()
        return text
