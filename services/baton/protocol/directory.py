"""Which lanes there are, and which of them takes a new program."""

import zlib
from itertools import count
from typing import Final

import msgspec

from baton.compiler import Compiled

HOMES: Final = 16
LANE_WEIGHT: Final = 16_000  # about 130 programs of five nodes and two short windows
_NODE_WEIGHT: Final = 10
_KEYS_ASSUMED: Final = 16  # it is not known how many keys a program with `each` will have


class LaneEntry(msgspec.Struct):
    opened_at: int  # a feed position before its first command
    weight: int = 0


class Directory(msgspec.Struct):
    lanes: dict[int, LaneEntry] = {}

    def admit(self, compiled: Compiled, feed_position: int) -> int:
        """The lane for a new program. Those with the same first feed share one until it is full."""
        weight = weight_of(compiled)
        subject = min((feed.subject for feed in compiled.feeds), default=compiled.program.name)
        for lane in count(zlib.crc32(subject.encode()) % HOMES, HOMES):
            entry = self.lanes.setdefault(lane, LaneEntry(feed_position))
            if entry.weight == 0 or entry.weight + weight <= LANE_WEIGHT:
                entry.weight += weight
                return lane
        raise AssertionError

    def reweigh(self, lane: int, change: int) -> None:
        self.lanes[lane].weight = max(0, self.lanes[lane].weight + change)


def weight_of(compiled: Compiled) -> int:
    """Roughly how many values a program keeps. It steers placement alone, so it need not be exact."""
    planned = compiled.shape.plan.nodes
    return (_KEYS_ASSUMED if compiled.program.each else 1) * sum(
        _NODE_WEIGHT + planned[id].kind.keeps(node.settings) for id, node in compiled.program.nodes.items()
    )
