"""Runs keyed programs briefly."""

import json

import msgpack

from baton.graph.times import SECOND
from baton.runtime import running
from baton.runtime.keys import KEY
from tests.language.generator import START
from tests.language.support import at, compiled

TOTAL = """
    x: {type: feed, subject: x, of: int}
    before: {type: delay, x: $total, initial: 0}
    total: {type: add, a: $before, b: $x}
    out: {type: output, x: $total}
"""


def started(nodes, each="host", **keys):
    program = running.start(compiled(nodes, each=each, **keys))
    program.start(START)
    return program


def tick(program, seconds, key, **values):
    program.tick(at(seconds), [*([] if key is None else [(KEY, key)]), *values.items()])
    program.advance(program.clock)


def drain(program):
    """What was emitted since the last call, as (seconds, key, value)."""
    found = [((each.time - START) / SECOND, each.key, json.loads(each.value)) for each in program.emitted]
    program.emitted.clear()
    return found


def restored(program):
    heir = running.start(program.compiled, msgpack.unpackb(msgpack.packb(program.save())))
    heir.emitted += program.emitted
    return heir


def edited(program, seconds, nodes, **keys):
    program.advance(at(seconds))
    program = running.edit(program, compiled(nodes, **keys), {})
    program.start(at(seconds))
    program.advance(program.clock)
    return program
