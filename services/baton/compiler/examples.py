"""Makes a whole program of a node kind's `example`."""

import re
import textwrap
from collections.abc import Iterable
from typing import Final

from baton.graph.files import read_documents
from baton.graph.types import Value

FEEDS: Final = {"x": "number", "y": "number", "n": "int", "on": "bool", "word": "text"}


def example_nodes(example: str) -> Value:
    """The example as it is written, as plain data."""
    (document,) = read_documents(textwrap.dedent(example).encode(), "example")
    return document.data


def example_program(name: str, example: str, ports: Iterable[str]) -> Value:
    """It has the feeds that the example names, on subjects of those names, and emits `ports` of `it`."""
    written = example_nodes(example)
    named = set(re.findall(r"\w+", str(list(written["nodes"].values()))))
    nodes = {id: {"type": "feed", "subject": id, "of": of} for id, of in FEEDS.items() if id in named}
    if shown := {port: f"$it.{port}" for port in ports}:
        nodes["shown"] = {"type": "output", "x": shown}
    program = {"name": f"example-{name.replace('_', '-')}", "clock": "data", "trigger": "any"}
    return program | written | {"nodes": nodes | written["nodes"]}
