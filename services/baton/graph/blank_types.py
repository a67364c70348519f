"""Checks the blanks of a sink against its output, so that a slip shows before the first alert is sent."""

from collections.abc import Iterator

from baton.graph.blanks import SECRET, Blank, Reaching, blanks_in
from baton.graph.faults import Fault, suggest
from baton.graph.plan import Plan
from baton.graph.program import Program
from baton.graph.types import JSON, TEXT, Spread, Struct, Type


def blank_faults(program: Program, plan: Plan) -> Iterator[Fault]:
    for id, node in program.nodes.items():
        if isinstance(kind := node.outline.kind, Reaching) and (of := plan.nodes[id].takes.get("x")):
            for key in kind.with_blanks:
                for blank in dict.fromkeys(blanks_in(node.settings[key])):
                    if cause := _misfit(blank, of, is_keyed=bool(program.each)):
                        written = ".".join((blank.root, *blank.path))
                        yield Fault(node.places[0], f"'{key}' has {{{written:.100}}}, but {cause}")


def _misfit(blank: Blank, x: Type, *, is_keyed: bool) -> str | None:
    if blank.root == SECRET:
        return None
    if blank.root == "key" and not is_keyed:
        return "only a program with 'each' has keys"
    of = {"value": x, "key": JSON}.get(blank.root, TEXT)
    for step in blank.path:
        if isinstance(of, Struct) and step in (fields := dict(of.fields)):
            of = fields[step]
        elif isinstance(of, Struct):
            return f"there is no field '{step:.60}'{suggest(step, fields, or_list='the fields are')}"
        elif isinstance(of, Spread) and step.isdecimal():
            of = of.item
        elif of != JSON:
            return f"'{step:.60}' is no part of a {'spread' if isinstance(of, Spread) else 'single value'}"
    return None
