"""Subjects with wildcards, as NATS has them: `*` is one word, and a last `>` is one or more."""

import reprlib
from collections.abc import Iterable
from contextlib import suppress
from typing import Final

from baton.graph import limits, settings
from baton.graph.types import Value

ONE: Final = "*"
REST: Final = ">"


def read_pattern(raw: Value) -> str:
    """The reader of a feed's subject."""
    pattern = settings.text(raw)
    words = pattern.split(".")
    if REST in words[:-1]:
        raise ValueError("> stands for all the remaining words, so it comes last; * stands for one")
    try:
        settings.subject(".".join("x" if word in (ONE, REST) else word for word in words))
    except ValueError:
        raise ValueError(
            "a subject is words joined by dots, such as prices.acme or prices.*, with no space, "
            f"and at most {limits.SUBJECT_LENGTH} bytes long; * and > are words of their own"
        ) from None
    return pattern


def is_pattern(subject: str) -> bool:
    return (ONE in subject or REST in subject) and not {ONE, REST}.isdisjoint(subject.split("."))


def mqtt_wildcard(subject: str) -> str | None:
    """The first word that would be one in a topic."""
    return next(
        (word for word in subject.split(".") if word in ("+", "#") or word[0] + word[-1] == "{}"), None
    )


def overlap(one: str, other: str) -> bool:
    """Whether some subject matches both."""
    ours, theirs = one.split("."), other.split(".")
    for pair in zip(ours, theirs, strict=False):
        if REST in pair:
            return True
        if ONE not in pair and pair[0] != pair[1]:
            return False
    return len(ours) == len(theirs)


class _Branch:
    __slots__ = ("after", "ending", "open_ended")

    def __init__(self) -> None:
        self.after: dict[str, _Branch] = {}  # by the next word
        self.ending: list[str] = []
        self.open_ended: list[str] = []


class Patterns:
    """Finds the patterns that match a subject, at a cost that does not grow with their number."""

    def __init__(self, patterns: Iterable[str]) -> None:
        self._root, self._prefix = _Branch(), ""
        for pattern in patterns:
            branch, words = self._root, pattern.split(".")
            is_open = words[-1] == REST
            for word in words[:-1] if is_open else words:
                branch = branch.after.setdefault(word, _Branch())
            (branch.open_ended if is_open else branch.ending).append(pattern)
        # The words with which all begin are compared at one go.
        while len((root := self._root).after) == 1 and ONE not in root.after and not root.open_ended:
            ((word, branch),) = root.after.items()
            if branch.ending:
                break
            self._root, self._prefix = branch, f"{self._prefix}{word}."

    def matching(self, subject: str) -> list[str]:
        found: list[str] = []
        if not subject.startswith(self._prefix):
            return found
        branches = [self._root]
        for word in subject[len(self._prefix) :].split("."):
            further = []
            for branch in branches:
                if branch.open_ended:
                    found += branch.open_ended
                if word in branch.after:
                    further.append(branch.after[word])
                if ONE in branch.after and word != ONE:  # a publisher can send a `*` as it is
                    further.append(branch.after[ONE])
            if not further:
                return found
            branches = further
        for branch in branches:
            found += branch.ending
        return found


def matches(pattern: str, subject: str) -> bool:
    return pattern == subject or (is_pattern(pattern) and bool(Patterns([pattern]).matching(subject)))


def fill(pattern: str, key: Value) -> str:
    """The subject with `key` in place of the one wildcard. Raises ValueError."""
    words = pattern.split(".")
    places = [index for index, word in enumerate(words) if word in (ONE, REST)]
    if len(places) != 1:
        raise ValueError(f"a key fills one wildcard, and {pattern} has {len(places)}")
    if type(key) is not str:
        raise ValueError(f"it has no key to fill {pattern} with")
    words[places[0]] = key
    with suppress(ValueError):
        if "." not in key:
            return settings.subject(".".join(words))
    cause = "is too long, or has a dot, space, * or >"
    raise ValueError(f"the key {reprlib.repr(key)} cannot be a word of a subject, as it {cause}")


def word_of(subject: str, number: int) -> str | None:
    """Counted from 1."""
    words = subject.split(".", number)
    return words[number - 1] if number <= len(words) else None
