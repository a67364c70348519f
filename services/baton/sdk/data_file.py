"""A data file, for a run or a push from Python."""

import os
from dataclasses import KW_ONLY, dataclass


@dataclass(frozen=True, slots=True)
class DataFile:
    """A path with the options of `baton run` for reading it. A path alone needs none of this."""

    path: str | os.PathLike[str]
    _: KW_ONLY
    zone: str | None = None
    file_order: bool = False
    skip_bad_rows: bool = False
    time_column: str | None = None
    time_format: str | None = None
    decimal_comma: bool | None = None
    encoding: str | None = None
