"""Writes a patch that is called in an expression as one Python function."""

import re
from collections.abc import Callable
from typing import Any, Final
from weakref import WeakKeyDictionary

from baton.compiler.names import Layout
from baton.compiler.shapes import load
from baton.compiler.statements import Writer
from baton.graph.faults import printable
from baton.graph.functions import Function
from baton.graph.inference import Call
from baton.graph.plan import Plan
from baton.graph.terms import walk
from baton.graph.types import NUMBER

_WRITTEN: Final = WeakKeyDictionary[Callable[..., Any], tuple[str, Plan]]()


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
    source = re.sub(r"\bt\.", "_t_", source) + "\n"
    called: Callable[..., Any] = load(source, objects)["cycle"]
    called.__name__ = f"patch_{function.name}" if function.name.isidentifier() else "patch_operator"
    given = ", ".join(f"{id}: {planned.nodes[id].ports['value']}" for id, _ in function.parameters)
    heading = printable(f"# The patch '{function.name}', called with ({given})")
    _WRITTEN[called] = f"{heading}\n{source.replace('cycle', called.__name__, 1)}", planned
    return called


def called_sources(plan: Plan) -> list[str]:
    """Of each patch that the plan leads to by calls."""
    found, left = dict[object, str](), [plan]
    while left:
        for node in left.pop().nodes.values():
            left += [node.region.plan] if node.region else []
            for part in (part for rule in node.rules for part in walk(rule.term)):
                if (
                    isinstance(part, Call)
                    and (called := part.overload.function) in _WRITTEN
                    and called not in found
                ):
                    found[called], inner = _WRITTEN[called]
                    left.append(inner)
    return list(dict.fromkeys(found.values()))
