"""The writer for each format."""

from collections.abc import Callable, Iterable, Sequence
from typing import BinaryIO, Final, Protocol

import polars as pl

from baton.compiler import Compiled
from baton.runtime.outputs import Emitted, render
from baton.sdk.backtest import UID
from baton.sdk.saving.outputs import numbered
from baton.sdk.saving.tables import CsvWriter, ParquetWriter


class Writer(Protocol):
    def write(self, program: str, frames: Iterable[pl.DataFrame]) -> None: ...

    def finish(self) -> None: ...


class JsonLinesWriter:
    def __init__(self, file: BinaryIO, programs: Sequence[Compiled]) -> None:
        self._file = file

    def write(self, program: str, frames: Iterable[pl.DataFrame]) -> None:
        for frame in numbered(frames):
            emitted = map(Emitted._make, frame.select(Emitted._fields).iter_rows())
            lines = (render(program, UID, seq, each) for seq, each in zip(frame["seq"], emitted, strict=True))
            self._file.write(b"\n".join([*lines, b""]))

    def finish(self) -> None:
        self._file.flush()


WRITERS: Final[dict[str, Callable[[BinaryIO, Sequence[Compiled]], Writer]]] = {
    "jsonl": JsonLinesWriter,
    "csv": CsvWriter,
    "parquet": ParquetWriter,
}
