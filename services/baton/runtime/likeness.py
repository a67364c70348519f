"""How two revisions of a node differ, and which alerts are the same under another id."""

from collections import defaultdict
from collections.abc import Hashable, Mapping
from typing import Final

import msgspec

from baton.graph import settings
from baton.graph.faults import listed
from baton.graph.program import Node
from baton.graph.terms import Literal, Term, Wire, rewritten
from baton.graph.times import format_duration
from baton.nodes.adjusting import LENGTHS
from baton.nodes.external import source_id
from baton.nodes.output import Output
from baton.runtime.graphs import Graph

_SHOWN_TEXTS: Final = ("subject", "field", "of", "zone", "schedule", "patch", "holds")


def differences(before: Node, after: Node, old_ids: Mapping[str, str]) -> list[str]:
    """The inputs and settings in which two nodes of one kind differ. `old_ids` are those of renamed nodes."""
    was, now = {**_inputs(before, {}), **before.settings}, {**_inputs(after, old_ids), **after.settings}
    return [name for name in {**now, **was} if was.get(name) != now.get(name)]


def _inputs(node: Node, old_ids: Mapping[str, str]) -> dict[str, Term]:
    """Each by itself: with its literals in it, and without the numbers that the other inputs shift."""

    def alone(term: Term) -> Term:
        if isinstance(term, Literal):
            return msgspec.structs.replace(term, index=node.literals[term.index])
        if isinstance(term, Wire):
            return Wire(old_ids.get(term.node, term.node), term.port, 0)
        return msgspec.structs.replace(term, at=0) if hasattr(term, "at") else term

    return {name: rewritten(term, alone) for name, term in (node.written or node.outline).inputs}


def described(names: list[str], before: Node, after: Node) -> list[str]:
    """With the values of settings, where those are short and hold no secret."""
    kind, told, others = after.outline.kind, [], []
    readers = {each.name: each.read for each in kind.settings} if kind else {}
    for name in names:
        was, now = before.settings.get(name), after.settings.get(name)
        if name == "subject" and source_id(now or ""):
            continue  # it follows from the other settings
        if readers.get(name) in (settings.duration, settings.period):
            was, now = (format_duration(each) if each else None for each in (was, now))
        elif name in LENGTHS:
            was, now = was or None, now or None
        elif name not in _SHOWN_TEXTS:
            others.append(name)
            continue
        told.append(f"{name}: {was or 'none'} -> {now or 'none'}")
    return [*told, f"{listed(others)} changed"] if others else told


def renamed_alerts(old: Graph, new: Graph) -> dict[str, str]:
    """The old id of each new alert that alone stands where one is gone: between the same feeds and ends."""
    gone = [id for id in old.alerts if id not in new.nodes]
    come = [id for id in new.alerts if id not in old.nodes]
    found: dict[str, str] = {}
    for by_inputs in (True, False) if gone and come else ():
        places = defaultdict[Hashable, tuple[list[str], list[str]]](lambda: ([], []))
        for side, (graph, ids) in enumerate(((old, gone), (new, come))):
            for id in ids:
                places[_place(graph, id, by_inputs=by_inputs)][side].append(id)
        found |= {now[0]: was[0] for was, now in places.values() if len(was) == len(now) == 1}
        taken = {*found, *found.values()}
        gone, come = ([id for id in ids if id not in taken] for ids in (gone, come))
    return found


def _place(graph: Graph, alert: str, *, by_inputs: bool) -> Hashable:
    if by_inputs and (wired := graph.wires(alert)):
        return frozenset((wire.node, wire.port) for wire in wired)
    below = graph.downstream([alert])
    ends = (id for id in below if id in graph.plan.results or isinstance(graph.kind(id), Output))
    return frozenset(graph.sources([alert], "field")), frozenset(id for id in ends if id != alert)
