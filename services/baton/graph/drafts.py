"""The comment by which a fetched file says which revision it started from."""

import re
from typing import Final, NamedTuple

_HEADING: Final = re.compile(
    r"^\ufeff?# baton: ([a-z][a-z0-9-]*) from revision ([0-9]{1,18}) "
    r"\(([0-9a-f]{1,32})\.([0-9a-f]{1,32})\).*\n?",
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


def without_headings(text: str) -> str:
    return _HEADING.sub("", text) if "# baton: " in text else text
