"""Finds the header of a CSV file below whatever stands above it, and the separator."""

import csv
import re
from collections.abc import Sequence
from itertools import pairwise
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
    wanted = [time_column.casefold()] if time_column else TIME_NAMES
    lines = _filled_lines(top, wanted)
    if not lines:
        raise DataError(f"{name}: the file is empty; it needs at least a header, such as time,value")
    if "\0" in top[lines[0].line - 1]:
        raise not_text(name, lines[0].line, "plain")

    start = _start_of_data(lines, wanted)
    if not start:
        raise DataError(
            f"{name}:{lines[0].line}: this line holds data; add a header above it, such as time,value"
        )
    above, first_row = lines[:start], lines[start].names if start < len(lines) else []
    naming = [each for each in above if _names_time(each.names, wanted)]
    worded = [each for each in above if first_row and any(each.names[1:]) and _is_words(each.names)]
    if naming and first_row:
        heading = max(naming, key=lambda each: (min(_filled(each.names), _filled(first_row)), each.line))
    else:
        heading = naming[0] if naming else worded[-1] if worded else above[0]

    # A separator at the end of each line makes no column, but stamps with no name over them do.
    names = heading.names
    while len(names) > 1 and not names[-1] and not any(map(is_date, first_row[len(names) - 1 : len(names)])):
        names.pop()
    return heading


def _filled_lines(top: list[str], wanted: Sequence[str]) -> list[Heading]:
    """Without remarks, but for one just above the data that names a time column, as numpy writes."""
    counts = [[*map(_QUOTED.sub("", line).count, _SEPARATORS)] for line in top]
    lines: list[Heading] = []
    for index, (line, following) in enumerate(pairwise([*top, ""])):
        separator = _separator_of(counts[index], counts[index + 1 :])
        cells = _split(line, separator)
        if _REMARK.match(line) and not _is_data(cells, []):
            cells[0] = cells[0].lstrip("# ") or cells[0]
            if not (_names_time(cells, wanted) and _is_data(_split(following, separator), [])):
                continue
        if not _BLANK.fullmatch(line):
            lines.append(Heading(index + 1, separator, cells, has_title=bool(lines)))
    return lines


def _start_of_data(lines: list[Heading], wanted: Sequence[str]) -> int:
    """One line like data, such as "2024,Berlin", belongs to the title if a new header follows it."""
    rows = [each.names for each in lines]
    data = (at for at, (cells, below) in enumerate(pairwise([*rows, []])) if _is_data(cells, below))
    start = next(data, len(rows))
    for following in data:
        between = (cells for cells in rows[start + 1 : following] if cells not in rows[:start])
        if not any(_names_time(cells, wanted) and _is_words(cells) for cells in between):
            break
        start = following
    return start


def _names_time(cells: list[str], wanted: Sequence[str]) -> bool:
    is_detail = _filled(cells) == 2 and is_date(cells[1])  # as in "Date,2024-03-01"
    return any(cells[1:]) and not is_detail and any(cell.casefold() in wanted for cell in cells)


def _is_data(cells: list[str], below: list[str]) -> bool:
    """A stamp or a number first; or else one date, with a number beside it or a row like it below."""
    numbers = [bool(_NUMBER.fullmatch(cell)) for cell in cells]
    dates = [*map(is_date, cells)]
    if len(cells) > 1 and (numbers[0] or dates[0]):
        return True
    return sum(dates) == 1 and (any(numbers) or (len(cells) > 2 and dates == [*map(is_date, below)]))


def _filled(cells: list[str]) -> int:
    return sum(map(bool, cells))


def _is_words(cells: list[str]) -> bool:
    return not any(_NUMBER.fullmatch(cell) or is_date(cell) for cell in cells)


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
    return [cell.strip() for cell in cells] or [""]
