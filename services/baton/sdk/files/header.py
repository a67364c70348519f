"""Decides which column holds the time, and which one a feed reads."""

import difflib
import re
from collections.abc import Iterable
from itertools import chain
from typing import Final

import polars as pl

from baton.graph import limits
from baton.graph.faults import listed
from baton.sdk.files.cells import as_text, mostly
from baton.sdk.files.dates import is_date
from baton.sdk.files.epochs import NUMERIC
from baton.sdk.files.options import DataError
from baton.sdk.files.table import TIME_NAMES, TOP_ROWS, Table

_TIME_OF_DAY: Final = r"^[0-9]{1,2}:[0-9]{2}"
_LIKE_TIME: Final = re.compile("^t?$|time|sec|epoch", re.IGNORECASE)
_COUNT_FROM_1970: Final = r"^1[0-9]{9}([0-9]{3}){0,3}([.,][0-9]+)?$"


class Header:
    def __init__(self, table: Table, time_column: str | None, keys: Iterable[str] = ()) -> None:
        self._table = table
        self.notes: list[str] = []
        self.time = self._time_columns(time_column)
        self.others = [index for index, name in enumerate(table.names) if name and index not in self.time]
        self.keys = {index for key in keys for index in self._named(key)}
        self._values = [index for index in self.others if index not in self.keys]

    def is_time(self, field: str | None) -> bool:
        return field == "time" or any(field == self._table.names[index] for index in self.time)

    def default(self) -> int | None:
        """The column of a feed with no `field`."""
        named = [index for index in self._named("value") if index in self.others]
        return self._one(named or self._values) if named or len(self._values) == 1 else None

    def find(self, field: str | None) -> int:
        if field is None:
            if (index := self.default()) is None:
                if self.others:
                    raise self._missing("value", "; give the feed a `field`")
                between = ", with a comma, semicolon or tab between them" if self._table.separator else ""
                raise self._fault(
                    f"a file needs a column of time stamps and one of values{between}, such as time,value"
                )
            return index
        if not (named := self._named(field)):
            raise self._missing(field)
        if (name := self._table.names[named[0]]) != field:
            self.notes.append(f"field {field!r} reads the column {name!r}; on a fleet, the case must match")
        return self._one(named)

    def has(self, field: str) -> bool:
        return bool(self._named(field))

    def _time_columns(self, asked: str | None) -> list[int]:
        """The column of stamps, or that of dates and that of clock readings."""
        if asked is not None:
            if not (named := self._named(asked)):
                raise self._missing(asked, " for --time-column")
            return [self._one(named)]
        names, tops = self._table.names, [cells.head(TOP_ROWS) for cells in self._table.columns]
        usual = {name: self._one(named) for name in TIME_NAMES if (named := self._named(name))}
        dated = (index for index, cells in enumerate(tops) if _holds_dates(cells))
        if "time" in usual and usual.keys() <= {"date", "time"} and not _holds_instants(tops[usual["time"]]):
            is_clock = mostly(tops[usual["time"]], _TIME_OF_DAY)
            date = usual["date"] if "date" in usual else next(dated, None) if is_clock else None
            if date is not None:
                return [date, usual["time"]]
        counts = (index for index, cells in enumerate(tops) if mostly(cells, _COUNT_FROM_1970))
        found = next(chain(usual.values(), dated, counts), None)
        if found is None and _wanders(tops[0]) and not _LIKE_TIME.search(names[0]):
            raise self._fault(f"no column holds times; if {names[0]!r} does, --time-column says so")
        index = found or 0
        if _has_clock_beside(tops[index], tops[index + 1 : index + 2]):
            if tops[index].is_duplicated().any():
                self.notes.append(
                    f"the columns {names[index]!r} and {names[index + 1]!r} are read as one time"
                )
                return [index, index + 1]
            self.notes.append(f"the column {names[index + 1]!r} is no part of the stamps, unless named time")
        if len(usual) > 1 or (not usual and (index or mostly(tops[0], NUMERIC))):
            self.notes.append(
                f"the column {names[index]!r} is taken as the time; --time-column picks another"
            )
        return [index]

    def _named(self, wanted: str) -> list[int]:
        names = list(enumerate(self._table.names))
        exact = [index for index, name in names if name == wanted]
        return exact or [index for index, name in names if name.casefold() == wanted.casefold()]

    def _one(self, named: list[int]) -> int:
        if len(named) > 1:
            raise self._fault(f"{len(named)} columns are named {self._table.names[named[0]]!r}; rename one")
        return named[0]

    def _missing(self, wanted: str, detail: str = "") -> DataError:
        # A name is shown by its repr, as a file may hold terminal escapes.
        shown = [repr(name[: limits.NAME_LENGTH]) for name in self._table.names]
        folded = [name.casefold() for name in self._table.names]
        close = difflib.get_close_matches(wanted.casefold(), folded, n=1)
        suggestion = f". Did you mean {shown[folded.index(close[0])]}?" if close else ""
        return self._fault(f"there is no column {wanted!r}{detail}. The file has {listed(shown)}{suggestion}")

    def _fault(self, cause: str) -> DataError:
        return DataError(f"{self._table.place(self._table.header_line)}: {cause}")


def _has_clock_beside(dates: pl.Series, beside: list[pl.Series]) -> bool:
    return (
        any(mostly(cells, _TIME_OF_DAY) for cells in beside)
        and _holds_dates(dates)
        and not mostly(dates, ":")
    )


def _wanders(cells: pl.Series) -> bool:
    """Whether numbers go both up and down, as a measurement does."""
    steps = as_text(cells).cast(pl.Float64, strict=False).diff()
    return 4 * min((steps > 0).sum(), (steps < 0).sum()) > steps.count()


def _holds_instants(cells: pl.Series) -> bool:
    return _holds_dates(cells) or mostly(cells, "^[0-9]{9}")


def _holds_dates(cells: pl.Series) -> bool:
    sample = as_text(cells.drop_nulls().head(9))
    return 2 * sum(map(is_date, sample)) > len(sample)
