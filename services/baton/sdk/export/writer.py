"""Puts the file together: the program, the code that it compiles to, and the engine that it needs."""

import inspect
import re
import sys
import textwrap
from collections.abc import Iterable, Iterator, Mapping
from importlib.metadata import packages_distributions, version
from typing import Any, Final

from baton.compiler import Compiled
from baton.compiler.shapes import Shape
from baton.graph.faults import listed
from baton.graph.program import Node
from baton.graph.types import Value
from baton.nodes import shipped
from baton.nodes.custom.guards import is_own, message_of
from baton.nodes.registry import FOREIGN_OPERATORS, KINDS
from baton.sdk.errors import InvalidInputError
from baton.sdk.export import exported, loader
from baton.sdk.export.gathering import data_files, gather

_COMMAND: Final = "baton.cli.exported"
_DECORATORS: Final = "baton.nodes.custom.decorators"
_WIDTH: Final = 110
_HEAD: Final = '''\
#!/usr/bin/env python3
# /// script
# requires-python = ">=3.11"
# dependencies = {everything}
# ///
"""The Baton program {name}, with all that it needs of Baton {version}.

As a command, it takes the options of `baton run`, such as --input FEED=FILE.csv. As a library:

    run(data)       runs it on lists or data frames
    start()         gives a copy to which you `tick(time, {{feed: value}})`

It imports {always}.
For `run` it needs {for_run} too, and for the command {for_command}.

The program comes first, and then the code that it compiles to, in which a debugger can stop: `t` has each
node's value under the node's id, and its literals and settings under names that start with it. If you edit
more of PROGRAM than such values, it is compiled anew, and the code below is no longer what runs.
"""

PROGRAM = {definition}
'''
_TAIL: Final = """
for _name in {declaring}:
    _engine.module(_name)
_program = _engine.module("{exported}").Exported(PROGRAM, {{{written}}}, _BUILT_IN_PATCHES)
run, start = _program.run, _program.start


def main():
    _engine.module("{command}").main(_program.compiled())


if __name__ == "__main__":
    main()
"""


def export(compiled: Compiled) -> str:
    declaring = _declaring_modules(compiled)
    packages = {name.partition(".")[0] for name in declaring}
    roots = [exported.__name__, *declaring, *([_DECORATORS] if len(packages) > 1 else [])]
    always = gather(roots, packages, lazy=False).others
    for_run = gather(roots, packages, lazy=True).others
    sources, everything = gather([*roots, _COMMAND], packages, lazy=True)
    foreign = {name: source for name, source in sources.items() if name.partition(".")[0] != "baton"}
    if file := next(data_files(foreign), None):
        raise InvalidInputError(f"the program cannot stand alone: its custom nodes may read the file {file}")
    installed = packages_distributions()

    def named(imported: Iterable[str]) -> list[str]:
        return sorted({installed.get(name, [name])[0].lower() for name in imported})

    head = _HEAD.format(
        name=compiled.program.name,
        version=version("baton-fleet"),
        everything=str(named(everything)).replace("'", '"'),
        always=listed(named(always)),
        for_run=listed(named(for_run - always) or ["nothing"]),
        for_command=listed(named(everything - always)),
        definition=_literal(compiled.program.definition),
    )
    engine = "".join(_engine(sources))

    def whole(code: Mapping[str, tuple[str, list[str]]]) -> str:
        written = ", ".join(f'"{exported.digest(source)}": {name}' for name, (source, _) in code.items())
        modules = _literal(declaring)
        tail = _TAIL.format(declaring=modules, exported=exported.__name__, written=written, command=_COMMAND)
        return "".join([head, *(_function(name, *each) for name, each in code.items()), engine, tail])

    found = _generated(whole({}))
    code = {"program": (compiled.shape.source, found.pop(compiled.shape.source))}
    names = dict(reversed(list(_bodies(compiled.shape, "inside"))))
    for source, objects in found.items():
        name = names.get(source, "patch")
        code[f"{name}_{len(code)}" if name in code else name] = source, objects
    return whole(code)


def _bodies(shape: Shape, prefix: str) -> Iterator[tuple[str, str]]:
    """The source of each graph inside a node, and a name for it."""
    for id, body in shape.bodies.items():
        yield body.source, (name := re.sub(r"\W", "_", f"{prefix}_{id}"))
        yield from _bodies(body, name)


def _literal(value: Value, indent: str = "", taken: int = 0) -> str:
    """On one line where that fits, or else with a line for each item."""
    if len(flat := repr(value)) + taken < _WIDTH or not isinstance(value, dict | list):
        return flat
    inner, (opening, closing) = f"{indent}    ", "{}" if isinstance(value, dict) else "[]"
    starts = [f"{inner}{key!r}: " for key in value] if isinstance(value, dict) else [inner] * len(value)
    items = zip(starts, value.values() if isinstance(value, dict) else value, strict=True)
    lines = (f"{start}{_literal(item, inner, len(start))},\n" for start, item in items)
    return f"{opening}\n{''.join(lines)}{indent}{closing}"


def _generated(module: str) -> dict[str, list[str]]:
    """The source that the module's engine generates. Asking it also shows that nothing is missing."""
    names: dict[str, Any] = {"__name__": "exported", "__file__": "<exported>"}
    try:
        exec(module, names)
    except Exception as error:
        raise InvalidInputError(f"the program cannot stand alone: {message_of(error)}") from error
    finally:
        if "_engine" in names:
            names["_engine"].close()
    return dict(names["_program"].unwritten)


def _declaring_modules(compiled: Compiled) -> list[str]:
    """Those with an operator, or with a kind of node that the program has."""
    used = set(_kinds_in(compiled.program.nodes)) | set(_types_in(compiled.program.definition))
    kinds = [kind for name, kind in KINDS.data.items() if name in used]
    spare = {kind.__module__ for kind in KINDS.data.values()} - {kind.__module__ for kind in kinds}
    own = [
        name
        for name, module in sorted(sys.modules.copy().items())
        if name.startswith("baton.nodes.") and not name.startswith("baton.nodes.custom")
        if name not in spare or re.search(r"\b(operator|offer)\(", inspect.getsource(module))
    ]
    words = set(re.findall(r"\w+", str(compiled.program.definition)))
    functions = [function for name, function in FOREIGN_OPERATORS if name.removesuffix("()") in words]
    others = {each.__module__ for each in (*kinds, *functions) if not is_own(each)}
    if "__main__" in others:
        raise InvalidInputError("a custom node is declared in the script itself; move it to a module")
    return [*own, *sorted(others)]


def _kinds_in(nodes: Mapping[str, Node]) -> Iterator[str]:
    for node in nodes.values():
        if node.outline.kind:
            yield node.outline.kind.name
        yield from _kinds_in(node.body)


def _types_in(value: object) -> Iterator[str]:
    """Patches that nothing uses are checked too."""
    if isinstance(value, dict):
        yield str(value.get("type"))
        for item in value.values():
            yield from _types_in(item)
    elif isinstance(value, list):
        for item in value:
            yield from _types_in(item)


def _function(name: str, source: str, objects: list[str]) -> str:
    header = textwrap.fill(
        f"def {name}({', '.join(objects)}):", _WIDTH, subsequent_indent=" " * 8, break_long_words=False
    )
    what = "The program" if name == "program" else "A graph that a node or an expression runs"
    doc = f"{what}, compiled. The arguments are what it needs of the engine."
    body = f'"""{doc}"""\n\n{source}\nreturn locals()\n'
    return f"\n\n{header}\n{textwrap.indent(body, '    ')}"


def _engine(sources: Mapping[str, str]) -> Iterator[str]:
    yield "\n\n# The rest of this file is copied from Baton, and from the packages of custom nodes.\n\n"
    yield inspect.getsource(loader).partition("\n\n")[2]
    yield "\n\n_engine = Engine(__file__)\n"
    for name, source in sorted(sources.items()):
        yield f"\n_engine.add({name!r}, {_quoted(source)})\n"
    yield f"\n_BUILT_IN_PATCHES = [{', '.join(_quoted(each.decode()) for each in shipped.CONTENTS)}]\n"


def _quoted(text: str) -> str:
    escaped = re.sub(r"\\|'(?=''|'?\Z)", r"\\\g<0>", text)
    return f"'''\\\n{escaped}'''"
