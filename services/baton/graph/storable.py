"""Checks that a fleet could store a program's definition, so that what passes a check can be submitted."""

from collections.abc import Iterable, Iterator
from typing import Final

import msgspec

from baton.graph import limits
from baton.graph.faults import Fault, Path, Place
from baton.graph.kinds import Settings
from baton.graph.types import INT_MAX, INT_MIN, Value

_SEED_BYTES: Final = limits.NAME_LENGTH + 32  # a subject's prefix, with the team, and a position


def storage_faults(definition: Value, nodes: Iterable[Settings]) -> list[Fault]:
    try:
        size = len(msgspec.msgpack.encode(definition))
    except OverflowError:
        cause = "this int does not fit in 64 bits; add .0 to make it a number, or quote it to make it a text"
        return [Fault(Place(path), cause) for path in _wide_ints(definition, ())]
    # The same message says where the last tick of each `start: last` subject is.
    seeded = {settings["subject"] or "" for settings in nodes if settings.get("start") == "last"}
    size += sum(len(subject.encode()) + _SEED_BYTES for subject in seeded)
    if size <= limits.PROGRAM_BYTES:
        return []
    cause = (
        f"the program takes {size:,} bytes to store, which is larger than {limits.PROGRAM_BYTES >> 10} KiB"
    )
    return [Fault(Place(), f"{cause}; split it, or send its large values through a feed")]


def _wide_ints(value: Value, path: Path) -> Iterator[Path]:
    if isinstance(value, dict | list):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _wide_ints(item, (*path, key))
    elif type(value) is int and not INT_MIN <= value <= INT_MAX:
        yield path
