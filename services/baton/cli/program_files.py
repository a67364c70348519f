"""Reads the program files that a command names."""

from collections.abc import Iterable
from pathlib import Path

from baton.cli.errors import BadInput
from baton.graph import limits


def read_files(paths: Iterable[str | Path]) -> list[tuple[str, bytes]]:
    """Each program file's name and content; of one that is too large, just enough to tell."""
    files = []
    for path in paths:
        try:
            with Path(path).open("rb") as file:
                files.append((str(path), file.read(limits.FILE_BYTES + 1)))
        except OSError as error:
            raise BadInput(f"{path}: {error.strerror}") from None
    return files
