"""The nodes that an instance looks after itself. All keys of a program share one account of them."""

from collections.abc import Callable
from typing import NamedTuple

from baton.compiler import Compiled
from baton.graph.each import KEY_PORT
from baton.graph.kinds import WAKE, NumericKind, ProducerKind, Settings


class Parts(NamedTuple):
    """Ports and buffers are named by their attributes in the table."""

    producers: list[tuple[str, ProducerKind, Settings, int, dict[str, str]]]  # with bit and ports
    key_ports: list[str]
    timed: tuple[tuple[str, int], ...]  # other nodes that have a timer: its port, and the node's bit
    growing: tuple[tuple[str, str, Callable[[list[int]], bool]], ...]  # with ints, and the test for room


def parts_of(compiled: Compiled) -> Parts:
    layout = compiled.shape.layout
    producers, key_ports, timed, growing = [], [], [], []
    for id, node in compiled.shape.plan.nodes.items():
        settings = compiled.program.nodes[id].settings
        if isinstance(node.kind, ProducerKind):
            producers.append((id, node.kind, settings, node.bit, layout.ports[id]))
            if KEY_PORT in node.wired:
                key_ports.append(layout.ports[id][KEY_PORT])
        elif node.bit:
            timed.append((layout.ports[id][WAKE], node.bit))
        if isinstance(node.kind, NumericKind) and (crowded := node.kind.crowded(settings)):
            growing.append((id, layout.slices[id][1], crowded))
    return Parts(producers, key_ports, tuple(timed), tuple(growing))
