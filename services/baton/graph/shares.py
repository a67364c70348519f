"""Thousands of nodes that each made or emitted a long text would fill the memory in one cycle.

So such nodes share the program's room equally. Where they are few, their own limits are less than a share.
"""

from collections.abc import Mapping, Sequence

from baton.graph import limits, types
from baton.graph.inference import Bounded, Call
from baton.graph.kinds import Rule
from baton.graph.terms import Emit, Term, walk, wires
from baton.graph.types import JSON, TEXT, Type


def with_shares(
    rules: Mapping[str, Sequence[Rule]], ports: Mapping[tuple[str, str], Type]
) -> dict[str, list[Rule]]:
    """The typed rules of each node, with a check wherever a value could outgrow its share."""
    sharing = {(id, rule.port) for id in rules for rule in rules[id] if _takes_room(rule.term, ports)}
    share = limits.STATE_BYTES // max(1, len(sharing))

    def checked(id: str, rule: Rule) -> Rule:
        if (id, rule.port) not in sharing:
            return rule
        if isinstance(rule.term, Emit):
            value, *condition = rule.term.items
            term = Emit((Bounded((value,), share), *condition))
            return rule._replace(term=term) if share < limits.OUTPUT_BYTES else rule
        if share >= (limits.VALUE_BYTES if ports[id, rule.port].nesting else limits.TEXT_LENGTH):
            return rule
        resting = rule.resting and Bounded((rule.resting,), share)
        return rule._replace(term=Bounded((rule.term,), share), resting=resting)

    return {id: [checked(id, rule) for rule in rules[id]] for id in rules}


def _takes_room(term: Term, ports: Mapping[tuple[str, str], Type]) -> bool:
    if isinstance(term, Emit):
        read = {ports[wire.node, wire.port] for wire in wires(term.items[0])}
        return any(types.holds(of, TEXT) or types.holds(of, JSON) for of in read)
    calls = (part.overload for part in walk(term) if isinstance(part, Call))
    return any(each.result == TEXT and "fault" in each.buffers for each in calls)
