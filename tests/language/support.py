"""Writes programs briefly, and runs them."""

import json

import msgpack

from baton.compiler.files import compile_files
from baton.graph.times import SECOND
from baton.runtime.instance import Instance
from tests.language.generator import START


def source(nodes, **keys):
    """A program's file, from the lines under `nodes:`. With no keys, the first node is on line 3."""
    head = [f"{key}: {value}" for key, value in ({"name": "test"} | keys).items()]
    return "\n".join([*head, "nodes:", *(f"  {line.strip()}" for line in nodes.strip().splitlines())]) + "\n"


def report(content):
    return compile_files([("p.yaml", content.encode() if isinstance(content, str) else content)])


def compiled(nodes, **keys):
    found = report(source(nodes, **keys))
    assert found.faults == []
    return found.programs[0]


def at(seconds):
    return START + round(seconds * SECOND)


def started(nodes, **keys):
    instance = Instance(compiled(nodes, **keys))
    instance.start(START)
    return instance


def tick(instance, seconds, **values):
    instance.tick(at(seconds), list(values.items()))


def drain(instance):
    """What was emitted since the last call, as (seconds, output, value)."""
    emitted = [
        ((each.time - START) / SECOND, each.output, json.loads(each.value)) for each in instance.emitted
    ]
    instance.emitted.clear()
    return emitted


def values(instance):
    return [value for _, _, value in drain(instance)]


def restored(instance):
    """The instance as another process would have it from a checkpoint."""
    return Instance(instance.compiled, msgpack.unpackb(msgpack.packb(instance.save())))
