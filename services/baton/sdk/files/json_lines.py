"""Splits a JSON Lines file into a column for each key. Cells stay JSON, as a key may hold any type."""

import io
import json
from collections.abc import Iterator
from itertools import chain, islice
from typing import Final

import msgspec
import polars as pl

from baton.sdk.files.cells import json_column
from baton.sdk.files.content import Content
from baton.sdk.files.options import DataError, ReadOptions
from baton.sdk.files.table import Table, require_size

_BATCH_ROWS: Final = 20_000
_decode: Final = msgspec.json.Decoder(dict[str, msgspec.Raw]).decode


def read_json_lines(content: Content, options: ReadOptions) -> Table:
    name, text = content.name, content.text(options.encoding)
    opening = text[:1000].lstrip()
    if opening.startswith("[") or opening.partition("\n")[0].rstrip() == "{":
        raise DataError(
            f"{name}: this is one JSON document, where JSON Lines has one object on each line; "
            "`jq -c '.[]'` turns an array into that"
        )
    records = _records(text.encode(errors="replace"))
    del text
    keys: dict[str, str] = {}  # to the frame's names for them
    batches = [pl.DataFrame(schema={"line": pl.UInt32, "fault": pl.String})]
    while batch := list(islice(records, _BATCH_ROWS)):
        lines, faults, objects = zip(*batch, strict=True)
        found = dict.fromkeys(chain.from_iterable(objects))
        keys |= {key: str(at) for at, key in enumerate((key for key in found if key not in keys), len(keys))}
        require_size(name, len(keys), lines[-1])
        columns = [pl.Series("line", lines, pl.UInt32), pl.Series("fault", faults, pl.String)]
        for key in found:
            cells = [bytes(each[key]) if key in each else None for each in objects]
            columns.append(json_column(cells).alias(keys[key]))
        batches.append(pl.DataFrame(columns))
    frame = pl.concat(batches, how="diagonal")
    if not keys:
        cause = frame["fault"][0] if frame["fault"].count() else "there are no keys"
        raise DataError(f'{name}: {cause}; each line needs an object such as {{"time": 0, "value": 1}}')
    return Table(name, list(keys), [frame[key] for key in keys.values()], frame["line"], frame["fault"])


def _records(body: bytes) -> Iterator[tuple[int, str | None, dict[str, msgspec.Raw]]]:
    for number, line in enumerate(io.BytesIO(body), 1):
        try:
            yield number, None, _decode(line)
        except (ValueError, RecursionError):
            if line.strip():
                yield number, *_read_again(line)


def _read_again(line: bytes) -> tuple[str | None, dict[str, msgspec.Raw]]:
    """Python writes NaN and Infinity, which JSON does not have."""
    try:
        value = json.loads(line.decode(), parse_constant=lambda word: None if word == "NaN" else word)
        return None, _decode(msgspec.json.encode(value))
    except json.JSONDecodeError as error:
        return f"the line is not JSON: {error.msg.lower().removesuffix(' at')} at column {error.pos + 1}", {}
    except (ValueError, RecursionError):
        return "the line is not a JSON object that can be read", {}
