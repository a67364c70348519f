"""Where a region's inputs and outputs are in its tables. It is worked out once for each shape."""

from collections.abc import Callable
from operator import attrgetter
from typing import Any, NamedTuple

from baton.compiler.shapes import Shape
from baton.graph import types
from baton.graph.bodies import INDEX
from baton.graph.kinds import WAKE
from baton.graph.plan import START, PlannedNode
from baton.graph.shares import sharers
from baton.graph.types import BOOL, JSON, TEXT, Value


class Outlet(NamedTuple):
    port: str
    read: Callable[[Any], Value]  # from an instance's table
    keys: str | None  # the port that tells where the items come from
    sparse: bool  # a pulse that is absent in the instances where nothing happens
    never_absent: bool  # a true-or-false pulse
    bulky: bool  # its size depends on the data


class Wiring:
    def __init__(self, node: PlannedNode, shape: Shape) -> None:
        region = node.region
        assert region
        inner, ports = shape.plan.nodes, shape.layout.ports
        ids = [region.inlets.get(name) for name in region.inputs]  # a patch need not take the key
        self.inlets = [ports[id]["value"] if id else "" for id in ids]
        spare = 1 << max(each.bit | each.start_bit for each in inner.values()).bit_length()
        self.bits = [inner[id].bit if id else spare for id in ids]
        self.sliced = [name in region.sliced for name in region.inputs]
        index = None if INDEX in region.inputs else region.inlets.get(INDEX)
        self.index = ports[index]["value"] if index else ""
        self.index_bit = inner[index].bit if index else 0
        self.outlets = [self._outlet(node, shape, port) for port in region.outputs]
        self.timers = [
            (attrgetter(ports[id][WAKE]), each.bit) for id, each in inner.items() if WAKE in each.ports
        ]
        # The bit by which each node that no timer starts is run for the first time.
        inlets = set(region.inlets.values())
        self.first = {
            id: bit for id, each in inner.items() if (bit := each.bit if id in inlets else each.start_bit)
        }
        self.everything = START | sum(set(self.first.values()) - {START})
        self.has_pulses = any(each.rests_on for each in inner.values())
        self.stateful = region.stateful
        self.sharers = len(sharers(inner))

    @staticmethod
    def _outlet(node: PlannedNode, shape: Shape, port: str) -> Outlet:
        assert node.region
        id, inner = node.region.outputs[port]
        of, pulse = shape.plan.nodes[id].ports[inner], node.region.is_pulse(port)
        truth = types.innermost(of) == BOOL
        bulky = types.holds(of, TEXT) or types.holds(of, JSON)
        read = attrgetter(shape.layout.ports[id][inner])
        return Outlet(port, read, node.region.keys.get(port), pulse and not truth, pulse and truth, bulky)
