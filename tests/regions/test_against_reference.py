"""Random programs rich in branches and chains, or inside a `map`, agree with the reference interpreter."""

import random
import re
from collections import Counter

import pytest

from baton.compiler import compile_program
from baton.graph.times import SECOND
from baton.runtime.instance import Instance
from tests.language import generator
from tests.language.reference import PRODUCERS, Reference, as_json, inputs_of
from tests.language.support import restored
from tests.language.test_against_reference import only_wired, run_baton, run_reference

PORT = re.compile(r"\bn\d+\b(?:\.[a-z0-9]+)?")
ALONG = (
    *(f"({{0}} {symbol} {{1}})" for symbol in ("+", "-", "*", "/", "%")),
    *(
        "({1} / {0})",
        "abs({0})",
        "sqrt(abs({0}))",
        "-{0}",
        "max({0}, {1})",
        "({0} * {0})",
        "({0} - mean({0}))",
    ),
)


class Branchy(generator._Builder):
    """Most nodes read the latest port of their type, and come in runs behind a gate or a switch."""

    def port(self, of):
        ports = self.ports[of]
        return ports[-1] if ports and self.chance.random() < 0.7 else super().port(of)

    def expr(self, of):
        of = self.chance.choice(("number", "numbers"))
        self.chance.choice((self.gate, self.switch))(of)
        for _ in range(self.chance.randint(2, 7)):
            if of == "numbers" and self.chance.random() < 0.8:
                other = self.expression(
                    self.chance.choice(("number", "number", "numbers")), self.chance.randrange(2), False
                )
                self.add(
                    "expr",
                    {"value": of},
                    expr=self.chance.choice(ALONG).format(self.expression(of, 0), other),
                )
            else:
                makers = (
                    super().expr,
                    self.arithmetic,
                    self.arithmetic,
                    self.ema,
                    self.rolling,
                    self.gate,
                    self.switch,
                )
                self.chance.choice(makers)(of)


def branchy(seed):
    return Branchy(random.Random(seed)).program("random")


@pytest.mark.parametrize("first", range(0, 120, 40))
def test_branches_and_chains(first):
    seen = Counter()
    for seed in range(first, first + 40):
        definition = branchy(seed)
        messages = generator.messages(definition, seed, 40)
        end = messages[-1].time + 20 * SECOND
        instance, cycles = run_baton(definition, messages, end)
        reference = run_reference(definition, messages, end, cycles)
        for got, (time, table, emitted) in zip(cycles, reference.cycles, strict=True):
            assert got == (time, as_json(only_wired(table, definition)), emitted), f"seed {seed}"
        assert Counter(instance.failures) == reference.errors, f"seed {seed}"
        assert Counter(instance.missed) == reference.absent_outputs, f"seed {seed}"
        layout = instance.compiled.shape.layout
        seen.update(branches=len(layout.initial), chains=len(layout.elided))
    assert min(seen.values()) > 20


def flat_and_wrapped(seed):
    """A program of one group, and the same with all that its producers feed as the patch of a `map`."""
    definition = (branchy if seed % 2 else generator.program)(seed)
    nodes = {id: node for id, node in definition["nodes"].items() if node["type"] != "output"}
    producers = [id for id, node in nodes.items() if node["type"] in PRODUCERS]
    nodes["n999"] = {"type": "hold", "x": {id.upper(): f"${id}.ticked" for id in producers}}
    inside = set(producers)
    while more := {id for id, node in nodes.items() if inputs_of(node) & inside} - inside:
        inside |= more
    inside -= set(producers)
    given = {"twice": [0, 0]}

    def as_input(found):
        if found[0].partition(".")[0] in inside:
            return found[0]
        given[name := f"in_{found[0].replace('.', '_')}"] = [f"${found[0]}"]
        return name

    def rewired(written):
        if isinstance(written, dict):
            return {key: rewired(each) for key, each in written.items()}
        if isinstance(written, list):
            return list(map(rewired, written))
        return PORT.sub(as_input, written) if isinstance(written, str) else written

    patch = {"nodes": {id: rewired(nodes[id]) for id in sorted(inside)}, "outputs": {"value": "$n999"}}
    outside = {id: node for id, node in nodes.items() if id not in inside}
    wrapped = outside | {"m": {"type": "map", "patch": "p", **given}}
    patches = {"p": patch | {"inputs": list(given)}}
    return definition | {"nodes": nodes}, definition | {"nodes": wrapped, "patches": patches}, inside


class StartingLate(Reference):
    """All nodes of a new instance run in its first cycle."""

    def __init__(self, definition, inside, rounded):
        self.inside, self.first = inside, None
        super().__init__(definition, generator.START, rounded)

    def cycle(self, running):
        if self.first is None and running & self.inside:
            self.first, running = len(self.cycles), running | self.inside
        super().cycle(running)


@pytest.mark.parametrize("first", range(0, 90, 30))
def test_a_graph_gives_the_same_inside_a_map(first):
    for seed in range(first, first + 30):
        flat, wrapped, inside = flat_and_wrapped(seed)
        messages = generator.messages(flat, seed, 30)
        end = messages[-1].time + 20 * SECOND
        instance, cycles = run_baton(wrapped, messages, end)
        tables = [
            {id: {port: each[1] for port, each in table[f"m/{id}"].items()} for id in inside}
            for _, table, _ in cycles
        ]

        def rounded(cycle, id, port, exact, scale, tables=tables, cycles=cycles):
            value = (tables[cycle] if id in tables[0] else cycles[cycle][1])[id].get(port)
            return (
                value
                if value is not None and abs(value - exact) <= 1e-9 * abs(exact) + 1e-14 * scale
                else exact
            )

        reference = StartingLate(flat, inside, rounded)
        for message in messages:
            reference.tick(message.time, dict(generator.ticks(flat, message)))
        reference.advance(end)
        assert [time for time, _, _ in cycles] == [time for time, _, _ in reference.cycles], f"seed {seed}"
        for number in range(reference.first or len(cycles), len(cycles)):
            wanted = as_json(only_wired(reference.cycles[number][1], flat))
            assert tables[number] == {id: wanted[id] for id in inside}, f"seed {seed}, cycle {number}"
        assert Counter({id.removeprefix("m/"): n for id, n in instance.failures.items()}) == reference.errors


@pytest.mark.parametrize("keyed", [False, True])
def test_a_hand_over_at_any_point_changes_nothing(keyed):
    for seed in range(100, 125):
        flat, wrapped, inside = flat_and_wrapped(seed)
        patch, held = wrapped["patches"]["p"], wrapped["nodes"]["m"]
        patch["outputs"] |= {
            f"of_{id}": f"${id}"
            for id in sorted(inside)
            if flat["nodes"][id]["type"] not in ("cross", "switch")
        }
        if keyed:
            wrapped["nodes"]["key"] = {"type": "expr", "expr": "[n0 > 1]"}
            held |= {"key": "$key", "twice": 0, "expire": "9s", "limit": 2}
        steady = Instance(compile_program(wrapped))
        steady.start(generator.START)
        moved, chance = restored(steady), random.Random(seed)
        for message in generator.messages(flat, seed, 25):
            moved = restored(moved) if chance.random() < 0.5 else moved
            for each in (steady, moved):
                each.tick(message.time, generator.ticks(flat, message))
            assert moved.save() == steady.save(), f"seed {seed}"
