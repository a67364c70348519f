"""A data file in place of a list or a frame."""

import os
import re
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Final
from zoneinfo import ZoneInfo

from baton.graph.zones import read_zone
from baton.sdk.data_file import DataFile
from baton.sdk.files.options import Column, DataError, ReadOptions, text_encoding
from baton.sdk.files.rows import Files, Messages, Rows, read_messages
from baton.sdk.runnable import RunWarning

_KEYWORDS: Final = (
    (r"--time-format (day-first|month-first|year-first|\w*seconds|spreadsheet)", r"time_format='\1'"),
    (r"--encoding ([\w-]+)", r"encoding='\1'"),
    (r"--decimal-comma", "decimal_comma=True"),
    (r"--decimal-point", "decimal_comma=False"),
    (r"--file-order", "DataFile(path, file_order=True)"),
    (r"--skip-bad-rows", "DataFile(path, skip_bad_rows=True)"),
    (r"--time-(column|format)", r"time_\1="),
)


def as_file(data: object) -> DataFile | None:
    if isinstance(data, str | os.PathLike):
        return DataFile(data)
    return data if isinstance(data, DataFile) else None


class FileSource:
    has_times: Final = True

    def __init__(self, label: str, file: DataFile, options: ReadOptions) -> None:
        """What `file` does not say is taken from `options`."""
        self.label, self._path = label, Path(os.path.expanduser(file.path))
        try:
            self._options = ReadOptions(
                zone=ZoneInfo(read_zone(file.zone)) if file.zone else options.zone,
                file_order=file.file_order,
                skip_bad_rows=file.skip_bad_rows,
                time_column=file.time_column or options.time_column,
                time_format=file.time_format or options.time_format,
                decimal_comma=file.decimal_comma,
                encoding=text_encoding(file.encoding or "utf-8"),
            )
        except ValueError as error:
            raise DataError(f"{label}: {error}") from None
        self._read = Files(self._options)

    def __len__(self) -> int:
        return 1  # not known until it is read, and only ever asked to pass over what is empty

    def rows(self, wanted: Sequence[Column], start: int, every: int) -> Rows:
        with _in_keywords():
            rows = self._read(self._path, tuple(wanted))
        return replace(rows, notes=[*map(_with_keywords, rows.notes)])

    def messages(self, wanted: Sequence[Column]) -> Messages:
        with _in_keywords():
            messages = read_messages(self._path, self._options, wanted)
        for note in messages.notes:
            warnings.warn(_with_keywords(note), RunWarning, stacklevel=5)
        return messages


@contextmanager
def _in_keywords() -> Iterator[None]:
    try:
        yield
    except DataError as error:
        raise DataError(_with_keywords(str(error))) from None


def _with_keywords(message: str) -> str:
    for flag, keyword in _KEYWORDS:
        message = re.sub(flag, keyword, message)
    return message
