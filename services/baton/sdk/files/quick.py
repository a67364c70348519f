"""Reads a large, clean CSV file in one typed pass, and keeps only the columns that are wanted.

The top of the file says what to expect. At any surprise it is read the careful way, which finds the line.
"""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Final

import polars as pl

from baton.graph.types import INT, NUMBER
from baton.sdk.files.cells import no_faults
from baton.sdk.files.content import Content
from baton.sdk.files.dates import Bulk, bulk_layout
from baton.sdk.files.decimals import Decimals
from baton.sdk.files.delimited import has_plain_quotes, read_delimited, trimmed
from baton.sdk.files.epochs import UNITS
from baton.sdk.files.options import Column, DataError, ReadOptions
from baton.sdk.files.reading import Reading, header_of
from baton.sdk.files.table import TOP_ROWS, Table
from baton.sdk.files.titles import TOP_LINES

LARGE_BYTES: Final = 2**20
_TOP: Final = re.compile(rb"(?:[^\r\n]*+\r?\n){%d}" % (TOP_LINES + 2 * TOP_ROWS))


def read_quickly(content: Content, options: ReadOptions, columns: Sequence[Column]) -> Reading | None:
    if (first_lines := _top_of(content, options)) is None:
        return None
    try:
        top = read_delimited(first_lines, options)
        header = header_of(top, options, columns)
        taken = [(header.find(each.field), each.of) for each in columns if not header.is_time(each.field)]
    except DataError:
        return None
    if len(top.lines) < TOP_ROWS:
        return None

    wanted: dict[int, type[pl.DataType] | Bulk] = dict.fromkeys(header.time, pl.String)
    stamps = top.columns[header.time[0]]
    are_counts = options.time_format in (None, *UNITS) and stamps.str.contains("^[0-9]+$").all()
    if len(header.time) == 1 and are_counts:
        wanted[header.time[0]] = pl.Int64
    elif len(header.time) == 1 and not options.time_format and (bulk := bulk_layout(stamps)):
        wanted[header.time[0]] = bulk
    decimals = Decimals(top, options.decimal_comma)
    for index, of in taken:
        dtype = pl.Float64 if of == NUMBER else pl.Int64 if of == INT else pl.String
        cells = top.columns[index]
        has_points = of == INT or decimals.has_plain_points(cells)
        is_plain = has_points and cells.cast(dtype, strict=False).count() == cells.count()
        wanted[index] = dtype if is_plain and wanted.get(index, dtype) == dtype else pl.String
    table = _read_typed(content, top, wanted, header.time[0])
    return Reading(table, options, columns, top) if table else None


def _top_of(content: Content, options: ReadOptions) -> Content | None:
    """The first lines, if the file is worth it and polars can read its bytes as they are."""
    if len(content.data) < LARGE_BYTES or options.encoding != ReadOptions().encoding:
        return None
    return (match := _TOP.match(content.data)) and Content(content.name, match[0])


def _read_typed(
    content: Content, top: Table, wanted: Mapping[int, type[pl.DataType] | Bulk], time: int
) -> Table | None:
    """`wanted` has a type for each column to keep, or its layout if it holds dates."""
    separator, above = top.separator or ",", top.header_line or 0
    schema: dict[str, type[pl.DataType]] = dict.fromkeys(map(str, range(len(top.names))), pl.String)
    kept = []
    for index, of in wanted.items():
        cells = pl.col(str(index))
        if isinstance(of, Bulk):
            cells = of.times(cells).cast(pl.Datetime("us", "UTC" if of.names_zone else None))
        elif of == pl.String:
            cells = trimmed(cells)
        else:
            schema[str(index)] = of
        kept.append(cells.alias(str(index)))
    try:
        if not has_plain_quotes(content.data, separator):
            return None
        scan = pl.scan_csv(
            content.data,
            has_header=False,
            skip_lines=above,
            separator=separator,
            schema=schema,
            missing_columns="insert",
        ).select(*kept, filled=pl.any_horizontal(pl.all().is_not_null()))  # so a row too long is noticed
        frame = scan.collect(engine="streaming")
    except (pl.exceptions.PolarsError, OSError):
        return None
    frame = frame.with_row_index("line", above + 1)
    if not frame["filled"].all():
        frame = frame.filter("filled")
    if frame[str(time)].has_nulls():
        return None
    nothing = no_faults(frame.height)
    columns = [frame.get_column(name, default=nothing) for name in schema]
    return replace(top, columns=columns, lines=frame["line"], faults=nothing)
