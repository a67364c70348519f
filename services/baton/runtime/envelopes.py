"""What a stage tells the next: its cycles, and the edits between them."""

from typing import Any

import msgspec

States = list[tuple[str | None, dict[str, Any]]]  # for each key, saved nodes by id


class Cycle(msgspec.Struct, array_like=True, tag=0):
    revision: int
    cause: int  # the position of the feed's entry that started it; 0 if it is to emit nothing
    number: int
    time: int
    key: str | None
    pushed: bytes  # empty if this is no cycle, but the end of the key
    outputs: list[tuple[str, bytes]]  # of the stages so far


class Edit(msgspec.Struct, array_like=True, tag=1):
    """Stands between the cycles of two revisions. One that moves many keys comes as many."""

    revision: int
    cycle: int  # the last before it
    time: int
    moved: States  # of the nodes that it moves to a later stage
    sink_edits: dict[str, list[int]]  # for a stage that it makes the last
    parted_sinks: dict[str, tuple[str, dict[str, Any]]] = {}  # likewise


Envelope = Cycle | Edit
