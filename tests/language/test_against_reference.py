"""Random programs give what the reference interpreter gives: outputs, errors and every execution table."""

import json
import math
import re
from collections import Counter

import pytest

from baton.compiler import compile_program
from baton.graph.times import SECOND
from baton.nodes import LIBRARY
from baton.runtime.instance import Instance
from tests.language import generator
from tests.language.reference import Reference, as_json


def run_baton(definition, messages, end):
    """The instance at the end, and each cycle as (time, table, emitted values by output node)."""
    instance, cycles = Instance(compile_program(definition)), []

    def note():
        if instance.cycle == len(cycles):
            emitted = {each.output: json.loads(each.value) for each in instance.emitted}
            cycles.append((instance.clock, instance.table(), emitted))
            instance.emitted.clear()

    def advance(time):
        while not instance.advance(time, most=1):
            note()
        note()

    instance.start(generator.START)
    note()
    for message in messages:
        advance(max(message.time, instance.clock))
        instance.tick(message.time, generator.ticks(definition, message))
        note()
    advance(end + 1)
    return instance, cycles


def run_reference(definition, messages, end, cycles):
    def rounded(cycle, id, port, exact, scale):
        value = cycles[cycle][1][id].get(port) if cycle < len(cycles) else None
        return value if value is not None and math.isclose(value, exact, abs_tol=1e-14 * scale) else exact

    reference = Reference(definition, generator.START, rounded)
    for message in messages:
        reference.tick(message.time, dict(generator.ticks(definition, message)))
    reference.advance(end)
    return reference


def only_wired(table, definition):
    """Windows and their statistics are in the table only if something reads them."""
    nodes = definition["nodes"]
    written = json.dumps(definition)

    def shown(id, port):
        if port != "window" and nodes[id]["type"] != "rolling":
            return True
        return re.search(rf"\b{id}\b(?![.]|\": {{)" if port == "value" else rf"\b{id}\.{port}\b", written)

    return {
        id: {port: value for port, value in ports.items() if shown(id, port)} for id, ports in table.items()
    }


def compare(seed):
    definition = generator.program(seed)
    messages = generator.messages(definition, seed)
    end = messages[-1].time + 40 * SECOND
    instance, cycles = run_baton(definition, messages, end)
    reference = run_reference(definition, messages, end, cycles)
    for number, (got, (time, table, emitted)) in enumerate(zip(cycles, reference.cycles, strict=False)):
        assert got == (time, as_json(only_wired(table, definition)), emitted), f"seed {seed}, cycle {number}"
    assert len(cycles) == len(reference.cycles), f"seed {seed}"
    assert Counter(instance.failures) == reference.errors, f"seed {seed}"
    assert Counter(instance.missed) == reference.absent_outputs, f"seed {seed}"


@pytest.mark.parametrize("first", range(0, 400, 50))
def test_random_programs_agree_with_the_reference(first):
    for seed in range(first, first + 50):
        compare(seed)


CORE = (
    *("feed", "timer", "cron", "constant", "add", "sub", "mul", "div", "expr", "text", "rolling", "ema"),
    *("delay", "hold", "default", "gate", "cross", "changed", "switch", "select", "alert", "output"),
)
TESTED_APART = {"start", "zone", "passive", "shared", "key_word", "p", "damp", "flaps"}


def test_the_generator_uses_every_key_of_the_kinds_that_the_reference_has():
    nodes = [node for seed in range(100) for node in generator.program(seed)["nodes"].values()]
    used = {(node["type"], key) for node in nodes for key in node}
    kinds = [LIBRARY.kinds[name] for name in CORE]
    declared = {(kind.name, key.name) for kind in kinds for key in kind.inputs + kind.settings}
    assert {key for _, key in declared - used} <= TESTED_APART
