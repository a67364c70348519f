"""Cut programs: one that counts, and random ones."""

import copy

from baton.compiler import compile_program
from baton.graph import wiring
from baton.graph.kinds import ProducerKind
from tests.fleet.user import counting

NAMES = ("one", "two", "three", "four")


def random_stages(definition, chance, most=4, at_least=None):
    """A stage for each node, as an index; `at_least` has lower bounds, which hold where they can."""
    compiled = compile_program(definition)
    plan, nodes = compiled.shape.plan, compiled.program.nodes
    starting = [
        id
        for id, node in plan.nodes.items()
        if isinstance(node.kind, ProducerKind) or (node.bit and node.kind.wakes(nodes[id].settings))
    ]
    pinned = wiring.reachable(starting, wiring.readers_of(plan.readers))
    stages = dict.fromkeys(plan.nodes, 0)
    for id in [id for id in plan.nodes if id not in pinned]:
        wanted = max(chance.randrange(most) * (chance.random() < 0.3), (at_least or {}).get(id, 0))
        for each in wiring.reachable([id], plan.readers):
            stages[each] = max(stages[each], wanted)
    return stages


def cut(definition, stages):
    definition = copy.deepcopy(definition)
    for id, node in definition["nodes"].items():
        node["stage"] = NAMES[stages[id]]
    return definition


def staged(name="p", subject="x", **stages):
    """`counting`; by default its sum is kept in a second stage."""
    definition = counting(name, subject)
    for id, stage in (stages or {"total": "sum"}).items():
        definition["nodes"][id]["stage"] = stage
    return definition
