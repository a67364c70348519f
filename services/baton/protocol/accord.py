"""What the whole fleet has agreed on. Every release must read it, so it only ever gains optional fields."""

from typing import Final, NamedTuple

import msgspec

_DAY: Final = 24 * 60 * 60


class Release(NamedTuple):
    name: str  # the operator's label, which two different builds may share
    build: str  # a digest of the code and of what it runs on


class Retention(msgspec.Struct, frozen=True):
    """Messages leave once they pass either bound."""

    feed_seconds: int = 7 * _DAY
    feed_bytes: int = 10 * 2**30
    output_seconds: int = 30 * _DAY
    output_bytes: int = 10 * 2**30


class Accord(msgspec.Struct, frozen=True):
    writes: int  # the format that every member writes
    vocabulary: list[str] = []  # what programs may use
    accepted: list[tuple[Release, Release]] = []  # pairs that may compute differently
    retention: Retention = Retention()

    def accepts(self, one: Release, other: Release) -> bool:
        """In both directions, and under any names if the builds tell the two apart."""
        if one.build != other.build:
            return any({one.build, other.build} == {a.build, b.build} for a, b in self.accepted)
        return any({one, other} == {a, b} for a, b in self.accepted)
