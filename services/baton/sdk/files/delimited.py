"""Splits a CSV or TSV file into a header and rows of text cells, each row with its line number."""

import csv
import io
import re
from collections.abc import Iterator
from itertools import islice
from typing import Final

import polars as pl

from baton.sdk.files.cells import no_faults
from baton.sdk.files.content import Content
from baton.sdk.files.options import DataError, ReadOptions
from baton.sdk.files.table import Table, require_size
from baton.sdk.files.titles import TOP_LINES, find_heading

_BATCH_ROWS: Final = 50_000
_LINE: Final = re.compile(r"[^\n]*\n|[^\n]+")


def read_delimited(content: Content, options: ReadOptions) -> Table:
    name, text = content.name, content.text(options.encoding)
    top = [line[0] for line in islice(_LINE.finditer(text), TOP_LINES)]
    line, separator, names, has_title = find_heading(name, top, options.time_column)
    require_size(f"{name}:{line}", len(names), text.count("\n"))
    body = text[sum(map(len, top[:line])) :].encode(errors="replace")
    del text  # each copy of a large file is let go as soon as the next is made

    schema = dict.fromkeys(map(str, range(len(names))), pl.String)
    frame = _split_regular(body, separator, schema, line + 1)
    if frame is None:
        frame = _split_irregular(name, body, separator, schema, line + 1)
    del body
    frame = frame.with_columns(trimmed(pl.col(list(schema))))
    frame = frame.filter(pl.any_horizontal(pl.exclude("line").is_not_null()))
    notes = [f"{name}: the header is line {line}; the lines above it are left out"] if has_title else []
    faults = frame.get_column("fault", default=no_faults(frame.height))
    return Table(name, names, [frame[key] for key in schema], frame["line"], faults, notes, line, separator)


def trimmed(cells: pl.Expr) -> pl.Expr:
    return cells.str.strip_chars().replace("", None)


def has_plain_quotes(body: bytes, separator: str) -> bool:
    """Whether quotes only enclose whole cells of one line. Polars would read "1"2"3" as 123."""
    cell = rf'("([^"\n]|"")*"\r?|[^"\n{separator}]*)'
    pattern = rf"^({cell}[\n{separator}])*{cell}$"
    return b'"' not in body or pl.Series([body]).cast(pl.String).str.contains(pattern)[0]


def _split_regular(
    body: bytes, separator: str, schema: dict[str, type[pl.String]], first_line: int
) -> pl.DataFrame | None:
    """The rows, if each is one well-formed line. Polars is fast, but cannot say where a fault lies."""
    if not has_plain_quotes(body, separator):
        return None
    try:
        frame = pl.read_csv(
            body, has_header=False, separator=separator, schema=schema, missing_columns="insert"
        )
    except (pl.exceptions.PolarsError, OSError):
        return None
    if frame.height != body.count(b"\n") + (not body.endswith(b"\n")):
        return None
    return frame.with_row_index("line", first_line)


def _split_irregular(
    name: str, body: bytes, separator: str, schema: dict[str, type[pl.String]], first_line: int
) -> pl.DataFrame:
    full: dict[str, type[pl.DataType]] = {"line": pl.UInt32, "fault": pl.String, **schema}
    rows = _records(name, body, separator, len(schema), first_line)
    batches = [pl.DataFrame(schema=full)]
    while batch := list(islice(rows, _BATCH_ROWS)):
        batches.append(pl.DataFrame(batch, schema=full, orient="row"))
    return pl.concat(batches)


def _records(name: str, body: bytes, separator: str, width: int, first_line: int) -> Iterator[list[object]]:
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
                raise DataError(f"{name}:{line}: a quote opens here and is not closed") from None
            yield [line, f"the row cannot be split into cells: {error}", *[None] * width]
        else:
            is_long = len(cells) > width and "".join(cells[width:]).strip()
            fault = f"{len(cells)} cells, but the header has {width}" if is_long else None
            yield [line, fault, *cells[:width], *[None] * (width - len(cells))]
