"""Runs whole program files, and checks where their faults are."""

import re
from textwrap import dedent

from baton.compiler.files import compile_files
from baton.runtime.instance import Instance
from tests.language.support import at, drain, restored, tick

VECTORS = """
types:
  vec: {x: number, y: number}
patches:
  "+":
    inputs: {a: vec, b: vec}
    nodes: {sum: {type: expr, expr: '{"x": a.x + b.x, "y": a.y + b.y}'}}
    outputs: {value: $sum}
  "-":
    - inputs: {a: vec, b: vec}
      nodes: {back: {type: expr, expr: "a + -b"}}
      outputs: {value: $back}
    - inputs: {a: vec}
      nodes: {back: {type: expr, expr: "a * -1"}}
      outputs: {value: $back}
  "*":
    - inputs: {a: vec, b: number}
      nodes: {x: {type: mul, a: $a.x, b: $b}, y: {type: mul, a: $a.y, b: $b}}
      outputs: {value: {x: $x, y: $y}}
    - inputs: {a: vec, b: vec}
      nodes: {each: {type: expr, expr: '{"x": a.x * b.x, "y": a.y * b.y}'}}
      outputs: {value: $each}
  one:
    inputs: {like: vec}
    outputs: {value: {x: 1.0, y: 1.0}}
"""


def file(*parts):
    return "".join(dedent(part).lstrip("\n") for part in parts)


def report(*parts, **options):
    return compile_files([("p.yaml", file(*parts).encode())], **options)


def program(*parts, **options):
    found = report("name: test\n", *parts, **options)
    assert (found.faults, found.warnings) == ([], [])
    return found.programs[0]


def started(compiled):
    instance = Instance(compiled)
    instance.start(at(0))
    return instance


def outputs(compiled, *xs):
    """What is emitted for these ticks of the feed `x`, with a checkpoint and a restore after each."""
    instance, emitted = started(compiled), []
    for second, x in enumerate(xs, 1):
        tick(instance, second, x=x)
        emitted += drain(instance)
        instance = restored(instance)
    return [value for _, _, value in emitted + drain(instance)]


def value_of(expression, *parts):
    """With the nodes and patches in `parts`, which end in the middle of `nodes`."""
    nodes = f"  e: {{type: expr, expr: '{expression}'}}\n  o: {{type: output, x: $e}}\n"
    found = report("name: test\n" + (file(*parts) or "nodes:\n") + nodes)
    assert found.faults == []
    instance = started(found.programs[0])
    return (
        drain(instance)[0][2]
        if instance.emitted
        else str(instance.errors[0].cause if instance.errors else None)
    )


def unmarked(text):
    """The text without its marks such as ①, and the line and column of each."""
    lines, marks = [], {}
    for number, line in enumerate(file(text).split("\n"), 1):
        while mark := re.search("[①-⑨]", line):
            marks[mark[0]] = f"{number}:{mark.start() + 1}"
            line = line.replace(mark[0], "", 1)
        lines.append(line)
    return "\n".join(lines), marks


def refused(text, *faults, **options):
    """Each fault is its whole line, with marks for positions and … for any text."""
    content, marks = unmarked(text)
    found = report(content, **options).faults
    patterns = [re.sub("[①-⑨]", lambda mark: f"p.yaml:{marks[mark[0]]}", each) for each in faults]
    assert len(found) == len(patterns), found
    for line, pattern in zip(found, patterns, strict=True):
        assert re.fullmatch(".*".join(map(re.escape, pattern.split("…"))), line), (line, pattern)
