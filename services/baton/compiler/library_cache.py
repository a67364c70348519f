"""Keeps checked libraries on disk, as plain data. It only saves time: whatever fails here is done afresh."""

import hashlib
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Final, NamedTuple

import msgpack

from baton.compiler import disk_cache
from baton.graph.types import Value
from baton.nodes import LIBRARY

_FOLDER: Final = "libraries"
_LANGUAGE_FOLDERS: Final = ("graph", "nodes", "compiler")


class Entry(NamedTuple):
    data: Value
    checked_with: str  # the digest of the library and of all that it imported then


def load(content: bytes) -> Entry | None:
    with suppress(OSError, ValueError, TypeError):
        if packed := disk_cache.load(_FOLDER, _release() + content):
            return Entry(*msgpack.unpackb(packed))
    return None


def store(content: bytes, entry: Entry) -> None:
    with suppress(OSError):
        disk_cache.store(_FOLDER, _release() + content, msgpack.packb(tuple(entry)))


@cache
def _release() -> bytes:
    """Changes with the code that reads and checks a library, and with the node kinds that are installed."""
    root = Path(__file__).parents[1]
    sources = (path for folder in _LANGUAGE_FOLDERS for path in (root / folder).rglob("*"))
    digest = hashlib.sha256(" ".join(sorted(LIBRARY.kinds)).encode())
    for source in sorted(path for path in sources if path.suffix in (".py", ".yaml")):
        digest.update(source.read_bytes())
    return digest.digest()
