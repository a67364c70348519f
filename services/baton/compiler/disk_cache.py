"""A folder in the user's cache. It only saves time: whatever fails here is done afresh."""

import hashlib
import os
import stat
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import Final

import platformdirs

VARIABLE: Final = "BATON_CACHE"
ENTRIES: Final = 500  # in each folder
_CHECKSUM_BYTES: Final = 32


def load(folder: str, key: bytes) -> bytes | None:
    """None unless it is whole, and no other user could have written it."""
    with (
        suppress(OSError, RuntimeError),
        (file := _file(folder, key)).open("rb") as opened,
    ):  # or no home folder
        found, stored = os.fstat(opened.fileno()), opened.read()
        is_own = found.st_uid == os.geteuid() and not found.st_mode & (stat.S_IWGRP | stat.S_IWOTH)
        if is_own and stored[:_CHECKSUM_BYTES] == _checksum(file, content := stored[_CHECKSUM_BYTES:]):
            return content
    return None


def store(folder: str, key: bytes, content: bytes) -> None:
    with suppress(OSError, RuntimeError):
        file = _file(folder, key)
        file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with tempfile.NamedTemporaryFile(dir=file.parent, delete=False) as draft:
            draft.write(_checksum(file, content) + content)
        os.replace(draft.name, file)
        if len(entries := list(file.parent.iterdir())) > ENTRIES:
            for old in sorted(entries, key=lambda each: each.stat().st_mtime_ns)[: -ENTRIES // 2]:
                old.unlink()


def _file(folder: str, key: bytes) -> Path:
    root = os.environ.get(VARIABLE) or platformdirs.user_cache_path("baton")
    return Path(root, folder, hashlib.sha256(key).hexdigest())


def _checksum(file: Path, content: bytes) -> bytes:
    return hashlib.sha256(file.name.encode() + content).digest()
