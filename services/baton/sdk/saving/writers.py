"""The writer for each format."""

from collections.abc import Callable, Iterable, Sequence
from typing import BinaryIO, Final, Protocol

import polars as pl

from baton.compiler import Compiled
from baton.sdk.batches import Lines
from baton.sdk.saving.tables import CsvWriter, ParquetWriter


class Writer(Protocol):
    def write(self, program: str, frames: Iterable[pl.DataFrame]) -> None: ...

    def finish(self) -> None: ...


class JsonLinesWriter:
    def __init__(self, file: BinaryIO, programs: Sequence[Compiled]) -> None:
        self._file = file

    def write(self, program: str, frames: Iterable[pl.DataFrame]) -> None:
        self._file.writelines(map(Lines(program).text, frames))

    def finish(self) -> None:
        self._file.flush()


WRITERS: Final[dict[str, Callable[[BinaryIO, Sequence[Compiled]], Writer]]] = {
    "jsonl": JsonLinesWriter,
    "csv": CsvWriter,
    "parquet": ParquetWriter,
}
