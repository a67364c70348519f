"""Which stage each node is in, and the cuts that could change a program's outputs."""

from collections.abc import Iterator, Mapping
from itertools import islice
from typing import Final, NamedTuple

from baton.graph import limits, wiring
from baton.graph.faults import Fault, Place, ProgramError, fault
from baton.graph.kinds import WAKE, ProducerKind
from baton.graph.plan import Plan, PlannedNode
from baton.graph.program import Node, Program
from baton.graph.terms import wires

MAIN: Final = "main"  # the first stage, unless a producer names it
MOST_STAGES: Final = 16


class Cut(NamedTuple):
    names: tuple[str, ...]  # in the order of the pipeline
    of: Mapping[str, int]  # each node's stage, as an index into `names`


def cut_of(program: Program, plan: Plan) -> Cut:
    """Raises ProgramError if the program cannot be cut as it says."""
    if not (stages := program.stages):
        return Cut((MAIN,), dict.fromkeys(plan.nodes, 0))
    named = {id: stages[id] for id in plan.nodes if id in stages}
    bits = {name: 1 << number for number, name in enumerate(dict.fromkeys(named.values()))}
    if len(bits) > MOST_STAGES:
        raise _too_many(program, named)
    upstream = wiring.spread_bits({id: bits[name] for id, name in named.items()}, plan.readers)
    names = _in_order(bits, named, upstream)
    first = _first(plan, named, names, upstream)
    names = [first, *(name for name in names if name != first)]
    if len(names) > MOST_STAGES:
        raise _too_many(program, named)

    def stage(id: str) -> int:
        if id in named:
            return names.index(named[id])
        return max((at for at, name in enumerate(names) if upstream[id] & bits.get(name, 0)), default=0)

    cut = Cut(tuple(names), {id: stage(id) for id in plan.nodes})
    if faults := list(islice(_faults(program, plan, cut), limits.FAULTS)):
        raise ProgramError(*faults)
    return cut


def _too_many(program: Program, named: Mapping[str, str]) -> ProgramError:
    return fault(place_of_stage(program, [*named][-1]), f"a program has at most {MOST_STAGES} stages")


def _in_order(bits: Mapping[str, int], named: Mapping[str, str], upstream: Mapping[str, int]) -> list[str]:
    """Each after those that it reads. Of stages that read each other, the one that begins first leads."""
    reads = dict.fromkeys(bits, 0)
    for id, name in named.items():
        reads[name] |= upstream[id] & ~bits[name]
    order = []
    while reads:
        left = sum(bits[name] for name in reads)
        order.append(min(reads, key=lambda name: bool(reads[name] & left)))
        del reads[order[-1]]
    return order


def _first(plan: Plan, named: Mapping[str, str], names: list[str], upstream: Mapping[str, int]) -> str:
    producers = {id for id, node in plan.nodes.items() if isinstance(node.kind, ProducerKind)}
    if of_producers := {named[id] for id in producers & named.keys()}:
        return min(of_producers, key=names.index)
    working = wiring.reachable(producers, plan.readers) - producers
    is_idle = all(upstream[id] for id in working)  # it would only pass ticks on
    is_empty = all(upstream.values())
    return names[0] if is_empty or (is_idle and len(names) > 1 and MAIN not in names) else MAIN


def _faults(program: Program, plan: Plan, cut: Cut) -> Iterator[Fault]:
    names, first = cut.names, cut.names[0]
    if program.on_error == "pause" and len(names) > 1:
        cause = (
            f"'on_error: pause' cannot go with stages: when a node of the stage '{names[-1]}' fails, the "
            f"stage '{first}' has run further cycles and cannot go back; use 'skip', or one stage"
        )
        yield Fault(Place(("on_error",)), cause)
    for id, planned in plan.nodes.items():
        node, stage = program.nodes[id], names[cut.of[id]]
        is_producer = isinstance(planned.kind, ProducerKind)
        if stage != first and (is_producer or _has_timer(node, planned)):
            how = "" if is_producer else " by its timer"
            why = "" if node.stage else ", as it is downstream of it"
            cause = (
                f"the {planned.kind.name} node '{id}' starts cycles{how}, but is in the stage "
                f"'{stage}'{why}; only the first stage, '{first}', can start and number cycles, so cut "
                "the program after this node"
            )
            yield Fault(place_of_stage(program, id), cause)
        if stage != first and _holds_keys(program, planned):
            cause = (
                f"the {planned.kind.name} node '{id}' keeps its key from expiring while an alert is open, "
                f"which the stage '{first}' decides and cannot see in the stage '{stage}'; move it there, "
                "or give 'expire_alerting' the value of 'expire'"
            )
            yield Fault(place_of_stage(program, id), cause)
        for wire in (wire for _, term in node.outline.inputs for wire in wires(term)):
            if cut.of[wire.node] > cut.of[id]:
                cause = (
                    f"'{id}' of the stage '{stage}' reads '{wire.node}' of the later stage "
                    f"'{names[cut.of[wire.node]]}'; a stage runs ahead of those after it, so no wire leads "
                    "back, even through a delay: put both nodes in one stage"
                )
                yield Fault(node.places[wire.at], cause)


def _has_timer(node: Node, planned: PlannedNode) -> bool:
    if WAKE not in planned.ports:
        return False
    if not (planned.region and node.body):
        return planned.kind.wakes(node.settings)
    inside = planned.region.plan.nodes
    return bool(node.settings.get("expire")) or any(_has_timer(node.body[id], inside[id]) for id in node.body)


def _holds_keys(program: Program, node: PlannedNode) -> bool:
    each = program.each
    return bool(each and each.expire and each.expire_alerting != each.expire and _has_alert(node))


def _has_alert(node: PlannedNode) -> bool:
    inside = node.region.plan.nodes.values() if node.region else ()
    return node.kind.name == "alert" or any(map(_has_alert, inside))


def place_of_stage(program: Program, id: str) -> Place:
    """A node's `stage`, or else the node."""
    place = program.nodes[id].places[0]
    written = program.definition["nodes"].get(id, {})
    return Place(("nodes", id, "stage")) if "stage" in written else place
