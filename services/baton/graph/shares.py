"""Thousands of nodes that each made or emitted a long text would fill the memory in one cycle.

So such nodes share the program's room equally. Where they are few, their own limits are less than a share.
The instances of a body divide their node's share as the program runs, when their number is known.
"""

from collections.abc import Mapping
from dataclasses import replace
from typing import Final

import msgspec

from baton.graph import limits, types
from baton.graph.bodies import Drive
from baton.graph.inference import Bounded, Call
from baton.graph.kinds import Rule
from baton.graph.plan import PlannedNode
from baton.graph.terms import Emit, Term, walk, wires
from baton.graph.types import JSON, TEXT

AS_DIVIDED: Final = 0  # for a share in a body: it stands in the instance's table


def with_shares(nodes: dict[str, PlannedNode], is_body: bool) -> dict[str, PlannedNode]:
    """The typed nodes, with a check wherever a value could outgrow its share."""
    sharing = sharers(nodes)
    share = AS_DIVIDED if is_body else limits.STATE_BYTES // max(1, len(sharing))

    def checked(node: PlannedNode, rule: Rule) -> Rule:
        if (node.id, rule.port) not in sharing:
            return rule
        if isinstance(rule.term, Emit):
            value, *condition = rule.term.items
            term = Emit((Bounded((value,), share), *condition))
            return rule._replace(term=term) if share < limits.OUTPUT_BYTES else rule
        most = limits.VALUE_BYTES if node.ports[rule.port].nesting else limits.TEXT_LENGTH
        if share >= most and not isinstance(rule.term, Drive):
            return rule
        return rule._replace(
            term=_held_to(share, rule.term), resting=rule.resting and _held_to(share, rule.resting)
        )

    ids = {id for id, _ in sharing}
    return nodes | {
        id: replace(nodes[id], rules=[checked(nodes[id], r) for r in nodes[id].rules]) for id in ids
    }


def _held_to(share: int, term: Term) -> Term:
    return msgspec.structs.replace(term, room=share) if isinstance(term, Drive) else Bounded((term,), share)


def sharers(nodes: Mapping[str, PlannedNode]) -> set[tuple[str, str]]:
    """The ports that each take a share."""
    return {
        (id, rule.port)
        for id, node in nodes.items()
        for rule in node.rules
        if _takes_room(rule.term, node, nodes)
    }


def _takes_room(term: Term, node: PlannedNode, nodes: Mapping[str, PlannedNode]) -> bool:
    if isinstance(term, Emit):
        read = {nodes[wire.node].ports[wire.port] for wire in wires(term.items[0])}
        return any(types.holds(of, TEXT) or types.holds(of, JSON) for of in read)
    if isinstance(term, Drive) and node.region and sharers(node.region.plan.nodes):
        return True
    calls = (part.overload for part in walk(term) if isinstance(part, Call))
    return any(each.result == TEXT and "fault" in each.buffers for each in calls)
