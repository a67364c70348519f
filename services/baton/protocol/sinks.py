"""Which of a program's outputs are to be delivered: those that a node emitted while it was a sink."""

from typing import Any, Final

from baton.compiler import Compiled
from baton.graph.program import Node, Outline
from baton.graph.times import HOUR
from baton.nodes import LIBRARY
from baton.nodes.output import Output
from baton.nodes.sinks import SinkKind
from baton.runtime.audiences import stranded, turnover
from baton.runtime.fates import Comparison
from baton.runtime.graphs import Graph

# By node: the last cycle before each edit that made it a sink, or made it stop being one.
SinkEdits = dict[str, list[int]]
# Sinks that an edit has removed and may have given an all-clear: the kind and settings to deliver it with.
PartedSinks = dict[str, tuple[str, dict[str, Any]]]

_LAST_TRIES: Final = HOUR  # its receiver may be gone for good


def sinks_of(compiled: Compiled) -> dict[str, Node]:
    nodes = compiled.program.nodes
    return {id: node for id, node in nodes.items() if isinstance(node.outline.kind, SinkKind)}


def note_edit(edits: SinkEdits, parted: PartedSinks, before: Compiled, after: Compiled, cycle: int) -> None:
    had, has = sinks_of(before), sinks_of(after)
    were_sinks = had.keys() | parted.keys()
    outputs = {id for id, node in after.program.nodes.items() if isinstance(node.outline.kind, Output)}
    for id in parted.keys() & outputs:
        del parted[id]
    if removed := had.keys() - outputs:
        comparison = Comparison.of(before, after)
        owed = [
            *turnover(comparison).left.values(),
            *(each.outputs for each in stranded(comparison).values()),
        ]
        for id in sorted(removed & set().union(*owed)):
            kind, settings = Graph.of(before).kind(id), had[id].settings
            patience = _LAST_TRIES if settings["retry_for"] is None else settings["retry_for"]
            parted[id] = kind.name, {**settings, "retry_for": patience}
    for id in sorted(were_sinks ^ (has.keys() | parted.keys())):
        earlier = edits.setdefault(id, [])
        # A new node's notice has the number of this cycle, and is to be delivered too.
        earlier.append(cycle if id in before.program.nodes or id not in has else max([cycle - 1, *earlier]))


def parted_node(parted: PartedSinks, id: str) -> Node | None:
    if id not in parted:
        return None
    kind, settings = parted[id]
    return Node(Outline(id, LIBRARY.kinds[kind]), settings, [], [])


def was_sink(cycle: int, edited_after: list[int], *, is_sink: bool) -> bool:
    """In that cycle, given whether the node is one now."""
    return is_sink != bool(sum(each >= cycle for each in edited_after) % 2)
