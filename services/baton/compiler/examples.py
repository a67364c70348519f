"""Makes whole programs of the examples that node kinds and shipped patches declare."""

import re
import textwrap
from typing import Final

from baton.compiler import read_definition
from baton.graph.connections import ports_of
from baton.graph.each import KEY_PORT
from baton.graph.files import read_documents
from baton.graph.types import Value
from baton.nodes import LIBRARY
from baton.nodes.shipped import shipped_patches

FEEDS: Final = {"x": "number", "y": "number", "n": "int", "on": "bool", "word": "text"}


def examples() -> dict[str, str]:
    """By the type that each shows, in order."""
    found = {name: kind.example for name, kind in LIBRARY.kinds.items()}
    found |= {name: overloads[0].example for name, overloads in shipped_patches().items()}
    return {name: textwrap.dedent(found[name]).strip() for name in sorted(found)}


def example_programs() -> dict[str, Value]:
    return {name: example_program(name, example) for name, example in examples().items() if example}


def example_program(name: str, example: str) -> Value:
    """It has the feeds that the example names, on subjects of those names, and emits all ports of `it`."""
    (document,) = read_documents(textwrap.dedent(example).encode(), name)
    written = document.data
    given = [value for node in written["nodes"].values() for value in node.values()]
    named = set(re.findall(r"\w+", str(given)))
    nodes = {id: {"type": "feed", "subject": id, "of": of} for id, of in FEEDS.items() if id in named}
    program = {"name": f"example-{name.replace('_', '-')}", "clock": "data", "trigger": "any"} | written
    program["nodes"] = nodes | written["nodes"]
    if ports := _ports(program):
        program["nodes"]["shown"] = {"type": "output", "x": {port: f"$it.{port}" for port in ports}}
    return program


def _ports(definition: Value) -> list[str]:
    if patch := shipped_patches().get(definition["nodes"]["it"]["type"]):
        return list(patch[0].outputs)
    outline = read_definition(definition)[0].nodes["it"].outline
    ports = ports_of(outline) if outline.kind else ()
    return [port for port in ports if port != KEY_PORT or "each" in definition]
