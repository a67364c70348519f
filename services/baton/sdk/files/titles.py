"""Finds the header of a CSV file below whatever stands above it, and the separator."""

import csv
import re
from typing import Final, NamedTuple

from baton.sdk.files.content import not_text
from baton.sdk.files.dates import is_date
from baton.sdk.files.options import DataError
from baton.sdk.files.table import TIME_NAMES

TOP_LINES: Final = 100
_SEPARATORS: Final = "\t;|,"  # the comma is last, as it is also found in names and numbers
_QUOTED: Final = re.compile(r'"[^"]*"')
_NUMBER: Final = re.compile(r"[-+]?[0-9][0-9.,]*([eE][-+]?[0-9]+)?")
_BLANK: Final = re.compile(r'[\s",;|]*')
_REMARK: Final = re.compile(r"(#|sep=|```).*\s*")


class Heading(NamedTuple):
    line: int
    separator: str
    names: list[str]
    has_title: bool


def find_heading(name: str, top: list[str], time_column: str | None) -> Heading:
    """Of the lines above the data: one that names a time column, or the last of words alone, or the first."""
    filled = [index for index, line in enumerate(top) if not (_BLANK.fullmatch(line) or _REMARK.match(line))]
    if not filled:
        raise DataError(f"{name}: the file is empty; it needs at least a header, such as time,value")
    if "\0" in top[filled[0]]:
        raise not_text(name, filled[0] + 1, "plain")

    wanted = [time_column.casefold()] if time_column else TIME_NAMES
    counts = [[*map(_QUOTED.sub("", line).count, _SEPARATORS)] for line in top]
    above: list[Heading] = []
    first_row: list[str] = []
    for index in filled:
        separator = _separator_of(counts[index], counts[index + 1 :])
        cells = _split(top[index], separator)
        if _is_data(cells):
            first_row = cells
            break
        above.append(Heading(index + 1, separator, cells, has_title=bool(above)))
    if not above:
        raise DataError(
            f"{name}:{filled[0] + 1}: this line holds data; add a header above it, such as time,value"
        )
    several = [each for each in above if any(each.names[1:])]
    # "Date,2024-03-01" is a detail of the export, and no header.
    naming = [
        each
        for each in several
        if any(cell.casefold() in wanted for cell in each.names)
        and not (sum(map(bool, each.names)) == 2 and is_date(each.names[1]))
    ]
    worded = [each for each in several if first_row and not any(map(_is_value, each.names))]
    if naming:
        heading = max(naming, key=lambda each: (sum(map(bool, each.names)), each.line if first_row else 0))
    else:
        heading = worded[-1] if worded else above[0]

    # A separator at the end of each line makes no column, but stamps with no name over them do.
    names = heading.names
    while len(names) > 1 and not names[-1] and not any(map(is_date, first_row[len(names) - 1 : len(names)])):
        names.pop()
    return heading


def _is_data(cells: list[str]) -> bool:
    """A stamp or a number first, or else one date and a number."""
    numbers = [bool(_NUMBER.fullmatch(cell)) for cell in cells]
    if len(cells) > 1 and (numbers[0] or is_date(cells[0])):
        return True
    return any(numbers) and sum(map(is_date, cells)) == 1


def _is_value(cell: str) -> bool:
    return bool(_NUMBER.fullmatch(cell)) or is_date(cell)


def _separator_of(counts: list[int], below: list[list[int]]) -> str:
    """Of those that a line has, the one that most lines below have as often."""
    fits = {
        separator: sum(other[at] == counts[at] for other in below)
        for at, separator in enumerate(_SEPARATORS)
        if counts[at]
    }
    return max(fits, key=fits.__getitem__, default=",")


def _split(line: str, separator: str) -> list[str]:
    cells = next(csv.reader([line[: csv.field_size_limit()]], delimiter=separator, skipinitialspace=True))
    return [cell.strip() for cell in cells]
