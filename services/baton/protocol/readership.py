"""Who in a lane reads which subject."""

from collections.abc import Hashable, Iterable
from typing import Generic, TypeVar

from baton.graph.wildcards import is_pattern
from baton.protocol.routes import routes

_R = TypeVar("_R", bound=Hashable)


class Readership(Generic[_R]):
    """A list that `routes` gives stays as it is, so readers may come and go during a message."""

    def __init__(self, *own: str) -> None:
        """`own` are subjects that the lane reads itself."""
        self._own = own
        self._readers: dict[str, list[_R]] = {}
        self._filed: dict[_R, tuple[str, ...]] = {}
        self._patterns: set[str] = set()  # the subjects of `_readers` that have a wildcard
        self._subjects: frozenset[str] | None = None  # once they have been asked for
        self.routes = routes(self._readers, ())

    @property
    def subjects(self) -> frozenset[str] | None:
        """None if there is a wildcard."""
        if self._subjects is None and not self._patterns:
            self._subjects = frozenset((*self._readers, *self._own))
        return self._subjects

    def file(self, reader: _R, subjects: Iterable[str]) -> bool:
        """With no subjects, forget it. Tells whether any is read that was not, or the reverse."""
        before, after, readers = self._filed.pop(reader, ()), tuple(subjects), self._readers
        if after:
            self._filed[reader] = after
        changed = set()
        for subject in set(before).difference(after):
            if rest := [each for each in readers.pop(subject) if each is not reader]:
                readers[subject] = rest
            else:
                changed.add(subject)
        for subject in set(after).difference(before):
            if subject not in readers:
                changed.add(subject)
            readers[subject] = [*readers.get(subject, ()), reader]
        if patterns := set(filter(is_pattern, changed)):
            self._patterns ^= patterns
            self.routes = routes(readers, self._patterns)
        if changed:
            self._subjects = None
        return bool(changed)
