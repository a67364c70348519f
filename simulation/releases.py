"""The releases that a fleet may mix, and what sets them apart."""

from functools import partial
from typing import Final

from baton.graph.kinds import Migration
from baton.graph.types import Value
from baton.protocol import migrations
from baton.protocol.accord import Release

FIRST: Final = Release("first", "1")
ALIKE: Final = Release("alike", "2")  # computes as the first does
ALTERED: Final = Release("altered", "3")  # reads the ticks of one program a little too high
LATER: Final = Release("later", "4")  # computes alike, and knows one more format

FORMAT: Final = migrations.newest()
LATER_FORMAT: Final = FORMAT + 1


def _renamed(old: str, new: str) -> Migration:
    def move(source: str, target: str, fields: Value) -> Value:
        fields[target] = fields.pop(source)
        return fields

    return Migration(partial(move, old, new), partial(move, new, old))


# Data of one format that is read as the other lacks a field.
LATER_STEPS: Final = {"Standing": _renamed("next_mark", "mark"), "Halt": _renamed("why", "reason")}
LATER_EMA: Final = _renamed("kept", "memory")
