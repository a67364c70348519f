"""Keeps checked libraries on disk, as plain data. It only saves time: whatever fails here is done afresh."""

import hashlib
import os
import tempfile
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Final, NamedTuple

import msgpack
import platformdirs

from baton.graph.types import Value
from baton.nodes import LIBRARY

ENTRIES: Final = 500
_CHECKSUM_BYTES: Final = 32
_LANGUAGE_FOLDERS: Final = ("graph", "nodes", "compiler")


class Entry(NamedTuple):
    data: Value
    checked_with: str  # the digest of the library and of all that it imported then


def load(content: bytes) -> Entry | None:
    with suppress(OSError, RuntimeError, ValueError, TypeError):  # RuntimeError: there is no home folder
        file = _file(content)
        stored = file.read_bytes()
        packed = stored[_CHECKSUM_BYTES:]
        if stored[:_CHECKSUM_BYTES] == _checksum(file, packed):
            return Entry(*msgpack.unpackb(packed))
    return None


def store(content: bytes, entry: Entry) -> None:
    with suppress(OSError, RuntimeError):
        file, packed = _file(content), msgpack.packb(tuple(entry))
        file.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.NamedTemporaryFile(dir=file.parent, delete=False) as draft:
            draft.write(_checksum(file, packed) + packed)
        os.replace(draft.name, file)
        if len(entries := list(file.parent.iterdir())) > ENTRIES:
            for old in sorted(entries, key=lambda each: each.stat().st_mtime_ns)[: -ENTRIES // 2]:
                old.unlink()


def _file(content: bytes) -> Path:
    name = hashlib.sha256(_release() + content).hexdigest()
    return platformdirs.user_cache_path("baton") / "libraries" / name


def _checksum(file: Path, packed: bytes) -> bytes:
    return hashlib.sha256(file.name.encode() + packed).digest()


@cache
def _release() -> bytes:
    """Changes with the code that reads and checks a library, and with the node kinds that are installed."""
    root = Path(__file__).parents[1]
    sources = (path for folder in _LANGUAGE_FOLDERS for path in (root / folder).rglob("*"))
    digest = hashlib.sha256(" ".join(sorted(LIBRARY.kinds)).encode())
    for source in sorted(path for path in sources if path.suffix in (".py", ".yaml")):
        digest.update(source.read_bytes())
    return digest.digest()
