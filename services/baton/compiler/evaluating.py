"""Works out one part of a node's inputs from values that are known, with the statements that a cycle uses."""

from collections.abc import Callable, Mapping
from types import SimpleNamespace
from typing import NamedTuple

from baton.compiler.blocks import indented
from baton.compiler.names import Layout
from baton.compiler.shapes import load
from baton.compiler.statements import Writer
from baton.graph.inference import Typer
from baton.graph.program import Node
from baton.graph.terms import Term
from baton.graph.types import NUMBER, Type, Value
from baton.nodes import LIBRARY
from baton.nodes.kernels import CAUSES


class Evaluated(NamedTuple):
    value: Value
    of: Type
    error: str = ""


def evaluate(
    term: Term, node: Node, types: Mapping[tuple[str, str], Type], read: Callable[[str, str], Value]
) -> Evaluated:
    """`term` is untyped, and holds no step of a kind. `read` gives the value of a node's port."""
    outline, layout = node.outline, Layout()
    typed, of = Typer(outline.id, types, LIBRARY.operators, outline.functions).typed(term)
    writer = Writer(outline.id, layout)
    result = writer.value(typed)
    known = {name: read(id, port) for id, ports in layout.ports.items() for port, name in ports.items()}
    for name, (_, index, wanted) in layout.literals.items():
        known[name] = float(node.literals[index]) if wanted == NUMBER else node.literals[index]
    known |= {name: node.settings[setting] for name, (_, setting) in layout.settings.items()}
    source = "\n".join(["def cycle(t, fault):", *indented([*writer.lines, f"return {result}"]), ""])
    fault = [0]
    value = load(source, layout.objects)["cycle"](SimpleNamespace(**known), fault)
    return Evaluated(None, of, CAUSES[fault[0]]) if fault[0] else Evaluated(value, of)
