"""What must change no output of a random program, down to the last bit."""

import json
import random
from collections import deque
from contextlib import suppress

import pytest

from baton.compiler import compile_program
from baton.graph.times import SECOND
from baton.runtime.edits import edited
from baton.runtime.errors import PausedError
from baton.runtime.instance import Instance
from tests.language import generator
from tests.language.support import restored

SEEDS = pytest.mark.parametrize("seeds", [range(1000, 1060), range(1060, 1120)], ids=["a", "b"])
AWKWARD_IDS = ("t", "ran", "now", "fault", "log", "cycle", "rest", "min", "len", "class", "if", "or", "yield")


def steps(definition, seed):
    """Each message as (time, ticks), and then a quiet spell."""
    messages = generator.messages(definition, seed, 40)
    made = [(message.time, generator.ticks(definition, message)) for message in messages]
    return [*made, (messages[-1].time + 40 * SECOND, [])]


def run(definition, steps, meddle=None):
    """Outputs and errors by node. `meddle(instance)` gives the instance to go on with, around every cycle."""
    instance, told = Instance(compile_program(definition)), {}

    def go_on(instance):
        for output, *emitted in instance.emitted:
            told.setdefault(output, []).append(emitted)
        for node, cycle, time, cause, _ in instance.errors:
            told.setdefault(node, []).append([cycle, time, cause])
        instance.emitted.clear()
        instance.errors.clear()
        return instance

    instance.start(generator.START)
    for time, ticks in steps:
        done = meddle is None
        while not done:
            instance = meddle(go_on(instance))
            done = instance.advance(time, most=1)
        instance.tick(time, ticks)
    go_on(instance)
    return told, instance.cycle, instance.failures, instance.missed


@SEEDS
def test_the_order_of_nodes_keys_and_simultaneous_ticks(seeds):
    for seed in seeds:
        definition, chance = generator.program(seed), random.Random(seed)
        nodes = chance.sample(list(definition["nodes"].items()), len(definition["nodes"]))
        shuffled = definition | {"nodes": {id: dict(reversed(node.items())) for id, node in nodes}}
        given = steps(definition, seed)
        backwards = [(time, ticks[::-1]) for time, ticks in given]
        assert run(shuffled, backwards) == run(definition, given), seed


@SEEDS
def test_the_names_of_nodes(seeds):
    for seed in seeds:
        definition, chance = generator.program(seed), random.Random(seed)
        # Among them: keywords, functions, what generated names look like, and very long ones.
        endings = ("", "_time", "_literal0", "_2", "_ints", "_v1", "_wake", "_next", "_" + "x" * 120)
        ids = [id + ending for id in chance.sample(AWKWARD_IDS, 5) for ending in endings]
        names = dict(zip(definition["nodes"], chance.sample(ids, len(definition["nodes"])), strict=True))
        renamed = json.loads(generator.ID.sub(lambda id, names=names: names[id[0]], json.dumps(definition)))
        told, cycles, *counts = run(definition, steps(definition, seed))
        told, *counts = [{names[id]: value for id, value in each.items()} for each in (told, *counts)]
        assert run(renamed, steps(renamed, seed)) == (told, cycles, *counts), seed


@SEEDS
def test_batching(seeds):
    for seed in seeds:
        definition, chance = generator.program(seed), random.Random(seed)
        given = steps(definition, seed)
        with_marks, clock = [], generator.START
        for time, ticks in given:
            if time > clock:
                with_marks += [(mark, []) for mark in sorted(chance.randint(clock, time) for _ in range(2))]
            with_marks.append((time, ticks))
            clock = max(clock, time)
        whole = run(definition, given)
        assert run(definition, given, meddle=lambda instance: instance) == whole, seed
        assert run(definition, with_marks) == whole, seed


def edited_to_itself(instance):
    instance = edited(instance, compile_program(instance.compiled.program.definition), {})
    instance.start(instance.clock)
    return instance


@SEEDS
@pytest.mark.parametrize("change", [restored, edited_to_itself])
def test_a_restore_or_an_identical_edit_at_any_cycle(seeds, change):
    for seed in seeds:
        definition, chance = generator.program(seed), random.Random(seed)
        given = steps(definition, seed)
        often = chance.choice((1, 0.2))

        def meddle(instance, chance=chance, often=often):
            return change(instance) if chance.random() < often else instance

        assert run(definition, given, meddle) == run(definition, given), seed


@SEEDS
def test_an_edit_that_adds_readers_and_takes_them_away(seeds):
    for seed in seeds:
        definition = generator.program(seed)
        nodes = definition["nodes"]
        readers = {
            f"{id}_top": {"type": "hold", "x": f"${id}.max"} for id in nodes if nodes[id]["type"] == "rolling"
        }
        readers |= {
            f"{id}_all": {"type": "hold", "x": f"${id}.window"} for id in nodes if "field" in nodes[id]
        }
        revisions = [compile_program(definition), compile_program(definition | {"nodes": nodes | readers})]

        def meddle(instance, revisions=revisions):
            revisions.reverse()
            instance = edited(instance, revisions[0], {})
            instance.start(instance.clock)
            return instance

        def without_cycles(told, nodes=nodes):  # a new node that no producer feeds takes a cycle to start
            return {id: [each[1:] for each in told[id]] for id in told if nodes[id]["type"] == "output"}

        given = steps(definition, seed)
        assert without_cycles(run(definition, given, meddle)[0]) == without_cycles(
            run(definition, given)[0]
        ), seed


@SEEDS
def test_a_pausing_program_stops_before_its_first_error_and_can_go_on_from_there(seeds):
    for seed in seeds:
        definition = generator.program(seed)
        skipping = Instance(compile_program(definition))
        pausing = Instance(compile_program(definition | {"on_error": "pause"}))
        left = deque([(generator.START, []), *steps(definition, seed)])
        for step in left:
            skipping.tick(*step)
        with suppress(PausedError):
            while left:
                pausing.tick(*left[0])
                left.popleft()
        assert pausing.errors == skipping.errors[:1], seed
        assert pausing.cycle == (skipping.errors[0].cycle - 1 if left else skipping.cycle), seed
        resumed = edited(restored(pausing), skipping.compiled, {})
        for step in left:
            resumed.tick(*step)
        assert pausing.emitted + resumed.emitted == skipping.emitted, seed
