"""The comment by which a fetched file says which revision it started from."""

import os
import re
import socket
import zlib
from typing import Final, NamedTuple

LINKED_MARK: Final = " (as sent)"  # ends the name of a file that `standalone_files` has written
_HEADING: Final = re.compile(
    r"^\ufeff?# baton: ([a-z][a-z0-9-]*) from revision ([0-9]{1,18}) "
    r"\(([0-9a-f]{1,32})\.([0-9a-f]{1,32}(?:-[0-9a-f]{8})?)\).*\n?",
    re.MULTILINE,
)


class Draft(NamedTuple):
    name: str
    revision: int
    uid: str
    id: str  # new with each fetch, so that the fleet can tell the file's own saves from those of others

    @property
    def heading(self) -> str:
        origin = f"{self.name} from revision {self.revision} ({self.uid}.{self.id})"
        return f"# baton: {origin}; this line guards others' edits\n"


def drafts_in(content: bytes) -> list[Draft]:
    found = _HEADING.findall(content.decode(errors="replace")) if b"# baton: " in content else ()
    return [Draft(name, int(revision), uid, id) for name, revision, uid, id in found]


def marked_as_copy(file: str, content: bytes) -> bytes:
    """What a client sends. Each id also tells where the file lies, as each copy may have its own editor."""

    def marked(found: re.Match[str]) -> str:
        return Draft(found[1], int(found[2]), found[3], f"{_fetch(found[4])}-{copy:08x}").heading

    if b"# baton: " not in content:
        return content
    copy = zlib.crc32(ascii((socket.gethostname(), os.path.abspath(file.removesuffix(LINKED_MARK)))).encode())
    return _HEADING.sub(marked, content.decode(errors="surrogateescape")).encode(errors="surrogateescape")


def are_copies(one: str, other: str) -> bool:
    """Whether these ids come from one fetch."""
    return bool(one) and _fetch(one) == _fetch(other)


def _fetch(id: str) -> str:
    return id.partition("-")[0]


def without_headings(text: str) -> str:
    return _HEADING.sub("", text) if "# baton: " in text else text
