"""A file's rows, checked and in order: as values for a program, or as messages for a fleet."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Final, cast

import msgspec
import polars as pl

from baton.graph.types import NUMBER, Value
from baton.sdk.files.cells import mostly, ticking
from baton.sdk.files.content import STANDARD_INPUT, Content, load
from baton.sdk.files.decimals import WRITTEN_NUMBER
from baton.sdk.files.epochs import NUMERIC
from baton.sdk.files.formats import open_reading
from baton.sdk.files.options import Column, DataError, ReadOptions
from baton.sdk.files.reading import WHOLE_ROW, Decoder, Packed, Reading

_LIKE_NUMBER: Final = "|".join([NUMERIC, *WRITTEN_NUMBER.values()])
_CHUNK_ROWS: Final = 4096
_FAULTS_SHOWN: Final = 5


@dataclass(frozen=True, slots=True)
class Rows:
    """Columns are kept packed, and become Python values a chunk at a time."""

    frame: pl.DataFrame  # "time", and then the columns asked for
    decoders: Sequence[Decoder | None]
    notes: list[str]
    file: Path | None = None  # for those who must not write over it

    def __len__(self) -> int:
        return self.frame.height

    def between(self, start: int, until: int) -> "Rows":
        times = self.frame["time"]
        if not times.is_sorted():
            return replace(self, frame=self.frame.filter(times.is_between(start, until)))
        if not len(times) or start <= times[0] <= times[-1] <= until:
            return self
        return replace(
            self, frame=self.frame[times.search_sorted(start, "left") : times.search_sorted(until, "right")]
        )

    def span(self) -> tuple[int, int]:
        """Where these rows start a clock, and where they leave it. There must be a row."""
        times = self.frame["time"]
        return times[0], cast(int, times.max())

    def chunks(self) -> Iterator[tuple[list[int], list[list[Value]]]]:
        """Times, and beside them each column's values, with None for no tick."""
        for chunk in self.frame.iter_slices(_CHUNK_ROWS):
            times, *columns = (column.to_list() for column in chunk)
            yield (
                times,
                [
                    [cell and decode(cell) for cell in column] if decode else column
                    for column, decode in zip(columns, self.decoders, strict=True)
                ],
            )


@dataclass(frozen=True, slots=True)
class Messages:
    """Rows as the payloads of feed messages."""

    rows: Rows  # with one column, the whole row

    @property
    def notes(self) -> list[str]:
        return self.rows.notes

    def __len__(self) -> int:
        return len(self.rows)

    def __iter__(self) -> Iterator[bytes]:
        for _, (objects,) in self.rows.chunks():
            yield from map(msgspec.json.encode, objects)


class Files:
    """Reads the same columns of a file only once. What a pipe gave is kept, as it cannot be read again."""

    def __init__(self, options: ReadOptions) -> None:
        self._options = options
        self._piped: dict[Path, Content] = {}
        self._rows: dict[tuple[Path, tuple[Column, ...]], Rows] = {}

    def __call__(self, path: Path, columns: tuple[Column, ...]) -> Rows:
        if path not in self._piped and (path == STANDARD_INPUT or not path.is_file()):
            self._piped[path] = load(path)
        if (path, columns) not in self._rows:
            rows = read_rows(self._piped.get(path, path), columns, self._options)
            self._rows[path, columns] = replace(rows, file=path.absolute())
        return self._rows[path, columns]


def read_rows(file: Path | Content, columns: Sequence[Column], options: ReadOptions) -> Rows:
    """Raises `DataError` unless every row can be read, or the options say to skip those that cannot."""
    reading = open_reading(file, options, columns, every_column=WHOLE_ROW in columns)
    return _checked(
        reading, [reading.whole(columns) if each == WHOLE_ROW else reading.values(each) for each in columns]
    )


def read_messages(path: Path, options: ReadOptions, columns: Sequence[Column] = ()) -> Messages:
    """The rows that `read_rows` gives for `columns`, each whole.

    With no `columns`, the default column is checked as numbers if that is what it mostly holds. The file
    need not have them all, as a message with no key for a feed is just no tick.
    """
    reading = open_reading(path, options, columns, every_column=True)
    default = reading.header.default()
    if not columns and default is not None and mostly(ticking(reading.table.columns[default]), _LIKE_NUMBER):
        reading.expect_numbers(default)
        columns = [Column(None, NUMBER)]
    missing = {}
    for column in columns:
        try:
            if column != WHOLE_ROW:
                reading.values(column)
        except DataError as error:
            missing[column] = error
    if missing and all(column in missing for column in columns if not column.is_key):
        raise next(iter(missing.values()))
    rows = _checked(reading, [reading.whole([column for column in columns if column not in missing])])
    rows.notes.extend(f"a feed gets no ticks: {error}" for error in missing.values())
    return Messages(rows)


def count_rows(count: int, kind: str = "") -> str:
    return f"{count:,} {kind}row{'' if count == 1 else 's'}"


def _checked(reading: Reading, columns: Sequence[Packed]) -> Rows:
    """Without the bad rows, and in time order."""
    table = reading.table
    notes = table.notes + [f"{table.name}: {note}" for note in reading.notes()]
    frame = pl.DataFrame(
        {"time": reading.times, "line": table.lines}
        | {str(index): column.cells for index, column in enumerate(columns)}
    )
    if reading.faults.count():
        notes += _bad_rows(reading)
        frame = frame.filter(reading.faults.is_null())
    if not frame.height:
        notes.append(f"{table.name}: there are no rows")
    if frame["time"].is_sorted():
        frame = frame.set_sorted("time")
    else:
        late = frame["line"].filter(frame["time"] < frame["time"].cum_max())
        what = f"{table.name}: {count_rows(len(late))} out of time order, first at "
        what += f"line {late[0]}" if table.has_lines else f"row {late[0]}"
        if reading.options.file_order:
            notes.append(f"{what}; a late row counts at the present clock")
        else:
            notes.append(f"{what}; the rows were sorted (--file-order keeps them as they stand)")
            if frame["time"].is_sorted(descending=True) and (frame["time"].diff() == 0).any():
                notes.append(f"{table.name}: it runs newest first, but rows with one stamp keep their order")
            frame = frame.sort("time", maintain_order=True)
    return Rows(frame.drop("line"), [column.decode for column in columns], notes)


def _bad_rows(reading: Reading) -> list[str]:
    table, bad = reading.table, reading.faults.is_not_null().arg_true()
    shown = [f"{table.place(table.lines[row])}: {reading.faults[row]}" for row in bad[:_FAULTS_SHOWN]]
    if reading.options.skip_bad_rows:
        return [*shown, f"{table.name}: skipped {count_rows(len(bad), 'bad ')}"]
    if reading.times.count():
        advice = "--skip-bad-rows leaves such rows out"
    else:
        advice = "--time-column names the column of stamps, and --time-format their form"
    raise DataError("\n".join([*shown, f"{table.name}: {count_rows(len(bad))} cannot be read; {advice}"]))
