"""Writes outputs as CSV or Parquet: a row for each, and a column for its value or for each field of it."""

import io
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import BinaryIO, Final

import polars as pl

from baton.compiler import Compiled
from baton.graph.types import JSON, TEXT, Type
from baton.sdk.files.cells import as_text, format_times
from baton.sdk.saving.outputs import gathered, numbered, output_types
from baton.sdk.saving.values import INSTANT, leaves, typed

_FIXED: Final = ("program", "output", "seq", "cycle", "time", "key")
_FORMULA: Final = "^([\t\r]|\\s*[-=+@\uff0b\uff0d\uff1d\uff20])"  # some spreadsheets take the wide forms too
# What a spreadsheet would turn into a number or a date that no longer shows the text.
_MANGLED: Final = r"^(0[0-9]+|[0-9]{12,}|[0-9]*\.[0-9]*0|[0-9.]+[eE][-+]?[0-9]+|[0-9]{1,2}[-/][0-9]{1,2})$"
_CONTROLS: Final = r"[\p{Cc}--\n]"


class TableWriter(ABC):
    """The columns follow from the programs alone, so a run with no outputs has them too."""

    def __init__(self, file: BinaryIO, programs: Sequence[Compiled]) -> None:
        self._file = file
        self._fixed = _FIXED if any(each.program.each for each in programs) else _FIXED[:-1]
        self._types = {each.program.name: output_types(each) for each in programs}
        self._names = self._column_names()
        (nothing,) = numbered([gathered()])
        self._empty = pl.concat([self._rows(name, nothing) for name in self._types], how="diagonal")

    def write(self, program: str, frames: Iterable[pl.DataFrame]) -> None:
        for frame in numbered(frames):
            self._add(pl.concat([self._empty, self._rows(program, frame)], how="diagonal"))

    def finish(self) -> None:
        self._file.flush()

    @abstractmethod
    def _add(self, rows: pl.DataFrame) -> None: ...

    @abstractmethod
    def _cells(self, cells: pl.Series, of: Type) -> pl.Series:
        """JSON, as this format holds values of that type."""

    @abstractmethod
    def _stamp(self, rows: pl.DataFrame) -> pl.DataFrame:
        """The columns that every output has, as this format holds them."""

    def _rows(self, program: str, frame: pl.DataFrame) -> pl.DataFrame:
        rows = self._stamp(frame.with_columns(program=pl.lit(program)).select(self._fixed))
        columns: dict[str, pl.Series] = {}
        for output, of in self._types[program].items():
            is_own = frame["output"] == output
            if len(frame) and not is_own.any():
                continue
            # Where each row is among this output's, and null for the rows of the others.
            places = pl.select(pl.when(is_own).then(is_own.cum_sum().cast(pl.Int64) - 1)).to_series()
            for path, leaf, json in leaves(frame["value"].filter(is_own), of):
                name, cells = self._names[program, output, path], self._cells(json, leaf).gather(places)
                columns[name] = cells.zip_with(is_own, columns[name]) if name in columns else cells
        return pl.DataFrame({**rows.to_dict(), **columns})

    def _column_names(self) -> dict[tuple[str, str, tuple[str, ...]], str]:
        """Outputs share a column where its name and its type agree."""
        found = {
            (program, output, path): self._cells(cells, leaf).dtype
            for program, outputs in self._types.items()
            for output, of in outputs.items()
            for path, leaf, cells in leaves(gathered()["value"], of)
        }
        dtypes = defaultdict(set)
        for (*_, path), dtype in found.items():
            dtypes[path].add(dtype)
        names, owners = {}, dict[str, object](dict.fromkeys(self._fixed))
        for program, output, path in found:
            name = ".".join(path) or "value"
            owner: object = path
            if len(dtypes[path]) > 1:
                name, owner = (
                    f"{program}." * (len(self._types) > 1) + f"{output}.{name}",
                    (program, output, path),
                )
            while owners.setdefault(name, owner) != owner:
                name = f"value.{name}"
            names[program, output, path] = name
        return names


class CsvWriter(TableWriter):
    def __init__(self, file: BinaryIO, programs: Sequence[Compiled]) -> None:
        super().__init__(file, programs)
        self._add(pl.DataFrame([_inert(pl.Series(self._empty.columns)).to_list()], orient="row"))

    def _add(self, rows: pl.DataFrame) -> None:
        if self._file.isatty():
            rows = rows.with_columns(pl.col(pl.String).str.replace_all(_CONTROLS, "\ufffd"))
        self._file.write(rows.write_csv(include_header=False).encode())

    def _cells(self, cells: pl.Series, of: Type) -> pl.Series:
        text = as_text(cells)
        return _inert(text).zip_with(cells.bin.starts_with(b'"'), text) if of in (TEXT, JSON) else text

    def _stamp(self, rows: pl.DataFrame) -> pl.DataFrame:
        rows = rows.with_columns(format_times(rows["time"]))
        return rows.with_columns(_inert(rows["key"])) if "key" in rows else rows


class ParquetWriter(TableWriter):
    def __init__(self, file: BinaryIO, programs: Sequence[Compiled]) -> None:
        super().__init__(file, programs)
        self._parts = [self._empty]

    def finish(self) -> None:
        packed = io.BytesIO()  # polars would hide the cause of a failed write
        pl.concat(self._parts).write_parquet(packed)
        self._file.write(packed.getbuffer())
        super().finish()

    def _add(self, rows: pl.DataFrame) -> None:
        self._parts.append(rows)

    def _cells(self, cells: pl.Series, of: Type) -> pl.Series:
        return typed(cells, of)

    def _stamp(self, rows: pl.DataFrame) -> pl.DataFrame:
        return rows.cast({"time": INSTANT})


def _inert(text: pl.Series) -> pl.Series:
    """With an apostrophe before whatever a spreadsheet would run as a formula, or change."""
    return text.str.replace(f"{_FORMULA}|{_MANGLED}", "'$0")
