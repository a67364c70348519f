"""A backup as a file: a first line, the parts as msgpack, each after its length, and their SHA-256."""

import hashlib
import os
import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from typing import BinaryIO, Final

import msgspec

from baton.cli.errors import BadInput, Failure
from baton.protocol.backups import Part, Snapshot, Summary
from baton.store.streams import STREAMS

_NAME: Final = b"baton backup "
_FIRST_LINE: Final = _NAME + b"1\n"
_LENGTH_BYTES: Final = 4
_LARGEST_PART: Final = 80 * 2**20  # NATS carries no message of more than 64 MiB
_DECODER: Final = msgspec.msgpack.Decoder(Part)


@contextmanager
def writing(path: Path, *, force: bool) -> Iterator[Callable[[Part], None]]:
    """The file appears only if the block succeeds, whole, and readable by its owner alone."""
    try:
        _refuse_to_replace(path, force)
        descriptor, draft = tempfile.mkstemp(dir=path.parent, prefix=".baton-backup-")
    except OSError as error:
        raise BadInput(f"{path}: cannot be written: {error.strerror}") from None
    digest = hashlib.sha256(_FIRST_LINE)

    def write(part: Part) -> None:
        data = msgspec.msgpack.encode(part)
        framed = len(data).to_bytes(_LENGTH_BYTES) + data
        digest.update(framed)
        file.write(framed)

    try:
        with open(descriptor, "wb") as file:
            file.write(_FIRST_LINE)
            yield write
            file.write(digest.digest())
            file.flush()
            os.fsync(file)
        _refuse_to_replace(path, force)
        os.replace(draft, path)
        folder = os.open(path.parent, os.O_RDONLY)
        os.fsync(folder)
        os.close(folder)
    except OSError as error:
        raise Failure(f"{path}: the backup cannot be written: {error.strerror}") from None
    finally:
        Path(draft).unlink(missing_ok=True)


def _refuse_to_replace(path: Path, force: bool) -> None:
    if path.exists() and not path.is_file():
        raise BadInput(f"{path}: this is not a file; name the file to write")
    if os.path.lexists(path) and not force:
        raise BadInput(f"{path}: this file exists; choose another name, or replace it with --force")


@contextmanager
def reading(path: Path) -> Iterator[Callable[[], Iterator[Part]]]:
    """The block is entered only once the whole file has been read and found sound."""
    with ExitStack() as stack:
        try:
            if path.exists() and not path.is_file():
                raise BadInput(f"{path}: this is not a file; name one that `baton backup` wrote")
            file = stack.enter_context(path.open("rb"))
        except OSError as error:
            raise BadInput(f"{path}: {error.strerror}") from None
        for _ in _parts(file, path):
            pass
        yield partial(_parts, file, path)


def _parts(file: BinaryIO, path: Path) -> Iterator[Part]:
    digest = hashlib.sha256(_FIRST_LINE)

    def read(size: int) -> bytes:
        if size > _LARGEST_PART:
            raise ValueError
        if len(data := file.read(size)) < size:
            raise BadInput(
                f"{path}: this backup is cut short or damaged; it ends after {file.tell():,} bytes"
            )
        digest.update(data)
        return data

    try:
        file.seek(0)
        if (first := file.read(len(_FIRST_LINE))) != _FIRST_LINE:
            raise BadInput(f"{path}: {_what_else(first)}")
        while not isinstance(part := _DECODER.decode(read(int.from_bytes(read(_LENGTH_BYTES)))), Summary):
            if isinstance(part, Snapshot) and part.stream not in STREAMS:
                raise ValueError
            yield part
        if digest.digest() != read(digest.digest_size) or file.read(1):
            raise BadInput(f"{path}: this backup is damaged; its checksum does not match")
        yield part
    except (ValueError, RecursionError):
        raise BadInput(f"{path}: this backup is damaged, at or before byte {file.tell():,}") from None
    except OSError as error:
        raise BadInput(f"{path}: {error.strerror}") from None


def _what_else(start: bytes) -> str:
    if not start:
        return "this file is empty"
    if _FIRST_LINE.startswith(start):
        return "this backup is cut short"
    if start.startswith(_NAME):
        return "this backup is damaged, or was written by a newer release of Baton"
    return "this is not a backup as `baton backup` writes it; if it was compressed or packed, unpack it first"
