"""What must hold for any bytes given to a reader. Any exception out of these functions is a bug."""

import json
import re
from contextlib import suppress

import msgpack

from baton.compiler import compile_program
from baton.graph.times import EARLIEST, HOUR
from baton.graph.types import SCALARS
from baton.graph.values import UnreadableError
from baton.runtime.errors import PausedError
from baton.runtime.instance import Instance
from baton.runtime.messages import decode, read_field, read_time
from baton.runtime.outputs import render
from tests.language.support import at, report

TICKS = {
    "number": [2.0, 0.0, -1e308, 0.5],
    "int": [1, 0, -(2**63), 7],
    "bool": [True, False, False, True],
    "text": ["a", "", "é\n", "1"],
    "time": [at(0), 0, at(9), -1],
    "json": [{"a": [1, None]}, 2**64 - 1, [], "x"],
}
# An expression or a template stands at `it`, where it can read every type, and itself through `d`.
AROUND = {
    **{
        of[0]: {"type": "feed", "subject": "x", "of": of, "window": 3}
        for of in ("int", "bool", "text", "json")
    },
    "x": {"type": "feed", "subject": "x", "window": 3},
    "r": {"type": "rolling", "x": "$x", "over": "2s", "partial": True},
    "s": {"type": "constant", "value": {"a": "$x.time", "b": ["$i"]}},
    "d": {"type": "delay", "x": "$it"},
    "words": {"type": "text", "text": "{it}"},
    "o": {"type": "output", "x": "$it"},
}


def through_msgpack(value):
    return msgpack.unpackb(msgpack.packb(value))


def program_file(content):
    """Whether it was accepted. If so, it has run alike with and without a hand-over."""
    found = report(content)
    for line in (*found.faults, *found.warnings):
        file, row, column, _ = line.split(":", 3)
        assert (file, int(row) > 0, int(column) > 0, line.isprintable()) == ("p.yaml", True, True, True), line
    for program in found.programs:
        with suppress(PausedError):
            _run(program)
    return not found.faults


def _run(program):
    instance = Instance(program)
    instance.start(at(0))
    _cycles(instance, (0, 1))
    definition, state = through_msgpack([program.program.definition, instance.save()])
    heir = Instance(compile_program(definition), state)
    assert _cycles(heir, (2, 3)) == _cycles(instance, (2, 3))
    assert heir.save() == instance.save()
    json.dumps(instance.table(), allow_nan=False)


def _cycles(instance, steps):
    for step in steps:
        if instance.advance(at(step), 10):
            instance.tick(
                at(step), [(feed.node, TICKS[feed.of.name][step]) for feed in instance.compiled.feeds]
            )
    outputs = [json.loads(render("p", "uid", 1, emitted)) for emitted in instance.emitted]
    instance.emitted.clear()
    return outputs


def _with_node(node):
    """Compiling nodes that it does not read would only slow the search."""
    words = {"x", "i", "o", "words", *re.findall(r"\w+", str(node))}
    nodes = {id: each for id, each in AROUND.items() if id in words}
    return program_file(json.dumps({"name": "p", "nodes": nodes | {"it": node}}))


def expression(content):
    return _with_node({"type": "expr", "expr": content.decode(errors="replace")})


def template(content):
    return _with_node({"type": "text", "text": content.decode(errors="replace")})


def message(payload):
    """Whether any feed takes a tick from it. Each tick can be stored."""
    ticks = []
    with suppress(UnreadableError):
        decoded = decode(payload)
        with suppress(UnreadableError):
            assert EARLIEST <= read_time(decoded, at(0)) <= at(0) + HOUR
        for field in (None, ".", "a.0.b"):
            for of in SCALARS.values():
                with suppress(UnreadableError):
                    ticks.append(read_field(decoded, field, of))
    assert through_msgpack(ticks) == ticks
    return any(tick is not None for tick in ticks)
