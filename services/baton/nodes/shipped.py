"""The node types that are patches. A YAML file in the folder `patches` is all that a new one needs."""

from collections.abc import Iterator, Mapping
from functools import cache
from pathlib import Path
from typing import Final

from baton.graph.annotations import NamedTypes
from baton.graph.faults import ProgramError
from baton.graph.files import read_documents
from baton.graph.patches import SHIPPED, Patch, read_patches
from baton.graph.reading import Reader

_FOLDER: Final = Path(__file__).with_name("patches")
# Read with the code, which an upgrade may replace. An exported module has no folder, and fills this in.
CONTENTS: Final = [path.read_bytes() for path in sorted(_FOLDER.glob("*.yaml"))]


class _Shipped(Mapping[str, tuple[Patch, ...]]):
    """A file is parsed only once one of its patches is needed."""

    def __init__(self, contents: list[bytes]) -> None:
        self._files = {
            line[2:-1].decode(): content
            for content in contents
            for line in content.splitlines()
            if line.startswith(b"  ") and line[2:3].isalpha() and line.endswith(b":")
        }

    def __contains__(self, name: object) -> bool:
        return name in self._files

    def __getitem__(self, name: str) -> tuple[Patch, ...]:
        return _parsed(self._files[name])[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._files)

    def __len__(self) -> int:
        return len(self._files)


@cache
def _parsed(content: bytes) -> Mapping[str, tuple[Patch, ...]]:
    (document,) = read_documents(content, SHIPPED)
    reader = Reader([])
    patches = read_patches(document.data["patches"], NamedTypes({}), reader, SHIPPED)
    if reader.faults:
        raise ProgramError(*reader.faults)
    return patches


@cache
def shipped_patches() -> Mapping[str, tuple[Patch, ...]]:
    return _Shipped(CONTENTS)
