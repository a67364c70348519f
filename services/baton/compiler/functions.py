"""Writes a patch that is called in an expression as one Python function."""

import re
from collections.abc import Callable
from typing import Any

from baton.compiler.names import Layout
from baton.compiler.shapes import load
from baton.compiler.statements import Writer
from baton.graph.functions import Function
from baton.graph.plan import Plan
from baton.graph.types import NUMBER


def build(function: Function, planned: Plan) -> Callable[..., Any]:
    """It takes the fault cell first. Ports are its local variables, and literals its globals."""
    layout, lines = Layout(), []
    parameters = [f"t.{layout.port(id, 'value')}" for id, _ in function.parameters]
    for node in planned.nodes.values():
        writer = Writer(node.id, layout)
        for rule in node.rules:
            writer.rule(rule.port, rule.term)
        lines += [f"# {node.id}: {node.kind.name}", *writer.lines] if writer.lines else []
    lines.append(f"return t.{layout.port(function.result, 'value')}")
    source = "\n    ".join([f"def cycle({', '.join(['fault', *parameters])}):", *lines])
    objects = dict(layout.objects)
    for name, (id, index, of) in layout.literals.items():
        literal = function.nodes[id].literals[index]
        objects[f"_t_{name}"] = float(literal) if of == NUMBER else literal
    for name, (id, setting) in layout.settings.items():
        objects[f"_t_{name}"] = function.nodes[id].settings[setting]
    called: Callable[..., Any] = load(re.sub(r"\bt\.", "_t_", source) + "\n", objects)["cycle"]
    called.__name__ = f"patch_{function.name}" if function.name.isidentifier() else "patch_operator"
    return called
