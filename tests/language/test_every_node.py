"""Every declared node, by its own example, goes through a checkpoint at each point of a stream."""

import itertools
import json
import random
import re
from collections import defaultdict

import pytest

from baton.compiler import compile_program
from baton.compiler.examples import FEEDS, example_program, example_programs, examples
from baton.graph.bodies import keys_port
from baton.graph.types import BOOL, INT, NUMBER, TEXT
from baton.nodes import LIBRARY
from baton.protocol import codec, formats
from baton.protocol.checkpoints import SavedProgram, Standing
from baton.runtime import running
from baton.runtime.keys.keyed import KEY
from tests.language.support import at

STEPS = 160
STANDING = Standing("default", "p", "uid", 1, 0, (0, 0))


def stream(program):
    """Steps of (time, ticks), with equal stamps, bursts, lulls, and steps that only move the clock."""
    chance, seconds = random.Random(1), 0
    for _ in range(STEPS):
        seconds += chance.choice((0, 1, 1, 5, 5, 10, 10, 0.25, 30, 170))
        number = chance.choice((round(chance.uniform(0.5, 10), 2), float(chance.randint(1, 9))))
        values = {NUMBER: number, INT: chance.randint(1, 9), BOOL: chance.random() < 0.6}
        values[TEXT] = chance.choice(("ash", "elm", "oak"))
        ticking = [feed for feed in program.feeds if chance.random() < 0.7]
        yield at(seconds), [(feed.node, values.get(feed.of, {"value": number})) for feed in ticking]


def through_a_checkpoint(instance):
    saved = SavedProgram(STANDING, instance.compiled.program.definition, instance.save())
    saved = codec.decode(codec.encode(saved, formats.newest()), SavedProgram)
    return running.start(compile_program(saved.definition), saved.state)


def take(instance, step):
    instance.tick(*step)
    seen = list(instance.emitted), list(instance.errors), repr(instance.table()), instance.next_due()
    instance.emitted.clear()
    instance.errors.clear()
    return seen


@pytest.mark.parametrize(("name", "example"), examples().items(), ids=examples())
def test_a_checkpoint_changes_nothing(name, example):
    assert f"type: {name}" in example, "give the kind an example that uses it"
    program = compile_program(example_program(name, example))
    steady = running.start(program)
    steady.start(at(0))
    emitted, steady.emitted[:] = list(steady.emitted), []
    # A restore at every step shows what is saved wrongly, and a rare one what goes wrong only later.
    moved = {every: through_a_checkpoint(steady) for every in (1, 7, 50)}
    for number, step in enumerate(stream(program), 1):
        wanted = take(steady, step)
        emitted += wanted[0]
        for every, instance in moved.items():
            assert take(instance, step) == wanted, f"at step {number}, with a restore every {every}"
            if number % every == 0:
                moved[every] = through_a_checkpoint(instance)
    assert [each.save() for each in moved.values()] == [steady.save()] * len(moved)

    shown = [json.loads(each.value) for each in emitted if each.output == "shown"]
    if "shown" in program.program.nodes:
        ports = program.program.definition["nodes"]["shown"]["x"]
        assert [port for port in ports if all(each[port] is None for each in shown)] == [], "never a value"
    else:
        assert emitted


def with_a_number(definition, x):
    """The feed `x` becomes `raw`, and `x` an expression of it."""
    nodes = definition["nodes"] | {"raw": definition["nodes"]["x"], "x": {"type": "expr", "expr": x}}
    return definition | {"nodes": nodes}


def shown_by_port(definition, pick=lambda ports, port: ports[port]):
    """A slice starts only once all its inputs have values, so the stream begins with a tick of each."""
    instance = running.start(program := compile_program(definition))
    first = {feed.node: {INT: 1, BOOL: True, TEXT: "ash"}.get(feed.of, 1.0) for feed in program.feeds}
    by_port = defaultdict(list)
    for number, step in enumerate([(at(0), list(first.items())), *stream(program)]):
        instance.tick(*step)
        for each in instance.emitted:
            for port in (ports := json.loads(each.value)):
                if ports[port] is not None and (value := pick(ports, port)) is not None:
                    by_port[port].append((each.time, value))
        instance.emitted.clear()
        instance = instance if number % 9 else through_a_checkpoint(instance)
    return by_port


def second_slice(ports, port):
    keys = ports.get(keys_port(port))
    return dict(zip(keys, ports[port], strict=True)).get(1) if keys else None


SLICED = [
    name
    for name, kind in LIBRARY.kinds.items()
    if kind.stateful and not kind.body and any(port.of for port in kind.inputs[:1])
]


@pytest.mark.parametrize("name", SLICED)
def test_a_slice_gives_what_a_single_value_would(name):
    definition = example_program(name, examples()[name])
    if "x" not in definition["nodes"]:
        definition = example_program(name, examples()[name].replace("$n", "$x"))
    alone = shown_by_port(with_a_number(definition, "10 - raw"))
    shown = definition["nodes"]["shown"]["x"]
    shown |= {keys_port(port): f"$it.{keys_port(port)}" for port in shown}
    beside = shown_by_port(with_a_number(definition, "[raw, 10 - raw]"), second_slice)
    assert beside.keys() == alone.keys()
    for port in alone.keys() - {"since"}:  # which is absent while the other slice's is
        # The other slice's timers show this one's values again.
        assert [each for each in beside[port] if each in alone[port]] == alone[port], port
        assert changes(beside[port]) == changes(alone[port]), port


def changes(shown):
    return [next(same) for _, same in itertools.groupby(shown, lambda each: each[1])]


WITH_FEEDS = [name for name, program in example_programs().items() if FEEDS.keys() & program["nodes"].keys()]


@pytest.mark.parametrize("name", WITH_FEEDS)
def test_a_key_gives_what_a_program_of_its_own_would(name):
    definition = example_program(name, examples()[name])
    alone, keyed = (running.start(compile_program(definition | keys)) for keys in ({}, {"each": "host"}))
    steps = itertools.dropwhile(lambda step: not step[1], stream(alone.compiled))  # a key starts with a tick
    emitted = []
    for number, (time, ticks) in enumerate(steps):
        alone.tick(time, ticks)
        keyed.tick(time, [(KEY, "a"), *ticks] if ticks else [])
        emitted += keyed.emitted
        keyed.emitted.clear()
        keyed = keyed if number % 9 else through_a_checkpoint(keyed)
    assert [(each.time, each.value) for each in emitted] == [
        (each.time, each.value) for each in alone.emitted
    ]


def in_a_map(definition):
    """All but its producers and outputs are in a patch, of which a `map` runs one instance."""
    nodes = definition["nodes"]
    feeds = {id: node for id, node in nodes.items() if node["type"] == "feed"}
    inner = {id: node for id, node in nodes.items() if id not in feeds and id != "shown"}
    ports = nodes["shown"]["x"]
    outputs = {f"got_{port}": wire for port, wire in ports.items()}
    patch = {"inputs": list(feeds), "nodes": inner, "outputs": outputs}
    outer = {"all": {"type": "map", "patch": "whole"} | {id: [f"${id}"] for id in feeds}}
    outer["shown"] = {"type": "output", "x": {port: f"$all.got_{port}" for port in ports}}
    patches = definition.get("patches", {}) | {"whole": patch}
    return definition | {"nodes": feeds | outer, "patches": patches}


@pytest.mark.parametrize(
    "name", [name for name in WITH_FEEDS if "shown" in example_programs()[name]["nodes"]]
)
def test_an_instance_in_a_map_gives_what_the_node_alone_would(name):
    example = re.sub("hourly: .*", "", examples()[name]).replace(
        "$hourly.ticked", "$on"
    )  # no producer inside
    definition = example_program(name, example)
    inside = shown_by_port(in_a_map(definition), lambda ports, port: ports[port][0])
    assert inside == shown_by_port(definition) != {}
