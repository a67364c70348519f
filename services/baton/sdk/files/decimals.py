"""Tells a decimal comma from one between thousands, and rewrites numbers with a bare point."""

from functools import cached_property
from typing import Final

import polars as pl

from baton.sdk.files.cells import MARKS_ADVICE
from baton.sdk.files.table import TOP_ROWS, Table

_EXPONENT: Final = r"([eE][-+]?[0-9]+)?$"
WRITTEN_NUMBER: Final = {  # by its decimal mark
    ",": r"^[-+]?([0-9]+|[1-9][0-9]{0,2}([.\s'][0-9]{3})+)(,[0-9]+)?" + _EXPONENT,
    ".": r"^[-+]?([0-9]+|[1-9][0-9]{0,2}([,\s'][0-9]{3})+)(\.[0-9]+)?" + _EXPONENT,
}
_GROUPING: Final = {",": r"[.\s']", ".": r"[,\s']"}
_EITHER: Final = r"^[-+]?[1-9][0-9]{0,2}[.,][0-9]{3}$"
_HUNDREDS: Final = r"^[-+]?[0-9]{3}$"
_COLUMNS_ASKED: Final = 100
_ADDRESS: Final = r"^[0-9]+(\.[0-9]+){3}$"


class UnclearError(ValueError):
    def __init__(self, cell: str, row: int) -> None:
        whole, fraction = cell[:-4] + cell[-3:], cell.replace(",", ".")
        super().__init__(f"{cell!r} could be {whole} or {fraction}; {MARKS_ADVICE}")
        self.row = row


class Decimals:
    """A column's own cells decide. If they could all be read either way, as 1,234 can, the others do."""

    def __init__(self, table: Table, decimal_comma: bool | None) -> None:
        self._table = table
        self._given = None if decimal_comma is None else "," if decimal_comma else "."

    def pointed(self, cells: pl.Series) -> tuple[pl.Series, str | None]:
        """The cells with their numbers rewritten, and what was decided. Raises `UnclearError`."""
        if not cells.str.contains(r"[,\s']").any() and self.has_plain_points(cells):
            return cells, None
        if (mark := self._given or self._mark_of(cells)) is None:
            return cells, None
        rewritten = cells.str.replace_all(_GROUPING[mark], "").str.replace(",", ".", literal=True)
        rewritten = rewritten.zip_with(cells.str.contains(WRITTEN_NUMBER[mark]).fill_null(False), cells)
        decided = (rewritten != cells).arg_true()
        if not len(decided) and not self.of_file and not _marks_shown(cells):
            decided = cells.str.contains(_EITHER).arg_true()
        if self._given or not len(decided):
            return rewritten, None
        other = "--decimal-point" if mark == "," else "--decimal-comma"
        return rewritten, f"{cells[decided[0]]!r} is read as {rewritten[decided[0]]}; {other} says otherwise"

    def has_plain_points(self, cells: pl.Series) -> bool:
        """Whether every point in a column that starts with these cells is a decimal point."""
        if self._given:
            return self._given == "."
        return self._table.separator in (",", None) or "." in _marks_shown(cells.head(TOP_ROWS))

    @cached_property
    def of_file(self) -> str | None:
        """The one mark that the columns of numbers show."""
        if self._given:
            return self._given
        columns = self._table.columns[:_COLUMNS_ASKED]
        tops = (cells.head(TOP_ROWS) for cells in columns if cells.dtype == pl.String)
        marks = {mark for cells in tops if holds_numbers(cells) for mark in _marks_shown(cells)}
        if self._table.separator == ",":
            marks.discard(",")  # "1,2" in quotes is as likely a list
        return marks.pop() if len(marks) == 1 else None

    def _mark_of(self, cells: pl.Series) -> str | None:
        """None leaves the cells as they are, so those with a comma are bad rows."""
        marks, unclear = _marks_shown(cells), cells.str.contains(_EITHER)
        if len(marks) > 1:
            return None
        if marks:
            (mark,) = marks
            other = "," if mark == "." else "."
            unclear &= cells.str.contains(other, literal=True)
            # Among 1,5 and 2,5, a lone 1.234 may be a slip. It is not, beside 1.234,5.
            if not unclear.any() or cells.str.contains(f"[{other}][0-9]{{3}}[,.]").any():
                return mark
        elif self.of_file or not unclear.any():
            return self.of_file or "."
        elif not cells.str.contains(_HUNDREDS).any():  # beside 987, 1.234 is as likely a thousand
            if not cells.str.contains(",", literal=True).any():
                return "."
            # Spreadsheets separate with semicolons where the comma is the decimal mark.
            if self._table.separator == ";" and not cells.str.contains(".", literal=True).any():
                return ","
        row = unclear.arg_true()[0]
        raise UnclearError(cells[row], row)


def holds_numbers(cells: pl.Series) -> bool:
    """Whether most of a column is numbers, with either mark, and not such as 192.168.100.200."""
    numbers = cells.str.contains("|".join([*WRITTEN_NUMBER.values(), "^(?i:-?nan)$"]))
    return 2 * numbers.sum() > cells.count() and not cells.str.contains(_ADDRESS).all()


def _marks_shown(cells: pl.Series) -> set[str]:
    comma, point = cells.str.contains(WRITTEN_NUMBER[","]), cells.str.contains(WRITTEN_NUMBER["."])
    return {mark for mark, shown in ((",", comma & ~point), (".", point & ~comma)) if shown.any()}
