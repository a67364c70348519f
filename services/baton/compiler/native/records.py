"""A record is a row of 64-bit words that both tiers read. This says which word holds what."""

from typing import Final, NamedTuple

import msgspec

from baton.graph.types import TIME, Type

SLICES: Final = ("floats", "ints")
# So many spare words end each buffer. A constant index below it, as into a header, then needs no check.
MARGIN: Final = 16


class Cell(NamedTuple):
    """One that may be absent is followed by a word that tells. A slice is its address and its length."""

    attribute: str  # of the Python object that it stands for
    at: int
    of: str  # number, int, bool, text, floats or ints
    optional: bool


class Cells(dict[str, Cell]):
    """By their names in native code."""

    words = 0

    def add(self, name: str, of: Type | str, *, optional: bool = False, attribute: str = "") -> Cell:
        if name in self:
            return self[name]
        kind = "int" if of == TIME else str(of)
        self[name] = cell = Cell(attribute or name, self.words, kind, optional)
        self.words += 2 if optional or kind in SLICES else 1
        return cell


class Job(msgspec.Struct, frozen=True):
    """All that the compiling process needs. The source's function `_run(log)` is the way in."""

    source: str
    table: dict[str, Cell]  # the record `t`
    frame: dict[str, Cell]  # the record `log`
    kernels: dict[str, str]  # by their names in the source
    zeros: dict[str, int]  # by slice of ints: a mask of the cells that are 0 in every program of the shape
