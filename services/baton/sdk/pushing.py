"""Turns what a client is given to push into batches of JSON messages."""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any, Final

import msgspec

from baton.graph.natives import native
from baton.graph.types import SCALARS, TEXT
from baton.sdk.data_file import DataFile
from baton.sdk.errors import InvalidInputError
from baton.sdk.files.options import Column, DataError, ReadOptions
from baton.v1 import baton_pb2 as pb

_BATCH_BYTES: Final = 2**20
_BATCH_MESSAGES: Final = 1_000
_encode: Final = msgspec.json.Encoder(enc_hook=native).encode


def columns_read(readers: Sequence[pb.Reader]) -> list[Column]:
    feeds = [feed for reader in readers for feed in reader.feeds]
    keys = [Column(reader.key_field, TEXT, is_key=True) for reader in readers if reader.key_field]
    return list(dict.fromkeys([*(Column(feed.field or None, SCALARS[feed.of]) for feed in feeds), *keys]))


def batches(messages: Any, readers: Callable[[], Sequence[pb.Reader]]) -> Iterator[list[bytes]]:
    batch, size = list[bytes](), 0
    for number, given in enumerate(_rows(messages, readers)):
        try:
            batch.append(given if isinstance(given, bytes) else _encode(given))
        except (TypeError, ValueError) as error:
            sent = number - len(batch)
            raise InvalidInputError(f"message {number}: {error}; the first {sent:,} were stored") from None
        size += len(batch[-1])
        if size >= _BATCH_BYTES or len(batch) == _BATCH_MESSAGES:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


def _rows(data: Any, readers: Callable[[], Sequence[pb.Reader]]) -> Iterable[object]:
    """A frame would give its columns, and a series leave out its times."""
    is_paired = isinstance(data, list) and bool(data) and type(data[0]) is tuple
    is_columns = type(data) is tuple and len(data) == 2 and all(map(_is_column, data))
    is_file = isinstance(data, os.PathLike | DataFile)
    if is_paired or is_columns or is_file or hasattr(data, "iloc") or hasattr(type(data), "lazy"):
        from baton.sdk.frames.sources import source_of  # only these need polars

        try:
            return source_of("push", data, ReadOptions()).messages(columns_read(readers()))
        except DataError as error:
            raise InvalidInputError(str(error)) from None
    if isinstance(data, str | bytes | Mapping) or not isinstance(data, Iterable):
        raise InvalidInputError(
            "push takes a list of messages; put this one in [ and ], or give a file as a Path"
        )
    return data


def _is_column(data: object) -> bool:
    return isinstance(data, Iterable) and not isinstance(data, str | bytes | Mapping)
