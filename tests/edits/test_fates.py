"""The fates of nodes are what an edit then does."""

import random
from contextlib import suppress

from baton.compiler import compile_program
from baton.graph.faults import ProgramError
from baton.runtime import running
from baton.runtime.fates import fates
from tests.keys.support import restored
from tests.language import generator


def inner(node):
    """Its state, without the ports that may be worked out again."""
    return {part: node[part] for part in ("memory", "producer") if part in node}


def revised(definition, chance):
    """With one node's settings changed, or another node in its place."""
    id = chance.choice(sorted(definition["nodes"]))
    node = definition["nodes"][id]
    others = list(generator.program(chance.random())["nodes"].values())
    alike = [each for each in others if each["type"] == node["type"]]
    settings = {key: value for each in alike[:1] for key, value in each.items() if "$" not in str(value)}
    settings = {key: value for key, value in settings.items() if key not in ("subject", "field", "of")}
    if node["type"] != "feed" and chance.random() < 0.3:
        node, settings = chance.choice([each for each in others if "field" not in each]), {}
    return definition | {"nodes": definition["nodes"] | {id: node | settings}}


def test_through_random_edits():
    outcomes = set()
    for seed in range(25):
        chance, definition = random.Random(seed), generator.program(seed)
        program = running.start(compile_program(definition))
        for message in generator.messages(definition, seed, 20):
            program.tick(message.time, generator.ticks(definition, message))
            with suppress(ProgramError):
                new = compile_program(changed := revised(definition, chance))
                foreseen, before = fates(program.compiled, new), program.save()["nodes"]
                notices = [(each.output, each.value.encode()) for each in running.notices(program, new)]
                program, definition = restored(running.edit(program, new, {})), changed
                after, fresh = program.save()["nodes"], running.start(new).save()["nodes"]
                for id, fate in foreseen.items():
                    outcomes.add(fate.outcome)
                    if fate.outcome == "kept" and fate.has_state and not notices:
                        assert inner(after[id]) == inner(before[id]), (seed, id)
                    elif fate.outcome in ("reset", "added"):
                        assert inner(after[id]) == inner(fresh[id]), (seed, id)
                program.start(clock := program.clock)
                assert [(each.output, each.value) for each in program.emitted[: len(notices)]] == notices
                assert program.next_due() >= clock == program.clock, seed
    assert outcomes >= {"kept", "resized", "adjusted", "changed", "reset"}
