"""Works out in which cycles each node runs, and after which its pulses end."""

import operator
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import reduce

from baton.graph import wiring
from baton.graph.bodies import Mode
from baton.graph.kinds import WAKE
from baton.graph.plan import START, PlannedNode
from baton.graph.terms import Wire


def schedule(
    typed: Mapping[str, PlannedNode],
    wires: Mapping[str, Sequence[Wire]],
    readers: wiring.Edges,
    sources: Sequence[str],
    *,
    is_body: bool,
) -> dict[str, PlannedNode]:
    """Fills in the masks of nodes that come in dependency order. `sources` are producers, or inlets."""
    timed = [id for id, node in typed.items() if WAKE in node.ports]
    bits = {id: START << number for number, id in enumerate((*sources, *timed), 1)}
    live = wiring.spread_bits(bits, readers)
    fed = wiring.reachable(sources, readers)
    # So that an edit can run new ones alone, each stateful node that no producer feeds has its own bit.
    apart = [id for id, node in typed.items() if (id not in fed and node.kind.stateful) or node.kind.starts]
    start_bits = {id: START << number for number, id in enumerate(apart, len(bits) + 1)}
    started = wiring.spread_bits(start_bits, readers)
    pulses: dict[tuple[str, str], int] = {}
    nodes = {}
    # Downstream, masks only gain bits; so this is still dependency order, with equal masks side by side.
    for id in sorted(typed, key=lambda id: (id in fed, live[id].bit_count(), live[id])):
        start_bit = start_bits.get(id, 0 if id in fed else START)
        runs_on = live[id] | start_bit
        upstream = reduce(operator.or_, (pulses.get((wire.node, wire.port), 0) for wire in wires[id]), 0)
        rests_on, ends = _endings(typed[id], runs_on, upstream)
        pulses |= {(id, port): mask for port, mask in ends.items()}
        nodes[id] = replace(
            typed[id],
            bit=bits.get(id, 0),
            start_bit=start_bit,
            runs_on=runs_on,
            follows=started[id] if id in fed and not is_body else 0,  # an instance starts in its first cycle
            rests_on=rests_on,
            pulses=frozenset(port for port, mask in ends.items() if mask),
        )
    return nodes


def _endings(node: PlannedNode, runs_on: int, upstream: int) -> tuple[int, dict[str, int]]:
    """The cycles after which the node rests, and those after which each of its ports may change."""
    if region := node.region:
        if region.mode is Mode.KEYS:  # an instance keeps the inputs that it was last given
            upstream = 0
        own = runs_on if any(inner.rests_on for inner in region.plan.nodes.values()) else 0
        passed = 0 if region.lifted else upstream
        ends = {port: passed | (own if region.is_pulse(port) else 0) for port in region.outputs}
        ends |= {keys: ends[port] for port, keys in region.keys.items()}
        return own | upstream, dict.fromkeys(node.ports, passed) | ends
    if not node.kind.stateful:
        return upstream, dict.fromkeys(node.ports, upstream)
    ends = {rule.port: runs_on for rule in node.rules if rule.pulse}
    return runs_on if ends else 0, ends
