"""Opens a file by the reader for its format."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Final

from baton.sdk.files import parquet
from baton.sdk.files.content import Content, load
from baton.sdk.files.delimited import read_delimited
from baton.sdk.files.json_lines import read_json_lines
from baton.sdk.files.options import Column, ReadOptions
from baton.sdk.files.quick import read_quickly
from baton.sdk.files.reading import Reading

_OPENS_JSON: Final = re.compile(r'\s*(\[\s*)?\{\s*["}]')


def open_reading(
    file: Path | Content, options: ReadOptions, columns: Sequence[Column], *, every_column: bool
) -> Reading:
    """The content tells the format, as a pipe has no name to go by."""
    content = load(file) if isinstance(file, Path) else file
    suffix = Path(content.name).suffix.lower()
    opening = content.data[:4096].decode(options.encoding, errors="ignore")
    if content.data.startswith(parquet.MAGIC) and (suffix == ".parquet" or "\0" in opening):
        table = parquet.read_parquet(content)
    elif _OPENS_JSON.match(opening) or suffix in (".jsonl", ".ndjson"):
        table = read_json_lines(content, options)
    else:
        if not every_column and (reading := read_quickly(content, options, columns)):
            return reading
        table = read_delimited(content, options)
    return Reading(table, options, columns)
