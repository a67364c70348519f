"""Moves values between Python objects and the words of a record."""

from array import array
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, Final

from baton.compiler.native.records import MARGIN, Cell
from baton.compiler.shapes import load
from baton.graph.types import Value

WORD: Final = 8
_TYPES: Final[dict[str, Any]] = {"number": float, "int": int, "bool": bool, "text": str}
_READINGS: Final = {
    "number": "numbers[{}]",
    "int": "words[{}]",
    "bool": "words[{}] != 0",
    "text": "record.texts[words[{}]]",
}
_SPARE_TEXTS: Final = 1024


class Texts:
    """Gives each text a number. Those of the shape come first."""

    __slots__ = ("_first", "_first_numbers", "_most", "_numbers", "_texts", "swollen")

    def __init__(self, first: Sequence[str], numbers: Mapping[str, int]) -> None:
        self._first, self._first_numbers = first, numbers
        self._texts: list[str] = []
        self._numbers: dict[str, int] = {}
        self._most = _SPARE_TEXTS
        self.swollen = False  # most of them may be in no record any more

    def __getitem__(self, number: int) -> str:
        return self._first[number] if number < len(self._first) else self._texts[number - len(self._first)]

    def number(self, text: str) -> int:
        if (found := self._first_numbers.get(text, self._numbers.get(text))) is None:
            found = self._numbers[text] = len(self._first) + len(self._texts)
            self._texts.append(text)
            self._most -= 1 + len(text) // _SPARE_TEXTS
            self.swollen = self._most < 0
        return found

    def keep_only(self, records: Iterable["Record"], cells: Sequence[Cell]) -> None:
        held = [(each, cell, each.read(cell)) for each in records for cell in cells]
        self._texts, self._numbers = [], {}
        for record, cell, text in held:
            record.write(cell, text)
        self._most, self.swollen = _SPARE_TEXTS + len(held), False


class Record:
    __slots__ = ("numbers", "texts", "words")

    def __init__(self, size: int, texts: Texts) -> None:
        self.words = array("q", [0]) * (size + MARGIN)
        self.numbers = memoryview(self.words).cast("B").cast("d")  # which also keeps the words in their place
        self.texts = texts

    def address(self, at: int = 0) -> int:
        return self.words.buffer_info()[0] + WORD * at

    def read(self, cell: Cell) -> Value:
        _, at, of, optional = cell
        if optional and not self.words[at + 1]:
            return None
        if of == "number":
            return self.numbers[at]
        word = self.words[at]
        return word if of == "int" else word != 0 if of == "bool" else self.texts[word]

    def write(self, cell: Cell, value: Value) -> None:
        """Raises TypeError or OverflowError unless `read` would give back the very same."""
        _, at, of, optional = cell
        if optional:
            self.words[at + 1] = value is not None
            if value is None:
                return
        if type(value) is not _TYPES[of]:
            raise TypeError(f"{value!r:.40} is no {of}")
        if of == "number":
            self.numbers[at] = value
        else:
            self.words[at] = self.texts.number(value) if of == "text" else value

    def load_slices(self, holder: Any, cells: Iterable[Cell]) -> None:
        words, first = self.words, self.address()
        for attribute, at, of, _ in cells:
            start = (words[at] - first) // WORD
            items = self.numbers if of == "floats" else words
            setattr(holder, attribute, items[start : start + words[at + 1]].tolist())

    @classmethod
    def with_slices(cls, size: int, texts: Texts, holder: Any, cells: Sequence[Cell]) -> "Record":
        """The slices follow `size` words."""
        slices = [
            array("d" if cell.of == "floats" else "q", getattr(holder, cell.attribute)) for cell in cells
        ]
        record = cls(size + sum(map(len, slices)), texts)
        for cell, items in zip(cells, slices, strict=True):
            record.point(cell, record.address(size), len(items))
            record.numbers[size : (size := size + len(items))] = memoryview(items).cast("B").cast("d")
        return record

    def point(self, cell: Cell, address: int, length: int) -> None:
        self.words[cell.at], self.words[cell.at + 1] = address, length


class Copier:
    """Copies cells to an object's attributes, by code that is written out for them, and back."""

    __slots__ = ("cells", "load")

    def __init__(self, cells: Iterable[Cell]) -> None:
        self.cells = tuple(cells)
        lines = ["def load(holder, record, start=0):", "    words, numbers = record.words, record.numbers"]
        for attribute, at, of, optional in self.cells:
            presence = f" if words[start + {at + 1}] else None" * optional
            lines.append(f"    holder.{attribute} = {_READINGS[of].format(f'start + {at}')}{presence}")
        self.load: Callable[..., None] = load("\n".join([*lines, ""]), {})["load"]

    def store(self, holder: Any, record: Record) -> None:
        for cell in self.cells:
            record.write(cell, getattr(holder, cell[0]))
