"""The bytes of a data file, or of standard input."""

import io
import sys
from pathlib import Path
from typing import BinaryIO, Final, NamedTuple

from baton.graph.faults import printable
from baton.sdk.files.options import DataError

MOST_BYTES: Final = 4 * 2**30
STANDARD_INPUT: Final = Path("-")
_PIECE_BYTES: Final = 2**20


class Content(NamedTuple):
    name: str  # as messages give it
    data: bytes

    def text(self, encoding: str) -> str:
        """With every kind of line end as a line feed."""
        try:
            return io.TextIOWrapper(io.BytesIO(self.data), encoding).read()
        except UnicodeError as error:
            before = error.object[: error.start] if isinstance(error, UnicodeDecodeError) else b""
            raise not_text(self.name, before.count(b"\n") + 1, encoding) from None


def name_of(path: Path) -> str:
    return "<stdin>" if path == STANDARD_INPUT else printable(str(path))


def load(path: Path) -> Content:
    name = name_of(path)
    try:
        if path == STANDARD_INPUT:
            return Content(name, _drain(name, sys.stdin.buffer))
        if path.is_char_device() or path.is_block_device():
            raise DataError(f"{name}: this is a device, not a data file; - stands for standard input")
        _require_room(name, path.stat().st_size)
        with path.open("rb") as file:
            return Content(name, file.read() if path.is_file() else _drain(name, file))
    except OSError as error:
        raise DataError(f"{name}: {error.strerror}") from None


def not_text(name: str, line: int, encoding: str) -> DataError:
    return DataError(
        f"{name}:{line}: this is not {encoding.removesuffix('-sig').upper()} text. Name its encoding, such "
        "as --encoding cp1252 or --encoding utf-16; or, if it is a workbook or an archive, save it as CSV"
    )


def _drain(name: str, stream: BinaryIO) -> bytes:
    gathered = io.BytesIO()
    while piece := stream.read(_PIECE_BYTES):
        _require_room(name, gathered.tell() + len(piece))
        gathered.write(piece)
    return gathered.getvalue()


def _require_room(name: str, size: int) -> None:
    if size > MOST_BYTES:
        raise DataError(f"{name}: a data file may hold at most {MOST_BYTES // 2**30} GiB")
