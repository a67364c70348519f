"""Which lanes there are, and which of them takes a new program."""

import zlib
from collections.abc import Sequence
from itertools import count
from typing import Final

import msgspec

from baton.compiler import Compiled
from baton.graph.stages import cut_of

HOMES: Final = 16
LANE_WEIGHT: Final = 16_000  # about 130 programs of five nodes and two short windows
_NODE_WEIGHT: Final = 10
_KEYS_ASSUMED: Final = 16  # it is not known how many keys a program with `each` will have


class LaneEntry(msgspec.Struct):
    opened_at: int  # a feed position before its first command
    weight: int = 0
    follows: tuple[int, int] | None = None  # for a lane of later stages: that of their first, and their place

    def takes(self, weight: int) -> bool:
        """Add it, if there is room."""
        if fits := self.weight == 0 or self.weight + weight <= LANE_WEIGHT:
            self.weight += weight
        return fits


class Directory(msgspec.Struct):
    lanes: dict[int, LaneEntry] = {}

    def admit(self, compiled: Compiled, feed_position: int, weight: int | None = None) -> int:
        """The lane for a new program. Those with the same first feed share one until it is full."""
        weight = weight_of(compiled) if weight is None else weight
        for lane in count(zlib.crc32(first_feed(compiled).encode()) % HOMES, HOMES):
            entry = self.lanes.setdefault(lane, LaneEntry(feed_position))
            if not entry.follows and entry.takes(weight):
                return lane
        raise AssertionError

    def admit_stages(
        self, compiled: Compiled, lanes: Sequence[int], feed_position: int, weights: Sequence[int] = ()
    ) -> list[int]:
        """The lanes for all of a program's stages, given those that its first ones have."""
        weights = weights or weights_of(compiled)
        lanes = list(lanes) or [self.admit(compiled, feed_position, weights[0])]
        for stage in range(len(lanes), len(weights)):
            lanes.append(self._admit_later((lanes[0], stage), weights[stage], feed_position))
        return lanes

    def _admit_later(self, follows: tuple[int, int], weight: int, feed_position: int) -> int:
        """It shares a lane only with stages that have the same place behind the same first lane."""
        for lane, entry in self.lanes.items():
            if entry.follows == follows and entry.takes(weight):
                return lane
        lane = next(each for each in count(HOMES) if each not in self.lanes)
        self.lanes[lane] = LaneEntry(feed_position, weight, follows)
        return lane

    def pipelines(self) -> dict[int, int]:
        """For each lane that has stages of a pipeline: the lane of its first."""
        later = {
            lane: entry.follows[0] for lane, entry in self.lanes.items() if entry.follows and entry.weight
        }
        return later | {lane: lane for lane in later.values()}

    def reweigh(self, lane: int, change: int) -> None:
        self.lanes[lane].weight = max(0, self.lanes[lane].weight + change)


def first_feed(compiled: Compiled) -> str:
    return min((feed.subject for feed in compiled.feeds), default=compiled.program.name)


def weights_of(compiled: Compiled) -> list[int]:
    """Roughly how many values each stage keeps. It steers placement alone, so it need not be exact."""
    program, plan = compiled.program, compiled.shape.plan
    names, stages = cut_of(program, plan)
    weights, keys = [0] * len(names), _KEYS_ASSUMED if program.each else 1
    for id, node in program.nodes.items():
        weights[stages[id]] += keys * (_NODE_WEIGHT + plan.nodes[id].kind.keeps(node.settings))
    return weights


def weight_of(compiled: Compiled, stage: int = 0) -> int:
    return weights_of(compiled)[stage]


def weights_in(lanes: Sequence[int], compiled: Compiled) -> dict[int, int]:
    """What a program's stages add to their lanes."""
    return dict(zip(lanes, weights_of(compiled), strict=False))
