"""Writes the signatures that editors and mypy see, from the node declarations.

python ops/python_calls.py > services/baton/sdk/graphs/calls.pyi
"""

import subprocess
import sys
import textwrap
from collections.abc import Iterator
from inspect import Parameter, Signature

from baton.graph.kinds import Kind
from baton.nodes import LIBRARY
from baton.nodes.custom.guards import is_own
from baton.sdk.graphs.builder import Builder
from baton.sdk.graphs.graph import Graph
from baton.sdk.graphs.signatures import (
    doc_of,
    function_names,
    has_fixed_ports,
    kind_named,
    python_name,
    signature_of,
    type_names,
)
from baton.sdk.runnable import Runnable

HEAD = '''\
"""Written by ops/python_calls.py from the node declarations."""

# ruff: noqa: E501

from datetime import timedelta
from typing import Any, Literal

from baton.sdk.graphs.builder import Builder, Param, Patch
from baton.sdk.graphs.wires import Duration, Given, Node, Ports, Syntax, Wire
'''
SELF = Parameter("self", Parameter.POSITIONAL_OR_KEYWORD)


class Bare(str):
    def __repr__(self) -> str:
        return str(self)


def docstring(text: str, indent: int) -> str:
    escaped = text.replace("\\", "\\\\").replace('"""', r"\"\"\"")
    return textwrap.indent(f'"""{escaped}\n"""', " " * indent)


def ports_name(kind: Kind) -> str:
    return f"{kind.name.title().replace('_', '')}Ports"


def ports_class(kind: Kind) -> Iterator[str]:
    yield f"class {ports_name(kind)}({'Ports' if has_fixed_ports(kind) else 'Node'}):"
    yield docstring(f"The `{kind.name}` node.", 4)
    for port, doc in kind.outputs.items():
        if port.isidentifier():
            yield f"    @property\n    def {python_name(port, is_port=True)}(self) -> Wire:"
            yield docstring(doc, 8)


def method(kind: Kind) -> Iterator[str]:
    assert kind.name not in {*dir(Builder), *vars(Graph), *vars(Runnable)}, (
        f"a graph already has a method named {kind.name}"
    )
    parameters = signature_of(kind).parameters.values()
    signature = Signature([SELF, *(each.replace(annotation=Bare(each.annotation)) for each in parameters)])
    yield f"    def {python_name(kind.name)}{signature} -> {ports_name(kind)}:"
    yield docstring(doc_of(kind), 8)


def function(name: str) -> str:
    counts = [len(overload.parameters) for overload in LIBRARY.operators[f"{name}()"]]
    parameters = [f"{'abcdefgh'[k]}: Given{' = ...' * (k >= min(counts))}, " for k in range(max(counts))]
    return f"    def {name}(self, {''.join(parameters)}/) -> Wire: ..."


def stub() -> str:
    kinds = [kind for kind in map(kind_named, type_names()) if is_own(kind)]
    lines = [HEAD, *(line for kind in kinds for line in ports_class(kind))]
    lines += ["class Calls(Builder):", *(line for kind in kinds for line in method(kind))]
    lines += ["class Functions(Syntax):", *map(function, function_names()), "fn: Functions"]
    text = "\n".join(lines)
    for command in (["check", "--select", "F401", "--fix", "--quiet"], ["format"]):
        ruff = [sys.executable, "-m", "ruff", *command, "--stdin-filename", "calls.pyi", "-"]
        text = subprocess.check_output(ruff, input=text, text=True)
    return text


if __name__ == "__main__":
    sys.stdout.write(stub())
