"""What is wrong with a program, and where."""

import difflib
from collections.abc import Iterable
from typing import NamedTuple, TypeAlias

Path: TypeAlias = tuple[str | int, ...]


class Place(NamedTuple):
    """A spot in a program's definition. Its file, if it has one, turns this into a line and column."""

    path: Path = ()
    offset: int | None = None  # into the text at `path`
    on_key: bool = False


class Fault(NamedTuple):
    place: Place
    cause: str

    def __str__(self) -> str:
        return f"{'.'.join(map(str, self.place.path)) or 'program'}: {self.cause}"


class ProgramError(Exception):
    def __init__(self, *faults: Fault) -> None:
        super().__init__("\n".join(map(str, faults)))
        self.faults = faults


def fault(place: Place, cause: str) -> ProgramError:
    return ProgramError(Fault(place, cause))


def suggest(word: object, choices: Iterable[str], *, or_list: str = "") -> str:
    """The end of a message: the nearest choice or else, after the words `or_list`, all of them."""
    choices = list(choices)
    if near := difflib.get_close_matches(str(word).lower(), choices, n=1):
        return f"; did you mean '{near[0]}'?"
    return f"; {or_list} {listed(choices)}" if or_list and choices else ""


def listed(words: Iterable[str], last: str = "and", most: int = 24) -> str:
    words = list(words)
    if len(words) > most:
        words[most:] = [f"{len(words) - most} more"]
    return words[0] if len(words) == 1 else f"{', '.join(words[:-1])} {last} {words[-1]}"
