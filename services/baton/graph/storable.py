"""Checks that a fleet could store a program's definition, so that what passes a check can be submitted."""

from collections.abc import Iterable, Iterator
from typing import Final

import msgpack

from baton.graph import limits
from baton.graph.faults import Fault, Path, Place, fault
from baton.graph.kinds import Settings
from baton.graph.types import INT_MIN, Value

_SEED_BYTES: Final = limits.NAME_LENGTH + 32  # a subject's prefix, with the team, and a position


def measure(definition: Value) -> tuple[int, list[Fault]]:
    """The bytes that it takes, and a fault for each int that is too wide to store."""
    unpackable: list[object] = []
    size = len(msgpack.packb(definition, default=unpackable.append))
    return size, list(wide_ints(definition)) if unpackable else []


def require_room(size: int, nodes: Iterable[Settings] = ()) -> None:
    # The same message says where the last tick of each `start: last` subject is.
    for subject in {settings["subject"] or "" for settings in nodes if settings.get("start") == "last"}:
        size += len(subject.encode()) + _SEED_BYTES
    if size > limits.PROGRAM_BYTES:
        cause = f"takes {size:,} bytes to store, which is larger than {limits.PROGRAM_BYTES >> 10} KiB"
        raise fault(Place(), f"the program {cause}; split it, or send its large values through a feed")


def wide_ints(value: Value, path: Path = ()) -> Iterator[Fault]:
    if isinstance(value, dict | list):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            if type(item) is not str:
                yield from wide_ints(item, (*path, key))
    elif type(value) is int and not INT_MIN <= value < 2**64:
        cause = "this int does not fit in 64 bits; add .0 to make it a number, or quote it to make it a text"
        yield Fault(Place(path), cause)
