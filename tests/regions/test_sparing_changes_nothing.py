"""With or without its branches skipped and its chains joined, a random program is the same at every step."""

import copy
import random
from collections import Counter
from contextlib import suppress
from dataclasses import replace

import pytest

from baton.compiler import branches, compile_program, source
from baton.compiler.examples import FEEDS, example_programs
from baton.compiler.shapes import Shape
from baton.graph.faults import ProgramError
from baton.runtime.edits import edited
from baton.runtime.errors import PausedError
from baton.runtime.instance import Instance
from tests.language import generator
from tests.language.support import restored
from tests.regions.test_against_reference import Branchy


def simple_examples():
    """The node of each example that reads feeds alone, and the types of its ports."""
    for definition in example_programs().values():
        nodes = definition["nodes"]
        if (
            nodes.keys() <= {"it", "shown", *FEEDS}
            and "patches" not in definition
            and "$" in str(nodes["it"])
        ):
            planned = compile_program(definition).shape.plan.nodes.get("it")  # a shipped patch is inlined
            if planned and planned.wired:
                yield (
                    nodes["it"],
                    {port: str(of) for port, of in planned.ports.items() if port in planned.wired},
                )


EXAMPLES = list(simple_examples())


class Varied(Branchy):
    """Among the branches and chains are nodes of every kind, state for each slice, and `catch`."""

    def program(self, name):
        self.feed("number")
        self.timer("int")  # its cycles end the others' pulses
        return super().program(name)

    def gate(self, of):
        """Half of them close between cycles, while the stateful nodes behind keep their values."""
        super().gate(of)
        if self.chance.random() < 0.5:
            self.nodes[f"n{len(self.nodes) - 1}"]["when"] = f"$n{self.chance.randrange(3)}.ticked"

    def ema(self, of):
        if of == "numbers":
            self.add("ema", {"value": of}, x=self.input(of), n=2, partial=True)
            return
        node, ports = self.chance.choice(EXAMPLES)
        feeds = {f"${id}": of for id, of in FEEDS.items()}
        keys = {key: self.input(feeds[each]) if str(each) in feeds else each for key, each in node.items()}
        self.add(
            keys.pop("type"), {port: of for port, of in ports.items() if of in generator.LITERALS}, **keys
        )

    def constant(self, of):
        self.add("catch", {"failing": "bool", "count": "int"}, of=f"${self.chance.choice(list(self.nodes))}")


def both_ways(definition):
    spared = compile_program(definition)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(branches, "find_paths", lambda nodes: {})
        patch.setattr(source, "find_chains", lambda *_: {})
        return spared, replace(spared, shape=Shape(spared.shape.plan))


def changed(definition, chance):
    """A node gets a reader, so that a chain is cut; or a literal, or a setting, changes."""
    definition = copy.deepcopy(definition)
    nodes = definition["nodes"]
    node = nodes[id := chance.choice(list(nodes))]
    if "expr" in node and chance.random() < 0.5:
        node["expr"] = f"({node['expr']}) * 2"
    elif "when" in node or "n" in node:
        node |= {"when": chance.random() < 0.5} if "when" in node else {"n": node["n"] + 1}
    else:
        nodes["reader"] = {"type": "output", "x": f"${id}"}
    return definition


def ticked(instance, time, ticks):
    """All that can be seen of a step. Of a pause, that is the table up to the node that failed."""
    failed = None
    try:
        instance.tick(time, ticks)
    except PausedError as paused:
        failed = paused.table[paused.error.node]
    told = sorted(instance.emitted), sorted(instance.errors)
    instance.emitted.clear()
    instance.errors.clear()
    return failed, *told


def compare(seed, seen):
    chance = random.Random(seed)
    definition = Varied(chance).program("random") | {"on_error": "pause" if seed % 4 == 0 else "skip"}
    try:
        pair = [Instance(each) for each in both_ways(definition)]
    except ProgramError:
        return
    layout = pair[0].compiled.shape.layout
    seen.update(programs=1, branches=len(layout.initial), chains=len(layout.elided))
    for message in generator.messages(definition, seed, 40):
        spared, plain = (ticked(each, message.time, generator.ticks(definition, message)) for each in pair)
        assert spared == plain, f"seed {seed}"
        if (roll := chance.random()) < 0.4:
            assert (pair[0].table(), pair[0].save()) == (pair[1].table(), pair[1].save()), f"seed {seed}"
        if roll < 0.1:
            pair = list(map(restored, pair))
        elif roll > 0.95:
            with suppress(ProgramError):
                revisions = both_ways(revised := changed(definition, chance))
                definition = revised
                pair = [edited(each, new, {}) for each, new in zip(pair, revisions, strict=True)]
                for each in pair:
                    with suppress(PausedError):
                        each.start(each.clock)


def test_pulses_errors_restores_edits_and_pauses():
    seen = Counter()
    for seed in range(30):
        compare(seed, seen)
    assert min(seen.values()) > 10
