"""Turns emitted JSON into columns, by the type of what was emitted."""

from collections.abc import Iterator
from typing import Final, NamedTuple

import msgspec
import polars as pl

from baton.graph.times import parse_time
from baton.graph.types import BOOL, INT, JSON, NUMBER, TEXT, TIME, Spread, Struct, Type, Value
from baton.sdk.files.cells import as_text, json_column

INSTANT: Final = pl.Datetime("us", "UTC")
_DTYPES: Final[dict[Type, pl.DataType]] = {
    NUMBER: pl.Float64(),
    INT: pl.Int64(),
    BOOL: pl.Boolean(),
    TIME: INSTANT,
}
_decode_objects: Final = msgspec.json.Decoder(list[dict[str, msgspec.Raw] | None]).decode


class Leaf(NamedTuple):
    path: tuple[str, ...]  # through structs; empty for the value itself
    of: Type
    cells: pl.Series  # JSON


def leaves(cells: pl.Series, of: Type, path: tuple[str, ...] = ()) -> Iterator[Leaf]:
    """The value, or else each field of it and of the structs inside."""
    if not (isinstance(of, Struct) and of.fields):
        yield Leaf(path, of, cells)
        return
    objects = _decode_objects(_as_array(cells))
    for name, inner in of.fields:
        found = json_column([bytes(each[name]) if each else None for each in objects])
        yield from leaves(found, inner, (*path, name))


def typed(cells: pl.Series, of: Type) -> pl.Series:
    """What is of the type `json` stays JSON text."""
    if of in (NUMBER, INT):
        return cells.cast(pl.String).cast(_DTYPES[of])
    if of == BOOL:
        return cells.bin.starts_with(b"true")
    if of == TIME:
        return as_text(cells).str.to_datetime("%Y-%m-%dT%H:%M:%S%.fZ", time_unit="us", time_zone="UTC")
    if isinstance(of, Spread):
        values = msgspec.json.decode(_as_array(cells))
        return pl.Series([_stored(each, of) for each in values], dtype=_dtype(of, pl.Int64())).cast(
            _dtype(of)
        )
    return as_text(cells) if of == TEXT else cells.cast(pl.String)


def _as_array(cells: pl.Series) -> bytes:
    return b"[%b]" % b",".join(cells.fill_null(b"null").to_list())


def _dtype(of: Type, time: pl.DataType = INSTANT) -> pl.DataType:
    if isinstance(of, Spread):
        return pl.List(_dtype(of.item, time))
    if isinstance(of, Struct) and of.fields:
        return pl.Struct({name: _dtype(inner, time) for name, inner in of.fields})
    return time if of == TIME else _DTYPES.get(of, pl.String())


def _stored(value: Value, of: Type) -> Value:
    if value is None:
        return None
    if isinstance(of, Spread):
        return [_stored(item, of.item) for item in value]
    if isinstance(of, Struct) and of.fields:
        return {name: _stored(value[name], inner) for name, inner in of.fields}
    if of == JSON or isinstance(of, Struct):
        return msgspec.json.encode(value).decode()
    return parse_time(value) if of == TIME else value
