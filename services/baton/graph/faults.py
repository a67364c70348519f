"""What is wrong with a program, and where."""

import difflib
import heapq
from collections.abc import Iterable
from itertools import pairwise
from typing import NamedTuple, TypeAlias

Path: TypeAlias = tuple[str | int, ...]


class Place(NamedTuple):
    """A spot in a program's definition. Its file, if it has one, turns this into a line and column."""

    path: Path = ()
    offset: int | None = None  # into the text at `path`
    on_key: bool = False
    inner: tuple["Place", ...] = ()  # if a patch is used here: the way on through it, and those that it uses

    def then(self, *places: "Place") -> "Place":
        return Place(self.path, self.offset, self.on_key, (*self.inner, *places))


class Fault(NamedTuple):
    place: Place
    cause: str

    def __str__(self) -> str:
        way = "".join(f"; see {_dotted(place)}" for place in self.place.inner[-1:])
        return printable(f"{_dotted(self.place) or 'program'}: {self.cause}{way}")


def _dotted(place: Place) -> str:
    return ".".join(map(str, place.path))


def printable(text: str) -> str:
    """A message quotes the user's text, and must stay one line that does nothing to a terminal."""
    return "".join(char if char.isprintable() else repr(char)[1:-1] for char in text)


class ProgramError(Exception):
    def __init__(self, *faults: Fault) -> None:
        super().__init__(*faults)
        self.faults = faults

    def __str__(self) -> str:
        return "\n".join(map(str, self.faults))


def fault(place: Place, cause: str) -> ProgramError:
    return ProgramError(Fault(place, cause))


def nearest(word: object, choices: Iterable[str]) -> str | None:
    wanted = f"{word!s:.200}".lower()
    # difflib is slow on long words, so it sees only those that share most pairs of letters.
    pairs = set(pairwise(wanted))
    likely = heapq.nsmallest(50, choices, key=lambda choice: len(pairs ^ set(pairwise(choice[:200]))))
    return next(iter(difflib.get_close_matches(wanted, likely, n=1)), None)


def suggest(word: object, choices: Iterable[str], *, or_list: str = "") -> str:
    """The end of a message: the nearest choice or else, after the words `or_list`, all of them."""
    choices = list(choices)
    if near := nearest(word, choices):
        return f"; did you mean '{near}'?"
    return f"; {or_list} {listed(choices)}" if or_list and choices else ""


def listed(words: Iterable[str], last: str = "and", most: int = 24) -> str:
    words = list(words)
    if len(words) > most:
        words[most:] = [f"{len(words) - most} more"]
    return words[0] if len(words) == 1 else f"{', '.join(words[:-1])} {last} {words[-1]}"
