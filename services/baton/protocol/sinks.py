"""Which of a program's outputs are to be delivered: those that a node emitted while it was a sink."""

from baton.compiler import Compiled
from baton.graph.program import Node
from baton.nodes.sinks import SinkKind

# By node: the last cycle before each edit that made it a sink, or made it stop being one.
SinkEdits = dict[str, list[int]]


def sinks_of(compiled: Compiled) -> dict[str, Node]:
    nodes = compiled.program.nodes
    return {id: node for id, node in nodes.items() if isinstance(node.outline.kind, SinkKind)}


def note_edit(edits: SinkEdits, before: Compiled, after: Compiled, cycle: int) -> None:
    for id in sorted(sinks_of(before).keys() ^ sinks_of(after).keys()):
        edits.setdefault(id, []).append(cycle)


def was_sink(cycle: int, edited_after: list[int], *, is_sink: bool) -> bool:
    """In that cycle, given whether the node is one now."""
    return is_sink != bool(sum(each >= cycle for each in edited_after) % 2)
