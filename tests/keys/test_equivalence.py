"""A keyed program gives what separate programs give, each started by its key's first message."""

import random
from collections import Counter

import pytest

from baton.compiler import compile_program
from baton.compiler.examples import example_programs
from baton.graph.times import SECOND
from baton.runtime import running
from baton.runtime.edits import edited
from baton.runtime.errors import PausedError
from baton.runtime.instance import Instance
from baton.runtime.keys import KEY
from tests.keys.support import restored
from tests.language import generator

KEYS = ("a", "7", 'it\'s "é"')


def keyed(definition, shared="", **keys):
    nodes = {
        id: node | {"shared": True} if id != "n0" and node.get("subject") == shared else node
        for id, node in definition["nodes"].items()
    }
    return definition | {"each": "host", "nodes": nodes} | keys


def changed(definition, chance):
    """Some nodes start afresh, and one is new."""
    nodes = {
        id: node | {"window": 2} if "window" in node and chance.random() < 0.3 else node
        for id, node in definition["nodes"].items()
    }
    return definition | {"nodes": nodes | {"added": {"type": "output", "x": chance.randrange(3)}}}


def finish(program, time, chance):
    """In small steps, with a hand-over now and then."""
    while not program.advance(time, chance.randint(1, 3)):
        program = restored(program) if chance.random() < 0.2 else program
    return program


@pytest.mark.parametrize("seed", range(80))
def test_through_restores_edits_and_shared_ticks(seed):
    chance, definition = random.Random(seed), generator.program(seed)
    shared_subject = chance.choice("abc-")
    program = running.start(compile_program(keyed(definition, shared_subject)))
    shared = {id for id, node in program.compiled.program.nodes.items() if node.settings.get("shared")}
    apart, expected = {}, {key: [] for key in KEYS}

    def each_apart(step):
        for key, instance in apart.items():
            step(instance)
            expected[key] += [(each.output, each.time, each.value) for each in instance.emitted]
            instance.emitted.clear()

    # A key that begins after a shared tick takes it as no separate program can, so then all begin first.
    messages = [(key, generator.START, [("n0", 1.0)]) for key in KEYS if shared]
    for message in generator.messages(definition, seed):
        messages.append((chance.choice(KEYS), message.time, generator.ticks(definition, message)))
    for key, stamp, ticks in messages:
        time = max(stamp, program.clock)
        program = finish(program, time, chance)
        program.tick(stamp, [(KEY, key), *ticks])
        program = finish(program, time, chance)
        for_all = [each for each in ticks if each[0] in shared]
        if len(ticks) > len(for_all) and key not in apart:
            apart[key] = Instance(compile_program(definition))
        each_apart(lambda it: it.tick(time, ticks if it is apart.get(key) else for_all))  # noqa: B023
        if not shared and chance.random() < 0.05:
            definition = changed(definition, chance)
            emitted, new = program.emitted, compile_program(keyed(definition))
            if chance.random() < 0.5:
                program = running.edit(program, new, {})
            else:
                program = running.edit(restored(program), new, {})
            program.emitted += emitted
            program.start(time)
            apart.update({key: edited(each, compile_program(definition), {}) for key, each in apart.items()})
            each_apart(lambda it: it.start(time))  # noqa: B023
    program = finish(program, program.clock, chance)

    for key in KEYS:
        assert [
            (each.output, each.time, each.value) for each in program.emitted if each.key == key
        ] == expected[key]
    cycles = [each.cycle for each in program.emitted]
    assert cycles == sorted(cycles)
    assert program.cycle == sum(each.cycle + 1 for each in apart.values())
    states = dict(running.node_states(program.save(), program.compiled))
    for key, instance in apart.items():
        for id, node in instance.save()["nodes"].items():
            assert states[key][id].get("memory") == node.get("memory")


@pytest.mark.parametrize("seed", range(40))
def test_a_paused_program_that_goes_on_with_skip_gives_what_skip_gives(seed):
    chance, definition = random.Random(seed), generator.program(seed)
    skipping = running.start(compile_program(keyed(definition, "b")))
    pausing = running.start(compile_program(keyed(definition, "b", on_error="pause")))
    pauses = Counter()

    def attempt(step):
        nonlocal pausing
        try:
            step(pausing)
        except PausedError as paused:
            pauses[paused.error.node] += 1
            emitted = pausing.emitted
            pausing = running.edit(restored(pausing), skipping.compiled, {})
            pausing.emitted += emitted
            pausing.start(pausing.clock)
            step(pausing)

    for message in generator.messages(definition, seed):
        ticks = [(KEY, chance.choice(KEYS)), *generator.ticks(definition, message)]
        for step in (lambda it: it.tick(message.time, ticks), lambda it: it.advance(it.clock)):  # noqa: B023
            step(skipping)
            attempt(step)
    assert pausing.emitted == skipping.emitted
    assert (Counter(pausing.failures) - pauses, pausing.missed) == (skipping.failures, skipping.missed)


@pytest.mark.parametrize("name", example_programs())
def test_every_node_kind_keeps_its_keys_apart(name):
    definition, chance = example_programs()[name], random.Random(name)
    if not (feeds := compile_program(definition).feeds):
        definition["nodes"]["x"] = {"type": "feed", "subject": "x"}
        feeds = compile_program(definition).feeds
    program = running.start(compile_program(definition | {"each": "host"}))
    apart = {}
    for step in range(60):
        key, time = chance.choice(KEYS), generator.START + 7 * step * SECOND
        ticks = [(feed.node, chance.choice(generator.LITERALS.get(feed.of.name, [1]))) for feed in feeds]
        program.tick(time, [(KEY, key), *ticks])
        program = restored(program) if step % 7 == 0 else program
        apart.setdefault(key, Instance(compile_program(definition), key=key)).tick(time, ticks)
    for key, instance in apart.items():
        instance.advance(time)
        ours = [each._replace(cycle=0) for each in program.emitted if each.key == key]
        assert ours == [each._replace(cycle=0) for each in instance.emitted]
