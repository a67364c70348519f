"""Finds what reads a subject, where some of it reads by wildcard."""

from collections.abc import Collection, Hashable, Mapping
from typing import Generic, TypeVar

from baton.graph.wildcards import Patterns

_T = TypeVar("_T", bound=Hashable)


class Wildcards(Generic[_T]):
    """Is asked as its table would be. It sees changes to the table, but no pattern besides those given."""

    __slots__ = ("_matching", "_patterns", "_subject", "_table")

    def __init__(self, table: Mapping[str, list[_T]], patterns: Collection[str]) -> None:
        self._table, self._patterns = table, Patterns(patterns)
        self._subject = ""  # the last, since each is asked about several times
        self._matching: list[str] = []

    def get(self, subject: str) -> list[_T] | None:
        if subject is not self._subject:
            self._subject, self._matching = subject, self._patterns.matching(subject)
        table, matching = self._table, self._matching
        exact = table.get(subject)
        if not matching:
            return exact
        if len(matching) == 1 and not exact:
            return table[matching[0]]
        return list(dict.fromkeys([*(exact or ()), *(each for one in matching for each in table[one])]))

    def __contains__(self, subject: str) -> bool:
        return self.get(subject) is not None


def routes(table: dict[str, list[_T]], patterns: Collection[str]) -> dict[str, list[_T]] | Wildcards[_T]:
    """`patterns` are the table's subjects that have a wildcard. With none, it is the table itself."""
    return Wildcards(table, patterns) if patterns else table
