"""Which line of the user's Python made a node, so that a fault can point there."""

import linecache
import os
import sys
from typing import Final, NamedTuple

from baton.sdk.errors import InvalidInputError

_OWN_FILES: Final = os.path.dirname(os.path.dirname(__file__)) + os.sep


class GraphError(InvalidInputError):
    """A graph is at fault. Each fault reads `file:line: cause`, with that line below it."""


class Origin(NamedTuple):
    file: str
    line: int

    def describe(self, cause: str) -> str:
        code = linecache.getline(self.file, self.line).strip()
        return f"{self.file}:{self.line}: {cause}" + (f"\n    {code}" if code else "")


def caller() -> Origin:
    frame = sys._getframe(1)
    while frame.f_back and frame.f_code.co_filename.startswith(_OWN_FILES):
        frame = frame.f_back
    return Origin(frame.f_code.co_filename, frame.f_lineno)


def misuse(cause: str) -> GraphError:
    """A fault of the call that is being made."""
    return GraphError(caller().describe(cause))
