"""Lanes that move through the feed together, so that a message costs only those that read it."""

from collections.abc import Iterator
from typing import Final, Generic, Protocol, TypeVar

from baton.protocol.entries import Entry


class Front:
    """Each lane that follows it is at least this far in the feed."""

    __slots__ = ("position", "rerouted", "stamp")

    def __init__(self, position: int) -> None:
        self.position, self.stamp = position, 0
        self.rerouted = False  # one of them reads other subjects than it did


NOWHERE: Final = Front(0)  # it never moves


class Follower(Protocol):
    @property
    def subjects(self) -> frozenset[str] | None:
        """All that may concern it, as the same object until they change. None if any may."""

    def follow(self, front: Front) -> None:
        """It is at least as far already."""


_F = TypeVar("_F", bound=Follower)


class Convoy(Generic[_F]):
    """For each entry, the caller brings all that are `concerned` past it, until it `passes`."""

    def __init__(self, position: int) -> None:
        self._front = Front(position)
        self._members: dict[_F, frozenset[str] | None] = {}  # with the subjects under which it is filed
        self._readers: dict[str, tuple[_F, ...]] = {}
        self._reading_any: tuple[_F, ...] = ()

    def __iter__(self) -> Iterator[_F]:
        return iter(tuple(self._members))

    def __len__(self) -> int:
        return len(self._members)

    def __contains__(self, member: object) -> bool:
        return member in self._members

    def add(self, member: _F) -> None:
        member.follow(self._front)
        self._members[member] = frozenset()
        self._file(member, member.subjects)

    def remove(self, member: _F) -> None:
        """By then it follows another front."""
        self._file(member, frozenset())
        del self._members[member]

    def concerned(self, entry: Entry) -> tuple[_F, ...]:
        front = self._front
        if front.rerouted:
            front.rerouted = False
            for member, filed in self._members.items():
                if (subjects := member.subjects) is not filed:
                    self._file(member, subjects)
        if entry.seq > front.position + 1:  # each counts what it has lost
            return tuple(self._members)
        return self._readers.get(entry.subject, ()) + self._reading_any

    def passes(self, entry: Entry) -> bool:
        """False if it may concern others by now."""
        front = self._front
        if front.rerouted:
            return False
        front.position, front.stamp = entry.seq, entry.stamp
        return True

    def _file(self, member: _F, subjects: frozenset[str] | None) -> None:
        filed, self._members[member] = self._members[member], subjects
        if subjects is None and filed is not None:
            self._reading_any += (member,)
        elif filed is None and subjects is not None:
            self._reading_any = _without(self._reading_any, member)
        before, after, readers = filed or frozenset(), subjects or frozenset(), self._readers
        for subject in after - before:
            readers[subject] = (*readers.get(subject, ()), member)
        for subject in before - after:
            if rest := _without(readers.pop(subject), member):
                readers[subject] = rest


def _without(members: tuple[_F, ...], member: _F) -> tuple[_F, ...]:
    return tuple(each for each in members if each is not member)
