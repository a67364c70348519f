"""Reads a Parquet file's columns with their own types."""

import io
import re
from typing import Final

import polars as pl

from baton.graph.faults import printable
from baton.sdk.files.cells import no_faults
from baton.sdk.files.content import Content
from baton.sdk.files.options import DataError
from baton.sdk.files.table import Table, require_size

MAGIC: Final = b"PAR1"
_NAMELESS: Final = re.compile(r"__index_level_[0-9]+__")  # an index, as pandas saves it


def read_parquet(content: Content) -> Table:
    try:
        scan = pl.scan_parquet(io.BytesIO(content.data))
        require_size(content.name, len(scan.collect_schema()), scan.select(pl.len()).collect().item())
        # Some writers do not mark their text as such.
        frame = scan.with_columns(pl.col(pl.Binary).cast(pl.String, strict=False)).collect()
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
        cause = printable(str(error).partition("\n")[0])
        raise DataError(f"{content.name}: this is not a whole Parquet file: {cause}") from None
    if not frame.width:
        raise DataError(f"{content.name}: the file has no columns")
    lines = pl.int_range(1, frame.height + 1, dtype=pl.UInt32, eager=True)
    filled = frame.select(pl.any_horizontal(pl.all().is_not_null())).to_series()
    if not filled.all():
        frame, lines = frame.filter(filled), lines.filter(filled)
    names = ["" if _NAMELESS.fullmatch(name) else name.strip() for name in frame.columns]
    return Table(content.name, names, frame.get_columns(), lines, no_faults(len(lines)), has_lines=False)
