"""Splits a file into a header and rows of text cells, each row with its line number."""

import csv
import io
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Final

import polars as pl

from baton.sdk.files.options import DataError, ReadOptions

MOST_BYTES: Final = 4 * 2**30
MOST_COLUMNS: Final = 10_000
TIME_NAMES: Final = ("timestamp", "datetime", "date_time", "date time", "time", "_time", "ts", "date")

_SEPARATORS: Final = ",;\t|"
_TITLE_LINES: Final = 50
_BATCH_ROWS: Final = 50_000
_LINE: Final = re.compile(r"[^\n]*\n|[^\n]+")
_DATA_LINE: Final = re.compile(r'[\s"]*[0-9]+[-/.,;:\t"]')
_EMPTY_LINE: Final = re.compile(r'[\s",;|]*|(#|sep=).*\s*')


@dataclass(frozen=True, slots=True)
class Table:
    path: Path
    header_line: int
    names: list[str]
    columns: list[pl.Series]  # trimmed, and null where empty
    lines: pl.Series
    faults: pl.Series  # why a row does not fit the header; null where it does
    notes: list[str]


def read_table(path: Path, options: ReadOptions) -> Table:
    text = _read_text(path, options.encoding)
    top = [line[0] for line in islice(_LINE.finditer(text), _TITLE_LINES)]
    index, separator = _find_header(path, top, options.time_column)
    names = _split_header(top[index], separator)
    if len(names) > MOST_COLUMNS:
        raise DataError(f"{path}:{index + 1}: {len(names):,} columns; the limit is {MOST_COLUMNS:,}")
    body = text[sum(map(len, top[: index + 1])) :].encode(errors="replace")
    del text  # each copy of a large file is let go as soon as the next is made

    schema = dict.fromkeys(map(str, range(len(names))), pl.String)
    frame = _split_regular(body, separator, schema, index + 2)
    if frame is None:
        frame = _split_irregular(path, body, separator, schema, index + 2)
    del body
    frame = frame.with_columns(pl.col(list(schema)).str.strip_chars().replace("", None))
    frame = frame.filter(pl.any_horizontal(pl.exclude("line").is_not_null()))

    has_title = any(not _EMPTY_LINE.fullmatch(line) for line in top[:index])
    notes = [f"{path}: the header is line {index + 1}; the lines above it are left out"] if has_title else []
    return Table(path, index + 1, names, [frame[key] for key in schema], frame["line"], frame["fault"], notes)


def _read_text(path: Path, encoding: str) -> str:
    try:
        if path.is_char_device() or path.is_block_device():
            raise DataError(f"{path}: this is a device, not a CSV file")
        if path.stat().st_size > MOST_BYTES:
            raise DataError(f"{path}: a data file may hold at most {MOST_BYTES // 2**30} GiB")
        return path.read_text(encoding)
    except OSError as error:
        raise DataError(f"{path}: {error.strerror}") from None
    except UnicodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1 if isinstance(error, UnicodeDecodeError) else 1
        raise _not_text(path, line, encoding) from None


def _not_text(path: Path, line: int, encoding: str) -> DataError:
    return DataError(
        f"{path}:{line}: this is not {encoding.removesuffix('-sig').upper()} text. Save it as CSV, "
        "or name its encoding, such as --encoding cp1252 or --encoding utf-16"
    )


def _find_header(path: Path, top: list[str], time_column: str | None) -> tuple[int, str]:
    """The first line above the data that names a time column, or else the first line of all."""
    filled = [index for index, line in enumerate(top) if not _EMPTY_LINE.fullmatch(line)]
    if not filled:
        raise DataError(f"{path}: the file is empty; it needs at least a header, such as time,value")
    if "\0" in top[filled[0]]:
        raise _not_text(path, filled[0] + 1, "plain")
    wanted = [time_column.casefold()] if time_column else TIME_NAMES
    for index in filled:
        if _DATA_LINE.match(top[index]):
            break
        separator = _separator_of(top[index])
        names = _split_header(top[index], separator)
        # "Date,2024-03-01" is a detail of the export, and no header.
        is_detail = len(names) == 2 and _DATA_LINE.match(names[1])
        if len(names) > 1 and not is_detail and any(name.casefold() in wanted for name in names):
            return index, separator
    return filled[0], _separator_of(top[filled[0]])


def _separator_of(header: str) -> str:
    return max(_SEPARATORS, key=re.sub(r'"[^"]*"', "", header).count)


def _split_header(line: str, separator: str) -> list[str]:
    cells = next(csv.reader([line[: csv.field_size_limit()]], delimiter=separator, skipinitialspace=True))
    names = [cell.strip() for cell in cells]
    while len(names) > 1 and not names[-1]:
        names.pop()
    return names


def _split_regular(
    body: bytes, separator: str, schema: dict[str, type[pl.String]], first_line: int
) -> pl.DataFrame | None:
    """The rows, if each is one well-formed line. Polars is fast, but cannot say where a fault lies."""
    cell = rf'("([^"\n]|"")*"|[^"\n{separator}]*)'
    if (
        b'"' in body
        and not pl.Series([body]).cast(pl.String).str.contains(rf"^({cell}[\n{separator}])*{cell}$")[0]
    ):
        return None  # Polars would read "1"2"3" as 123
    try:
        frame = pl.read_csv(
            body, has_header=False, separator=separator, schema=schema, missing_columns="insert"
        )
    except pl.exceptions.PolarsError:
        return None
    if frame.height != body.count(b"\n") + (not body.endswith(b"\n")):
        return None
    return frame.with_row_index("line", first_line).with_columns(fault=pl.lit(None, pl.String))


def _split_irregular(
    path: Path, body: bytes, separator: str, schema: dict[str, type[pl.String]], first_line: int
) -> pl.DataFrame:
    full: dict[str, type[pl.DataType]] = {"line": pl.UInt32, "fault": pl.String, **schema}
    rows = _records(path, body, separator, len(schema), first_line)
    batches = [pl.DataFrame(schema=full)]
    while batch := list(islice(rows, _BATCH_ROWS)):
        batches.append(pl.DataFrame(batch, schema=full, orient="row"))
    return pl.concat(batches)


def _records(path: Path, body: bytes, separator: str, width: int, first_line: int) -> Iterator[list[object]]:
    lines = io.TextIOWrapper(io.BytesIO(body), "utf-8")
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
    while True:
        line = first_line + reader.line_num
        try:
            cells = next(reader)
        except StopIteration:
            return
        except csv.Error as error:
            if first_line + reader.line_num > line + 1:
                # It has swallowed the rows after it, so there is no one row to skip.
                raise DataError(f"{path}:{line}: a quote opens here and is not closed") from None
            yield [line, f"the row cannot be split into cells: {error}", *[None] * width]
        else:
            is_long = len(cells) > width and "".join(cells[width:]).strip()
            fault = f"{len(cells)} cells, but the header has {width}" if is_long else None
            yield [line, fault, *cells[:width], *[None] * (width - len(cells))]
