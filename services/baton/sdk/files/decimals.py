"""Tells a decimal comma from one between thousands, and rewrites numbers with a bare point."""

from functools import cached_property
from typing import Final

import polars as pl

from baton.sdk.files.table import TOP_ROWS, Table

_EXPONENT: Final = r"([eE][-+]?[0-9]+)?$"
_NUMBER: Final = {  # by its decimal mark
    ",": r"^[-+]?([0-9]+|[1-9][0-9]{0,2}([.\s'][0-9]{3})+)(,[0-9]+)?" + _EXPONENT,
    ".": r"^[-+]?([0-9]+|[1-9][0-9]{0,2}([,\s'][0-9]{3})+)(\.[0-9]+)?" + _EXPONENT,
}
_GROUPING: Final = {",": r"[.\s']", ".": r"[,\s']"}
_COLUMNS_ASKED: Final = 100
_ADDRESS: Final = r"^[0-9]+(\.[0-9]+){3}$"


class Decimals:
    """A column's own cells decide. If they could all be read either way, as 1,234 can, the others do."""

    def __init__(self, table: Table, decimal_comma: bool | None) -> None:
        self._table = table
        self._given = None if decimal_comma is None else "," if decimal_comma else "."

    def pointed(self, cells: pl.Series) -> tuple[pl.Series, str | None]:
        """The cells with their numbers rewritten, and what was decided, if that changed any."""
        if not cells.str.contains(r"[,\s']").any() and not self._may_group_with_points():
            return cells, None
        if (mark := self._given or self._mark_of(cells)) is None:
            return cells, None
        rewritten = cells.str.replace_all(_GROUPING[mark], "").str.replace(",", ".", literal=True)
        rewritten = rewritten.zip_with(cells.str.contains(_NUMBER[mark]).fill_null(False), cells)
        changed = (rewritten != cells).arg_true()
        if self._given or not len(changed):
            return rewritten, None
        other = "--decimal-point" if mark == "," else "--decimal-comma"
        return rewritten, f"{cells[changed[0]]!r} is read as {rewritten[changed[0]]}; {other} says otherwise"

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

    def _may_group_with_points(self) -> bool:
        is_plain = self._table.separator == "," and not self._given  # which spares a look at every column
        return not is_plain and self.of_file == ","

    def _mark_of(self, cells: pl.Series) -> str | None:
        marks = _marks_shown(cells)
        has_commas = cells.str.contains(",", literal=True).any()
        if marks == {"."} and has_commas:  # among 1.5 and 2.5, a lone 1,234 may be a slip
            return "." if cells.str.contains(r",[0-9]{3}[,.]").any() else None
        if marks:
            return marks.pop() if len(marks) == 1 else None
        if not has_commas:
            return self.of_file or "."
        # Spreadsheets separate with semicolons where the comma is the decimal mark.
        return self.of_file or ("," if self._table.separator == ";" else None)


def holds_numbers(cells: pl.Series) -> bool:
    """Whether nearly all of a column is numbers, with either mark, and not such as 192.168.100.200."""
    numbers = cells.str.contains("|".join([*_NUMBER.values(), "^(?i:-?nan)$"]))
    return 10 * numbers.sum() >= 9 * cells.count() and not cells.str.contains(_ADDRESS).all()


def _marks_shown(cells: pl.Series) -> set[str]:
    comma, point = cells.str.contains(_NUMBER[","]), cells.str.contains(_NUMBER["."])
    return {mark for mark, shown in ((",", comma & ~point), (".", point & ~comma)) if shown.any()}
